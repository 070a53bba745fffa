import base64
import hashlib
import json
import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import bnclassify as bn
from bnclassify.assessing.groups import too_small
from tests.assessing.loans import COSTS, loans

ROWS, LATER = loans(), loans(600, seed=1)


def all_text(path):
    """The page with its picture decoded."""
    page = path.read_text(encoding="utf-8")
    return re.sub(r"base64,([^\"]+)", lambda found: base64.b64decode(found[1]).decode(), page)


def table_rows(path):
    rows = re.findall(r"<tr.*?</tr>", path.read_text(encoding="utf-8"), re.DOTALL)
    return [
        [unescape(re.sub("<.*?>", "", cell)) for cell in re.findall(r"<t[dh].*?</t[dh]>", row)]
        for row in rows
    ]


@pytest.mark.slow
def test_the_page_has_the_card_the_scores_and_the_hashes_of_the_files(run, tmp_path):
    nodes = {"debt": {"monotone": "increasing", "reason": {"code": "R1", "text": "Debt is high"}}}
    model = bn.fit(ROWS, "y", structure="scorecard", ignore="region", costs=COSTS, nodes=nodes)
    paths = [tmp_path / name for name in ("m.yaml", "later.csv", "report.html")]
    bn.save(model, paths[0]), LATER.to_csv(paths[1], index=False)
    result = run("report", *paths[:2], "-o", paths[2], "--by", "region", "--json")
    page, rows, card = all_text(paths[2]), table_rows(paths[2]), bn.scorecard(model)
    assert (result.code, json.loads(result.out)["verified"]) == (0, True)
    assert all(hashlib.sha256(path.read_bytes()).hexdigest() in page for path in paths[:2])
    renters, points = ROWS[ROWS["home"] == "rents"], card.to_frame().set_index("state").loc["rents", "points"]
    line = next(row for row in rows if row[:1] == ["rents"])
    assert [*line[1:3], line[-1]] == [
        str(len(renters)),
        f"{(renters['y'] == 'bad').mean():.1%}",
        f"{points:+d}",
    ]
    assert ["log loss", f"{metrics.log_loss(LATER['y'], model.predict_proba(LATER)):.4f}"] in [
        row[:2] for row in rows
    ]
    assert ["east", str((LATER["region"] == "east").sum())] in [row[:2] for row in rows]
    for text in (
        bn.__version__,
        f"{card.base} points",
        "never falls with debt",
        "does not use: region",
    ):
        assert text in page
    assert "fitted to, so the scores flatter" not in page
    assert str(tmp_path) not in page


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::bnclassify.errors.DataWarning")
@pytest.mark.parametrize("structure", ["naive_bayes", "scorecard", "tan"])
def test_nothing_that_a_few_rows_have_is_on_the_page(structure, tmp_path):
    rows, later = ROWS.assign(note="plain words here"), LATER.assign(note="plain words", id="SECRET-ID")
    rows.loc[0, ["home", "note", "y"]] = ["SECRET-HOME", "secret words", "bad"]
    later.loc[0, "region"], later.loc[1, "home"], later.loc[2, "y"] = (
        "SECRET-REGION",
        "SECRET-NEW",
        "SECRET-LABEL",
    )
    model = bn.fit(rows, "y", structure=structure, ignore="region", nodes={"note": {"type": "text"}})
    bn.report(model, later, tmp_path / "report.html", by="region")
    assert "secret" not in all_text(tmp_path / "report.html").lower()
    # One row alone could be had by subtraction, so the smallest other group joins it.
    found, sizes = table_rows(tmp_path / "report.html"), later["region"].value_counts()
    assert ["(2 smallest groups)", str(sizes.iloc[-2:].sum())] in [row[:2] for row in found]
    assert not [row for row in found if "rare value" in row[0] and row[1] == "1"]


def test_cells_are_withheld_until_the_totals_cannot_give_them_away():
    assert too_small({0: 50, 1: 10, 2: 0}, 10) == []
    assert too_small({0: 50, 1: 1, 2: 30}, 10) == [1, 2]
    assert too_small({0: 50, 1: 6, 2: 30, 3: 7}, 10) == [1, 3]


@pytest.mark.slow
def test_a_small_table_gets_fewer_bands_and_its_own_training_rows_are_called_out(tmp_path):
    model = bn.fit(ROWS[:35], "y", ignore="region", nodes={"debt": {"type": "gaussian"}})
    found = bn.report(model, ROWS[:35], tmp_path / "report.html")
    rows = table_rows(tmp_path / "report.html")
    bands = rows[
        rows.index(["band", "rows", "predicted", "observed"]) + 1 : rows.index(
            ["label", "precision", "recall", "rows"]
        )
    ]
    sizes = [int(row[1]) for row in bands]
    assert (sum(sizes), min(sizes) >= 10, len(sizes) > 1) == (35, True, True)
    assert "the rows that the model was fitted to" in found.notes[0]


def test_too_few_rows_and_another_suffix_are_refused(tmp_path):
    model = bn.fit(ROWS, "y")
    with pytest.raises(bn.DataError, match="would give single rows away"):
        bn.report(model, LATER[:9], tmp_path / "report.html")
    with pytest.raises(bn.DataError, match="must end in .html"):
        bn.report(model, LATER, tmp_path / "report.pdf")
    assert not list(tmp_path.iterdir())


def test_names_stay_text_and_the_page_asks_for_nothing(browser, tmp_path):
    name = "</td><script>alert(1)</script><img src=x> {{ 7 * 7 }}"
    rows = pd.DataFrame(
        {name: np.where(ROWS["home"] == "rents", name, "b"), "y": ROWS["y"].replace("bad", name)}
    )
    bn.report(bn.fit(rows, "y", name=name, description=name), rows, tmp_path / "report.html", by=None)
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    assert page.inner_text("h1") == name
    assert (page.locator("script").count(), page.locator("img").count(), len(requests)) == (0, 1, 1)
    assert page.evaluate("document.images[0].naturalWidth > 0 && document.body.scrollWidth <= innerWidth")
    page.close()


@pytest.mark.parametrize(("name", "leaf"), [("loans", "debt_ratio"), ("spam", "message")])
def test_a_model_with_a_gaussian_or_a_text_gets_its_page(name, leaf, models, tmp_path):
    model = bn.load(models / f"{name}.yaml")
    assert bn.report(model, model.sample(200, seed=0), path := tmp_path / "report.html").rows == 200
    assert any(row and row[0].startswith(leaf) for row in table_rows(path))
