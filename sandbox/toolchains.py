"""What a test command needs from this machine: its interpreters, their packages and variables."""

import os
import re
import shlex
import shutil
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/sys"),
    *("/nix/store", "/gnu/store", "/snap"),
)
# A folder that holds one of these is an installation, and nothing else.
_PREFIX_MARKS = (
    *("pyvenv.cfg", "conda-meta", "shims", "Cellar", "pkg/tool", "lib/jrt-fs.jar"),
    *("lib/python3*/os.py", "include/node", "lib/rustlib", "bin/m2.conf"),
)
_PROGRAM_FOLDERS = ("bin", "sbin", "shims", "condabin", ".bin")
_SECRET_FILES = (".env", ".netrc", ".npmrc", ".pypirc", ".condarc", "pip.conf", ".git/config")
_SCRIPT_SUFFIXES = (".sh", ".py", ".js", ".mjs", ".rb")
# Variable: its default under HOME, and the parts to show. The rest may hold credentials.
_TOOL_HOMES = {
    "RUSTUP_HOME": (".rustup", ["."]),
    "CARGO_HOME": (".cargo", ["bin", "registry", "git"]),
    "GOPATH": ("go", ["bin", "pkg/mod"]),
    "PYENV_ROOT": (".pyenv", ["."]),
    "RBENV_ROOT": (".rbenv", ["."]),
    "NVM_DIR": (".nvm", ["versions", "alias", "nvm.sh", "nvm-exec"]),
    "VOLTA_HOME": (".volta", ["."]),
    "ASDF_DATA_DIR": (".asdf", ["."]),
    "COREPACK_HOME": (".cache/node/corepack", ["."]),
    "GRADLE_USER_HOME": (".gradle", ["caches", "wrapper", "jdks"]),
    "PLAYWRIGHT_BROWSERS_PATH": (".cache/ms-playwright", ["."]),
}
_HOME_EXTRAS = (".m2/repository", ".m2/wrapper", ".tool-versions", ".cache/pypoetry/virtualenvs")
_PREFIX_VARIABLES = ("VIRTUAL_ENV", "CONDA_PREFIX", "GOROOT", "JAVA_HOME")
_SEARCH_VARIABLES = ("PYTHONPATH", "NODE_PATH", "LD_LIBRARY_PATH", "GOMODCACHE", "GEM_HOME")
_PLAIN_VARIABLES = (
    *("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME", "CI"),
    *("PYENV_VERSION", "RBENV_VERSION", "RUSTUP_TOOLCHAIN", "CONDA_DEFAULT_ENV"),
)
# With no network, these tools would wait for it, or fail to refresh what is installed already.
OFFLINE = {"CARGO_NET_OFFLINE": "true", "GOPROXY": "off", "UV_OFFLINE": "1", "UV_NO_SYNC": "1"}
_CERTIFICATES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "PIP_CERT"),
    "CARGO_HTTP_CAINFO",
)
_ROUTES = re.compile(
    r"(https?|no|all)_proxy|(pip|uv)_(default_|extra_)?index(_url)?|npm_config_registry"
    r"|yarn_(npm_)?registry(_server)?|go(proxy|sumdb|nosumdb|private)|uv_native_tls",
    re.IGNORECASE,
)


def network_variables() -> dict[str, str]:
    """How this machine reaches its registries, without any password in an address."""
    return {
        name: re.sub(r"(?<=://)[^/\s]+@", "", value)
        for name, value in os.environ.items()
        if name in _CERTIFICATES or _ROUTES.fullmatch(name)
    }


def network_files() -> list[Path]:
    named = (Path(os.environ[name]) for name in _CERTIFICATES if os.environ.get(name))
    return [Path("/etc/resolv.conf"), *named]


class Toolchains:
    """Found once for a command, by looking at files: nothing is run."""

    def __init__(self, command: str, folder: Path, root: Path) -> None:
        self.home = Path.home().resolve()
        self.paths: set[Path] = set()  # real files and folders to show read-only
        self.links: dict[Path, Path] = {}  # the symlinks that lead to them
        self.editable: list[Path] = []  # source folders of editable Python installs
        self._seen: set[Path] = set()
        names = (*_PLAIN_VARIABLES, *_PREFIX_VARIABLES, *_SEARCH_VARIABLES)
        self.variables = {"PATH": os.defpath}
        self.variables |= {name: os.environ[name] for name in names if name in os.environ}

        for path in (*map(Path, _SYSTEM), Path.home(), *(self.home / p for p in _HOME_EXTRAS)):
            self.show(path)
        self._add_tool_homes()
        for name in names:
            self._add_variable(name, self.variables.get(name, ""), folder)
        for word in _words(command):
            self._add_word(word, folder)
        for config in (*_glob(root, "*/pyvenv.cfg"), *_glob(folder, "*/pyvenv.cfg")):
            self._add_prefix(config.parent)

    def show(self, path: Path) -> None:
        real = self.follow(path)
        if os.access(real, os.R_OK) and not self._is_shared(real):
            self.paths.add(real)

    def follow(self, path: Path) -> Path:
        """The real path. The symlinks on the way are kept, so that it resolves inside too."""
        real = Path("/")
        for part in path.absolute().parts:
            real = Path(os.path.normpath(real / part))
            if os.access(real, os.F_OK) and real.is_symlink():
                self.links[real] = real.readlink()
                real = self.follow(real.parent / real.readlink())
        return real

    def secrets(self) -> Iterator[Path]:
        """The credentials that can lie within what is shown."""
        yield from _system_secrets()
        for folder in self.paths:
            for name in _SECRET_FILES:
                if os.access(folder / name, os.R_OK) and (folder / name).is_file():
                    yield (folder / name).resolve()

    def _is_shared(self, path: Path) -> bool:
        """Whether the folder holds a person's things, beside any tool."""
        mixed = (self.home / ".local/share", self.home / ".config", self.home / ".cache")
        temporary = (Path("/tmp"), Path(tempfile.gettempdir()).resolve())
        return any(folder.is_relative_to(path) for folder in (*mixed, *temporary))

    def _add_tool_homes(self) -> None:
        for name, (default, parts) in _TOOL_HOMES.items():
            folder = Path(os.environ.get(name) or self.home / default)
            if os.access(folder, os.R_OK):
                self.variables[name] = str(folder)
                for part in parts:
                    self.show(folder / part)

    def _add_variable(self, name: str, value: str, folder: Path) -> None:
        for path in (folder / _expand(item) for item in value.split(os.pathsep) if item):
            if name in _PREFIX_VARIABLES:
                self._add_prefix(path)
            elif name in _SEARCH_VARIABLES:
                self.show(path)
            elif name == "PATH":
                self.show(path)
                self._add_programs(path)

    def _add_word(self, word: str, folder: Path) -> None:
        name, _, value = word.rpartition("=")
        self._add_variable(name, value, folder)
        value = _expand(value)
        path = folder / (value if "/" in value else shutil.which(value) or value)
        if not os.access(path, os.R_OK):
            return
        if path.is_dir():
            if _is_prefix(path):
                self._add_prefix(path)
        elif path.suffix in _SCRIPT_SUFFIXES or path.parent.name in _PROGRAM_FOLDERS:
            self.show(path)
            self._add_programs(path.parent)
        self._add_program(path)

    def _add_program(self, path: Path) -> None:
        if not (os.access(path, os.X_OK | os.R_OK) and path.is_file() and self._first_time(path)):
            return
        self.show(path)
        for packages in (up for up in path.resolve().parents if up.name == "node_modules"):
            self.show(packages)
        for folder in (path.parent, path.resolve().parent):
            if folder.name in _PROGRAM_FOLDERS:
                self._add_programs(folder)
        with path.open("rb") as program:
            if shebang := re.match(rb"#!\s*(/\S+)", program.read(512)):
                self._add_program(Path(os.fsdecode(shebang[1])))

    def _add_programs(self, folder: Path) -> None:
        if folder.name not in _PROGRAM_FOLDERS or not self._first_time(folder):
            return
        self._add_prefix(folder.parent)
        self.show(folder)
        if folder.resolve().parent != Path("/usr"):
            for path in _glob(folder, "*"):
                if path.is_symlink() and not path.readlink().is_relative_to(path.parent):
                    self._add_program(path)  # how pipx and uv put a tool on PATH

    def _add_prefix(self, prefix: Path) -> None:
        if not self._first_time(prefix):
            return
        if _is_prefix(prefix):
            self.show(prefix)
        for part in ("bin", "lib", "lib64", "libexec"):
            self.show(prefix / part)
        for config in _glob(prefix, "pyvenv.cfg"):
            self._add_program(prefix / "bin/python")
            if base := re.search(r"^home\s*=\s*(.*\S)", _text(config), re.MULTILINE):
                self._add_programs(Path(base[1]))
        for source in _editable_sources(prefix):
            self.show(source)
            self.editable.append(self.follow(source))

    def _first_time(self, path: Path) -> bool:
        new = path not in self._seen
        self._seen.add(path)
        return new


def _system_secrets() -> Iterator[Path]:
    """What in /etc is kept from other users, or may name a private registry's password."""
    for folder, folders, files in os.walk("/etc"):
        for name in (*folders, *files):
            path = Path(folder, name)
            if not os.access(path, os.R_OK) or path.is_symlink():
                continue
            if not path.stat().st_mode & stat.S_IROTH or name in ("pip.conf", "npmrc"):
                folders[:] = [other for other in folders if other != name]
                yield path


def _words(command: str) -> list[str]:
    """The command's words, and those of any command quoted inside it."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        words = command.split()  # sh will report the unclosed quote
    return [*words, *(part for word in words for part in re.split(r"""[\s;&|'"]+""", word) if part)]


def _expand(word: str) -> str:
    return os.path.expandvars(re.sub(r"^~(?=/|$)", "$HOME", word))


def _glob(folder: Path, pattern: str) -> list[Path]:
    try:
        return sorted(folder.glob(pattern))
    except OSError:
        return []


def _text(file: Path) -> str:
    return file.read_text(errors="replace") if os.access(file, os.R_OK) else ""


def _is_prefix(folder: Path) -> bool:
    return any(_glob(folder, mark) for mark in _PREFIX_MARKS)


def _editable_sources(prefix: Path) -> Iterator[Path]:
    for packages in _glob(prefix, "lib/python*/site-packages"):
        named = [line for file in _glob(packages, "*.pth") for line in _text(file).splitlines()]
        for file in _glob(packages, "*.dist-info/direct_url.json"):
            if '"editable"' in (text := _text(file)):
                named += map(unquote, re.findall(r'"file://([^"]+)"', text))
        for source in (Path(name) for name in named if name.startswith("/")):
            if _glob(source, "*.py") or _glob(source, "*/*.py"):
                yield source
