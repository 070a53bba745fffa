"""Large gates and ranges in the page, against Python."""

import pytest

import bnclassify as bn
from tests.explorer.browsing import assert_agrees, assert_no_answer, field, rows
from tests.network.gates import at_least, noisy_or
from tests.network.test_numbers import CLINIC, CUT


@pytest.mark.parametrize("build", [lambda: noisy_or(40), lambda: at_least(3, 40)], ids=["noisy", "at_least"])
@pytest.mark.parametrize("target", ["C0", "E"])
def test_a_large_gate_gives_pythons_answers(page, show, build, target):
    evidence = {f"C{at}": "yes" if at == 3 else "no" for at in range(1, 8)} | (
        {} if target == "E" else {"E": "yes"}
    )
    model = show(build(), evidence=evidence, target=target)
    assert_agrees(page, model, evidence)
    assert page.locator(".card").count() == 41
    weights = {str(one): one.weight for one in bn.explain(model, evidence, target=target).weights}
    assert rows(page, "why")["C3 = yes"] == pytest.approx(weights["C3 = yes"])
    page.evaluate("document.getElementById('assignment').parentNode.open = true")
    found = page.wait_for_selector("#assignment [data-value]", state="attached").get_attribute("data-value")
    assert float(found) == pytest.approx(model.most_probable(evidence).log_probability)
    assert ("C39=yes" in page.text_content("#table")) == (target == "E")


def test_a_range_is_typed_as_in_python(page, show):
    model = show(bn.loads(CLINIC), evidence={"Pressure": "120..133.5"}, target="Disease")
    assert field(page, "Pressure").input_value() == "120..133.5"
    for text in (">52.5", "<=20.5", "60..61", ">=110"):
        field(page, "Age").fill(text)
        assert_agrees(page, model, {"Pressure": "120..133.5", "Age": text})
    model = show(bn.loads(CUT + "  L: {states: [yes, no], logistic: {X: 0.1}}"), target="L")
    field(page, "X").fill(">20")
    assert_agrees(page, model, {"X": ">20"})
    field(page, "X").fill(">21")
    assert_no_answer(page)
    assert field(page, "X").get_attribute("aria-invalid") == "true"
