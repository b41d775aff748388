import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.signals.workflows import deployments_started, parse_workflows, why_no_ci
from bot.signals.workflows.conditions import may_hold
from bot.signals.workflows.triggers import push_facts, selects

BRANCH = "chronos/fix-1"
TEST = "jobs: {test: {steps: [{run: pytest}]}}"
quick = settings(derandomize=True, max_examples=100, deadline=None, database=None)


def workflows(**files):
    return parse_workflows({f".github/workflows/{n}.yml": t.encode() for n, t in files.items()})


def workflow(text):
    return workflows(ci=text)[0]


def with_job(on="[push, pull_request]", key="job", **job):
    return f"name: CI\non: {on}\njobs: {json.dumps({key: job})}"


def started(**files):
    return deployments_started(workflows(**files), BRANCH, "main", ["src/a.py"])


@pytest.mark.parametrize(
    ("on", "pull", "push"),
    [
        ("push", False, True),
        ("[push, pull_request]", True, True),
        ("{push: , pull_request: }", True, True),
        ("{push: {branches: [main]}, pull_request: {branches: main}}", True, False),
        ("{push: {branches: ['*']}, pull_request: {branches: [dev]}}", False, False),
        ("{push: {branches: ['**', '!chronos/**']}}", False, False),
        ("{push: {branches-ignore: [gh-pages]}}", False, True),
        ("{push: {tags: ['v*']}}", False, False),
        ("{push: {paths: ['**.py']}, pull_request: {paths: ['docs/**']}}", False, True),
        ("{push: {paths-ignore: ['src/**']}, pull_request: {paths-ignore: ['*.md']}}", True, False),
        ("{pull_request: {types: [closed]}}", False, False),
        ("[pull_request_target, workflow_dispatch]", False, False),
    ],
)
def test_filters_decide_whether_a_workflow_starts(on, pull, push):
    parsed = workflow(f"on: {on}\n{TEST}")
    assert parsed.runs_on_pull("main", ["src/a.py"]) == pull
    assert parsed.runs_on_push(BRANCH, ["src/a.py"]) == push


@pytest.mark.parametrize(
    ("pattern", "yes", "no"),
    [
        ("v[12].[0-9]+.x", "v1.10.x", "v3.1.x"),
        ("*.jsx?", "page.js", "a/page.js"),
        ("**/README.md", "README.md", "NOT_README.md"),
        ("**a" * 20 + "b", "a" * 40 + "b", "a" * 40),
        ("docs/**/*.md", "docs/a.md", "x/docs/a.md"),
        (r"c\+\+/*", "c++/a", "cc/a"),
    ],
)
def test_patterns_follow_githubs_rules(pattern, yes, no):
    assert selects([pattern], yes)
    assert not selects([pattern], no)


def test_a_bom_and_crlf_change_nothing():
    text = "on: push\njobs:\n  t:\n    steps:\n      - run: |\n          a\n          b\n"
    assert workflow("\ufeff" + text.replace("\n", "\r\n")) == workflow(text)


@pytest.mark.parametrize(
    "step",
    [
        {"run": "npm publish --access public"},
        {"run": "python -m build\npython -m twine upload dist/*"},
        {"run": "kubectl -n prod \\\n  apply -f k8s/"},
        {"run": "terraform -chdir=infra apply"},
        {"run": "./scripts/deploy.sh"},
        {"run": "npm run deploy:staging"},
        {"run": "mvn -B clean deploy"},
        {"run": "echo $KEY | docker login && docker push app"},
        {"run": "aws s3 cp site s3://bucket"},
        {"uses": "pypa/gh-action-pypi-publish@release/v1"},
        {"uses": "docker/build-push-action@v6", "with": {"push": True}},
    ],
)
def test_a_step_that_ships_something_is_a_deployment(step):
    assert workflow(with_job(steps=[step])).deploys("job")
    assert started(ci=with_job(steps=[step])) == ("CI / job",)


@pytest.mark.parametrize(
    "step",
    [
        {"run": "cargo build --release && cargo publish --dry-run"},
        {"run": "pipenv install --deploy"},
        {"run": "pytest tests/deploy/ tests/test_publish.py"},
        {"run": "pytest tests/deploy"},
        {"run": "dotnet publish -c Release"},
        {"run": "# deploy later\necho ready to deploy"},
        {"run": "aws s3 cp s3://bucket/fixtures ."},
        {"uses": "some/linter@release/v1"},
        {"uses": "EnricoMi/publish-unit-test-result-action@v2"},
        {"uses": "docker/build-push-action@v6", "with": {"push": False}},
    ],
)
def test_a_step_that_only_sounds_like_one_is_not(step):
    assert not workflow(with_job(steps=[step])).deploys()


def test_an_environment_a_name_or_a_foreign_workflow_marks_a_deployment():
    assert workflow(with_job(environment={"name": "prod"})).deploys()
    assert workflow(with_job(key="deploy_docs", steps=[{"run": "./go"}])).deploys()
    assert workflow(with_job(uses="org/ci/.github/workflows/release.yml@v1")).deploys()
    assert not workflow(with_job(key="publish-test-results")).deploys()


PIPELINE = """
on: [push, pull_request]
jobs:
  lint: {steps: [{run: ruff check}]}
  unit:
    name: Tests on ${{ matrix.os }}
    steps:
      - {name: "Test ${{ matrix.os }}", run: pytest -x}
      - run: |
          make docs
          make links
  build: {needs: unit}
  shared: {uses: ./.github/workflows/shared.yml}
  ship: {needs: [build], environment: prod, if: "github.ref == 'refs/heads/main'"}
"""
SHARED = """
on: workflow_call
jobs:
  types: {steps: [{name: Types, run: mypy}]}
  pack: {}
  upload: {needs: pack, steps: [{run: twine upload x, if: "github.ref_type == 'tag'"}]}
"""


@pytest.mark.parametrize(
    ("job", "deploys"),
    [
        ("lint", False),
        ("lint (3.11, ubuntu)", False),
        ("Tests on windows", True),
        ("ship", True),
        ("shared / types", False),
        ("shared / pack (arm)", True),
        ("a job that is not in the file", True),
        (None, True),
    ],
)
def test_a_rerun_deploys_if_the_job_or_one_that_needs_it_does(job, deploys):
    assert workflows(ci=PIPELINE, shared=SHARED)[0].deploys(job) == deploys


def test_a_rerun_cannot_start_a_deployment_that_its_event_rules_out():
    ci = workflows(ci=PIPELINE, shared=SHARED)[0]
    assert not ci.deploys("Tests on linux", event="pull_request", branch="main")
    assert ci.deploys("Tests on linux", event="push", branch="main")
    assert started(ci=PIPELINE, shared=SHARED) == ()


def test_a_steps_command_is_found_by_its_displayed_names():
    ci = workflows(ci=PIPELINE, shared=SHARED)[0]
    assert ci.command("Tests on linux", "Test linux") == "pytest -x"
    assert ci.command("Tests on linux", "Run make docs") == "make docs\nmake links"
    assert ci.command("shared / types", "Types") == "mypy"
    assert ci.command("lint", "Set up job") == ""


@pytest.mark.parametrize(
    ("condition", "starts"),
    [
        ("github.ref == 'refs/heads/main'", False),
        ("${{ github.event_name == 'push' && startsWith(github.ref, 'refs/tags/') }}", False),
        ("github.event_name == 'release' || github.ref_name == 'main'", False),
        ("always() && needs.a.outputs.go == 'yes' && github.ref_type == 'tag'", False),
        ("github.ref == format('refs/heads/{0}', github.event.repository.default_branch)", False),
        ("""contains(fromJSON('["main", "dev"]'), github.ref_name)""", False),
        ("github.event.pull_request.merged == true", False),
        ("github.event.action == 'closed'", False),
        ("github.ref != 'refs/heads/main'", True),
        ("github.event_name == 'PULL_REQUEST'", True),
        ("github.base_ref == github.event.repository.default_branch", True),
        ("github.ref == 'refs/heads/main' || vars.ALWAYS", True),
        ("!(github.ref == 'refs/heads/main' && vars.X)", True),
        ("(vars.TARGET || 'a') == 'b'", True),
        ("${{ github.ref == 'refs/heads/main' }} && true", True),
        ("github.ref == (", True),
    ],
)
def test_only_a_guard_that_surely_fails_holds_a_deployment_back(condition, starts):
    assert bool(started(ci=with_job(environment="prod", **{"if": condition}))) == starts


def test_a_job_is_skipped_with_the_job_it_needs_unless_it_always_runs():
    text = "on: push\njobs: {gate: {if: false}, ship: {needs: gate, environment: x, if: '%s'}}"
    assert not started(ci=text % "success()")
    assert started(ci=text % "always()")


@pytest.mark.parametrize(
    ("trigger", "condition", "starts"),
    [
        ("workflows: [CI]", "github.event.workflow_run.conclusion == 'success'", True),
        ("workflows: [CI]", "github.ref == 'refs/heads/main'", True),
        ("workflows: [CI]", "github.event.workflow_run.head_branch == 'main'", False),
        ("workflows: [CI], branches: [main]", "", False),
        ("workflows: [Nightly]", "", False),
    ],
)
def test_a_chained_workflow_counts(trigger, condition, starts):
    chained = with_job(f"{{workflow_run: {{{trigger}}}}}", environment="x", **{"if": condition})
    assert bool(started(ci=with_job(), cd=chained.replace("name: CI", "name: CD"))) == starts


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (with_job("{pull_request: {branches: [dev]}}"), "pull requests into `main`"),
        (with_job("{push: {branches: [main]}}"), f"leaves out `{BRANCH}`"),
        (with_job("{pull_request: {paths: [docs/*]}}"), "path filter"),
        (with_job("{pull_request: {types: [ready_for_review]}}"), "skips drafts"),
        (with_job(**{"if": "github.event.pull_request.draft == false"}), "skips drafts"),
        (with_job(**{"if": "!startsWith(github.head_ref, 'chronos/')"}), "skips every job"),
        (with_job("{pull_request: {types: [labeled]}}"), "`synchronize`"),
        (with_job("schedule"), "Add a `pull_request` trigger"),
        (with_job(), "await approval"),
        ("on: push\njobs:\n\tx: 1", "not valid YAML at line 3"),
    ],
)
def test_ci_that_never_starts_gets_its_likely_reason(text, reason):
    found = workflows(ci=text, nightly=with_job("schedule"))
    assert reason in why_no_ci(found, BRANCH, "main", ["src/a.py"])


@pytest.mark.parametrize(
    ("on", "reason"),
    [("pull_request", "should have started"), ("{push: {branches: main}}", BRANCH)],
)
def test_a_workflow_for_something_else_is_not_blamed_for_missing_ci(on, reason):
    others = {"publish": with_job("{pull_request: {types: [closed]}}")}
    if on == "pull_request":
        others["audit"] = with_job("{pull_request: {paths: [Cargo.toml]}}")
    why = why_no_ci(workflows(ci=with_job(on), **others), BRANCH, "main", ["src/a.py"])
    assert reason in why
    assert not any(name in why for name in others)


def test_a_repository_with_no_workflow_is_told_so():
    found = parse_workflows({".github/workflows/README.md": b"on: push"})
    assert "no GitHub Actions workflow" in why_no_ci(found, BRANCH, "main", [])


@pytest.mark.parametrize("content", [b"", b"- a", b"\xff\x00", b"[" * 600, b"#" * 600_000], ids=len)
def test_an_unreadable_workflow_is_never_rerun(content):
    (broken,) = parse_workflows({".github/workflows/ci.yml": content})
    assert broken.problem
    assert broken.deploys("test")


def test_a_workflow_that_calls_itself_is_never_rerun():
    assert workflow(with_job(uses="./.github/workflows/ci.yml")).deploys()


WORDS = st.sampled_from(
    ["push", "pull_request", "branches", "paths", "steps", "run", "if", "needs", "uses", "+[", "a"]
)
SHAPES = st.recursive(WORDS, lambda x: st.lists(x) | st.dictionaries(WORDS, x), max_leaves=8)


@quick
@given(SHAPES, SHAPES)
def test_any_shape_of_file_gets_an_answer(on, job):
    found = workflows(ci=json.dumps({"on": on, "jobs": {"a": job}}))
    assert why_no_ci(found, BRANCH, "main", ["a"]).endswith(".")
    assert found[0].deploys() == bool(found[0].problem)
    assert deployments_started(found, BRANCH, "main", ["a"]) == ()


@quick
@given(st.lists(st.sampled_from(["vars.x", "(", ")", "&&", "||", "!", "==", ",", "f", "[0]"])))
def test_a_condition_on_unknowns_is_never_ruled_out(tokens):
    assert may_hold(" ".join(tokens), push_facts(BRANCH))
