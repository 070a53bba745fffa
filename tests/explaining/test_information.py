import math

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mutual_info_score

import bnclassify as bn
from bnclassify.explaining.mutual_information import dependent_pairs, mutual_information


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    label = rng.integers(3, size=600)
    x, z = ((label + rng.choice(4, 600, p=[0.7, 0.1, 0.1, 0.1])) % 4 for _ in range(2))
    y = np.where(rng.random(600) < 0.8, x, 0)
    return pd.DataFrame({"C": label, "X": x, "Y": y, "Z": z}).map(lambda code: "abcd"[code])


def test_features_are_ranked_by_scikit_learns_mutual_information(table):
    found = mutual_information(bn.fit(table, label="C", estimator="mle"))
    assert found.to_dict() == pytest.approx(
        {n: mutual_info_score(table["C"], table[n]) / math.log(2) for n in "XYZ"}
    )
    assert found.is_monotonic_decreasing


def test_a_number_that_parts_the_labels_gives_one_bit_and_a_constant_none():
    table = {"C": list("ppqq"), "far": [0.0, 0.0, 1e9, 1e9 + 1], "same": [2.0] * 4}
    model = bn.fit(table, label="C", nodes={name: {"type": "gaussian"} for name in ("far", "same")})
    assert mutual_information(model).to_dict() == pytest.approx({"far": 1, "same": 0})


def test_pairs_have_the_conditional_information_of_the_rows_that_hold_both(table):
    table = table.mask(np.random.default_rng(1).random(table.shape) < [0, 0.1, 0.2, 0.1])
    found = dependent_pairs(bn.fit(table, label="C"), table)
    assert found[["first", "second"]].values.tolist()[0] == ["X", "Y"]
    assert len(found) == 3
    for pair in found.itertuples():
        rows = table[["C", pair.first, pair.second]].dropna()
        nats = sum(
            len(part) * mutual_info_score(part[pair.first], part[pair.second])
            for _, part in rows.groupby("C")
        )
        assert pair.bits == pytest.approx(nats / len(rows) / math.log(2))


def test_chance_is_the_degrees_of_freedom_over_twice_the_rows():
    table = {"C": list("ppppqqqq"), "X": list("aabbaabb"), "Y": list("uvuvuvuv")}
    (pair,) = dependent_pairs(bn.fit(table, label="C"), table).itertuples()
    assert (pair.bits, pair.chance) == pytest.approx((0, 2 / (2 * 8 * math.log(2))))


def test_a_pair_with_an_edge_breaks_no_assumption(table):
    found = dependent_pairs(bn.fit(table, label="C", nodes={"X": {"parents": ["C", "Y"]}}), table)
    assert set(zip(found["first"], found["second"], strict=True)) == {("X", "Z"), ("Y", "Z")}


def test_a_row_of_weight_two_counts_as_two_rows(table):
    weighted = table.assign(w=[2] * 100 + [1] * 500)
    doubled = pd.concat([table, table[:100]])
    pd.testing.assert_frame_equal(
        dependent_pairs(bn.fit(weighted, label="C", weight="w"), weighted),
        dependent_pairs(bn.fit(doubled, label="C"), doubled),
    )


def test_numbers_are_paired_by_their_quartiles():
    table = pd.DataFrame({"C": ["p", "q"] * 40, "X": np.arange(80.0), "Y": np.arange(80.0) ** 2})
    model = bn.fit(table, label="C", nodes={name: {"type": "gaussian"} for name in "XY"})
    assert dependent_pairs(model, table)["bits"].tolist() == pytest.approx([2])


def test_one_feature_makes_no_pair_and_a_table_needs_its_label(table):
    model = bn.fit(table[["C", "X"]], label="C")
    assert dependent_pairs(model, table).empty
    with pytest.raises(bn.DataError, match="no column C"):
        dependent_pairs(model, table[["X"]])
