import gzip

import numpy as np
import pandas as pd
import pytest

import bnclassify as bn
from bnclassify.basics import limits
from tests.examples import D


@pytest.mark.parametrize("name", ["big.yaml", "big.yaml.gz"])
def test_a_file_past_64_mb_is_refused(tmp_path, name):
    content = b"#" * (64 * 2**20 + 1)
    (tmp_path / name).write_bytes(gzip.compress(content, 1) if name.endswith("gz") else content)
    with pytest.raises(bn.LimitError, match="64 MB"):
        bn.load(tmp_path / name)


def test_nesting_past_100_levels_is_refused(written):
    with pytest.raises(bn.LimitError, match="100 levels"):
        bn.load(written("nodes: " + "[" * 100_000))
    chain = "".join(f"a{level}: &a{level} [*a{level - 1}]\n" for level in range(1, 200))
    with pytest.raises(bn.LimitError, match="100 levels"):
        bn.load(written(f"a0: &a0 [x]\n{chain}"))


def test_aliases_past_ten_million_values_are_refused(written):
    levels = "".join(
        f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 10)}]\n" for level in range(1, 12)
    )
    with pytest.raises(bn.LimitError, match="10,000,000 values"):
        bn.load(written(f"a0: &a0 [x]\n{levels}"))


def test_a_table_past_ten_million_cells_is_refused(written):
    rows = pd.DataFrame({name: np.arange(300).astype(str) for name in "abc"})
    nodes = {"a": "categorical", "b": "categorical", "c": {"type": "categorical", "parents": ["a", "b"]}}
    with pytest.raises(bn.LimitError, match="27,000,000 cells"):
        bn.fit(rows, nodes=nodes)
    node = f"states: {list(range(300))}, counts: {{}}"
    with pytest.raises(bn.LimitError, match="27,000,000 cells"):
        bn.load(written(f"nodes:\n  a: {{{node}}}\n  b: {{{node}}}\n  c: {{{node}, parents: [a, b]}}"))


def test_a_node_past_100000_states_is_refused():
    rows = pd.DataFrame({"y": "p", "x": np.arange(100_001)})
    with pytest.raises(bn.LimitError, match="100,000"):
        bn.fit(rows, label="y", nodes={"x": "categorical"})


@pytest.mark.parametrize(("limit", "value"), [("FILE_BYTES", 100), ("FILE_VALUES", 20)])
def test_save_writes_no_file_that_load_would_refuse(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(bn.LimitError):
        bn.save(bn.fit(D, label="C"), tmp_path / "model.yaml")
    assert not list(tmp_path.iterdir())
