"""Watch Chronos debug a local repository on the GitHub stand-in, and reply to it."""

import argparse
import contextlib
import os
import queue
import re
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

import httpx
from rich.console import Console, RenderableType
from rich.markdown import Markdown
from rich.panel import Panel
from rich.syntax import Syntax
from rich.text import Text

from tests.standin import importing
from tests.standin.github import GitHub
from tests.standin.issues import Comment
from tests.standin.repo import Repo
from tests.standin.runs import Run
from tests.standin.state import Refusal

HELP = """\
Type a reply to Chronos's latest comment, such as `/chronos help`, or one of:
  :issue TEXT   open an issue labelled `chronos`
  :merge        merge the open draft
  :quit         stop, as Ctrl-C does"""
_COLOURS = {"success": "green", "failure": "red"}
_FOLD = re.compile(r"<details.*?<summary>(.*?)</summary>.*?</details>", re.DOTALL)
_SECRET = re.compile("KEY|TOKEN|SECRET|PASSWORD")


class Stopped(Exception):
    pass


@contextlib.contextmanager
def chronos(github: GitHub, scratch: Path) -> Iterator[subprocess.Popen]:
    """`chronos serve`, with the user's model if one is set, but never their App or Redis."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url, log = f"http://127.0.0.1:{port}", scratch / "chronos.log"
    theirs = ("REDIS_URL", "PRIVATE_KEY_PATH", "PYTHONPATH")
    env = {name: value for name, value in os.environ.items() if name not in theirs}
    env |= github.environment | {"HOST": "127.0.0.1", "PORT": str(port)}
    env |= {"CHRONOS_PUBLIC_URL": url, "CHRONOS_DATA_DIR": str(scratch / "data")}
    argv = [Path(sys.executable).with_name("chronos"), "serve"]
    with log.open("w") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        server = subprocess.Popen(argv, cwd=scratch, env=env, process_group=0, **streams)
    try:
        with httpx.Client(base_url=url, trust_env=False) as web:
            github.wait_for(lambda: _is_ready(server, web), timeout=120)
        github.webhook_url = f"{url}/webhook"
        yield server
    except (Stopped, TimeoutError):
        raise Stopped(f"`chronos serve` is not running:\n{log.read_text()[-3000:]}") from None
    finally:
        server.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            server.wait(20)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def _is_ready(server: subprocess.Popen, web: httpx.Client) -> bool:
    if server.poll() is not None:
        raise Stopped
    try:
        return web.get("/readyz").is_success
    except httpx.TransportError:
        return False


def _run_line(run: Run) -> Text:
    subject = run.repo.git.commit(run.head_sha).message.partition("\n")[0]
    outcome = run.conclusion or "running"
    place = f" on {run.head_branch} at {run.head_sha[:7]}: {subject}"
    return Text.assemble("CI ", (outcome, _COLOURS.get(outcome, "yellow")), place)


def _panel(title: str, body: str) -> Panel:
    # A terminal cannot fold, and rich would drop a folded part's heading with its tags.
    body = re.sub(r"<summary>(.*?)</summary>", r"\n\n**\1**\n\n", body)
    body = re.sub(r"</?(details|sub|b)>|<!--.*?-->", "", body, flags=re.DOTALL)
    return Panel(Markdown(body), title=Text(title), title_align="left")


class News:
    """Tells what has changed in the repository since it was last asked."""

    def __init__(self, repo: Repo):
        self._repo = repo
        self._told: dict[object, object] = {run: run.conclusion for run in repo.runs()}

    def _is_new(self, thing: object, state: object) -> bool:
        new = thing not in self._told or self._told[thing] != state
        self._told[thing] = state
        return new

    def latest(self) -> Iterator[RenderableType]:
        repo = self._repo
        for item in repo.numbered:
            kind = "Pull request" if item.is_pull else "Issue"
            state = "merged" if item.is_pull and item.merged else item.state
            if self._is_new(item, (state, item.title)):
                heading = f"{kind} #{item.number} is {state}: {item.title}"
                # A draft's body mirrors the status comment.
                yield Text(heading, "bold") if item.is_pull else _panel(heading, item.body or "")
            if item.is_pull and self._is_new((item, "patch"), item.head_sha):
                yield Syntax(repo.git.diff(item.fork_point, item.head_sha).patch or "", "diff")
        yield from (_run_line(run) for run in repo.runs() if self._is_new(run, run.conclusion))
        for comment in repo.bot_comments:
            if self._is_new(comment, comment.body):
                place = f"#{comment.issue.number}" if comment.issue else comment.sha[:7]
                verb = "edited its comment" if comment.edits else "commented"
                yield _panel(f"{comment.user} {verb} on {place}", self._news_in(comment))

    def _news_in(self, comment: Comment) -> str:
        """Without the folded parts that an edit left as they were."""
        return _FOLD.sub(
            lambda fold: fold[0] if self._is_new((comment, fold[1]), fold[0]) else "", comment.body
        )


def act_on(repo: Repo, line: str) -> str:
    """Do what the user typed, and say what became of it."""
    word, _, rest = line.partition(" ")
    drafts = [draft for draft in repo.drafts if draft.state == "open"]
    if word == ":issue" and rest:
        return f"Opened #{repo.open_issue(rest[:80], rest, labels=['chronos']).number}."
    if word == ":merge":
        return f"Merged as {drafts[-1].merge('squash')[:7]}." if drafts else "No draft is open."
    if word.startswith(":"):
        return HELP
    body = line if word.lower() == "/chronos" else f"@{repo.github.slug} {line}"
    latest = max(repo.bot_comments, key=lambda each: (each.updated_at, each.id), default=None)
    if latest and latest.issue:
        latest.issue.comment(body)
    else:
        repo.comment_on(latest.sha if latest else repo.tip(repo.default_branch), body)
    return "Sent."


def _converse(repo: Repo, news: News, server: subprocess.Popen, console: Console) -> None:
    typed: queue.Queue[str] = queue.Queue()

    def listen() -> None:
        # Not sys.stdin, whose lock a waiting thread would hold while Python exits.
        with open(sys.stdin.fileno(), closefd=False) as keyboard:
            for line in keyboard:
                typed.put(line.strip())

    threading.Thread(target=listen, daemon=True).start()
    while server.poll() is None:
        with repo.lock:
            items = list(news.latest())
        for item in items:
            console.print(item)
        try:
            if (line := typed.get(timeout=0.3)) == ":quit":
                return
            if line:
                console.print(act_on(repo, line))
        except queue.Empty:
            continue
        except Refusal as refusal:
            console.print(f"GitHub says: {refusal}")
    raise Stopped


def play(folder: Path, command: str, scratch: Path) -> None:
    console = Console(markup=False, highlight=False)
    with GitHub(scratch) as github:
        repo, (head, *ancestors) = importing.copy(github, folder, command)
        repo.ci.env = {
            name: value for name, value in os.environ.items() if not _SECRET.search(name)
        }
        repo.ci.env["PATH"] += f"{os.pathsep}{Path(sys.executable).parent}"
        repo.ci.env.pop("PYTHONPATH", None)
        console.print(f"CI runs the command on a copy of {folder.resolve()}, with no sandbox.")
        for run in importing.run_ancestors(repo, ancestors):
            console.print(_run_line(run))
        with chronos(github, scratch) as server:
            console.print(f"Chronos is up, and logs to {scratch / 'chronos.log'}.\n{HELP}")
            news = News(repo)
            with github.lock:  # so that Chronos never takes an ancestor for the branch's tip
                github.install(repo)
                repo.move(repo.default_branch, head)
                if not repo.runs(head):
                    console.print("The last commit's message skips CI, so nothing runs.")
            _converse(repo, news, server, console)


def main() -> int:
    parser = argparse.ArgumentParser(prog="script/playground", description=__doc__)
    parser.add_argument("folder", metavar="DIR", type=Path, help="a git work tree; never changed")
    parser.add_argument("--test", metavar="CMD", required=True, help="what CI runs on a checkout")
    args = parser.parse_args()
    if not args.test.strip():
        parser.error("--test needs a command")
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    try:
        with tempfile.TemporaryDirectory(prefix="playground-") as scratch:
            play(args.folder, args.test, Path(scratch))
    except importing.NotImportable as error:
        parser.error(str(error))
    except Stopped as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        pass
    return 0


if __name__ == "__main__":
    sys.exit(main())
