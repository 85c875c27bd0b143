import shutil
from contextlib import ExitStack

import pytest

from tests.app.harness import PATIENCE


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    assert chromium, "Chromium must be on the PATH"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture
def visitor(browser):
    """Opens a tab, whose user gives this name and password when asked."""

    def visitor(username, password):
        credentials = {"username": username, "password": password}
        tab = stack.enter_context(browser.new_page(http_credentials=credentials))
        tab.set_default_timeout(PATIENCE * 1000)
        return tab

    with ExitStack() as stack:
        yield visitor


@pytest.fixture
def tab(visitor):
    return visitor("", "")
