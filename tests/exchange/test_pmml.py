"""PMML, run in JPMML and held to the `predict` command."""

import os
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bnclassify as bn
from bnclassify.inference.batch.coded_rows import source_for
from bnclassify.model import network_of
from bnclassify.predicting import rows_with_answers
from tests.assessing.loans import COSTS, loans
from tests.scorecards.test_practice_cards import TWO_LABELS

pytestmark = [
    pytest.mark.filterwarnings("ignore::bnclassify.errors.DataWarning"),
    pytest.mark.xdist_group("jpmml"),
]
CODES = [f"reason_{rank}_code" for rank in range(1, 5)]


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    """Scores a frame in JPMML, which runs in a Java process of its own, on loopback."""
    if not shutil.which("java") and not os.environ.get("JAVA_HOME"):
        pytest.skip("JPMML needs Java, which is absent")
    jpmml = pytest.importorskip("jpmml_evaluator")
    backend, path = jpmml.make_backend("py4j"), tmp_path_factory.mktemp("pmml") / "card.pmml"

    def engine(model, rows):
        bn.save(model, path)
        evaluator = jpmml.make_evaluator(str(path), backend=backend).verify()
        cells = rows[[field.name for field in evaluator.getInputFields()]].astype(object)
        return evaluator.evaluateAll(cells.where(cells.notna(), None), nan_as_missing=False, parallelism=1)

    yield engine
    backend.destroyGateway()


def predicted(model, rows, folder):
    rows.to_csv(path := folder / "rows.csv", index=False)
    source = source_for(network_of(model), path, None, predicting=True)
    return pd.concat(table.to_pandas() for table in rows_with_answers(model, source, "missing", 4))


def assert_same(found, wanted):
    """Every output of the engine is `predict`'s."""
    assert "errors" not in found or found["errors"].isna().all()
    assert {"score", CODES[0]} <= set(found)
    for name in found.columns.drop(["total", "errors"], errors="ignore"):
        if name.startswith("p_"):
            assert found[name].tolist() == pytest.approx(wanted[name].tolist(), abs=1e-9)
        else:
            assert found[name].fillna("").tolist() == wanted[name].fillna("").tolist(), name


@pytest.mark.parametrize("name", TWO_LABELS.split())
def test_a_practice_card_gives_predicts_scores_and_reasons(name, shared_data, engine, tmp_path):
    path = shared_data / "practice" / f"{name}.csv.gz"
    table = pd.read_csv(path, keep_default_na=False, na_values=["", "?"])
    model = bn.fit(table, "class", structure="scorecard")
    rows = table.sample(min(len(table), 200), random_state=0)
    assert_same(engine(model, rows), predicted(model, rows, tmp_path))


def odd_rows(count=3000):
    """Loans with gaps that beat every value, special values, a yes or no, and names that XML must escape."""
    random, rows = np.random.default_rng(3), loans(count)
    is_bad = (rows["y"] == "bad").to_numpy()

    def sometimes(if_bad, if_good):
        return random.random(count) < np.where(is_bad, if_bad, if_good)

    risky, safe = ['say "no"', "back\\", "two  gaps", "<b>&amp;"], ["plain one", "é", "x,y"]
    return rows.drop(columns="region").assign(
        debt=rows["debt"].mask(sometimes(0.002, 0.2)).mask(sometimes(0.2, 0.02), 9999),
        job=np.where(sometimes(0.7, 0.3), random.choice(risky, count), random.choice(safe, count)),
        age=pd.Series(random.normal(40 - 5 * is_bad, 8).round(1).astype(str)).mask(
            sometimes(0.2, 0.03), "n.d."
        ),
        bureau=random.normal(-1.0 * is_bad, 1).round(2),
        phone=sometimes(0.3, 0.6),
    )


ROWS = odd_rows()
SHARED = {"reason": {"code": "R1", "text": "Debts <and> arrears"}}
THREE_ACTIONS = COSTS | {"refer": {"bad": 1, "good": 0.4}}


@pytest.fixture(scope="module")
def card():
    nodes = {"debt": SHARED | {"special": [9999]}, "late": SHARED}
    return bn.fit(ROWS, "y", structure="scorecard", costs=THREE_ACTIONS, nodes=nodes)


@pytest.mark.slow
def test_gaps_special_values_shared_codes_and_decisions_are_predicts(card, engine, tmp_path):
    rows, points = (
        ROWS.copy(),
        bn.scorecard(card).to_frame().set_index(["node", "state"])["points"],
    )
    assert points["debt", "(missing)"] == points["debt"].max()  # which must not cancel what `late` cost
    assert {("debt", "9999"), ("age", "n.d."), ("phone", True)} <= set(points.index)
    edges = network_of(card).nodes["bureau"].edges
    rows.loc[: 2 * len(edges) - 1, "bureau"] = [*edges, *np.nextafter(edges, np.inf)]
    rows.loc[50:51, "late"] = [9, -1]  # never seen, and so the nearest
    found = engine(card, rows)
    assert_same(found, predicted(card, rows, tmp_path))
    assert set(found["decision"]) == set(THREE_ACTIONS)
    assert found[CODES[-1]].isna().any()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("job", "never seen"),
        ("job", None),
        ("late", 1.5),
        ("age", "40d"),
        ("age", "1,5"),
        ("bureau", np.inf),
        ("bureau", "NaN"),
        ("debt", "high"),
    ],
)
def test_a_cell_without_a_line_gets_no_answer(card, engine, column, cell):
    rows = ROWS[:2].astype(object)
    rows.loc[0, column] = cell
    assert engine(card, rows)["score"].isna().tolist() == [True, False]


@pytest.mark.slow
def test_the_models_spellings_of_a_gap_are_gaps(engine, tmp_path):
    rows = ROWS[["debt", "age", "y"]].astype(object).fillna(-999)
    rows.loc[::7, "age"] = "-999"
    model = bn.fit(rows, "y", structure="scorecard", read={"missing": ["-999", "none"]})
    rows.loc[:2, "debt"], rows.loc[3:5, "age"] = ["none", "", -999.0], ["none", "-999.0", None]
    assert_same(engine(model, rows), predicted(model, rows, tmp_path))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("node", "read", "unread"),
    [
        ({"unit": "$"}, ["$5", "$1,500.25", "-$30", "24 $", "1e3", 12.5], ["$2k", "($30)", "$1,5", "5d"]),
        ({"unit": "€", "decimal": ","}, ["5 €", "24.5 €", 30.0], ["1.500 €", "1.500", "24,5 €", "1,500"]),
        ({"unit": "hours"}, ["1d", "2h", "2 days", "90 min", "600s", "24", 25], ["1d 2h", "07:45", "1f"]),
        ({"unit": "mm:ss"}, ["1h", "5m", "1500s", 24], ["24:01"]),
    ],
)
def test_an_amount_with_its_unit_is_read_as_predict_reads_it_or_not_at_all(
    node, read, unread, engine, tmp_path
):
    table = {
        "edges": [0, 10, 24, 1000],
        "probabilities": {"bad": [0.1, 0.1, 0.2, 0.2, 0.4], "good": [0.4, 0.3, 0.2, 0.07, 0.03]},
    }
    nodes = {"y": {"probabilities": {"bad": 0.2, "good": 0.8}}, "x": node | table}
    model, rows = bn.load({"label": "y", "points": {}, "nodes": nodes}), pd.DataFrame({"x": read})
    assert_same(engine(model, rows), predicted(model, rows, tmp_path))
    assert engine(model, pd.DataFrame({"x": [*unread, 1]}))["score"].notna().sum() == 1


@pytest.mark.slow
def test_fitted_names_are_read_in_any_case_and_a_few_amounts_with_their_unit(engine, tmp_path):
    rows = ROWS[["y"]].assign(home=ROWS["home"].mask(ROWS.index % 9 == 0, ROWS["home"].str.upper()))
    rows["term"] = (12 + 12 * ROWS["late"]).astype(str) + " months"
    model = bn.fit(rows, "y", structure="scorecard")
    assert (len(model.states("home")), network_of(model).nodes["term"].unit) == (3, "months")
    rows.loc[:1, "term"] = ["60 months", "24"]
    assert_same(engine(model, rows[:200]), predicted(model, rows[:200], tmp_path))


@pytest.mark.slow
def test_naive_bayes_gives_the_textbooks_points_and_no_probability(engine, models):
    found = engine(bn.load(models / "socrative.yaml"), pd.DataFrame({"Socrative": ["yes", "no"]}))
    # 600 + 20 log2(7/3 / 50) is 512, and the lines have -20 log2(0.7 / 0.5) and -20 log2(0.3 / 0.5).
    assert found["score"].tolist() == [512 - 10, 512 + 15]
    assert found[CODES[0]].fillna("").tolist() == ["Socrative", ""]
    assert not any(name.startswith("p_") for name in found)


@pytest.mark.slow
def test_an_output_gives_way_to_a_feature_of_its_name(engine, tmp_path):
    rows = ROWS[["bureau", "y"]].rename(columns={"bureau": "score"})
    model = bn.fit(rows, "y", structure="scorecard")
    assert engine(model, rows)["score_"].tolist() == predicted(model, rows, tmp_path)["score"].tolist()


@pytest.mark.slow
@settings(max_examples=15)
@given(st.lists(st.text("ab \"\\<&'\té]", min_size=1, max_size=5), min_size=2, max_size=5, unique=True))
def test_any_name_stays_text(engine, names):
    states = [f"{number}{name}." for number, name in enumerate(names)]
    shares = np.arange(1, len(states) + 1) / np.arange(1, len(states) + 1).sum()
    table = {"bad": shares.tolist(), "good": shares[::-1].tolist()}
    nodes = {
        "y": {"probabilities": {"bad": 0.2, "good": 0.8}},
        states[0]: {"states": states, "probabilities": table},
    }
    found = engine(bn.load({"label": "y", "nodes": nodes}), pd.DataFrame({states[0]: states}))
    assert (
        found["score"].tolist()
        == (round(600 + 20 * np.log2(4 / 50)) + np.rint(20 * np.log2(shares[::-1] / shares))).tolist()
    )


def test_the_file_has_the_printed_cards_base_and_points(card, run, tmp_path):
    bn.save(card, tmp_path / "card.yaml")
    assert run("convert", tmp_path / "card.yaml", "-o", tmp_path / "card.pmml").code == 0
    root, printed = ElementTree.parse(tmp_path / "card.pmml").getroot(), bn.scorecard(card)
    assert (root.get("version"), root.find("{*}Scorecard").get("initialScore")) == ("4.4", str(printed.base))
    for name in printed.in_use:
        lines = root.find(f".//{{*}}Characteristic[@name='{name}']")
        assert [int(line.get("partialScore")) for line in lines] == [
            line.points for line in printed.lines[name]
        ]
    with pytest.raises(bn.DefinitionError, match="cannot be loaded"):
        bn.load(tmp_path / "card.pmml")


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"label": "y", "structure": "tan"}, "this model is none: the weight of"),
        ({"label": "home"}, "its label has 3 states"),
        ({"label": "y", "nodes": {"debt": "gaussian"}}, "debt cannot be put in any"),
        ({"label": "y", "name": "bell\a"}, "has a control character"),
    ],
)
def test_what_pmml_cannot_hold_is_refused_by_name(keywords, message, tmp_path):
    with pytest.raises(bn.DefinitionError, match=message):
        bn.save(bn.fit(loans(), **keywords), tmp_path / "card.pmml")
    assert not list(tmp_path.iterdir())
