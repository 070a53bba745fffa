"""The page on a phone of 375 × 667, by touch and by keyboard, and in a window that is zoomed in."""

import pytest

import bnclassify as bn
from tests.explorer.browsing import IN_SIGHT, assert_agrees, card, classifier, entry, is_in_sight, settle

pytestmark = pytest.mark.slow
NO_FUEL = {"Starts": "no", "Cranking": "normal", "FuelGauge": "empty"}
IN_USE = f"""() => {{
    const entry = document.activeElement.closest('.entry');
    const parts = [...entry.querySelectorAll('.words label, .controls'), document.getElementById('sentence')];
    return [entry.dataset.name, ...parts.map({IN_SIGHT})];
}}"""
by_either = pytest.mark.parametrize("by", ["touch", "keyboard"])


@pytest.fixture(scope="module")
def window():
    return {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}


def press(control, by):
    return control.tap() if by == "touch" else control.press("Enter")


def assert_in_use(page, name):
    assert page.evaluate(IN_USE) == [name, True, True, True]


@by_either
def test_a_question_that_is_followed_comes_into_sight(page, show, models, by):
    show(bn.load(models / "car.yaml"))
    for link in page.locator("#questions .row").all():
        press(link, by)
        assert_in_use(page, link.get_attribute("title"))
    # Unlike a turn of the wheel, this has scrolled by the time it returns.
    assert page.evaluate("scrollBy(0, 900), scrollY") > 0
    press(page.locator("#next"), by)
    assert_in_use(page, "Cranking")


def test_shift_tab_keeps_each_field_clear_of_the_answer(page, show, models):
    show(bn.load(models / "car.yaml"))
    controls = page.locator(".entry:visible .controls > *")
    names = controls.evaluate_all("controls => controls.map(part => part.closest('.entry').dataset.name)")
    controls.last.focus()
    for name in reversed(names[:-1]):
        page.keyboard.press("Shift+Tab")
        assert_in_use(page, name)


def test_that_no_question_can_change_the_decision_is_in_sight_beside_it(page, show):
    sign = {"states": ["a", "b"], "probabilities": {"p": 0.75, "q": 0.25}, "description": "A sign " * 12}
    label = {"probabilities": {"p": 0.4, "q": 0.6}, "description": "What came of it " * 12}
    costs = {"act": {"p": 0, "q": 10}, "wait": {"p": 1, "q": 0}}
    model = classifier({"C": label} | dict.fromkeys("WXYZ", sign), costs=costs)
    show(model, evidence=dict.fromkeys("WXY", "b"))
    entry(page, "Z").scroll_into_view_if_needed()
    assert page.inner_text("#outlook") == "No further question can change the decision."
    assert is_in_sight(page.locator("#sentence"))
    assert is_in_sight(page.locator("#outlook"))


@by_either
def test_a_fault_that_is_found_or_that_moved_comes_into_sight(page, show, models, by):
    show(bn.load(models / "car.yaml"), evidence=NO_FUEL, target="Battery")
    moved = page.locator("#moved [title='Tank = empty']")
    assert is_in_sight(moved)
    page.tap("#search") if by == "touch" else page.keyboard.press("/")
    page.keyboard.type("Tank")
    assert is_in_sight(entry(page, "Tank"))
    assert "empty, 98.1%" in entry(page, "Tank").inner_text()
    for go in (lambda: page.keyboard.press("Enter"), lambda: press(moved, by)):
        go()
        page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        assert is_in_sight(card(page, "Tank"))
        press(page.locator("#show-form"), by)


@by_either
def test_a_search_leaves_only_the_matching_fields(page, show, shared_data, by):
    show(bn.load(shared_data / "networks" / "hepar2.bif.gz"))
    page.tap("#search") if by == "touch" else page.keyboard.press("/")
    page.keyboard.type("jaund")
    assert page.locator(".entry:visible").count() == 1
    assert is_in_sight(entry(page, "jaundice"))
    page.keyboard.press("Enter")
    assert_in_use(page, "jaundice")
    assert page.locator(".entry:visible").count() == 69


def test_no_answer_moves_the_field_under_the_finger(page, show, models):
    model = show(bn.load(models / "car.yaml"))
    for name, state in NO_FUEL.items():
        menu = entry(page, name).locator("select")
        menu.scroll_into_view_if_needed()
        before = menu.bounding_box()
        menu.select_option(label=state)
        settle(page)
        assert menu.bounding_box() == before
    assert_agrees(page, model, NO_FUEL)


@pytest.mark.parametrize("zoom", [1.5, 2, 4])
def test_a_zoomed_window_needs_no_scrolling_across(browser, models, zoom):
    """A browser's zoom gives the page fewer pixels of its own, each larger."""
    size = {"width": int(1280 / zoom), "height": int(800 / zoom)}
    with browser.new_page(viewport=size, device_scale_factor=zoom) as page:
        page.set_content(bn.explore(bn.load(models / "car.yaml"), evidence=NO_FUEL).html)
        page.click("#show-form")
        page.locator("#questions .row").first.click()
        assert is_in_sight(entry(page, "Headlights").locator(".controls"))
        assert page.evaluate("document.documentElement.scrollWidth") == size["width"]
