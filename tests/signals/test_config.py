import json
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.domain.paths import matches
from bot.domain.policy import Policy, is_named
from bot.signals.config import MAX_BYTES, ConfigError, parse_policy, policy_schema

CLEAN = "mode: comment\nci_runs: 7\napprove_every_patch: true\nnotify: [ann]\n"
SCHEMA = Path(__file__).parents[2] / "docs" / "chronos.schema.json"


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n\r\n").encode(),
        f"---\n# ours\n{CLEAN}tokens:\n---\n".encode(),
        b"Mode: COMMENT\nCI-Runs: '7'\napproveEveryPatch: Yes\nnotify: ann",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(data):
    expected = Policy(mode="comment", ci_runs=7, approve_every_patch=True, notify=("ann",))
    assert parse_policy(data) == expected


@pytest.mark.parametrize(
    "data", [None, b"", b"\n\n", b"\xef\xbb\xbf", b"# nothing\n", b"---\n", b"{}"]
)
def test_an_empty_file_gives_the_defaults(data):
    assert parse_policy(data) == Policy()


def test_values_stay_as_they_were_written():
    policy = parse_policy(b"ignore_checks: [3.10, no, Docs]\nattempts: 010\ntokens: 400_000")
    assert policy == Policy(ignore_checks=("3.10", "no", "Docs"), attempts=10)


@pytest.mark.parametrize(
    "typed",
    [
        " a/, b/",
        " a/,b/,",
        " a/; b/",
        " a/ b/",
        ' "a/, b/"',
        " [a/ b/]",
        ' ["a/, b/"]',
        " \u201ca/\u201d, \u2018b/\u2019",
        " a\\, .\\b\\",
        ' ["{a,b}/"]',
        " a b",
        " -a/ -b/",
        "\n  a/\n  b/",
        "\n  a/,\n\n  b/ # ours",
        " a\n  b",
        " &ours a/\r\n  b/",
        "\n  -a/\n  -b/",
        "\n  - a/\n   -b/",
        "\n  - a/\n    - b/",
        "\n  - a/,\n  - b/,",
        "\n  - a/, b/",
        "\n  \u2013 a/\n  \u2022 b/",
        " |\n  a/\n  # c/\n  b/ # c/",
        " >- # ours\n  a\n  b\n",
        " |\n  - a/\n  - 'b/'\n",
        " |\n  [a/, b/]",
        """ '["a/", "b/"]'""",
        " [\u200ea/, b/\u200b]",
        " a/., ./b/...",
        " a/.*, b/.+",
    ],
    ids=ascii,
)
def test_paths_are_protected_however_the_list_is_typed(typed):
    policy = parse_policy(f"protected_paths:{typed}\nattempts: 2\n".encode())
    protected = [p for p in ("a/x", "b/x", "c/x", "ours") if matches(p, policy.protected_paths)]
    assert (protected, policy.attempts) == (["a/x", "b/x"], 2)


def test_two_stars_cross_folders_as_in_a_workflows_paths():
    globs = parse_policy(b"protected_paths: [db/**.sql, '[id]', '**/.*']").protected_paths
    paths = ("db/a.sql", "db/old/b.sql", "app/[id]/page.ts", "db/old/b.py", "c.sql")
    assert [matches(path, globs) for path in paths] == [True, True, True, False, False]


@pytest.mark.parametrize("typed", ["night.*, docs", "nightly|docs", "'{nightly,docs}'"])
def test_a_pattern_from_another_tool_still_ignores_its_checks(typed):
    policy = parse_policy(f"ignore_checks: {typed}".encode())
    checks = ("CI / nightly", "CI / docs", "CI / test")
    assert [policy.ignores(check) for check in checks] == [True, True, False]


def test_a_quoted_item_is_one_name_and_an_unquoted_one_gets_both_readings():
    policy = parse_policy(b"protected_paths: ['My Docs/', '-x', 'a,b.csv', Our Docs/]")
    assert policy.protected_paths == ("My Docs/", "-x", "a,b.csv", "Our Docs/", "Our", "Docs/")
    assert parse_policy(b"ignore_checks: ['a, b']").ignore_checks == ("a, b",)
    assert parse_policy(b"ignore_checks: a, b").ignore_checks == ("a", "b", "a, b")


@pytest.mark.parametrize(
    "typed",
    [
        " Build docs, test (3.12, linux)",
        " [Build\xa0docs, 'test (3.12, linux)']",
        "\n  Build docs\n  test (3.12, linux)",
        "\n  -Build docs\n  -test (3.12, linux)",
        " |\n  CI / Build docs (pull_request)\n  test (3.12, linux)",
    ],
)
@pytest.mark.parametrize("setting", ["ignore_checks", "allow_deployments"])
def test_names_keep_their_spaces_and_the_commas_in_their_brackets(setting, typed):
    names = getattr(parse_policy(f"{setting}:{typed}".encode()), setting)
    checks = ("CI / Build docs", "CI / test (3.12, linux)", "CI / Build", "CI / test")
    assert [is_named(check, names) for check in checks] == [True, True, False, False]


@pytest.mark.parametrize(
    "typed", [" ann, acme/core", "\n  ann\n  acme/core", "\n  -ann\n  -acme/core"]
)
def test_people_are_listed_in_the_same_ways(typed):
    assert parse_policy(f"reviewers:{typed}".encode()).reviewers == ("ann", "acme/core")


@pytest.mark.parametrize(
    "typed",
    [
        "\n  Lint-JS_all: npm run Format\n  3.10: |\n    a\n    b\n",
        '\n- Lint-JS_all: >\n    npm run\n    Format\n- 3.10: "a\\nb"',
    ],
)
def test_fixers_keep_the_spelling_of_checks_and_commands(typed):
    policy = parse_policy(f"Apply-Fixers: yes\nTestUpdates: Ask\nFixers:{typed}".encode())
    fixers = {"Lint-JS_all": "npm run Format", "3.10": "a\nb"}
    assert policy == Policy(fixers=fixers, apply_fixers=True, test_updates="ask")


def test_an_alias_can_share_a_list():
    assert parse_policy(b"notify: &us [ann]\nreviewers: *us").reviewers == ("ann",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mode: fix\n\natempts: 3", "Line 3: `atempts` is not a setting. Did you mean `attempts`"),
        ("ci_runs: 3\nCI-RUNS: 4", "Line 2: `ci_runs` is already set on line 1"),
        ("\nattempts: 99", "Line 2: `attempts` cannot be `99`: .* less than or equal to 20"),
        ("attempts: true", "Line 1: `attempts` cannot be `true`: .* integer"),
        ("tokens: 400,000", "Line 1: `tokens` cannot be `400,000`"),
        ("tokens: 400.000", "Line 1: `tokens` cannot be `400.000`"),
        ("idle_days: inf", "Line 1: .* finite"),
        ("mode: loud", "Line 1: .*'fix' or 'comment'"),
        ("attempts: [1]", "Line 1: `attempts` takes one value"),
        ("notify:\n  - ann\n  -\n  - bob smith", "Line 4: .* one login"),
        ("ignore_checks:\n  - ci: lint", "Line 2: .*Quote one that holds a colon"),
        ("mode: fix\nnotify: @ann", "Line 2: .*Put quotes around"),
        ("protected_paths:\n  - *.lock", "Line 2: .*Put quotes around"),
        ("notify:\n\t- ann", "Line 2: .*Use spaces"),
        ("mode: 'fix\nattempts: 3\n\n", "Line 1: this is not YAML"),
        ("mode:\xa0fix\nattempts: 3", "Line 1 has a no-break space"),
        ("```yaml\nmode: fix\n```", "Line 1: .*Remove the Markdown code fence"),
        ("attempts:3", "Line 1: expected settings such as"),
        ("mode: fix\n---\nmode: comment", "Line 3: a second document"),
        ("mode: fix\n# caf\udce9\n", "Line 2: this is not UTF-8"),
        ("notify: &a [*a]", "Line 1: `notify` takes a list of names"),
        ("notify: " + "[" * 5000, "Line 1: settings are not nested"),
        ("attempts: 2\nmode:", "Line 2: `mode` has no value. Write `fix` or `comment`"),
        ("mode: # comment", "Line 1: `mode` has no value"),
        ("test_updates: ~", "Line 1: .*`push` or `ask`"),
        ("approve_every_patch:\nattempts: 2", "Line 1: .*`true` or `false`"),
        ("model_may_run: ''", "Line 1: `model_may_run` cannot be"),
        ("protected_paths:\n  - a/\n  - !a/b", "Line 3: YAML drops a word"),
        ("protected_paths:\n  a/\n  !a/b", "Line 3: .*makes no exception"),
        ("protected_paths:\n  a/\n\n  ^b/.*", "Line 4: .*only globs"),
        ('protected_paths:\n  - "src\\api"', "Line 2: .*a backslash"),
        ('protected_paths: ["db\\new"]', "Line 1: .*a backslash"),
        ("protected_paths:\n  - db/# ours", "Line 2: .*a space before `#`"),
        ("protected_paths: ${{ github.workspace }}/db", "Line 1: .*from the top"),
        ("ignore_checks: /^night/", "Line 1: .*Only `\\*` is special"),
        ("protected_paths: ../db/", "Line 1: .*from the top of the repository"),
        ("protected_paths: https://github.com/a/b/tree/main/db", "Line 1: .*from the top"),
        ("protected_paths: x" + "{a,b}" * 30, "Line 1: .*over 100 paths"),
        ("protected_paths: |\n  a/\n  mode: comment", "Line 3: .*remove the spaces"),
        ("protected_paths: a/\n  mode:comment", "Line 2: .*remove the spaces"),
        ("ignore_checks: [test (3.12, linux)]", "Line 1: .*Put quotes around a name"),
        ("ignore_checks: ^nightly", "Line 1: .*Only `\\*` is special"),
        ("notify:\n  ann\n  bob smith", "Line 3: .* one login"),
        ("fixers: ruff format", "Line 1: `fixers` takes a check's name and its command"),
        ("fixers:\n  lint:ruff format", "Line 2: `fixers` takes"),
        ("fixers:\n- check: lint\n  command: make", "Line 3: `fixers` takes"),
        ("fixers:\n  lint:\n  - a\n  - b", "Line 2: .*Join several commands"),
        ("fixers:\n  lint:\n    a\n    b", "Line 3: YAML would join the lines"),
        ("fixers:\n  lint:", "Line 2: the fixer for `lint` has no command"),
        ("fixers:\n  lint: a\n  Lint: b", "Line 3: `Lint` already has a fixer"),
        ("fixers:\n  lint: a\n  mode: comment", "Line 3: `mode` is a setting, but stands under"),
        ("#" * (MAX_BYTES + 1), "the limit is 65,536"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_a_mistake_is_named_with_its_line(text, message):
    with pytest.raises(ConfigError, match=message):
        parse_policy(text.encode(errors="surrogateescape"))


def test_an_alias_bomb_is_refused_unexpanded():
    levels = ", ".join(f"&a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(30))
    with pytest.raises(ConfigError, match="Line 1: `notify` takes a list of names"):
        parse_policy(f"notify: [&a0 x, {levels}]".encode())


def test_aliases_cannot_multiply_a_long_value():
    with pytest.raises(ConfigError, match=r"Line 1: .* too long"):
        parse_policy(f"ignore_checks: [&a {'x' * 1000}{', *a' * 100}]".encode())


PIECES = [
    "mode",
    "notify",
    "attempts",
    "fixers",
    "protected_paths",
    ",",
    ": ",
    "\n",
    "- ",
    "  ",
    "[",
    "]",
    "{",
    "}",
    "&a ",
    "*a",
    "? ",
]
PIECES += [
    "!!binary ",
    "!!null ",
    "<<",
    "'",
    '"',
    "\\U99999999",
    "\\ud800",
    "1",
    "~",
    "---",
    "|",
    "é",
]


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.lists(st.sampled_from(PIECES)).map("".join).map(str.encode) | st.binary())
def test_any_file_gives_a_policy_or_names_a_line(data):
    try:
        assert isinstance(parse_policy(data), Policy)
    except ConfigError as error:
        assert str(error).startswith("Line ")


@pytest.mark.parametrize("value", ['"\\U99999999"', '"\\ud800"', '["\\ud800"]'])
def test_an_escape_that_is_no_character_is_refused(value):
    with pytest.raises(ConfigError, match="Line 1") as refusal:
        parse_policy(f"notify: {value}".encode())
    assert str(refusal.value).encode()


def test_the_published_schema_is_current():
    command = "python -c 'from bot.signals.config import *; print(policy_schema(), end=\"\")'"
    assert SCHEMA.read_text() == policy_schema(), f"Run: {command} > docs/{SCHEMA.name}"


def test_the_schema_accepts_a_good_file_and_refuses_a_bad_one():
    validator = jsonschema.Draft202012Validator(json.loads(policy_schema()))
    assert validator.is_valid(yaml.safe_load(CLEAN + "reviewers: acme/core"))
    assert not validator.is_valid({"atempts": 3})
    assert not validator.is_valid({"attempts": 0})
