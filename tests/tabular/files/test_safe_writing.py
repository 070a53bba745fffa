import errno
import gzip
import os
import stat
import subprocess
import sys
import threading

import pytest

from bnclassify.errors import DataError
from bnclassify.tabular.files.safe_writing import replacing, write_text

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions, links and pipes")


def test_the_temporary_file_lies_beside_the_target_with_its_suffix(tmp_path):
    with replacing(tmp_path / "m.bif.gz") as temporary:
        assert (temporary.parent, temporary.suffixes) == (tmp_path.resolve(), [".bif", ".gz"])
        temporary.write_text("new")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"m.bif.gz": "new"}


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "Full"), DataError)],
)
def test_a_failure_leaves_the_old_file_whole(tmp_path, failure, raised):
    def write_half():
        with replacing(path) as temporary:
            temporary.write_text("ne")
            raise failure

    (path := tmp_path / "m.yaml").write_text("old")
    with pytest.raises(raised):
        write_half()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("name", "message"), [("", "it is a folder"), ("no/m.yaml", r"m\.yaml: .*does not exist")]
)
def test_a_path_that_cannot_be_written_is_named(tmp_path, name, message):
    with pytest.raises(DataError, match=message):
        write_text(tmp_path / name, "x")


def test_text_is_utf8_and_gzipped_by_name(tmp_path):
    write_text(tmp_path / "m.gz", "é\n")
    assert gzip.decompress((tmp_path / "m.gz").read_bytes()) == b"\xc3\xa9\n"


@posix
def test_links_and_permissions_are_kept(tmp_path):
    (real := tmp_path / "real").write_text("old")
    usual = real.stat().st_mode
    real.chmod(0o640)
    (link := tmp_path / "link").symlink_to(real)
    write_text(link, "new")
    write_text(tmp_path / "fresh", "new")
    assert (link.is_symlink(), real.read_text(), stat.S_IMODE(real.stat().st_mode)) == (True, "new", 0o640)
    assert (tmp_path / "fresh").stat().st_mode == usual


@posix
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    received = []
    reader = threading.Thread(target=lambda: received.append(pipe.read_text()), daemon=True)
    reader.start()
    write_text(pipe, "x")
    reader.join(10)
    assert (received, pipe.is_fifo()) == (["x"], True)


def test_writing_a_file_needs_no_table_library():
    code = (
        "import sys, bnclassify.tabular.files.safe_writing; print({'pandas', 'pyarrow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
