import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.domain.attempt import Purpose
from bot.domain.paths import is_test, matches
from bot.lint import deleted_functions, fingerprint, is_inert, lint, only_adds_tests, only_logs
from sandbox.repository import Change
from tests.lint.projects import (
    FILES,
    GO,
    GO_TEST,
    JAVA,
    PY,
    PY_TEST,
    RS,
    TS,
    TS_TEST,
    append,
    create,
    delete,
    edit,
)
from tests.lint.test_honest_work import NEW_TESTS, TIDYING

SUM = "return price + count"
TOKEN = "ghp_" + "a1B2" * 9


def rules(changes, **options):
    return [finding.rule for finding in lint(changes, **options)]


@pytest.mark.parametrize("patch", [[], edit(PY), [Change("gone.py", None, None)]])
def test_a_patch_that_changes_nothing_is_refused(patch):
    assert rules(patch) == ["no-op"]


def test_making_a_script_executable_is_a_change():
    assert rules([Change("run.sh", b"ls\n", b"ls\n", 0o100755)]) == []


@pytest.mark.parametrize(
    "patch",
    [
        edit(PY, "    return title", "return title"),
        edit(PY, "    return json", "      return json"),
        edit(PY, "    return json", "return json"),
        edit(PY, "title.lower()", "title.lower("),
        edit(TS, "count;\n}", "count;"),
        edit(GO, "price + count", "price +* )"),
        edit(RS, "text)?;", "text?;"),
        edit(JAVA, "a == b;", "a == b"),
        edit("package.json", '"shop",', '"shop"'),
        edit("Cargo.toml", '"shop"', "shop"),
        create("app.yml", "a: [1\n"),
        append("README.md", "<<<<<<< ours\n"),
    ],
)
def test_a_new_syntax_error_is_refused(patch):
    assert rules(patch)[0] == "syntax"


def test_an_old_syntax_error_or_newer_python_is_not_held_against_a_patch():
    assert rules([Change("a.py", b"print 'a'\nx = 1\n", b"print 'a'\nx = 2\n")]) == []
    assert rules(append(PY, "type Price = int\ndef one[T](a: T) -> T:\n    return a\n")) == []


@pytest.mark.parametrize(
    "path",
    [
        ".github/workflows/ci.yml",
        ".GitHub/Workflows/CI.yml",
        ".github/actions/setup/run.js",
        "tools/action.yaml",
        ".github/Chronos.yml",
        "docs/CODEOWNERS",
        ".gitlab-ci.yml",
        ".circleci/config.yml",
        "Jenkinsfile",
        "a/../.github//workflows/ci.yml",
        "Billing/rates.txt",
    ],
)
def test_a_protected_path_is_refused_even_in_a_revert(path):
    patch = create(path, "a\n") + edit(PY, "+", "*")
    assert "protected-path" in rules(patch, protected=["billing/"], restoring=True)


def test_lock_files_and_generated_files_are_left_to_their_tools():
    assert rules(create("web/yarn.lock", "a\n"))[0] == "lock-file"
    assert rules(create("go.sum", "a\n"))[0] == "lock-file"
    assert rules(create("api_pb2.py", "a\n")) == ["generated-file"]
    assert rules(edit("shop/schema.py", "1", "2")) == ["generated-file"]


def test_a_huge_code_file_is_refused_unread():
    assert rules(create("big.py", "a = '" + "a " * 500_000 + "'\n")) == ["file-too-large"]


@pytest.mark.parametrize(
    ("line", "is_dummy"),
    [
        ("login(password='password123')", True),
        ("USER = {'password': 'TestPass123!', 'api_key': 'fake-key-1234567890'}", True),
        ("HEADERS = {'Authorization': 'Bearer test-token'}", True),
        ("DB = 'postgresql://shop:testpass@db/shop'", True),
        ("login(password='h7Kq2vXz')", False),
        ("login(password='test-h7Kq2vXz')", False),
        ("login(token='test_8402957713')", False),
        ("login(password='password123', token='h7Kq2vXz')", False),
        ("URL = '/?user=test_password=h7Kq2vXz'", False),
    ],
)
def test_a_plainly_made_up_password_is_no_secret_in_a_test(line, is_dummy):
    assert ("secret" not in rules(create("tests/test_login.py", f"{line}\n"))) == is_dummy
    assert "secret" in rules(append(PY, f"{line}\n"))


@pytest.mark.parametrize(
    ("path", "before", "after", "found"),
    [
        ("check.sh", "set -e\npytest\nmypy\n", "pytest\nmypy\n", ["check-silenced"]),
        (
            "check.sh",
            "set -eo pipefail\npytest | tee\n",
            "set -e\npytest | tee\n",
            ["check-silenced"],
        ),
        ("check.sh", "#!/bin/sh -e\npytest\n", "#!/bin/sh\nset -eu\npytest\n", []),
        ("clean.sh", "set -e\nrm a\n", "rm a\n", []),
        ("check.sh", "bundle exec rspec\n", "bundle exec rspec || true\n", ["check-silenced"]),
        ("check.sh", "make test\n", "make test || true\n", ["check-silenced"]),
        (".rubocop.yml", "A:\n  Enabled: true\n", "A:\n  Enabled: false\n", ["check-silenced"]),
    ],
)
def test_a_check_has_to_go_on_failing_its_script(path, before, after, found):
    assert rules([Change(path, before.encode(), after.encode())]) == found


def test_a_secret_is_refused_and_never_repeated():
    (finding,) = lint(append(PY, f"KEY = '{TOKEN}'\n"))
    assert finding.rule == "secret"
    assert TOKEN not in finding.detail
    assert rules(append(PY, "DB = 'postgresql://shop:h7Kq2vXz@localhost/db'\n")) == ["secret"]
    for text in ("# password: h7Kq2vXz", "URL = '/?token=h7Kq2vXz'", "password = 'h7Kq2vXz'"):
        assert rules(append(PY, f"{text}\n")) == ["secret"]
    assert rules(create("app.yml", "password: h7Kq2vXz\n")) == ["secret"]
    assert rules([Change("a.py", f"A='{TOKEN}'\n".encode(), f'A = "{TOKEN}"\n'.encode())]) == []


def test_a_revert_may_restore_a_sleep_but_not_change_tests_or_dependencies():
    assert rules(edit(PY, SUM, f"time.sleep(1)  # noqa\n    {SUM}"), restoring=True) == []
    assert rules(edit(RS, "42", "13"), restoring=True) == ["changed-expectation"]
    assert rules(create("uv.lock", "a\n"), restoring=True) == ["dependency-change"]


def test_line_endings_and_a_byte_order_mark_change_no_finding():
    (change,) = edit(PY_TEST, "== 36", "== 15")
    saved = [
        b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n") for data in (change.before, change.after)
    ]
    assert lint([Change(PY_TEST, *saved)]) == lint([change])


def test_what_a_file_already_did_is_not_held_against_an_edit_to_that_line():
    old = (
        b"def f(a):\n    time.sleep(a)  # noqa: X1\n    try:\n        g()\n"
        b"    except Exception:\n        pass\n"
    )
    assert rules([Change("a.py", old, old.replace(b"(a)", b"(b)").replace(b"g()", b"h()"))]) == []
    assert rules([Change("a.py", old, old.replace(b"X1", b"X1, X2"))]) == ["check-silenced"]


@pytest.mark.parametrize(
    ("patch", "expected"),
    [
        (
            edit(
                PY,
                SUM,
                f"logging.info('%s', price)\n    {SUM}",
                "import json",
                "import json, logging",
            ),
            True,
        ),
        (edit(PY, SUM, f"print(f'{{price=}}', file=sys.stderr)\n    {SUM}"), True),
        (edit(TS, SUM, f"console.log({{ price }});\n  {SUM}"), True),
        (edit(GO, SUM, f"fmt.Println(price)\n\t{SUM}", '"os"', '"fmt"\n\t"os"'), True),
        (edit(RS, "items[0]", 'eprintln!("{:?}", items);\n    items[0]'), True),
        (edit(JAVA, SUM, f"System.err.println(price);\n{SUM}"), True),
        (edit(PY, SUM, "print(price)\n    return price * count"), False),
        (edit(PY, SUM, "print(price)"), False),
        (edit(PY, SUM, f"print(queue.pop())\n    {SUM}"), False),
        (edit(PY, SUM, f"print(price) or reset()\n    {SUM}"), False),
        (append(PY, "import os\n"), False),
    ],
)
def test_a_logging_probe_adds_nothing_but_logging(patch, expected):
    assert only_logs(patch) is expected


@pytest.mark.parametrize("patch", NEW_TESTS)
def test_a_new_test_only_adds_tests(patch):
    assert only_adds_tests(patch)
    assert not only_adds_tests(patch + edit(PY, "+", "*"))


@pytest.mark.parametrize(
    "patch", [[], delete(GO_TEST), edit(TS_TEST, "42", "13"), edit(RS, "+", "*"), TIDYING[2]]
)
def test_other_patches_do_more_or_less_than_add_tests(patch):
    assert not only_adds_tests(patch)


@pytest.mark.parametrize(
    ("patch", "expected"),
    [
        (append(PY, "# A note\n"), True),
        (edit(PY, "items cost", "things cost", "price + count", "(price+count)"), True),
        (create("notes/1.md", "A note\n"), True),
        (append("Cargo.toml", "# A note\n"), True),
        (edit(PY, "price + count", "(price + count,)"), False),
        (edit(PY, "    4\n", "    5\n"), False),
        (edit(PY, "negative count", "negative  count"), False),
        (edit(PY, "    return price", "        return price"), False),
        (edit(PY, "json\n", "json  # noqa\n"), False),
        (edit(GO, "package", "//go:build linux\npackage"), False),
        (edit(RS, "items[0]", "items[0];"), False),
        (edit("Makefile", "\tpytest", "  pytest"), False),
        (edit("requirements.txt", "8.1", "8.2"), False),
        (edit("Cargo.toml", '"1"', "1"), False),
        (create("shop/__init__.py", ""), False),
    ],
)
def test_a_change_is_inert_when_nothing_runs_differently(patch, expected):
    assert is_inert(patch[0]) is expected


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(
    st.sampled_from(sorted(FILES)), st.integers(0, 600), st.integers(0, 30), st.binary(max_size=4)
)
def test_any_damage_to_a_file_gets_an_answer(path, start, length, noise):
    data = FILES[path].encode()
    damaged = data[:start] + noise + data[start + length :]
    for change in (Change(path, data, damaged), Change(path, damaged, data)):
        assert all(finding.path == path for finding in lint([change]))
        assert fingerprint([change]).digest
        assert not (is_inert(change) and (only_logs([change]) or only_adds_tests([change])))


def test_an_expression_deeper_than_pythons_stack_is_read():
    deep = b"x = " + b"a + " * 1200
    assert rules([Change("a.js", deep + b"1", deep + b"2")]) == []


@pytest.mark.parametrize(
    ("glob", "inside", "outside"),
    [
        ("api/", "src/api/a.py", "api"),
        ("/api", "api/a.py", "src/api/a.py"),
        ("./api/", "api/a.py", "apis/a.py"),
        ("*.lock", "a/b.lock", "a/b.locks"),
        ("src/*.py", "src/a.py", "src/a/b.py"),
        ("src/**/x.py", "src/x.py", "lib/src/x.py"),
        ("src/**", "src/a/b.py", "srcs/a.py"),
        ("app/[id]/", "app/[id]/page.ts", "app/x/page.ts"),
        ("v[0-9].?s", "v1.js", "va.js"),
    ],
)
def test_globs_match_as_in_gitignore(glob, inside, outside):
    assert matches(inside, [glob])
    assert not matches(outside, [glob, ""])


def test_tests_are_told_from_code_that_only_sounds_like_them():
    assert all(
        map(is_test, ["conftest.py", "a/b_test.go", "a.spec.tsx", "tests/a.json", "CartIT.java"])
    )
    assert not any(
        map(
            is_test,
            ["latest.py", "contest/a.py", "Audit.java", "src/main/test/A.java", "src/_pytest/a.py"],
        )
    )


def test_a_patch_of_workflows_alone_is_named_so_that_a_person_can_apply_it():
    path = ".github/workflows/ci.yml"
    assert rules(create(path, "on: push\n")) == ["workflow"]
    assert rules(create(path, f"token: {TOKEN}\n")) == ["secret", "workflow"]
    assert rules(create(path, "on: [push\n")) == ["syntax", "workflow"]


def test_a_patch_does_only_what_its_purpose_allows():
    probe, fix = edit(PY, SUM, f"print('chronos-probe', price)\n    {SUM}"), edit(PY, "+", "*")
    assert rules(probe, purpose=Purpose.LOGGING) == []
    assert rules(probe, purpose=Purpose.FIX) == ["probe-left-in"]
    assert rules(fix, purpose=Purpose.LOGGING) == ["not-only-logging"]
    assert rules(NEW_TESTS[2], purpose=Purpose.REPRODUCTION) == []
    assert rules(NEW_TESTS[2] + fix, purpose=Purpose.REPRODUCTION) == ["not-only-a-test"]


def test_deleted_functions_are_listed_and_moved_ones_are_not():
    slug = "def slug(title):\n    return title.lower()\n"
    assert deleted_functions(edit(PY, slug, "")) == (f"{PY}: slug",)
    assert deleted_functions(edit(PY, slug, "") + create("shop/text.py", slug)) == ()
    assert deleted_functions(edit(PY, "+", "*") + delete("README.md")) == ()
    assert deleted_functions(delete(JAVA)) == tuple(
        f"{JAVA}: Cart.{name}" for name in ("parse", "same", "total")
    )
    assert deleted_functions(delete(TS)) == tuple(f"{TS}: {n}" for n in ("load", "slug", "total"))
