"""The page in a real browser. Any console message, script error or request fails the test."""

import io

import pandas as pd
import pytest

import bnclassify as bn
from tests.explorer.browsing import settle


@pytest.fixture(scope="module")
def window():
    return {"viewport": {"width": 1280, "height": 800}}


@pytest.fixture(scope="module")
def tab(browser, window):
    """One tab for a module's tests, since a new one takes as long as most tests do, and the faults seen in it."""
    faults = []
    with browser.new_page(**window) as page:
        page.set_default_timeout(20_000)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))
        yield page, faults


@pytest.fixture
def page(tab, window):
    page, faults = tab
    faults.clear()
    yield page
    page.mouse.move(0, 0)
    if page.viewport_size != window["viewport"]:
        page.set_viewport_size(window["viewport"])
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


@pytest.fixture
def predict(run, tmp_path):
    """What the command gives for the rows of a table."""
    saved = {}

    def predict(model, records, *options):
        if id(model) not in saved:
            saved[id(model)] = tmp_path / f"model{len(saved)}.yaml"
            bn.save(model, saved[id(model)])
        records.to_csv(tmp_path / "records.csv", index=False)
        return pd.read_csv(
            io.StringIO(run("predict", saved[id(model)], tmp_path / "records.csv", *options).out)
        )

    return predict
