import re
from pathlib import Path

import pytest

from bot.domain.policy import Policy
from bot.domain.settings import Settings, variable
from handlers.cli import COMMANDS

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_manual_lists_every_setting_and_no_other():
    rows = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/configuration.md").read_text(), re.MULTILINE)
    listed = {name for row in rows for name in re.findall(r"`(\w+)`", row)}
    assert listed == {*Policy.model_fields, *map(variable, Settings.model_fields)}


def test_the_manual_shows_every_command():
    manual = "".join(page.read_text() for page in PAGES)
    assert [name for name in COMMANDS if f"chronos {name}" not in manual] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_within_the_project_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
