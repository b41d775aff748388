"""Which files a failure names, and which failures name none."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.domain.failure import Category
from bot.signals.logs import read_log, read_text
from bot.signals.logs.folders import of_command
from tests.signals.test_logs import PRINTED, printed, saved, step

PACKAGES = ["", "packages/blog/", "packages/shop/"]
NAMES = ["package.json", "Makefile", "src/util.js", "src/util.py"]
MONOREPO = [package + name for package in PACKAGES for name in NAMES]
UNDEFINED = "src/util.py:2:16: F821 Undefined name `prics`"
DIFF = "--- {0}src/util.py\n+++ {1}src/util.py\n@@ -1 +1 @@\n-a( )\n+a()"


def files(failure):
    return sorted({frame.path for frame in failure.frames})


@pytest.mark.parametrize(
    ("command", "folder", "package"),
    [
        ("ruff check", "", ""),
        ("ruff check", "./packages/shop/", "packages/shop/"),
        ("cd shop && ruff check", "packages", "packages/shop/"),
        ('pip install ruff; cd "packages/shop"; ruff check', "", "packages/shop/"),
        ("pushd packages/blog\npopd\nruff check", "", ""),
        ("(cd packages/blog && npm ci); ruff check", "", ""),
        ("cd $GITHUB_WORKSPACE/packages/shop; ruff check", "packages/blog", "packages/shop/"),
        ("make -s -C packages/shop lint", "", "packages/shop/"),
        ("uv run --directory=packages/shop ruff check", "", "packages/shop/"),
        ("for p in packages/*; do (cd $p && ruff check); done", "", None),
        ("cd packages/blog && ruff check && cd ../shop && ruff check", "", None),
    ],
)
def test_a_path_is_read_from_where_its_tool_ran(tmp_path, command, folder, package):
    expected = [] if package is None else [f"{package}src/util.py"]
    failure = read_log(saved(tmp_path, step(command, UNDEFINED)), MONOREPO, folder=folder)
    assert (files(failure), failure.folder) == (expected, (package or "").rstrip("/"))
    unprinted = saved(tmp_path, DIFF.format("", ""))
    failure = read_log(unprinted, MONOREPO, folder=folder, command=command)
    assert [suggestion.path for suggestion in failure.suggestions] == expected


@pytest.mark.parametrize("root", ["/home/runner/work/shop/shop", "/srv/7"])
@pytest.mark.parametrize("tool", ["make", "npm", "pnpm", "turbo", "turbo-gh", "yarn"])
def test_a_workspace_tool_says_which_package_failed(tmp_path, tool, root):
    log = printed(f"ws-{tool}").replace("/home/runner/work/shop/shop", root)
    failure = read_log(saved(tmp_path, log), MONOREPO)
    assert files(failure) == [f"packages/shop/src/util.{'py' if tool == 'make' else 'js'}"]
    assert (failure.category, failure.folder) == (Category.LINT, "packages/shop")


def test_packages_that_print_at_once_keep_their_own_files(tmp_path):
    lines = DIFF.format("", "").split("\n")
    log = "".join(f"packages/blog lint: {line}\npackages/shop lint: {line}\n" for line in lines)
    failure = read_log(saved(tmp_path, log), MONOREPO)
    both = ["packages/blog/src/util.py", "packages/shop/src/util.py"]
    assert files(failure) == [suggestion.path for suggestion in failure.suggestions] == both


def test_gits_diff_names_files_from_the_root_wherever_it_ran(tmp_path):
    log = "diff --git a/src/util.py b/src/util.py\nindex 1..2\n" + DIFF.format("a/", "b/")
    failure = read_log(saved(tmp_path, log), MONOREPO, folder="packages/shop")
    assert files(failure) == [failure.suggestions[0].path] == ["src/util.py"]


def test_a_file_that_the_package_lacks_is_not_the_roots_namesake(tmp_path):
    paths = ["src/util.py", "packages/shop/src/cart.py"]
    assert read_log(saved(tmp_path, UNDEFINED), paths, folder="packages/shop").frames == ()


def test_gits_quoted_path_is_read():
    assert read_text(printed("git-diff")).suggestions[0].path == "docs/menü.txt"


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(
    st.lists(st.sampled_from([*"();\n\"'-/ ", "cd ", "..", "a", "&&", "popd", "$X", "make -C "]))
)
def test_no_command_leads_out_of_the_repository(pieces):
    for folder in of_command("".join(pieces), "web"):
        assert not folder.startswith(("/", ".."))


PYTHON = ["a.py", "src/two words.py"]
SCRIPTS = ["src/[id].js", "src/a.js"]
RUBY, RUST, JAVA = ["lib/a.rb", "lib/b.rb"], ["src/b.rs", "src/lib.rs"], "src/test/java/shop/"
COMPLAINTS = {
    **dict.fromkeys(("black-old", "isort-check", "pre-commit-plain", "git-diff-stat"), PYTHON),
    **dict.fromkeys(("ruff-full", "ruff-grouped", "ruff-old-check", "ruff-old-format"), PYTHON),
    **dict.fromkeys(("biome-ci", "biome-format", "biome-old", "biome-github"), SCRIPTS),
    **dict.fromkeys(("prettier-old", "prettier-l", "eslint-warn"), SCRIPTS),
    **dict.fromkeys(("rubocop", "rubocop-simple", "rubocop-github"), RUBY),
    **dict.fromkeys(("rustfmt-two", "clippy-two"), RUST),
    "git-status": PYTHON,
    "git-diff": ["docs/menü.txt", "gone.txt"],
    "gofmt-l": ["a.go", "src/b.go"],
    "golangci": ["a.go"],
    "clang-format": ["a.c", "src/b.c"],
    "checkstyle": [f"{JAVA}CartTest.java"],
}
EVERY_FILE = {path for paths in COMPLAINTS.values() for path in paths} | {"pom.xml"}


@pytest.mark.parametrize("tool", COMPLAINTS)
def test_a_style_failure_names_every_file(tool):
    failure = read_log(PRINTED / f"{tool}.log", EVERY_FILE)
    assert (failure.category, files(failure)) == (Category.LINT, COMPLAINTS[tool])


@pytest.mark.parametrize(
    "log",
    [
        "[ERROR] Failed to execute goal com.diffplug.spotless:spotless-maven-plugin:2.43.0:check"
        " on project shop: The following files had format violations:\n[ERROR]     {0}A.java\n"
        "[ERROR]         @@ -1 +1 @@\n[ERROR]         -class·A{{}}\n"
        "[ERROR] Violations also present in:\n[ERROR]     {0}B.java\n",
        "* What went wrong:\nExecution failed for task ':spotlessJavaCheck'.\n"
        "> The following files had format violations:\n      {0}A.java\n          @@ -1 +1 @@\n"
        "  Violations also present in:\n      {0}B.java\n",
    ],
)
def test_spotless_names_the_files_that_it_shows_no_diff_for(log):
    paths = [f"{JAVA}A.java", f"{JAVA}B.java"]
    failure = read_text(log.format(JAVA), paths)
    assert (failure.category, files(failure)) == (Category.LINT, paths)


@pytest.mark.parametrize("log", ["a.py: No such file or directory", "a.py\nKeyError: 'price'"])
def test_a_file_beside_an_error_is_not_a_style_failure(log):
    assert read_text(log, ["a.py"]).category == Category.OTHER


def test_hundreds_of_unformatted_files_are_all_named(tmp_path):
    paths = [f"m{n:03}.py" for n in range(400)]
    log = saved(tmp_path, "".join(f"Would reformat: {path}\n" for path in paths))
    assert files(read_log(log, paths)) == paths


@pytest.mark.parametrize(
    ("tool", "headline"),
    [
        ("biome-format", "The check asks for changes to src/[id].js and 1 more."),
        ("biome-old", "src/[id].js:2:7 lint/suspicious/noDoubleEquals: Use === instead of =="),
        ("pre-commit-plain", "The check asks for changes to a.py and 1 more."),
        ("golangci", "a.go:2:1: File is not properly formatted (gofmt)"),
    ],
)
def test_a_style_failures_headline_says_what_is_wrong(tool, headline):
    assert read_text(printed(tool), EVERY_FILE).headline == headline


@pytest.mark.parametrize(
    ("log", "category"),
    [
        (printed("npm-missing"), "other"),
        (printed("node-dependency"), "other"),
        (printed("git-clone"), "infrastructure"),
        ("sh: 1: eslint: not found", "dependency"),
        ("TypeError: bad\n    at run (dist/index.js:3:1)", "other"),
        (
            'Traceback (most recent call last):\n  File "/tmp/pip-install-a/d/setup.py", line 3\n'
            "KeyError: 'x'\nerror: subprocess-exited-with-error",
            "dependency",
        ),
        (
            "npm error path /srv/7/node_modules/dep\nnpm error index.js:3:1: error: no compiler",
            None,
        ),
    ],
)
def test_a_failure_that_leads_to_no_file_has_no_frame(tmp_path, log, category):
    earlier = step("node index.js", "Error: harmless\n    at run (index.js:1:1)", code=0)
    failure = read_log(saved(tmp_path, earlier + step("npm run go", log)), ["index.js", "setup.py"])
    assert failure.frames == ()
    assert category in (None, failure.category)


@pytest.mark.parametrize(
    ("log", "category"),
    [
        (printed("node-missing"), "dependency"),
        (printed("ruby-missing"), "dependency"),
        ("Error: Cannot find module './carts'", "other"),
        ("ModuleNotFoundError: No module named 'yaml'", "dependency"),
        ("ModuleNotFoundError: No module named 'shop.carts'", "other"),
        (printed("ant-summary"), "test"),
    ],
)
def test_only_a_module_from_outside_is_a_missing_dependency(log, category):
    assert read_text(log, ["shop/cart.py"]).category == category


@pytest.mark.parametrize(
    ("check", "message", "reason"),
    [
        ("rules", "Label error. Requires exactly 1 of: major, minor. Found:", "labels"),
        ("rules", "This PR must have a release label.", "labels"),
        ("require-label", "", "labels"),
        ("rules", "The pull request description has no Testing section.", "description"),
        ("rules", "This pull request is not linked to any issue.", "linked"),
        ("rules", "Please set a milestone on this PR.", "rules"),
        ("rules", "Add a changelog entry, or the skip label to this PR.", ""),
        ("check-labels", "Missing label org.opencontainers.image.source", ""),
        ("build", " * one or more contributor license agreements. See the NOTICE file", ""),
        ("build", "    class A(B[int]):  # type: ignore[type-var]", ""),
        ("build", "[type-check] exited with code 1", ""),
        ("build", "\u2716   type must be one of [feat, fix] [type-enum]", "commit message"),
        ("commitlint", "fatal: Could not resolve host: github.com", ""),
        ("commitlint", "npm ERR! code ERESOLVE", ""),
        ("pr-title", "The runner has received a shutdown signal.", ""),
        ("require-label", "API rate limit exceeded for installation", ""),
        ("pr-title", 'No release type found in pull request title "Fix ECONNRESET"', "title"),
        ("build", "The form's label must not be empty", ""),
        ("test", "AssertionError: the pull request must have a label", ""),
        ("require-label", "FAILED t.py::test_label - Label error. Add one of these labels", ""),
    ],
)
def test_paperwork_is_told_from_code_that_mentions_it(check, message, reason):
    unpatchable = read_text(step("./check", f"##[error]{message}"), check=check).unpatchable
    assert reason in unpatchable if reason else not unpatchable


@pytest.mark.parametrize(
    ("check", "path", "is_paperwork"),
    [
        ("build", "shop/trailers.py", False),
        ("build", "scripts/commits.py", True),
        ("DCO", "shop/trailers.py", True),
    ],
)
def test_an_error_in_the_projects_own_code_is_not_paperwork(check, path, is_paperwork):
    trace = f'Traceback (most recent call last):\n  File "{path}", line 3, in parse\n'
    log = step("./check", trace + "ValueError: Missing Signed-off-by")
    assert bool(read_text(log, [path], check=check).unpatchable) == is_paperwork


@pytest.mark.parametrize(
    "error",
    [
        "Error: Network response was not ok",
        "RuntimeError: the server did not answer 200 OK",
        "error: no such state as SKIPPED",
    ],
)
def test_an_error_that_ends_like_a_pass_is_still_the_cause(error):
    log = step("./build", f"Reading pages\n{error}\nCleaning up\nClosing the cache")
    assert read_text(log).headline == error
