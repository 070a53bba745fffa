import bz2
import csv
import gzip
import io
import lzma

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xopen import xopen

from bnclassify.errors import DataError, DataWarning, DefinitionError
from bnclassify.tabular.files import delimited
from bnclassify.tabular.files.csv_blocks import parse_block
from bnclassify.tabular.files.csv_rows import CsvDialect
from bnclassify.tabular.files.file_table import open_table
from bnclassify.tabular.files.table_layout import TableLayout

CLEAN = "town,size,class\nZürich,1.5,a\nBern,20,b\nChur,3.25,a\n"
ROWS = [["town", "size", "class"], ["Zürich", "1.5", "a"], ["Bern", "20", "b"], ["Chur", "3.25", "a"]]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
SAVED_AS = {
    "semicolons and decimal commas": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "blanks": CLEAN.replace(",", "  \t "),
    "blanks and decimal commas": SEMICOLONS.replace(";", " "),
    "comma-space": CLEAN.replace(",", ", "),
    "padded quotes": CLEAN.replace("Bern,", ' "Bern" ,\xa0'),
    "single quotes": "'town','size','class'\n'Zürich',1.5,'a'\n'Bern',20,'b'\n'Chur',3.25,'a'\n",
    "sep line": "sep=:\n" + CLEAN.replace(",", ":"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "Ctrl-Z": CLEAN + "\x1a",
    "NUL padding": CLEAN.replace("Bern", "Bern\0\0"),
    "titles": "Survey of towns\nMade in May, 2024\n\n" + CLEAN,
    "padded title": "Survey;;\n;;\n" + SEMICOLONS,
    "title as wide as the table": "Towns,May,2024\n\n" + CLEAN,
    "comments": "# one, two, three\n" + CLEAN.replace("Bern", "# checked\nBern") + "# end\n",
    "header in a comment": "# " + CLEAN,
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in rows": CLEAN.replace("a\n", "a,,\n"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "pandas index": ",town,size,class\n0,Zürich,1.5,a\n1,Bern,20,b\n2,Chur,3.25,a\n",
    "R row names": '"town" "size" "class"\n"1" "Zürich" 1.5 "a"\n"2" "Bern" 20 "b"\n"3" "Chur" 3.25 "a"\n',
    "joined files": CLEAN.replace("Bern", "\ufefftown,size,class\nBern"),
    "Markdown": "```\n|town|size|class|\n|---|---:|---|\n|Zürich|1.5|a|\n|Bern|20|b|\n|Chur|3.25|a|\n```\n",
    "gzip": gzip.compress(CLEAN.encode("utf-16")),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")},
}


@pytest.mark.parametrize("expected", [(), ("CLASS ",)])
@pytest.mark.parametrize("way", SAVED_AS)
def test_each_way_of_saving_gives_the_clean_table(read, way, expected):
    rows = read(SAVED_AS[way], expected=expected)
    assert [[cell.replace(",", ".") for cell in row] for row in rows] == ROWS


def test_compression_is_told_by_content_and_not_by_name(read, tmp_path):
    with xopen(tmp_path / "t.zst", "wb", threads=0) as file:
        file.write(CLEAN.encode())
    assert read((tmp_path / "t.zst").read_bytes(), "t.csv") == read(CLEAN, "t.csv.gz") == ROWS


def test_cells_stay_as_written(read):
    values = ["01", "1", "None", "NA", "?", "", "1.10", "#FF0000", '5" pipe']
    assert read("x,n\n" + "".join(f"{value},7\n" for value in values))[1:] == [
        [value, "7"] for value in values
    ]


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ('"one\ntwo, ""three"""', 'one\ntwo, "three"'),
        ('"Hello" she said', '"Hello" she said'),
        (r'"say \"hi\", then"', 'say "hi", then'),
        (r'"C:\"', "C:\\"),
    ],
)
def test_quoted_cells_are_understood(read, text, cell):
    assert read(f"n,text,m\n1,{text},2\n3,x,4\n")[1:] == [["1", cell, "2"], ["3", "x", "4"]]


def test_stray_quotes_in_a_tsv_are_text(read):
    rows = [["class", "text"], ["a", '"open'], ["b", "plain"], ["a", 'close"'], ["b", '"both"']]
    assert read("".join("\t".join(row) + "\n" for row in rows), expected=["class"]) == rows


@pytest.mark.parametrize("rest", ["3,c\n", '3,"c"\n4,d\n', ""])
def test_an_unclosed_quote_is_refused_at_its_line(read, rest):
    with pytest.raises(DataError, match=r"t\.csv:3: a quote opens"):
        read('n,x\n1,a\n2,"b\n' + rest)


def test_two_stray_quotes_that_pair_up_get_a_warning(read):
    with pytest.warns(DataWarning, match=r"t\.csv:3: a quoted cell runs on to line 5"):
        assert len(read('n,x\n1,a\n2,"b\n3,c\n4,d"\n5,e\n')) == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,c\n1,2,3\n\n4,5\n6,7,8\n", ":4: this row has 2 cells where the table has 3"),
        ("a,b\n1,2,3\n", ":2: this row has 3 cells where the table has 2"),
        ("a,b\n1,2\n4,5,6\n7,8,9\n1,1,1\n", ":3: this row has 3 cells"),
        ("a,b\nx,y,z\np,q,r\n", ":2: this row has 3 cells"),
        ("a,b,c\n1,2\n3,4\n5,6\n", ":2: this row has 2 cells"),
        ("a,b,c\n1\n2\n3\n", ":2: this row has 1 cell "),
        ("a b\n1 2\n3\n4 5 6\n", ":3: this row has 1 cell "),
        ("a,b, a\n1,2,3\n", ":1: columns 1 and 3 are both named 'a'"),
        ("\n,,\n", "is empty"),
        ("<!DOCTYPE html>\n<p>Not found", "HTML"),
        (bytes(range(256)), "binary data"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cut short"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(read, text, message):
    with pytest.raises(DataError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "expected", "column"),
    [
        ("town\nNew York\nSan Jose\n", (), ["town", "New York", "San Jose"]),
        ("size\n1,5\n2,25\n", (), ["size", "1,5", "2,25"]),
        ("full name\nAda King\nAlan Kay\n", ["full name"], ["full name", "Ada King", "Alan Kay"]),
        ("text\nyes, please\nno, thanks\n", ["text"], ["text", "yes, please", "no, thanks"]),
        ('x\n"a,b"\n""\nx\n\n', (), ["x", "a,b", "", "x"]),
    ],
)
def test_a_file_may_have_one_column(read, text, expected, column):
    assert read(text, expected=expected) == [[cell] for cell in column]


@pytest.mark.parametrize(
    "text",
    [
        "5.1,3.5,a\n4.9,3,b\n4.7,3.2,b\n",
        "1,2,3\n4,5,6\n",
        "0,1\n1,1\n0,1\n",
        "sunny,no\nrain,yes\nsunny,yes\nrain,no\n",
        "7,,\n1,2,3\n4,5,6\n",
        "ham,see you\nspam,win now\nham,on my way\n",
    ],
)
def test_a_first_row_of_data_means_no_header(read, text):
    with pytest.warns(DataWarning, match="`header`"):
        header, *rows = read(text)
    assert rows == [line.split(",") for line in text.splitlines()]
    assert header == ["1", "2", "3"][: len(rows[0])]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0,1,2\n0,1,2\n2,1,0\n", ()),
        ("0,1\n0,1\n1,1\n", ["0"]),
        ("0,1,class\n0.5,1.5,a\n2.5,3.5,b\n", ()),
        ("2019,2020,kind\n" + "4,5,a\n6,7,b\n" * 6, ()),
        ("a,b\nc,d\n", ()),
        ("x,y,z\nn,y,p\ny,n,q\nn,y,p\n", ()),
        ("text,spam\nhello,ham\nwin,spam\n", ["spam"]),
        ("#,name\n1,x\n2,y\n", ()),
        ("# of rooms,price\n1,5\n2,6\n", ()),
        ("a,b\n", ()),
    ],
)
def test_any_other_first_row_is_the_header(read, text, expected):
    assert read(text, expected=expected) == [line.split(",") for line in text.splitlines()]


def test_expected_names_find_the_header_below_a_title_that_looks_like_one(read):
    assert read("Made by,Survey\nsky,play\nsun,no\n", expected=["Play"]) == [["sky", "play"], ["sun", "no"]]


def test_options_override_detection(read):
    assert read("a,b\n1,2\n", header=False) == [["1", "2"], ["a", "b"], ["1", "2"]]
    assert read("5,7\n1,2\n", header=True) == [["5", "7"], ["1", "2"]]
    assert read("a;b,c\nd;e,f\n", separator=",") == [["a;b", "c"], ["d;e", "f"]]
    assert (
        read("a§b\n1§2\n", separator="§") == read("a\tb\n1\t2\n", separator="\\t") == [["a", "b"], ["1", "2"]]
    )
    assert read("город\nМосква\n".encode("cp1251"), encoding="cp1251") == [["город"], ["Москва"]]


@pytest.mark.parametrize(
    "option", [{"separator": "::"}, {"decimal": ";"}, {"encoding": "x"}, {"encoding": "zip"}]
)
def test_a_wrong_option_is_named(read, option):
    with pytest.raises(DefinitionError, match=next(iter(option))):
        read(CLEAN, **option)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("class\n", "class\n,km²,\n"), ":2: .* units"),
        (CLEAN + "Total,24.75,\n", "totals"),
        (",town,size,class\nzh,Zürich,1.5,a\nbe,Bern,20,b\ngr,Chur,3.25,a\n", "row labels"),
    ],
)
def test_units_totals_and_row_labels_are_left_out_with_a_warning(read, text, message):
    with pytest.warns(DataWarning, match=message):
        assert read(text) == ROWS


def test_rows_that_only_resemble_units_or_totals_are_data(read):
    text = "loss,n,m\npartial,unknown,unknown\ntotal,1,2\npartial,2,3\nnone,4,5\ntotal,3,5\n"
    assert read(text) == [line.split(",") for line in text.splitlines()]


def test_batches_are_bounded_and_lines_are_found_across_them(saved, small_batches):
    path = saved("Title\n\nn,text\n" + "".join(f'{n},"row\n{n}"\n\n' for n in range(300)))
    table = open_table(path)
    for _ in range(2):
        batches = list(table.batches(["text", "n"]))
        assert max(batch.num_rows for batch in batches) <= 50
        assert [text for batch in batches for text in batch[0].to_pylist()] == [
            f"row\n{n}" for n in range(300)
        ]
    assert [table.locate(row) for row in (0, 299)] == [f"{path}:4", f"{path}:{4 + 3 * 299}"]
    assert sum(batch.num_rows for batch in table.batches([])) == 300


def test_a_header_alone_gives_one_empty_batch(saved):
    assert [batch.shape for batch in open_table(saved("a,b\n")).batches()] == [(0, 2)]


def test_a_late_value_in_a_column_with_no_name_is_not_dropped(read):
    with pytest.raises(DataError, match=":2002: column 2 holds 'x' but has no name"):
        read("a,,b\n" + "1,,2\n" * 2000 + "1,x,2\n")


@settings(max_examples=100)
@given(
    rows=st.lists(st.lists(st.text('ab,;\t"\n |é', max_size=5), min_size=2, max_size=2), max_size=8),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
@pytest.mark.filterwarnings("ignore:.*runs on to line")
def test_what_the_csv_module_writes_is_read_back(read, small_batches, rows, separator, quoting):
    written = io.StringIO()
    rows = [["n", "x", "y"]] + [[str(n), *row] for n, row in enumerate(rows)]
    csv.writer(written, delimiter=separator, quoting=quoting).writerows(rows)
    if separator != "\t" or not any(
        CsvDialect("\t").may_hide_rows(cell.strip(), 3) for row in rows for cell in row
    ):
        assert read(written.getvalue(), expected=["n", "x"]) == [
            [cell.strip() for cell in row] for row in rows
        ]


@settings(max_examples=400)
@given(
    rows=st.lists(
        st.lists(
            st.sampled_from(["a", "", " ", '"', '""', '"b"', ' "b"', 'c"', '"\n"', "\xa0", "\t", "x"]),
            min_size=1,
            max_size=3,
        ),
        min_size=1,
        max_size=3,
    ),
    separator=st.sampled_from([",", "\t", " ", None]),
)
def test_the_fast_path_agrees_with_the_slow_one(rows, separator):
    text = "".join((separator or "").join(row) + "\n" for row in rows)
    names = ("x", "y") if separator else ("x",)
    dialect, layout = (
        CsvDialect(separator),
        TableLayout("t", names, tuple(range(len(names))), 1, repeated=["x", "a"] if separator else None),
    )
    fast = parse_block(text.encode(), dialect, layout)
    if fast is not None:
        slow = list(dialect.rows(text, 1, final=True))
        assert not any(row.bad_quote for row in slow)
        assert [list(row.values()) for row in fast.to_pylist()] == [v for v in map(layout.values, slow) if v]


@pytest.mark.parametrize(
    "way", ["semicolons and decimal commas", "tabs", "blanks", "CRLF", "pandas index", "single quotes"]
)
def test_an_ordinary_file_takes_the_fast_path_and_reads_as_the_slow_one_does(read, monkeypatch, way):
    with monkeypatch.context() as patch:
        patch.setattr(delimited, "parse_block", lambda *_: None)
        slow = read(SAVED_AS[way])
    monkeypatch.setattr(delimited.DelimitedFile, "_read_slowly", lambda *_, final: pytest.fail("read slowly"))
    assert read(SAVED_AS[way]) == slow
    assert len(slow) == 4


@pytest.mark.parametrize("first_spill", [0, 50, 1500])
def test_unnamed_columns_that_a_cell_spills_into_are_left_out_with_one_warning(read, first_spill):
    rows = [["ham" if n % 3 else "spam", f"see you at {n}"] for n in range(2000)]
    spills = dict.fromkeys(range(first_spill, 2000, 200), ", or later,ok")
    text = "v1,v2,,\n" + "".join(",".join(row) + spills.get(n, ",,") + "\n" for n, row in enumerate(rows))
    with pytest.warns(DataWarning, match=f":{first_spill + 2}: the columns after v2 have no names") as caught:
        assert read(text, expected=["v1"]) == [["v1", "v2"], *rows]
    assert len(caught) == 1


@pytest.mark.filterwarnings("ignore:.*no header")
def test_every_public_table_has_the_size_that_its_index_gives(shared_data):
    with (shared_data / "INDEX.csv").open(encoding="utf-8") as index:
        entries = [
            entry for entry in csv.DictReader(index) if entry["path"].startswith(("raw", "tables", "text"))
        ]
    assert len(entries) > 40
    for entry in entries:
        (batch,) = open_table(shared_data / entry["path"]).batches()
        assert batch.shape == (int(entry["rows"]), int(entry["features"]) + 1), entry["path"]
        assert (batch.column_names[0] == "1") == entry["path"].endswith((".data", ".test", ".tsv"))
