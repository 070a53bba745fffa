"""The first screen can be read on models of real size, on a laptop and on a phone."""

import warnings

import pytest

import bnclassify as bn
from tests.explorer.browsing import assert_agrees, rows

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("real pages")]

SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll('body *')]
    .filter(part => part.offsetHeight && [...part.childNodes].some(child => child.data?.trim()))
    .map(part => parseFloat(getComputedStyle(part).fontSize) * (part.closest('#stage')
        ? new DOMMatrix(document.getElementById('stage').style.transform).a : 1)))"""
# Nothing covers or clips the element, and it is on the screen.
IN_SIGHT = """part => {
    const { left, right, top, bottom } = part.getBoundingClientRect();
    const corners = [[left + 5, top + 5], [right - 5, bottom - 5]];
    const isClipped = part.tagName === 'SPAN' && part.scrollWidth > part.clientWidth;
    return !isClipped && corners.every(corner => part.contains(document.elementFromPoint(...corner)));
}"""
EVIDENCE = {
    "adult": {"native-country": "United-States", "capital-gain": 5178, "occupation": "Tech-support"},
    "hepar2": {"jaundice": "present", "alcoholism": "present", "bilirubin": "a19_7"},
    "car": {"Starts": "no", "Headlights": "dim", "Volts": 11.9},
}


@pytest.fixture(scope="module", params=EVIDENCE)
def case(request, models):
    if request.param == "car":
        return bn.load(models / "car.yaml"), EVIDENCE["car"]
    data = request.getfixturevalue("shared_data")
    with warnings.catch_warnings(action="ignore", category=bn.DataWarning):
        if request.param == "adult":
            model = bn.fit(data / "tables" / "adult.csv.gz", label="class", structure="tan")
        else:
            model = bn.load(data / "networks" / "hepar2.bif.gz", label="Cirrhosis")
    return model, {name: value for name, value in EVIDENCE[request.param].items() if name in model.features}


def test_on_a_laptop_every_card_and_observed_state_is_in_sight_and_readable(page, show, case):
    model, evidence = case
    show(model, evidence=evidence)
    page.click("#show-graph")
    assert page.evaluate(SMALLEST_TEXT) >= 11
    assert page.eval_on_selector_all(".card", f"cards => cards.every({IN_SIGHT})")
    for name, value in evidence.items():
        group = page.get_by_role("group", name=name, exact=True)
        shown = group.locator(".glance .name, input, [aria-pressed=true] .name").filter(visible=True).last
        assert shown.evaluate("part => part.value ?? part.textContent") == str(value)
        assert shown.evaluate(IN_SIGHT)
    assert_agrees(page, model, evidence)


def test_on_a_phone_the_form_opens_with_the_evidence_and_the_answer_stays_in_sight(page, show, case):
    model, evidence = case
    page.set_viewport_size({"width": 390, "height": 800})
    show(model, evidence=evidence, target=model.label)
    assert page.evaluate(SMALLEST_TEXT) >= 11
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    for name, value in evidence.items():
        control = page.locator(f".entry[data-name='{name}'] .controls > :first-child")
        assert control.evaluate("part => part.selectedOptions?.[0].text ?? part.value") == str(value)
        control.focus()
        assert control.evaluate(IN_SIGHT)
        assert control.bounding_box()["height"] >= 44
    last = page.locator(".entry:has(select):visible").last
    name = last.get_attribute("data-name")
    last.scroll_into_view_if_needed()
    last.locator("select").select_option(index=1)
    evidence = evidence | {name: model.states(name)[0]}
    assert page.evaluate("scrollY") > 0
    assert page.locator("#sentence").evaluate(IN_SIGHT)
    assert list(rows(page, "answer").values()) == pytest.approx(
        list(model.query(evidence, engine="compiled").values()), abs=1e-9
    )
    assert_agrees(page, model, evidence)
    page.click("#show-graph")
    assert page.evaluate(SMALLEST_TEXT) >= 11
