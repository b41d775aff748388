import random

import pytest

from bot.effects.draft_text import Additions, additions_to, written, wrote_title

OURS = "For #1\n\n**Testing.**\n\n```diff\n-a\n+b\n```\n\n<details>\n\nThe log\n\n</details>"
NOTE = "Checked by hand:\n\n```\n  make test\n```"


def shown(additions=None):
    return written("Mend it", OURS, additions or Additions())


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("edited", "found"),
    [
        (shown(), Additions()),
        (f"{NOTE}\n{shown()}", Additions(above=NOTE)),
        (f"{shown()}{NOTE}", Additions(below=NOTE)),
        (shown().replace("```diff", f"{NOTE}\n```diff"), Additions(below=NOTE)),
        (shown().replace("For #1", "Refs #1"), None),
        (shown().replace("The log\n", ""), None),
        (NOTE, None),
    ],
)
def test_it_finds_what_people_added_unless_they_changed_its_own_words(edited, found, ending):
    assert additions_to(edited.replace("\n", ending)) == found


def test_it_knows_its_own_title():
    assert [wrote_title(shown(), title) for title in ("Mend it", "fix: it")] == [True, False]
    assert wrote_title(NOTE, "Mend it") is None


def test_no_added_line_is_lost_or_doubled_however_often_the_text_is_rewritten():
    chance = random.Random(0)
    for _ in range(100):
        text, added = shown(), []
        for number in range(5):
            lines = text.split("\n")
            added.append(f"A person's line {number}.")
            lines.insert(chance.randint(0, len(lines)), added[-1])
            ours = "\n".join(chance.choices(OURS.split("\n"), k=12))
            text = written("Mend it", f"For #1\n{ours}", additions_to("\n".join(lines)))
        assert [text.count(line) for line in added] == [1] * 5
