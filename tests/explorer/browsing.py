"""Ways to use the page, and to read it."""

import pytest

from tests.explaining import brute_force as brute

BARS = """() => Object.fromEntries([...document.querySelectorAll('.card')].map(card => [
    card.ariaLabel, [...card.querySelectorAll('.row')].map(row => Number(row.dataset.value))]))"""
COPY_NEXT = """text => addEventListener("copy", event => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
}, {once: true})"""
ROWS = "rows => Object.fromEntries(rows.map(row => [row.title, Number(row.dataset.value)]))"


def settle(page):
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
    return page.get_by_role("group", name=name, exact=True)


def click(page, name, state, **keywords):
    if "compact" in card(page, name).get_attribute("class"):
        card(page, name).locator(".title").click()
    card(page, name).locator(".rows").get_by_title(state, exact=True).click(**keywords)


def reload(page):
    """The address follows the clicks after a pause."""
    page.evaluate("new Promise(done => setTimeout(done, 300))")
    page.reload()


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
    """Whether the part's top and bottom are on the screen, with nothing over them."""
    return part.evaluate("""part => {
        const {left, right, top, bottom} = part.getBoundingClientRect();
        const corners = [[left + 6, top + 3], [right - 6, bottom - 3]];
        return corners.every(point => part.contains(document.elementFromPoint(...point)));
    }""")


def paste(page, text, into="#paste"):
    """Paste the text into a field, through the browser's own clipboard."""
    page.evaluate(COPY_NEXT, text)
    page.locator(into).press("Control+c")
    page.locator(into).press("Control+v")
    settle(page)
