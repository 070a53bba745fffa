import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bnclassify as bn
from bnclassify.assessing.time_order import time_order
from bnclassify.tabular.spelling.names import spell
from tests.assessing.loans import distinct_loans

ROWS = distinct_loans(300)
MONTHS = "%m/%Y %m/%y %y/%m %Y.%m %m.%Y %m.%y %y.%m %m%Y %Y%m %m%y %y%m %b-%y %y-%b"
DAYS = "%d/%m/%y %m/%d/%y %y/%m/%d %d.%m.%Y %d%m%Y %m%d%Y %Y%m%d %d%m%y %y%m%d"


@pytest.mark.parametrize(
    "times",
    ["11/2023|12/2023|01/2024", "11/23|12/23|01/24", "2023.9|2023.10|2023.11", "112023|122023|012024"],
)
def test_no_fit_sees_the_future_from_a_file_or_a_frame(times, tmp_path):
    rows = ROWS.assign(t=np.repeat(times.split("|"), [120, 100, 80]))[::-1]
    rows.to_csv(tmp_path / "rows.csv", index=False)
    for table in (rows, tmp_path / "rows.csv"):
        assert bn.cross_validate(table, "y", time="t").periods["rows"].tolist() == [100, 80]


def test_groups_of_months_are_listed_in_order_of_time():
    months = ["11/23", "12/23", "01/24"]
    assert bn.evaluate(bn.fit(ROWS, "y"), ROWS.assign(t=months * 100), by="t").groups.index.tolist() == months


@pytest.mark.parametrize(
    "times",
    [
        *("9|10|11.5", "1|2|12.5", "2023.25|2023.5|2023.75", "201011|201012|201101", "45290|45291|45300"),
        *("2023-12|2024-01|2024-10", "2023/9|2023/10|2024/1", "20239|202310|20241", "2023.09|2023.1|2023.11"),
        *(
            "Nov, 2023|Dec, 2023|Jan, 2024",
            "2023年9月|2023年10月|2024年01月",
            "2023년 9월 30일|2023년 10월 2일|2024년 1월 1일",
        ),
        *("12.2023|01.2024|02.2024", "11.202|12.202|1.2021", "11/23|12/23|1/24", "23/11|23/12|24/01"),
        *("Dec-23|Jan-24|Apr-24", "11.23|12.23|01.24", "1123|1223|0124", "1998/99|1999/00|2000/01"),
        *("Q4 2023|Q1 2024|Q2 2024", "Q4 23|Q1 24|Q2 24", "4Q23|1Q24|2Q24", "FY99|FY00|FY01"),
        *("31/12/2023|01/02/2024|13/03/2024", "12/31/23|02/01/24|03/13/24", "30122023|31122023|1012024"),
        *("2023-W52|2024-W2|2024-W10", "2024-01-01T23:00+09:00|2024-01-01T15:00Z|2024-01-02"),
    ],
)
def test_times_are_ordered_as_they_are_meant(times):
    assert [order.tolist() for order in time_order(times.split("|")[::-1])] == [[3, 2, 1]]


@pytest.mark.parametrize(
    "times",
    [
        *(
            ["Nov", "Dec", "Jan"],
            ["W51", "W52", "W1"],
            ["12/30", "12/31", "01/01"],
            ["Dec 30", "Dec 31", "Jan 1"],
        ),
        *(
            ["23/11/30", "23/12/01", "24/01/02"],
            [11, 12, 1],
            [2023.8, 2023.9, 2023.1],
            [2023.1, 2023.2, 2023.11],
        ),
        *([23.8, 23.9, 23.1], [22.06, 29.06, 6.07], [30.12, 31.12, 1.01]),
    ],
    ids=str,
)
def test_times_whose_order_is_in_doubt_are_refused(times):
    with pytest.raises(bn.DataError, match="2024-03-31 or 2024-03"):
        bn.cross_validate(ROWS.assign(t=times * 100), "y", time="t")


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.sampled_from([*MONTHS.split(), *DAYS.split()]),
    st.integers(0, 9000),
    st.integers(3, 30),
    st.booleans(),
)
def test_a_run_of_months_or_weeks_gets_its_own_order_or_none(form, start, count, is_parsed):
    first = pd.Timestamp("2003-01-01") + pd.Timedelta(days=start)
    texts = pd.date_range(first, periods=count, freq="7D" if "%d" in form else "MS").strftime(form).tolist()
    if is_parsed:  # as pandas reads them, which drops zeros at either end
        texts = list(map(spell, pd.read_csv(io.StringIO("\n".join(texts)), header=None)[0]))
    orders = time_order(texts)
    assert len(orders) != 1 or orders[0].tolist() == list(range(1, count + 1))
