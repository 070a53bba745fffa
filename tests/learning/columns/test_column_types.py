import numpy as np
import pandas as pd
import pytest

import bnclassify as bn

ROWS = 60
NUMBERS = (np.random.default_rng(0).permutation(ROWS) * 1.5).tolist()


@pytest.fixture(params=["frame", "file"])
def fitted(request, tmp_path):
    """Fits the label and one column, from a DataFrame and from its CSV."""

    def fitted(values, name="x", **keywords):
        rows = pd.DataFrame({"y": ["p", "q"] * (ROWS // 2), name: values})
        rows.to_csv(tmp_path / "table.csv", index=False)
        return bn.fit(rows if request.param == "frame" else tmp_path / "table.csv", "y", **keywords)

    return fitted


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (NUMBERS, "binned"),
        ([int(2 * number) for number in NUMBERS], "binned"),
        ([0.5, 1.5] * 30, "binned"),
        ([1, 2, 3] * 20, "categorical"),
        ([f"{code:03}" for code in range(20)] * 3, "categorical"),
        (["neither agree nor disagree", "agree"] * 30, "categorical"),
        ([f"message number {row} is here" for row in range(ROWS)], "text"),
        ([f"这是第{row}条消息" for row in range(ROWS)], "text"),
    ],
)
def test_the_type_follows_the_column(fitted, values, kind):
    assert fitted(values).to_networkx().nodes["x"]["type"] == kind


@pytest.mark.parametrize(
    ("values", "states"),
    [([1, 2, None] * 20, (1, 2)), ([True, False, None] * 20, (False, True)), ([1.0, -2.0] * 30, (-2, 1))],
)
def test_integers_and_booleans_come_back_as_such(fitted, reloaded, values, states):
    found = reloaded(fitted(values)).states("x")
    assert [(state, type(state)) for state in found] == [(state, type(state)) for state in states]


def test_a_frames_digits_stay_text():
    assert bn.fit({"y": ["1", "2"]}, "y").states("y") == ("1", "2")


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("x", range(1, ROWS + 1), "an identifier"),
        ("customer_id", [int(1000 + 10 * number) for number in NUMBERS], "an identifier"),
        ("x", [f"user-{row}" for row in range(ROWS)], "an identifier"),
        ("x", [None] * ROWS, "empty"),
        ("x", pd.Categorical([None] * ROWS, ["a"]), "empty"),
        ("x", pd.date_range("2024-01-01", periods=ROWS, freq="7h"), "a date stamp"),
        ("x", ["31/12/2024", "1/1/2025"] * 30, "a date stamp"),
    ],
)
def test_a_column_that_cannot_help_is_left_out_with_a_warning(fitted, name, values, reason):
    with pytest.warns(bn.DataWarning, match=f"{name} left out: {reason}"):
        assert fitted(values, name).features == ()


def test_a_column_that_is_asked_for_stays(fitted):
    assert fitted(range(ROWS), features=["x"]).features == ("x",)


def test_stray_words_in_a_numeric_column_are_named(fitted):
    with pytest.warns(bn.DataWarning, match=r"x is numeric.*unknown \(2 rows\), 12 kg \(1 row\)"):
        model = fitted(["unknown", "unknown", "12 kg", *NUMBERS[3:]])
    assert model.to_networkx().nodes["x"]["type"] == "binned"


def test_a_label_of_measurements_is_refused_unless_binned():
    with pytest.raises(bn.DataError, match="a classifier predicts a few states"):
        bn.fit({"y": NUMBERS}, "y")
    assert bn.fit({"y": NUMBERS}, "y", nodes={"y": {"bins": 2}}).states("y") == ("<=44.25", ">44.25")


def test_one_padded_cell_does_not_make_codes_of_decimals(fitted):
    assert fitted(["00", *map(str, NUMBERS[1:])]).to_networkx().nodes["x"]["type"] == "binned"


def test_numbers_never_become_many_states_in_silence(fitted):
    values = ["07", *map(str, range(20, 49))]
    with pytest.warns(bn.DataWarning, match="zero-padded values such as 07"):
        assert len(fitted(values * 2).states("x")) == 30


def test_amounts_with_spaces_in_a_frame_are_not_taken_for_messages():
    amounts = [f"{at} 000 000" for at in range(1, 151)] * 2
    with pytest.warns(bn.DataWarning, match="amount looks numeric, but values such as 1 000 000"):
        model = bn.fit({"amount": amounts, "y": ["a", "b"] * 150}, "y")
    assert len(model.states("amount")) == 150
