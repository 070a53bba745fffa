import gzip

import pytest

from bnclassify.errors import DataError, DataWarning, LimitError
from bnclassify.tabular.files import input_file
from bnclassify.tabular.files.input_file import read_text


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_a_small_file_is_read_in_any_common_encoding(saved, encoding, pack):
    assert read_text(saved(pack("name: café €\r\nx: 1".encode(encoding))), 100) == "name: café €\nx: 1\n"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_limit_counts_unpacked_bytes(saved, pack):
    assert read_text(saved(pack(b"a" * 1000)), 1000) == "a" * 1000 + "\n"
    with pytest.raises(LimitError, match="1,000 bytes"):
        read_text(saved(pack(b"a" * 1001)), 1000)


def test_an_unreadable_path_is_named(tmp_path):
    with pytest.raises(DataError, match=r"none\.yaml: there is no such file"):
        read_text(tmp_path / "none.yaml", 10)
    with pytest.raises(DataError, match="is a folder"):
        read_text(tmp_path, 10)


@pytest.mark.filterwarnings("ignore:.*read as cp1252")
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(read, encoding):
    assert read(("a,b\n" + ("x" * 999 + ",1\n") * 5000 + "café,2\n").encode(encoding))[-1] == ["café", "2"]


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", "да нет"),
        ("cp1250", "Łódź Poznań Gdańsk"),
        ("cp1254", "İzmir Şişli Muğla"),
        ("cp932", "東京都に住んでいます はい いいえ わかりません"),
        *(
            ("cp1252", words)
            for words in ("€5 £7", "España", "naïve", "km² µg", "Zürich", "Århus Tromsø", "it’s")
        ),
    ],
)
def test_a_code_page_is_read_with_one_warning_that_shows_a_word(read, encoding, words):
    others = ["London", "Paris", "other customer"] if encoding == "cp1252" else []
    cells = (words.split() + others) * 20
    with pytest.warns(DataWarning, match=f"'{words.split()[0]}'.*`encoding`") as caught:
        rows = read("".join(f"{cell},1\n" for cell in ["x", *cells]).encode(encoding), header=True)
    assert [row[0] for row in rows[1:]] == cells
    assert len(caught) == 1


def test_a_chinese_textbook_table_is_read_from_gbk(read, shared_data):
    path = shared_data / "cases" / "watermelon3.csv"
    with pytest.warns(DataWarning, match="gb18030"):
        assert read(path) == [line.split(",") for line in path.read_text("gbk").splitlines()]


def test_text_that_is_not_in_the_given_encoding_is_refused_at_its_line(read):
    with pytest.raises(DataError, match=r"t\.csv:3: .*--encoding"):
        read("a\nMünchen\n".encode() + "Köln\n".encode("cp1252"), encoding="utf-8")


def test_a_line_end_split_between_blocks_counts_once(read, small_batches):
    with pytest.raises(DataError, match=":202: "):
        read("a,b\r\n" + "1,2\r\n" * 200 + "3\r\n")


def test_an_endless_line_is_refused(read, monkeypatch):
    monkeypatch.setattr(input_file, "LONGEST_ROW", 1 << 20)
    with pytest.raises(LimitError, match="longer than the limit of 1 MB"):
        read(gzip.compress(b"a" * (2 << 20)))
