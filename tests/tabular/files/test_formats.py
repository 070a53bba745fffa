import datetime
import gzip
import io
import random
import warnings
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bnclassify.errors import DataError, DataWarning, Error, LimitError
from bnclassify.tabular.files.file_table import open_table

ARFF = """% A comment
@RELATION r
@attribute 'the sky' {sun, 'rain, heavy', 5%} % another
@attribute n NUMERIC
@attribute class {1,0}
@data
'rain, heavy', 1.50, 0
?,?,1 % unknown

{1 7}
{0 'rain, heavy', 2 0}
5%,2,1
"""


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def parquet(table, **options):
    pq.write_table(table, content := io.BytesIO(), **options)
    return content.getvalue()


def archive(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
        for name, data in members.items():
            file.writestr(name, data)
    return content.getvalue()


def test_arff_rows_may_be_dense_or_sparse(read):
    assert read(gzip.compress(ARFF.encode()), "unnamed") == [
        ["the sky", "n", "class"],
        ["rain, heavy", "1.50", "0"],
        [None, None, "1"],
        ["sun", "7", "1"],
        ["rain, heavy", "0", "0"],
        ["5%", "2", "1"],
    ]


def test_a_nominal_attribute_is_a_dictionary_in_declared_order(saved):
    table = open_table(saved("@relation r\n@attribute n real\n@attribute c {1,0}\n@data\n?,0\n\n2,?\n"))
    (batch,) = table.batches()
    assert batch.to_pydict() == {"n": [None, "2"], "c": ["0", None]}
    assert batch["c"].chunk(0).dictionary.to_pylist() == ["1", "0"]
    assert table.locate(1).endswith(":7")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("sun,1", "2 values for 3"),
        ("snow,1,0", "'snow' is not among"),
        ("{3 1}", "from 0 to 2"),
        ("'sun,1,0", "quote"),
        ("sun,1,0,{2}", "weight"),
    ],
)
def test_a_wrong_arff_row_is_named(read, row, message):
    with pytest.raises(DataError, match=f":13: .*{message}"):
        read(ARFF + row)


@pytest.mark.parametrize("shape", ["{}\n\n{}\n", "[{},{}]", "[\n{},\n{}\n]\n"])
def test_json_gives_the_text_of_a_clean_csv(read, small_batches, shape):
    first = '{"a": 1.0, "b": true,\n "c": " x ", "d": 1.234}'
    second = '{"b": null, "a": 12345678901234567890, "d": "2,5", "late": [1, "é"]}'
    assert read(shape.format(first, second)) == [
        ["a", "b", "c", "d", "late"],
        ["1", "true", "x", "1.234", None],
        ["12345678901234567890", "", None, "2,5", '[1, "é"]'],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1}\n{"a": }\n', ":2: .*not valid JSON"),
        ('{"a": 1}\n{"a": 1, "a": 2}\n', ":2: .*'a' is there twice"),
        ('{"a": 1}\n3\n', ":2: .*not an object"),
        ('[{"a": 1},', "cut short"),
        ('{"a": {"0": 1}, "b": {"0": 2}}', "records"),
        ('{"a":' + "[" * 100_000, "nested too deeply"),
    ],
    ids=range(6),
)
def test_wrong_json_is_named(read, text, message):
    with pytest.raises(DataError, match=message):
        read(text)


def test_a_worksheet_gives_the_text_of_a_clean_csv(read, saved):
    rows = [
        ["Survey of May"],
        [],
        [None, "n", "ok", "day", 2024, "x"],
        [None, 3.0, True, datetime.date(2024, 1, 2), "01", 1.234],
        [],
        [None, 0.1, False, datetime.datetime(2024, 1, 2, 3, 4), None, "2.000,5"],
    ]
    path = saved(workbook(one=rows), "unnamed")
    assert read(path) == [
        ["n", "ok", "day", "2024", "x"],
        ["3", "true", "2024-01-02", "01", "1.234"],
        ["0.1", "false", "2024-01-02 03:04:00", "", "2.000,5"],
    ]
    assert open_table(path).locate(1) == f"{path}:6"


def test_a_sheet_is_chosen_by_name_number_or_expected_columns(read):
    first, second = [["a", "b"], ["1", "2"]], [["c", "class"], ["3", "4"]]
    book = workbook(notes=[["Read me"]], first=first, second=second)
    assert read(book, sheet="Second") == read(book, sheet="3") == read(book, expected=["class"]) == second
    with pytest.warns(DataWarning, match="'first' is read, and not 'second'"):
        assert read(book) == first
    with pytest.raises(DataError, match=r"--sheet.*'notes', 'first', 'second'"):
        read(book, sheet="4")


def test_a_formula_without_a_result_is_not_read_as_missing(read):
    with pytest.raises(DataError, match="formula in B2"):
        read(workbook(one=[["a", "b"], [1, "=A2*2"]]))


def test_a_failed_formula_is_missing_with_a_warning(read):
    with pytest.warns(DataWarning, match="#DIV/0!"):
        assert read(workbook(one=[["a", "b"], [1, "#N/A"], [2, "#DIV/0!"]]))[1:] == [["1", ""], ["2", ""]]


def test_an_open_document_spreadsheet_is_read(read):
    def row(*cells):
        tag = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        return f"<table:table-row>{''.join(map(tag.format, cells))}</table:table-row>"

    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f'<table:table table:name="one">{row("a", "b")}{row("1", "x")}</table:table>',
    }
    assert read(archive(members)) == [["a", "b"], ["1", "x"]]


def test_a_zip_bomb_is_refused_before_it_is_unpacked(read):
    with pytest.raises(LimitError, match="unpacks to 20 MB"):
        read(archive({"xl/workbook.xml": "", "xl/sharedStrings.xml": bytes(20 << 20)}))


def test_parquet_keeps_its_types_and_comes_in_bounded_batches(saved, small_batches):
    frame = pd.DataFrame({"n": range(300), "c": pd.Categorical(["b", "a"] * 150)}, index=[5] * 300)
    table = open_table(saved(parquet(pa.Table.from_pandas(frame), row_group_size=70), "unnamed"))
    batches = list(table.batches())
    assert max(batch.num_rows for batch in batches) <= 50
    pd.testing.assert_frame_equal(pa.concat_tables(batches).to_pandas(), frame.reset_index(drop=True))
    assert table.locate(9).endswith("unnamed, row 10")


SAMPLES = {
    "csv": b'Title\n\n,a,b,class\n0,"x, ""y""",1.5,p\n1,z,2,q\n2,"u\nv",3,p\n',
    "semicolons": "a;b\né;1.234,5\nx;−2\nTotal;3\n".encode("utf-16"),
    "blanks": b"# a b\n1 2\n3  4\n",
    "gzip": gzip.compress(b"a\tb\n1\t2\n", mtime=0),
    "arff": ARFF.encode(),
    "json": b'[{"a": 1, "b": "\\ud83d"},\n{"a": [2], "c": null}]',
    "parquet": parquet(pa.table({"a": [1, None], "b": ["x", "y"]})),
    "xlsx": workbook(one=[["a", "b"], [1, "x"]]),
}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SAMPLES["parquet"][:-20], "Parquet file that is cut short"),
        (SAMPLES["xlsx"][:-200], "workbook that is cut short"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "has a password"),
        (archive({"t.csv": "a,b"}), "zip archive"),
    ],
    ids=range(4),
)
def test_a_file_that_cannot_be_read_says_what_it_is(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content)


def damaged(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(content) + 1)
        insert = rng.choice([b"", rng.randbytes(1), bytes([rng.choice(b",;\t\"'\n\r #{}[]\\\0.1")])])
        content[at : at + rng.choice([0, 1, 1, 1, 9, 1000])] = insert
    return bytes(content)


@pytest.mark.parametrize("kind", SAMPLES)
def test_damage_gives_a_table_or_one_of_our_errors(saved, kind):
    rng, refused = random.Random(0), 0
    for _ in range(100):
        try:
            with warnings.catch_warnings(action="ignore", category=DataWarning):
                table = open_table(saved(damaged(SAMPLES[kind], rng)), expected=rng.choice([(), ("a", "b")]))
                for batch in table.batches():
                    batch.validate(full=True)
                    assert tuple(batch.column_names) == table.columns
                assert table.locate(0).startswith(table.name)
        except Error:
            refused += 1
    assert refused
