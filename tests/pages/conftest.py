import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.scenarios.conftest import world
from tests.standin import GitHub

__all__ = ["world"]

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


# Not for the session: Playwright holds this thread's event loop, which async tests need back.
@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture
def page(browser):
    """A tab that fails its test if the browser had to block anything."""
    with browser.new_context(viewport={"width": 1100, "height": 800}) as context:
        tab, said = context.new_page(), []
        tab.on("console", lambda message: said.append(message.text))
        yield tab
    assert not [text for text in said if "Content Security Policy" in text]


@pytest.fixture
def look(page):
    """Checks that the page fits a phone. With SCREENSHOTS=FOLDER, it is kept at both widths."""

    def look(name):
        for width in (360, 1100):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            if folder := os.environ.get("SCREENSHOTS"):
                page.screenshot(path=Path(folder, f"{name}-{width}.png"), full_page=True)

    return look


@pytest.fixture
def github(tmp_path):
    with GitHub(tmp_path / "github") as github:
        yield github
