"""Ways to use the page, and to read it."""

import json

import pytest

import bnclassify as bn
from tests.explaining import brute_force as brute

BARS = """() => Object.fromEntries([...document.querySelectorAll('.card')].map(card => [
    card.ariaLabel, [...card.querySelectorAll('.row')].map(row => Number(row.dataset.value))]))"""
COPY_NEXT = """text => addEventListener("copy", event => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
}, {once: true})"""
ANSWERS = """() => [...document.querySelectorAll(
    '#said, #moved, #answer, #points, #questions, #work, #why, #verdicts, #assignment, .status .note, .card .figure'
)].map(part => part.textContent).filter(text => text && text !== '–')"""
# Whether the part's top and bottom are on the screen, with nothing over them.
IN_SIGHT = """part => {
    const {left, right, top, bottom} = part.getBoundingClientRect();
    const corners = [[left + 6, top + 3], [right - 6, bottom - 3]];
    return corners.every(point => part.contains(document.elementFromPoint(...point)));
}"""
ROWS = "rows => Object.fromEntries(rows.map(row => [row.title, Number(row.dataset.value)]))"


def settle(page):
    if page.evaluate("document.body.ariaBusy") != "false":
        page.wait_for_selector("body[aria-busy=false]")


def classifier(nodes, **keys):
    prior = {"probabilities": {"p": 0.4, "q": 0.6}}
    return brute.load({"label": "C", "nodes": {"C": prior, **nodes}, **keys})


def telling(states):
    """A node each of whose states gives another posterior."""
    total = len(states) * (len(states) + 1) // 2
    rising = [f"{rank}/{total}" for rank in range(1, len(states) + 1)]
    return {"states": states, "probabilities": {"p": rising, "q": rising[::-1]}}


def field(page, name):
    """A node's box for a number or a message, in the view that is showing."""
    return page.get_by_role("textbox", name=f"Value of {name}", exact=True)


def card(page, name):
    return page.locator(f"[role=group][aria-label={json.dumps(name, ensure_ascii=False)}]")


def click(page, name, state, **keywords):
    """Nothing on the page is animated, so a click need not wait for its target to stand still."""
    if "compact" in card(page, name).get_attribute("class"):
        card(page, name).locator(".title").click(force=True)
    card(page, name).locator(".rows").get_by_title(state, exact=True).click(force=True, **keywords)


def reload(page):
    """The address follows the clicks after a pause."""
    page.evaluate("new Promise(done => setTimeout(done, 260))")
    page.reload()


def in_a_frame(page, model):
    """Show the model as a notebook does, and give the frame."""
    page.goto("about:blank")  # or the frame would inherit the last page's policy on scripts
    page.set_content(bn.explore(model)._repr_html_())
    return page.frames[1]


def rows(page, panel):
    settle(page)
    return page.eval_on_selector_all(f"#{panel} .row", ROWS)


def assert_agrees(page, model, evidence):
    settle(page)
    for name, bars in page.evaluate(BARS).items():
        if bars and name not in evidence:
            expected = model.query(evidence, target=name, engine="compiled")
            assert bars == pytest.approx(list(expected.values()), abs=1e-9), name


def entry(page, name):
    return page.locator(f".entry[data-name={name}]")


def is_in_sight(part):
    return part.evaluate(IN_SIGHT)


def paste(page, text, into="#paste"):
    """Paste the text into a field, through the browser's own clipboard."""
    page.evaluate(COPY_NEXT, text)
    page.locator(into).press("Control+c")
    page.locator(into).press("Control+v")
    settle(page)


def as_copied(table, *, header=False, sep="\t"):
    return table.to_csv(sep=sep, header=header, index=False, lineterminator="\r\n")


def assert_no_answer(page):
    """No score, probability or decision shows anywhere."""
    settle(page)
    assert page.inner_text("#unread").startswith(("No score.", "No answer."))
    assert page.evaluate(ANSWERS) == []
