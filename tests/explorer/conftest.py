"""The page in a real browser. Any console message, script error or request fails the test."""

import pytest

import bnclassify as bn
from tests.explorer.browsing import settle


@pytest.fixture
def window():
    return {"viewport": {"width": 1280, "height": 800}}


@pytest.fixture
def page(browser, window):
    page = browser.new_page(**window)
    page.set_default_timeout(20_000)
    faults = []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def show(page, tmp_path):
    def show(model, fragment="", **keywords):
        path = tmp_path / f"page{len(list(tmp_path.iterdir()))}.html"
        bn.explore(model, path, **keywords)
        page.goto(path.as_uri() + fragment)
        settle(page)
        return model

    return show
