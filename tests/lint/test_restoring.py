from bot.lint import lint
from sandbox.repository import Change

TEST = 'def test_midnight():\n    assert hour(12, "AM") == 0\n'
BROKEN = b"def hour(h, am):\n    h = int(h)\n    return h\n"
GREEN = BROKEN.replace(
    b"    return", b'    if am == "AM" and h == 12:\n        h -= 12\n    return'
)
RESTORED = GREEN.replace(b"h -= 12", b"h = 0")


def rules(after, green):
    found = lint(
        [Change("clock.py", BROKEN, after)], test_sources=[TEST], trusted=lambda _: [None, green]
    )
    return [finding.rule for finding in found]


def test_a_branch_that_the_last_green_version_had_may_come_back():
    assert rules(RESTORED, GREEN) == []
    assert rules(RESTORED, BROKEN) == rules(RESTORED, None) == ["special-cased-input"]


def test_a_stub_is_refused_though_its_function_is_newer_than_the_last_green_version():
    assert rules(b"def hour(h, am):\n    return 0\n", b"import time\n") == ["special-cased-input"]
