import pytest

from bnclassify.data.files import open_table
from bnclassify.errors import DataError


def column(read, cells, **options):
    return [row[0] for row in read("x;y\n" + "".join(f"{cell};a\n" for cell in cells), **options)[1:]]


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        (["1,5", "1,234", "NA", "7"], ["1.5", "1.234", "NA", "7"]),
        (["1.234,5", "1.234", "0,50"], ["1234.5", "1234", "0.50"]),
        (["1,234.5", "1,234", "1.234"], ["1234.5", "1234", "1.234"]),
        (["1,234,567", "2,000"], ["1234567", "2000"]),
        (["12,34,567"], ["1234567"]),
        (["1 234,5", "1\u202f000", "2'000"], ["1234.5", "1000", "2000"]),
        (["−3", "−1,5E−3"], ["-3", "-1.5E-3"]),
        (["0,125", "1,250"], ["0.125", "1.250"]),
        (["(12.50)", "3", "4.25-"], ["-12.50", "3", "-4.25"]),
        (["１２．５", "3"], ["12.5", "3"]),
        (["1,5", "unknown", "2,5", "unknown"], ["1.5", "unknown", "2.5", "unknown"]),
    ],
)
def test_local_spellings_become_plain(read, written, plain):
    assert column(read, written) == plain


@pytest.mark.parametrize(
    "cells",
    [
        ["red", "green", "1,5", "blue, dark"],
        ["1,2", "1,2,3", "2,3,4", "1,3,4"],
        ["10.0.0.1", "192.168.100.200", "10.0.0.2", "10.0.0.3"],
        ["1", "2-", "3", "(1)"],
        ["010", "1.10", "1.234"],
    ],
)
def test_other_columns_stay_as_written(read, cells):
    assert column(read, cells) == cells


@pytest.mark.parametrize(
    ("value", "by_point", "by_comma"), [("1,234", "1234", "1.234"), ("1.234", "1.234", "1234")]
)
def test_an_ambiguous_number_stops_until_the_option_settles_it(read, value, by_point, by_comma):
    with pytest.raises(DataError, match=rf"t\.csv:3: {value} in the column 'x' .*`decimal`"):
        column(read, ["5", value])
    assert column(read, ["5", value], decimal=".") == ["5", by_point]
    assert column(read, ["5", value], decimal=",") == ["5", by_comma]


def test_another_column_can_settle_the_mark(read):
    assert read("x;y\n1.234;0,5\n")[1] == ["1234", "0.5"]
    assert read('x,y\n"1,234",0.5\n')[1] == ["1234", "0.5"]


def test_a_comma_as_separator_settles_a_point_but_not_a_comma(read):
    assert read("x,y\n1.234,a\n")[1] == ["1.234", "a"]
    with pytest.raises(DataError, match="--decimal"):
        read('x,y\n"1,234",a\n')


def test_an_ambiguous_column_that_is_not_asked_for_does_no_harm(saved):
    (batch,) = open_table(saved("x;y\n1,234;a\n")).batches(["y"])
    assert batch.to_pydict() == {"y": ["a"]}


def test_the_mark_holds_for_all_batches(read, small_batches):
    cells = ["7"] * 200 + ["0,5"] + ["7"] * 200 + ["1.234"] * 200
    assert column(read, cells) == ["7"] * 200 + ["0.5"] + ["7"] * 200 + ["1234"] * 200


def test_the_missing_option_says_what_is_not_a_stray_word(read):
    assert column(read, ["1,5", "x", "y", "z"], missing=("x", "y", "z")) == ["1.5", "x", "y", "z"]
