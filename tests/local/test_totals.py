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
