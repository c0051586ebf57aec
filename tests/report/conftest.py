import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        found = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
        yield playwright.chromium.launch(executable_path=found)


@pytest.fixture(scope="package")
def context(browser):
    return browser.new_context(viewport={"width": 1280, "height": 800})


@pytest.fixture(scope="package")
def touch_context(browser):
    return browser.new_context(viewport={"width": 360, "height": 740}, has_touch=True, is_mobile=True)


@pytest.fixture(scope="package")
def seen():
    return []


@pytest.fixture
def trouble(seen):
    """Errors, dialogs and requests to the network, of which a page must have none."""
    seen.clear()
    yield seen
    assert seen == []


@pytest.fixture(scope="package")
def tab(context, seen):
    """One tab serves every test, since a new one spends three seconds on compiling Plotly."""
    return _watched(context.new_page(), seen)


@pytest.fixture
def page(tab, trouble):
    size = tab.viewport_size
    yield tab
    tab.goto("about:blank")
    tab.set_viewport_size(size)
    tab.emulate_media(media="null", color_scheme="null")


@pytest.fixture
def own_page(browser, trouble):
    """A page whose clock, routes or scripts a test may change."""
    with _watched(browser.new_page(), trouble) as opened:
        yield opened


@pytest.fixture
def phone(touch_context, trouble):
    with _watched(touch_context.new_page(), trouble) as opened:
        yield opened


def _watched(opened, trouble):
    opened.set_default_timeout(30_000)
    opened.on(
        "console", lambda message: message.type == "error" and trouble.append(f"{message.text} {message.location}")
    )
    opened.on("pageerror", lambda error: trouble.append(error))
    opened.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    opened.route(
        re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: (trouble.append(route.request.url), route.abort())
    )
    return opened
