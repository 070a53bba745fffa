import pytest

from bnclassify.network.model_file.read_settings import options_from
from bnclassify.tabular import batching
from bnclassify.tabular.files import input_file
from bnclassify.tabular.files.file_table import open_table


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file and give its path."""

    def save(content, name="t.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(saved):
    """Content, or a path → the header and the rows, as lists."""

    def rows(content, name="t.csv", expected=(), **options):
        path = saved(content, name) if isinstance(content, str | bytes) else content
        table = open_table(path, options_from(options), expected)
        return [list(table.columns)] + [list(row.values()) for b in table.batches() for row in b.to_pylist()]

    return rows


@pytest.fixture
def small_batches(monkeypatch):
    """Make a file of a few hundred rows take many blocks and batches."""
    monkeypatch.setattr(input_file, "BLOCK_BYTES", 64)
    monkeypatch.setattr(batching, "BATCH_CELLS", 100)
