import gzip

import pytest

from bnclassify.data.files import text
from bnclassify.data.files.text import read_text
from bnclassify.errors import DataError, LimitError


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_a_small_file_is_read_in_any_common_encoding(saved, encoding, pack):
    assert read_text(saved(pack("name: café €\r\nx: 1".encode(encoding))), 100) == "name: café €\nx: 1"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_limit_counts_unpacked_bytes(saved, pack):
    assert read_text(saved(pack(b"a" * 1000)), 1000) == "a" * 1000
    with pytest.raises(LimitError, match="1,000 bytes"):
        read_text(saved(pack(b"a" * 1001)), 1000)


def test_an_unreadable_path_is_named(tmp_path):
    with pytest.raises(DataError, match=r"none\.yaml: there is no such file"):
        read_text(tmp_path / "none.yaml", 10)
    with pytest.raises(DataError, match="is a folder"):
        read_text(tmp_path, 10)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(read, encoding):
    assert read(("a,b\n" + ("x" * 999 + ",1\n") * 5000 + "café,2\n").encode(encoding))[-1] == ["café", "2"]


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("a\nMünchen\n".encode() + "Köln\n".encode("cp1252"), 3),
        ("a\nМосква\n".encode("cp1251"), 2),
        ("a\n東京都\n".encode("shift_jis"), 2),
    ],
)
def test_mixed_and_other_encodings_are_refused_not_garbled(read, content, line):
    with pytest.raises(DataError, match=rf"t\.csv:{line}: .*--encoding"):
        read(content)


def test_a_line_end_split_between_blocks_counts_once(read, small_batches):
    with pytest.raises(DataError, match=":202: "):
        read("a,b\r\n" + "1,2\r\n" * 200 + "3\r\n")


def test_an_endless_line_is_refused(read, monkeypatch):
    monkeypatch.setattr(text, "LONGEST_ROW", 1 << 20)
    with pytest.raises(LimitError, match="longer than the limit of 1 MB"):
        read(gzip.compress(b"a" * (2 << 20)))
