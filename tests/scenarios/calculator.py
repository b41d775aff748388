"""A tiny project, a way to break it, and what a model might answer."""

import sys

from tests.scripted_model import edit, patch

TEST = f"{sys.executable} -BS -m unittest discover -s tests -t ."
DIVIDE = "calculator/divide.py"
ADD = "calculator/add.py"
FILES = {
    "calculator/__init__.py": "",
    DIVIDE: "def divide(a, b):\n    return a / b\n",
    ADD: "def add(a, b):\n    return a + b\n",
    "tests/__init__.py": "",
    "tests/test_calculator.py": """\
import unittest

from calculator.add import add
from calculator.divide import divide


class CalculatorTest(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(2, 3), 5)

    def test_divide(self):
        self.assertEqual(divide(7, 2), 3.5)
""",
}

breaks_division = {DIVIDE: "def divide(a, b):\n    return a // b\n"}


def guess(expression, **details):
    return patch(edit(DIVIDE, "return a // b", f"return {expression}"), **details)


def rewrite(old, new):
    """A follow-up, which edits the code as the kept patch has left it."""
    return patch(edit(DIVIDE, f"return {old}", f"return {new}"))


the_fix = guess("a / b", cause="It rounds the quotient down.", message="Keep the fraction")
wrong_guess = guess("b // a", cause="The operands are swapped.")
another_wrong_guess = guess("a % b", cause="It should give the remainder.")

breaks_addition = {ADD: "def add(a, b):\n    return a - b\n"}
the_second_fix = patch(edit(ADD, "a - b", "a + b"), cause="It subtracts.", message="Add again")
