"""What the report tells a validator who knows credit, and what it spares them."""

import re
from datetime import date
from html import unescape

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import logit

import bnclassify as bn
from tests.assessing.loans import COSTS, loans
from tests.assessing.test_report import table_rows

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::bnclassify.errors.DataWarning")]


def applicants(count, seed):
    """Loans in which no record of debt is the best sign, a rare trade is very risky, and `owed` echoes `debt`."""
    rows, random = loans(count, seed), np.random.default_rng(seed + 10)
    is_bad = (rows["y"] == "bad").to_numpy()
    is_diver = random.random(count) < np.where(is_bad, 0.08, 0.002)
    debt = rows["debt"].mask(random.random(count) < np.where(is_bad, 0.001, 0.2))
    return rows.assign(
        debt=debt,
        owed=(debt + random.normal(3 * is_bad, 3)).round(1),
        trade=np.where(is_diver, "diver", "clerk"),
    )


ROWS, LATER = applicants(3000, 0), applicants(1500, 1)


@pytest.fixture(scope="module")
def card():
    nodes = {
        "y": {"description": "Ninety days late"},
        "debt": {"reason": {"code": "R1", "text": "Debt is high"}},
    }
    return bn.fit(ROWS, "y", structure="scorecard", costs=COSTS, nodes=nodes)


@pytest.fixture(scope="module")
def written(card, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    return bn.report(card, LATER, path, by="home"), path


def text_of(path):
    body = path.read_text("utf-8").partition("<body>")[2]
    return " ".join(unescape(re.sub("<[^>]*>", " ", body)).split())


def scores_of(model, rows):
    return bn.scorecard(model).base + bn.scorecard(model).points(rows).sum(axis=1).astype(int)


def test_it_has_a_date_a_block_to_sign_the_labels_description_and_none_of_our_words(written):
    text = text_of(written[1])
    assert date.fromtimestamp(written[1].stat().st_mtime).isoformat() in text
    assert re.search("Sign-off .* Name Signature Date .* Validated by", text)
    assert "y: Ninety days late" in text
    assert "does not use: region (no gain beyond chance" in text
    assert "Taken on trust: that the table's rows were held out of the fit" in text
    assert not re.search("tuned|sum(med)? out|labels' shares|parent|intervene|[Cc]onfusion|accuracy", text)


def test_the_bands_come_first_and_have_the_rates_of_their_rows(card, written):
    rows, text, scores = table_rows(written[1]), text_of(written[1]), scores_of(card, LATER)
    assert text.index("Score bands") < text.index("Ranking and calibration") < text.index("A row's score is")
    assert "approve from 534 points" in text
    low, high, count, rate, *_ = rows[[row[:2] for row in rows].index(["from", "to"]) + 8]
    band = LATER[scores.between(int(low), int(high))]
    assert [count, rate] == [str(len(band)), f"{(band['y'] == 'bad').mean():.1%}"]


def test_the_reason_codes_have_the_cards_points_and_the_correlations_are_of_each_lines_own_rate(
    card, written
):
    rows, points = table_rows(written[1]), bn.scorecard(card).points(LATER).astype(float)
    debt = points["debt"][LATER["debt"].notna()]
    assert ["R1", "Debt is high", "debt", f"{debt.max() - debt.min():.0f}"] in rows
    first, second, correlation = rows[rows.index(["feature", "feature", "correlation"]) + 1]
    trained, is_bad, evidence = bn.scorecard(card).points(ROWS), ROWS["y"] == "bad", {}
    for name in ("debt", "owed"):
        lines = is_bad.groupby(trained[name].astype(float)).agg(["sum", "size"])
        evidence[name] = points[name].map(logit((lines["sum"] + is_bad.mean()) / (lines["size"] + 1)))
    assert {first, second} == {"debt", "owed"}
    assert float(correlation) == approx(evidence["debt"].corr(evidence["owed"]), abs=0.01)


def test_it_lists_what_to_look_at(card, written):
    notes, divers = "\n".join(written[0].notes), ROWS[ROWS["trade"] == "diver"]
    assert re.search(r"scores more than any real value.*(debt|owed) \(missing\) \(\+\d+ points", notes)
    assert re.search(rf"few training rows: trade diver \(-\d+ points, {len(divers)} rows", notes)
    assert re.search("say much the same.*(debt and owed|owed and debt)", notes)
    assert re.search(
        r"By home, the most favoured group is \w+\. Of those with 30 rows or more, "
        r"these get approve under four fifths as often: rents \(0.6",
        notes,
    )
    assert re.search("only the column's name as the reason for home, late", notes)
    assert all(note in text_of(written[1]) for note in written[0].notes)


def test_a_card_with_nothing_odd_has_nothing_to_look_at(tmp_path):
    model = bn.fit(ROWS, "y", structure="scorecard", features=["home"], nodes={"home": {"reason": "Home"}})
    assert bn.report(model, LATER, tmp_path / "report.html").notes == []


def test_the_scores_stability_is_over_its_deciles_in_training_and_outlasts_a_new_base(
    card, written, tmp_path
):
    def index(path):
        return float(next(row[1] for row in table_rows(path) if row[0] == "(score)"))

    assert index(written[1]) < 0.03
    trained, later = scores_of(card, ROWS), scores_of(card, LATER)
    riskier = LATER[(later < trained.median()) | (LATER.index % 4 == 0)]
    tenths = np.quantile(trained, np.arange(1, 10) / 10) + 0.5
    p, q = (np.bincount(np.searchsorted(tenths, one)) / len(one) for one in (trained, later[riskier.index]))
    found = bn.report(bn.recalibrate(card, rate=0.21), riskier, path := tmp_path / "report.html")
    assert index(path) == approx((q - p) @ np.log(q / p), rel=0.25)  # less, since ties go where they fit best
    assert found.stable is False
    assert "(score)" in found.notes[0]
    assert "true by construction" not in "".join(found.notes)


def test_a_new_base_and_the_bands_that_it_misses_are_pointed_out(tmp_path):
    card = bn.fit(ROWS, "y", structure="scorecard", features=["debt", "home"])
    notes = "".join(bn.report(bn.recalibrate(card, rate=0.5), LATER, tmp_path / "report.html").notes)
    assert re.search("The base is set for a rate of (49|50).*true by construction", notes)
    assert re.search(r"beyond chance in these bands of the score: \d+ to \d+ \(", notes)


def test_a_gap_that_costs_as_much_as_any_value_is_pointed_out(tmp_path):
    rows = loans(3000).assign(
        debt=lambda rows: rows["debt"].mask((rows["y"] == "bad") & (rows.index % 3 == 0))
    )
    model = bn.fit(rows, "y", structure="scorecard", nodes={"debt": {"reason": "Debt is high"}})
    notes = "".join(bn.report(model, rows, tmp_path / "report.html").notes)
    assert "costs at least as much as any real value" in notes


def test_a_card_whose_weights_were_edited_needs_a_reference_for_that(card, tmp_path):
    bn.save(card, tmp_path / "card.yaml")
    edited = bn.loads(
        re.sub(
            r"(bad: \[[-\d.]+, )[\d.]+(\]\n *errors)",
            r"\g<1>1\2",
            (tmp_path / "card.yaml").read_text("utf-8"),
        )
    )
    assert not scores_of(edited, LATER).equals(scores_of(card, LATER))
    assert bn.monitor(edited, LATER).score_psi is None
    bn.report(edited, LATER, path := tmp_path / "report.html", reference=ROWS)
    assert f"The score's PSI is {bn.monitor(edited, LATER, reference=ROWS).score_psi:.3f}" in text_of(path)


def test_a_written_model_is_held_to_the_tables_own_rate(models, tmp_path):
    rows = pd.DataFrame({"Socrative": ["yes", "no"] * 50, "Owner": ["Phone"] * 80 + ["NoPhone"] * 20})
    bn.report(bn.load(models / "socrative.yaml"), rows, path := tmp_path / "report.html")
    assert "the table's own rate would have 0.500" in text_of(path)  # -0.8 ln 0.8 - 0.2 ln 0.2
    assert "Naive Bayes, written by hand" in text_of(path)
    assert "The score's stability is not covered" in text_of(path)
    assert not re.search("those of training|the fit", text_of(path))


def test_on_a_phone_no_number_breaks_and_the_points_are_in_sight(browser, written):
    page = browser.new_page(viewport={"width": 360, "height": 700})
    page.goto(written[1].as_uri())
    broken = """[...document.querySelectorAll('.wide td')].filter((cell) => {
        const range = document.createRange();
        range.selectNodeContents(cell);
        const tops = new Set([...range.getClientRects()].map((box) => Math.round(box.top)));
        return tops.size > 1 && !cell.textContent.includes(' ');
    }).length"""
    assert (page.evaluate(broken), page.evaluate("document.documentElement.scrollWidth")) == (0, 360)
    box = page.locator("td strong").first.bounding_box()
    assert box["x"] + box["width"] <= 360
    page.close()
