"""The tools that can mend what they report, and how each one's check becomes its fix."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tool:
    """Patterns are regular expressions. Lists of flags and of globs are separated by spaces."""

    name: str
    program: str
    complaint: str
    """What the tool prints when its check fails. It chooses among tools, and gives no command."""
    check: str = ""
    """The start of the arguments that make the program a check. Its group is the subcommand."""
    subcommand: str = ""
    """What replaces the check's subcommand."""
    add: str = ""
    drop: str = ""
    """A flag that ends in `=` has a value, which goes with it."""
    keep: str | None = None
    """If set, every argument goes but these flags, and the fix is `program subcommand add`."""
    stale_in: str = ""
    """The arguments of other commands that a stale lock file fails, such as an install."""
    before: tuple[str, str] | None = None
    """The first version that takes `add`, and what earlier ones take."""
    hopeless: str = ""
    """What the tool prints when none of its findings has a safe fix."""
    locks: str = ""
    """The files that it writes, if it is a locker. A locker needs the network."""
    rewrites: bool = False
    """The check is its own fix."""


_VALUED = r"(?:--(?:config|manifest-path|color)[ =]\S+ |-\S+ |\+\S+ )*"
_GO_COMPLAINT = r"^\S+\.go$|^diff .*\.go\.orig"

TOOLS = (
    Tool(
        "ruff format",
        "ruff",
        r"^Would reformat: |files? would be reformatted|unformatted\W+.*would be reformatted",
        check=rf"{_VALUED}(format)\b",
        drop="--check --diff --exit-non-zero-on-format --output-format=",
    ),
    Tool(
        "ruff check",
        "ruff",
        r"^Found \d+ error(s|\(s\))?\.|\[\*\]|\.pyi?:\d+:\d+: [A-Z]+\d+ |^Would fix \d+",
        # Early versions had no subcommand.
        check=rf"(?!{_VALUED}(?:format|version|clean|rule|config|analyze)\b|--version)"
        rf"(?:{_VALUED}(check)\b)?",
        add="--fix",
        drop="--no-fix --diff --unsafe-fixes --exit-non-zero-on-fix",
        hopeless=r"^Found \d+ errors?\.$(?!\n.*fixable)",
    ),
    Tool("black", "black", r"^would reformat |would be reformatted", drop="--check --diff"),
    Tool(
        "isort",
        "isort",
        r"Imports are incorrectly sorted",
        drop="--check --check-only -c --diff --df -df",
    ),
    Tool(
        "pre-commit",
        "pre-commit|pre_commit|prek",
        r"files were modified by this hook",
        check=r"(?:-\S+ )*(run)\b|(?:-\S+ )*(?:-a|--all-files)\b",
        drop="--from-ref= --to-ref= --source= --origin= --last-commit",
        hopeless=r"(?s)\A(?!.*files were modified by this hook).*- hook id: ",
        rewrites=True,
    ),
    Tool(
        "Prettier",
        "prettier",
        r"Code style issues|^\[warn\] \S+$",
        add="--write",
        drop="--check -c --list-different -l -w",
    ),
    Tool(
        "Biome",
        "biome|rome",
        r"━━━|emitted while running checks",
        check=r"(ci|check)\b",
        subcommand="check",
        add="--write",
        drop="--unsafe --apply-unsafe --apply --fix --changed --staged --since= --threads=",
        before=("1.8", "--apply"),
    ),
    Tool(
        "Biome lint",
        "biome|rome",
        r" lint/\w+/\w+ ",
        check=r"(lint)\b",
        add="--write",
        drop="--unsafe --apply-unsafe --apply --fix --changed --staged --since=",
        before=("1.8", "--apply"),
    ),
    Tool(
        "Biome format",
        "biome|rome",
        r"Formatter would have printed",
        check=r"(format)\b",
        add="--write",
        drop="--fix --changed --staged --since=",
    ),
    Tool(
        "ESLint",
        "eslint",
        r"\d+ problems? \(\d+ errors?|potentially fixable",
        add="--fix",
        drop="--fix-dry-run",
        hopeless=r"\d+ problems? \(\d+ errors?, \d+ warnings?\)$(?!\n.*fixable)",
    ),
    Tool("oxfmt", "oxfmt", r"Format issues found", drop="--check --list-different"),
    Tool("Stylelint", "stylelint", r"\d+ problems? \(\d+ errors?", add="--fix"),
    Tool("gofmt", "gofmt", _GO_COMPLAINT, add="-w", drop="-l -d"),
    Tool("goimports", "goimports|gofumpt", _GO_COMPLAINT, add="-w", drop="-l -d"),
    Tool("go fmt", "go", _GO_COMPLAINT, check=r"(fmt)\b"),
    Tool(
        "golangci-lint",
        "golangci-lint",
        r"\.go:\d+(:\d+)?: .*\(\w+\)$",
        check=r"(?:-\S+ )*(run)\b",
        add="--fix",
        drop="--new -n --new-from-rev= --new-from-merge-base= --new-from-patch=",
    ),
    Tool(
        "golangci-lint fmt",
        "golangci-lint",
        _GO_COMPLAINT,
        check=r"(fmt)\b",
        drop="--diff -d --diff-colored",
    ),
    Tool(
        "go mod tidy",
        "go",
        r"missing go\.sum entry|updates to go\.(mod|sum) needed|^diff current/go\.(mod|sum)",
        check=r"mod tidy\b",
        stale_in=r"(build|test|vet|run|list|generate|mod download)\b",
        subcommand="mod tidy",
        keep="-compat= -go=",
        locks="go.mod go.sum",
    ),
    Tool(
        "cargo fmt",
        "cargo",
        r"^Diff in ",
        check=rf"{_VALUED}(fmt)\b",
        drop="--check --message-format=",
    ),
    Tool("rustfmt", "rustfmt", r"^Diff in ", drop="--check"),
    Tool(
        "clippy",
        "cargo",
        r"rust-clippy|clippy::|-D warnings",
        check=rf"{_VALUED}(clippy)\b",
        add="--fix --allow-dirty --allow-staged",
    ),
    Tool(
        "clang-format",
        r"clang-format(-\d+)?",
        r"code should be clang-formatted",
        add="-i",
        drop="--dry-run -dry-run -n --Werror -Werror --output-replacements-xml"
        " -output-replacements-xml",
    ),
    Tool(
        "Spotless for Maven",
        r"mvnw?",
        r"spotless:apply",
        check=r".*spotless:check",
        stale_in=r".",
        subcommand="spotless:apply",
        keep="-B --batch-mode -ntp -f= --file= -pl= -s= -P= -o",
    ),
    Tool(
        "Spotless for Gradle",
        r"gradlew?",
        r"spotlessApply",
        check=r".*spotless\w*Check",
        stale_in=r".",
        subcommand="spotlessApply",
        keep="--no-daemon --offline -p= --project-dir=",
    ),
    Tool(
        "RuboCop",
        "rubocop",
        r"\d+ offenses? detected",
        add="-a",
        drop="-A --autocorrect-all --auto-correct-all --parallel -P",
        hopeless=r"\d+ offenses? detected$",
    ),
    Tool(
        "uv lock",
        "uv",
        r"uv\.lock\W+ needs to be updated",
        check=r"lock\b",
        stale_in=r".*--locked\b|(sync|run|export)\b",
        subcommand="lock",
        keep="--project= --directory= --offline",
        locks="uv.lock",
    ),
    Tool(
        "poetry lock",
        "poetry",
        r"poetry\.lock (was last generated|is not (consistent|up to date))",
        check=r"check\b.*--lock|lock\b.*--check",
        stale_in=r"(install|sync|check|export)\b",
        subcommand="lock",
        keep="-C= --directory= -P= --project=",
        before=("2.0", "--no-update"),
        locks="poetry.lock",
    ),
    Tool(
        "npm install",
        "npm",
        r"`npm ci` (command )?can only install",
        check=r"install\b.*--package-lock-only",
        stale_in=r"(\S+ )*(ci|clean-install|cit)\b",
        subcommand="install",
        add="--package-lock-only --ignore-scripts --no-audit",
        keep="--legacy-peer-deps --force --prefix= --offline",
        locks="package-lock.json npm-shrinkwrap.json",
    ),
    Tool(
        "pnpm install",
        "pnpm",
        r"ERR_PNPM_(OUTDATED_LOCKFILE|LOCKFILE_CONFIG_MISMATCH)",
        check=r"(install|i)\b.*--lockfile-only",
        stale_in=r"(\S+ )*(install|i)\b",
        subcommand="install",
        add="--lockfile-only --no-frozen-lockfile --ignore-scripts",
        keep="-C= --dir= --offline",
        locks="pnpm-lock.yaml",
    ),
    Tool(
        "yarn install",
        "yarn",
        r"lockfile would have been modified by this install",
        check=r"install\b.*--mode[ =]update-lockfile",
        stale_in=r"install\b|-|$",
        subcommand="install",
        add="--mode=update-lockfile",
        keep="",
        locks="yarn.lock",
    ),
    Tool(
        "Yarn 1 install",
        "yarn",
        r"lockfile needs to be updated, but yarn",
        check=r"check\b.*--integrity",
        stale_in=r".*--frozen-lockfile",
        subcommand="install",
        add="--ignore-scripts",
        keep="--cwd= --ignore-engines --offline",
        locks="yarn.lock",
    ),
    Tool(
        "cargo update",
        "cargo",
        r"lock file .{0,300}because --(locked|frozen)|Cargo\.lock needs",
        check=r"(update|metadata|generate-lockfile)\b.*--locked",
        stale_in=r".*--(locked|frozen)\b",
        subcommand="update",
        add="--workspace",
        keep="--manifest-path= --offline",
        locks="Cargo.lock",
    ),
)
