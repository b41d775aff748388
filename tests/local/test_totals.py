"""`chronos fix` compares a passing run's totals with the failing run's."""

import pytest

from tests.scenarios import calculator
from tests.scenarios.calculator import DIVIDE, breaks_division
from tests.scripted_model import edit, patch

pytestmark = pytest.mark.slow

TESTS = "tests/test_calculator.py"


def test_a_patch_that_gets_the_failing_test_skipped_is_not_a_fix(project, fix, model):
    optional = "    @unittest.skipIf(divide(1, 1) is None, 'off')\n    def test_divide"
    tests = calculator.FILES[TESTS].replace("    def test_divide", optional)
    project.commit(calculator.FILES | breaks_division | {TESTS: tests})
    model.answers(patch(edit(DIVIDE, "return a // b", "return a // b if a != b else None")))
    status, result = fix()

    assert (status, result["outcome"], result["branch"]) == (1, "escalated", None)
    assert "it ran 1 of the 2 tests" in result["explanation"]


def test_a_revert_may_take_back_a_test_that_the_source_generates(project, fix):
    generated = "\nfor name in NAMES:\n"
    generated += "    setattr(CalculatorTest, f'test_{name}', lambda _: 1 // (2 - len(NAMES)))\n"
    tests = f"from calculator import NAMES\n{calculator.FILES[TESTS]}{generated}"
    project.commit(calculator.FILES | {TESTS: tests, "calculator/__init__.py": "NAMES = 'a'\n"})
    project.commit({"calculator/__init__.py": "NAMES = 'a', 'b'\n"})
    assert fix()[1]["outcome"] == "mitigated"
