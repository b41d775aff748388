"""The stand-in as a whole: one App, its installations and repositories, and the server."""

import contextlib
import re
import secrets
import socket
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import uvicorn
import yaml

from tests.standin import auth, payloads
from tests.standin.faults import Faults
from tests.standin.git import Files
from tests.standin.repo import Repo
from tests.standin.runner import Processes
from tests.standin.server import application
from tests.standin.serving import Call
from tests.standin.state import Refusal, found, locked, new_id
from tests.standin.webhooks import Webhooks
from tests.standin.workflows import FOLDER, workflow

MANIFEST = Path(__file__).parents[2] / "app-manifest.yml"


class GitHub:
    def __init__(self, folder: Path, runners: int = 4):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = Path(tempfile.mkdtemp(prefix="github-", dir=folder)).resolve()
        self.lock = threading.RLock()
        # Downloads come from a second origin, where a client must not send its token.
        self._sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
        self.web_url, self.downloads_url = (
            f"http://127.0.0.1:{listener.getsockname()[1]}" for listener in self._sockets
        )
        self.api_url = f"{self.web_url}/api/v3"
        self.manifest: dict = yaml.safe_load(MANIFEST.read_bytes())
        self.manifest_codes: dict[str, dict] = {}
        # Clients cache tokens by App for the whole process, so no two stand-ins share an id.
        self.app_id = new_id() % 1_000_000_000
        self.client_id = f"Iv23{secrets.token_hex(8)}"
        self.private_key = auth.private_key()
        self.webhook_secret = secrets.token_hex(20)
        self.webhook_url: str | None = None
        self.token_seconds = 3600
        self.tokens: dict[str, auth.Token] = {}
        self.installations: list[auth.Installation] = []
        self.repos: dict[str, Repo] = {}  # by lower-case full name
        self.former_names: dict[str, Repo] = {}
        self.enforces_limits = False  # otherwise they are only reported
        self.new_token_refusals = 0  # how often each new token gets 401 before it works
        self.downloads: dict[str, tuple[float, bytes]] = {}
        self.calls: list[Call] = []
        self.violations: list[str] = []
        self.faults = Faults()
        self.processes = Processes()
        self._runners = ThreadPoolExecutor(runners, "stand-in-ci")
        self._unfinished = 0
        self._closing = False

    def __enter__(self) -> "GitHub":
        self.webhooks = Webhooks(self)
        config = uvicorn.Config(
            application(self),
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            timeout_keep_alive=600,
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=[self._sockets], daemon=True)
        self._thread.start()
        return self

    def __exit__(self, _kind, error, _trace) -> None:
        with self.lock:
            self._closing = True
        self.webhooks.stop()
        self.processes.stop()
        self._runners.shutdown(cancel_futures=True)
        self.wait_for(lambda: self._server.started or not self._thread.is_alive())
        self._server.should_exit = True
        self._thread.join(10)
        if self.violations:
            report = "The GitHub stand-in saw:\n" + "\n".join(dict.fromkeys(self.violations))
            if error is None:
                raise AssertionError(report)
            error.add_note(report)

    @property
    def slug(self) -> str:
        return re.sub(r"[^a-z0-9]+", "-", self.manifest["name"].lower()).strip("-")

    @property
    def bot(self) -> str:
        return f"{self.slug}[bot]"

    @property
    def environment(self) -> dict[str, str]:
        return {
            "APP_ID": str(self.app_id),
            "PRIVATE_KEY": self.private_key,
            "WEBHOOK_SECRET": self.webhook_secret,
            "GITHUB_API_URL": self.api_url,
        }

    @locked
    def create_repo(
        self,
        full_name: str,
        files: Files | None = None,
        *,
        test: str | None = None,
        default_branch: str = "main",
        private: bool = True,
        installed: bool = True,
        days_ago: float = 0,
    ) -> Repo:
        """A repository whose first commit holds `files`. With none it is empty."""
        repo = Repo(self, full_name, default_branch, private)
        self.repos = self.repos | {full_name.lower(): repo}
        files = dict(files or {})
        if test:
            files[f"{FOLDER}/ci.yml"] = workflow(test, branch=default_branch)
        if files:
            repo.push(default_branch, files, "Start the project", days_ago=days_ago)
        if installed:
            self.install(repo)
        return repo

    @locked
    def install(self, repo: Repo) -> auth.Installation:
        known = next((each for each in self.installations if each.owner == repo.owner), None)
        repo.installation = known or auth.Installation(self, repo.owner)
        if known:
            self._announce_selection(known, "added", repo)
        else:
            self.installations.append(repo.installation)
            self._announce_installation(repo.installation, "created")
        return repo.installation

    @locked
    def uninstall(self, name: str) -> None:
        """Remove the App from an owner, or from one "owner/repository"."""
        installation = next(i for i in self.installations if i.owner == name.partition("/")[0])
        if repo := self.repos.get(name.lower()):
            repo.installation = None
            self._announce_selection(installation, "removed", repo)
            return
        self.installations.remove(installation)
        self._announce_installation(installation, "deleted")
        for repo in installation.repos:
            repo.installation = None

    def _announce_installation(self, installation: auth.Installation, action: str) -> None:
        payload = {
            "installation": payloads.installation(installation),
            "repositories": [payloads.repository(repo) for repo in installation.repos],
        }
        self.webhooks.send("installation", action, "admin", payload)

    def _announce_selection(self, installation: auth.Installation, action: str, repo: Repo) -> None:
        payload = {
            "installation": payloads.installation(installation),
            "repository_selection": "selected",
            f"repositories_{action}": [payloads.repository(repo)],
        }
        self.webhooks.send("installation_repositories", action, "admin", payload)

    def repo_at(self, call: Call) -> Repo:
        """The repository that a request names. A former name is redirected."""
        name = f"{call['owner']}/{call['repo']}"
        if name.lower() not in self.repos and (moved := self.former_names.get(name.lower())):
            url = str(call.request.url).replace(f"/{name}", f"/{moved.full_name}", 1)
            status = 301 if call.method == "GET" else 307
            raise Refusal(status, "Moved Permanently", headers={"location": url})
        return found(self.repos.get(name.lower()))

    @locked
    def expire_tokens(self) -> None:
        for token in self.tokens.values():
            token.expires_at = 0

    @property
    @locked
    def idle(self) -> bool:
        """No run or delivery is under way. Paused runs, and those awaiting approval, are idle."""
        return self._unfinished == 0 and self.webhooks.idle

    def settle(self, timeout: float = 60) -> None:
        self.wait_for(lambda: self.idle, timeout)

    def wait_for(self, condition: Callable, timeout: float = 60):
        """Poll until `condition()` is true, and return what it gave."""
        deadline = time.monotonic() + timeout
        while not (result := condition()):
            if time.monotonic() > deadline:
                recent = "\n".join(f"{call.status} {call.line}" for call in self.calls[-15:])
                raise TimeoutError(f"Still waiting after {timeout} s. The last calls:\n{recent}")
            time.sleep(0.02)
        return result

    @locked
    def in_background(self, work: Callable[[], None]) -> None:
        if not self._closing:
            self._unfinished += 1
            self._runners.submit(self._work, work)

    def _work(self, work: Callable[[], None]) -> None:
        with self.watching("CI"):
            work()
        with self.lock:
            self._unfinished -= 1

    @contextlib.contextmanager
    def watching(self, what: str):
        """Keep an error from another thread, to fail the test with on exit."""
        try:
            yield
        except Exception:
            self.violations.append(f"{what}: {traceback.format_exc(limit=-4)}")
