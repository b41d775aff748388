import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.domain.attempt import Purpose
from bot.lint import only_adds_tests, only_logs
from bot.reasoning.functions import functions
from tests.reasoning.bench import CALC, FIXED, TEST, TOKEN, contents
from tests.scripted_model import http_error, text, truncated

DIVIDE = "def divide(a, b):\n    if b == 0:\n        return math.inf\n    return a / b\n"


def block(code: str, before: str = "", after: str = ""):
    return text(f"{before}\n```\n{code}```\n{after}")


@pytest.mark.parametrize(
    "reply",
    [
        block(DIVIDE, "Here it is:", "The function multiplied its arguments."),
        block(FIXED.decode()),
        block("# calc.py\n" + FIXED.decode()),
        block(
            f"import math\n\n{DIVIDE}\ndef test_divide():\n    assert True\n\nprint(divide(1, 2))\n"
        ),
        block(DIVIDE, f"Before:\n```python\n{DIVIDE.replace('/', '*')}```\nAfter:"),
        text(f"```python\n{DIVIDE}```".replace("\n", "\r\n")),
    ],
)
async def test_a_fenced_function_or_file_is_understood_with_no_tool_call(bench, model, reply):
    model.answers(reply)

    idea = await bench.propose()

    assert contents(idea) == {"calc.py": FIXED}
    assert idea.hypotheses[0].chain[-1].quote == "return a * b"


async def test_a_method_keeps_its_place_and_gains_the_imports_it_needs(bench, model):
    bench.commit({"calc.py": b"\xef\xbb\xbf" + CALC.replace("\n", "\r\n").encode()})
    model.answers(
        block("import operator\n\ndef half(self, n):\n    return operator.truediv(n, 2)\n")
    )

    after = contents(await bench.propose())["calc.py"]

    expected = CALC.replace("math\n", "math\nimport operator\n", 1)
    expected = expected.replace("divide(n, 2)", "operator.truediv(n, 2)")
    assert after == b"\xef\xbb\xbf" + expected.replace("\n", "\r\n").encode()


@pytest.mark.parametrize(
    ("path", "head", "function"),
    [
        ("m.js", "'use strict';\n", "export function divide(a, b) {\n  return a * b;\n}\n"),
        (
            "m.ts",
            "// m\n",
            "export const divide = (a: number, b: number) => {\n  return a * b;\n};\n",
        ),
        ("m.go", "package m\n", "func (c *Calc) Divide(a, b int) int {\n\treturn a * b\n}\n"),
        ("m.rs", "// m\n", "pub fn divide(a: i32, b: i32) -> i32 {\n    a * b\n}\n"),
        ("M.java", "class M {\n", "  static int divide(int a, int b) {\n    return a * b;\n  }\n"),
    ],
)
async def test_functions_of_other_languages_are_understood(bench, model, path, head, function):
    tail = "}\n" if "{" in head else ""
    bench.commit({path: head + function + tail})
    model.answers(block(function.replace("a * b", "a / b"), f"In `{path}`:"))

    after = contents(await bench.propose())

    assert after == {path: (head + function + tail).replace("a * b", "a / b").encode()}


@pytest.mark.parametrize(
    "refusal",
    [
        http_error(500, "tools param requires --jinja flag"),
        http_error(500, "Failed to parse tool call arguments as JSON"),
        text("Hm."),
        truncated(text("Hm, hm")),
    ],
)
async def test_a_server_that_rejects_or_ignores_tools_gets_the_short_prompt(bench, model, refusal):
    model.always(lambda request: refusal if "tools" in request else block(DIVIDE))

    for _ in range(3):
        assert contents(await bench.propose()) == {"calc.py": FIXED}

    assert ["tools" in request for request in model.requests[-2:]] == [False, False]


async def test_a_small_model_gets_one_function_and_never_the_test(bench, model):
    bench.configure(model="SmolLM2-1.7B-Instruct")
    model.answers(block(DIVIDE))

    assert contents(await bench.propose()) == {"calc.py": FIXED}

    [request] = model.requests
    assert request.size < 1000
    assert "return a * b" in request.text
    assert "assert 18 == 2" in request.text
    assert "def test_divide" not in request.text


@pytest.mark.parametrize("name", ["gpt-5", "gpt-4o-mini", "qwen3-30b-a3b", "llama3:8b", "glm-1m"])
def test_other_names_are_not_taken_for_small_models(bench, name):
    bench.configure(model=name)

    assert not bench.model.tools.why_not


@pytest.mark.parametrize(
    "reply",
    [
        block(TEST.replace("== 2", "== 18"), "tests/test_calc.py"),
        block("return a / b\n", "calc.py"),
        block(DIVIDE.replace("/", "*")),
        text(f"```python\n{DIVIDE}"),
        truncated(block(DIVIDE)),
    ],
)
async def test_a_rewritten_test_a_fragment_or_a_cut_reply_is_never_applied(bench, model, reply):
    bench.configure(model="tiny-135m")
    model.always(reply)

    idea = await bench.propose()

    assert (idea.changes, bool(idea.problem), len(model.requests)) == ((), True, 2)


async def test_a_rewrite_never_replaces_a_secret_with_its_mask(bench, model):
    bench.configure(model="tiny-135m")
    bench.commit({"calc.py": CALC.replace("math.inf", repr(TOKEN))})
    model.always(block(DIVIDE.replace("math.inf", "'[redacted]'")))

    assert "hides a secret" in (await bench.propose()).problem


async def test_a_plain_model_can_log_and_reproduce(bench, model):
    bench.configure(model="tiny-135m")
    logged = DIVIDE.replace("    return a / b", "    print('chronos-probe', a)\n    return a * b")
    test = "def test_eight():\n    assert divide(8, 2) == 4\n"
    model.answers(block(logged), block(test, after="Prints: `16 == 4`"))

    probe = await bench.propose(Purpose.LOGGING)
    proof = await bench.propose(Purpose.REPRODUCTION, report="divide(8, 2) is 16")

    assert only_logs(probe.changes)
    assert only_adds_tests(proof.changes)
    assert (proof.test, proof.hypotheses[0].prediction) == ("test_eight", "16 == 4")


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(["def f():", " fn g() {", "int h() {", "  x", "}", '"""', "", "#"]))
)
def test_functions_never_overlap_or_pass_the_end(lines):
    bounds = [bound for found in functions(lines) for bound in (found.start, found.end)]

    assert bounds == sorted(bounds)
    assert max(bounds, default=0) <= len(lines)
