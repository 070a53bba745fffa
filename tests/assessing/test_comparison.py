import json
import re

import numpy as np
import pyarrow as pa
import pytest
from pytest import approx
from scipy import stats
from sklearn import metrics

import bnclassify as bn
from tests.assessing.loans import COSTS, delong, distinct_loans, in_batches, loans

ROWS, LATER = loans(), distinct_loans(600, seed=1)
OLD = bn.fit(ROWS, "y", features=["home", "late"], costs=COSTS)
NEW = bn.fit(ROWS, "y", ignore="region", nodes={"y": {"states": ["good", "bad"]}})
NETWORK = """
nodes:
  Rain: {probabilities: {yes: 0.2, no: 0.8}}
  Wind: {probabilities: {yes: 0.5, no: 0.5}}
  Wet: {states: [yes, no], parents: [Rain], probabilities: {yes: [0.9, 0.1], no: [0.1, 0.9]}}
  Size: {edges: [1, 2], probabilities: [0.2, 0.3, 0.5]}
  Heat: {parents: [Rain], normal: {yes: {mean: 10, sd: 2}, no: {mean: 20, sd: 2}}}
"""
CHANGED = """
nodes:
  Rain: {probabilities: {no: 0.75, yes: 0.25}}
  Wind: {probabilities: {yes: 0.5, no: 0.5}}
  Wet:
    states: [yes, no]
    parents: [Wind, Rain]
    probabilities: {yes: {yes: [0.6, 0.4], no: [0.1, 0.9]}, no: {yes: [0.9, 0.1], no: [0.1, 0.9]}}
  Size: {edges: [1, 3], probabilities: [0.2, 0.3, 0.5]}
  Heat: {parents: [Rain], normal: {yes: {mean: 11, sd: 2}, no: {mean: 20, sd: 2}}}
  Fog: {probabilities: {yes: 0.1, no: 0.9}}
"""


def test_written_networks_differ_in_form_and_then_by_their_largest_rows(written):
    old, new = bn.load(written(NETWORK)), bn.load(written(CHANGED, "new.yaml"))
    changes = bn.compare(old, new).to_frame()
    assert changes.drop(columns="size").to_numpy().tolist() == [
        ["node", "Fog", "added", "-", "categorical"],
        ["edge", "Wet", "added", "-", "Wind → Wet"],
        ["bins", "Size", "edges", "1, 2", "1, 3"],
        ["row", "Wet", "Wind=yes, Rain=yes", "yes 0.9", "yes 0.6"],
        ["row", "Heat", "Rain=yes", "mean 10, sd 2", "mean 11, sd 2"],
        ["row", "Rain", "(no parents)", "no 0.8", "no 0.75"],
    ]
    assert changes["size"].dropna().tolist() == approx([0.3, np.sqrt(1 - np.exp(-1 / 32)), 0.05])
    assert bn.compare(new, old).changes["what"].tolist()[:2] == ["removed", "removed"]
    assert "the same nodes, edges, bins and probabilities" in str(bn.compare(old, old))


def test_gates_that_are_too_large_to_write_out_differ_cause_by_cause():
    def network(first, count):
        causes = [f"C{at}" for at in range(40)]
        links = {name: {"yes": first if name == "C0" else 0.3} for name in causes}
        nodes = {name: {"probabilities": {"yes": 0.1, "no": 0.9}} for name in causes}
        nodes["Any"] = {"states": ["yes", "no"], "noisy_or": links}
        nodes["Many"] = {
            "states": ["yes", "no"],
            "at_least": {"count": count, "of": dict.fromkeys(causes, "yes")},
        }
        return bn.load({"nodes": nodes})

    changes = bn.compare(network(0.3, 2), network(0.7, 3)).changes.set_index("what")
    assert changes.loc["table", ["old", "new"]].tolist() == ["at least 2 of 40", "at least 3 of 40"]
    assert changes.query("kind == 'row'")["size"].to_dict() == approx({"C0=yes": 0.4})


def test_two_scorecards_differ_by_their_points():
    old, new = (bn.fit(rows, "y", features=["home"], structure="scorecard") for rows in (ROWS, LATER))
    before, after = (bn.scorecard(model).to_frame().set_index("state")["points"] for model in (old, new))
    found = (
        bn.compare(old, new).changes.query("kind == 'points' and node == 'home'").set_index("what")["size"]
    )
    assert found.to_dict() == (after - before).abs().loc[lambda sizes: sizes > 0].to_dict() != {}


def points_at(model, name, values):
    rows = ROWS[: len(values)].assign(**{name: values})
    return bn.scorecard(model).points(rows)[name].tolist()


def test_two_cards_differ_by_their_lines_and_points_and_by_no_edge_or_table_row():
    old, new = (
        bn.fit(rows, "y", structure="scorecard", features=["debt", *others], nodes={"debt": {"edges": edges}})
        for rows, others, edges in ((ROWS, ["home"], [30, 40]), (LATER, ["late"], [35]))
    )
    found = bn.compare(old, new)
    assert set(found.changes["kind"]) <= {"setting", "node", "lines", "points"}
    lines = found.changes.query("kind == 'lines'")[["node", "old", "new"]].to_numpy().tolist()
    assert lines == [["debt", "<=30 | >30 to 40 | >40", "<=35 | >35"]]
    points = found.changes.query("kind == 'points'").set_index(["node", "what"])
    stretches = {"<=30": 30, ">30 to 35": 35, ">35 to 40": 40, ">40": 41}
    was, now = (points_at(model, "debt", list(stretches.values())) for model in (old, new))
    for stretch, before, after in zip(stretches, was, now, strict=True):
        assert points.loc[("debt", stretch), ["old", "new"]].tolist() == [f"{before:+d}", f"{after:+d}"]
    assert points.loc[("home", "rents"), ["old", "new"]].tolist() == [
        f"{points_at(old, 'home', ['rents'])[0]:+d}",
        "-",
    ]
    assert not re.search("edge|→|Table rows|under y", str(found))
    assert str(bn.compare(old, old)) == "The cards have the same lines and points."


def test_the_paired_differences_match_scipy_whatever_the_batches(monkeypatch, tmp_path):
    found = bn.compare(OLD, NEW, in_batches(monkeypatch, LATER, tmp_path / "rows.csv"))
    is_bad, risks = LATER["y"] == "bad", [model.predict_proba(LATER)["bad"] for model in (OLD, NEW)]
    by_row = {
        "log_loss": lambda risk: -np.log(np.where(is_bad, risk, 1 - risk)),
        "brier": lambda risk: (risk - is_bad) ** 2,
        "accuracy": lambda risk: 1.0 * ((risk > 0.5) == is_bad),
        "cost": lambda risk: np.where(risk > 1 / 6, 1.0 * ~is_bad, 5.0 * is_bad),
    }
    for name, figure in by_row.items():
        old, new = map(figure, risks)
        expected = [
            old.mean(),
            new.mean(),
            (new - old).mean(),
            *stats.ttest_rel(new, old).confidence_interval(),
        ]
        assert found.differences.loc[name].tolist() == approx(expected)
    assert [found.log_loss_difference, *found.interval] == found.differences.loc["log_loss"].tolist()[2:]
    areas, covariance = delong(is_bad, *risks)
    interval = stats.norm.interval(0.95, areas[1] - areas[0], np.sqrt([-1, 1] @ covariance @ [-1, 1]))
    assert found.differences.loc["auc"].tolist() == approx([*areas, areas[1] - areas[0], *interval])
    assert "the new model is better beyond chance" in str(found)


def test_the_swaps_are_the_rows_whose_prediction_or_decision_differs_and_need_no_label():
    rows = LATER.drop(columns="y").set_axis(LATER.index + 1000)
    old, new = (model.predict_proba(rows)["bad"] for model in (OLD, NEW))
    found = bn.compare(OLD, NEW, rows)
    swapped = rows.index[((old > 0.5) != (new > 0.5)) | ((old > 1 / 6) != (new > 1 / 6))]
    assert found.swaps.index.tolist() == swapped.tolist()
    assert found.swaps["old_prediction"].tolist() == OLD.predict(rows)[swapped].tolist()
    assert (found.swaps["new_decision"] == "decline").tolist() == (new[swapped] > 1 / 6).tolist()
    assert found.log_loss_difference is None
    assert "no values for the label y, so there are no scores" in str(found)


def test_each_model_reads_a_stream_with_its_own_spellings_of_missing():
    rows = ROWS.assign(home=ROWS["home"].replace("rents", "none"))
    old, new = bn.fit(rows, "y", read={"missing": ["none"]}), bn.fit(rows, "y")
    for pair in ((old, new), (new, old)):
        found = bn.compare(*pair, pa.Table.from_pandas(rows).to_reader()).differences.loc["log_loss"]
        assert found[["old", "new"]].tolist() == approx(
            [metrics.log_loss(rows["y"], model.predict_proba(rows)) for model in pair]
        )


def test_a_model_is_no_different_from_itself():
    found = bn.compare(NEW, NEW, LATER)
    assert (found.log_loss_difference, found.interval, len(found.swaps)) == (0, (0, 0), 0)
    assert "changes in 0 of 600 rows" in str(found)


def test_different_labels_an_empty_table_and_one_label_are_named():
    with pytest.raises(bn.DefinitionError, match="the old one predicts y, and the new one home"):
        bn.compare(OLD, bn.fit(ROWS, "home", estimator="k2"))
    with pytest.raises(bn.DefinitionError, match="bad, good in the old one, and of bad, fine in the new"):
        bn.compare(OLD, bn.fit(ROWS.replace("good", "fine"), "y"), LATER)
    cut = (
        bn.fit(ROWS, "debt", estimator="k2", nodes={"debt": {"edges": [at], "states": ["low", "high"]}})
        for at in (30, 40)
    )
    with pytest.raises(bn.DefinitionError, match="cut debt into different bins"):
        bn.compare(*cut, LATER)
    with pytest.raises(bn.DataError, match="no rows to compare"):
        bn.compare(OLD, NEW, LATER[:0])
    assert "There is no AUC" in str(bn.compare(OLD, NEW, LATER[LATER["y"] == "good"]))


def test_the_command_gives_json(run, tmp_path):
    paths = [tmp_path / name for name in ("old.yaml", "new.yaml", "rows.csv")]
    bn.save(OLD, paths[0]), bn.save(NEW, paths[1]), LATER.to_csv(paths[2], index=False)
    found, expected = json.loads(run("compare", *paths, "--json").out), bn.compare(OLD, NEW, LATER)
    assert found["interval"] == approx(expected.interval)
    assert [swap["row"] for swap in found["swaps"]] == expected.swaps.index.tolist()


def test_with_three_labels_the_line_of_the_auc_names_its_label():
    rows = {"y": list("ppppqqqrr"), "x": list("aaabbbacc")}
    old, new = (bn.fit(rows, "y", estimator=name) for name in ("k2", "bdeu"))
    assert "\n  AUC of r " in str(bn.compare(old, new, rows))
