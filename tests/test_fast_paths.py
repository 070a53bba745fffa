"""Each shortcut for many rows, or for one, gives what the plain route gives."""

import subprocess
import sys
import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from sklearn.feature_extraction.text import CountVectorizer

import bnclassify as bn
from bnclassify.errors import holding_warnings
from bnclassify.exchange.other_tools.scanner import Scanner
from bnclassify.learning import training_rows
from bnclassify.learning.columns import bins, column_types
from bnclassify.learning.columns.label_rates import LabelRates
from bnclassify.learning.training_rows import TrainingRows
from bnclassify.tabular.read_options import ReadOptions
from bnclassify.tabular.sources import open_source
from bnclassify.tabular.spelling.words import Tokeniser
from tests.examples import mixed_table


@pytest.mark.parametrize(("centre", "apart"), [(0, 1), (1e9, 1), (0, 1e7)])
def test_gaussians_in_blocks_keep_their_digits_far_from_zero_and_from_each_other(centre, apart):
    random = np.random.default_rng(0)
    labels = random.integers(0, 3, 6000)
    table = pd.DataFrame(
        centre + apart * (labels[:, None] == 2) + random.normal(size=(6000, 3)), columns=list("abc")
    )
    table = table.mask(random.random(table.shape) < [0, 0.1, 0])
    model = bn.fit(table.assign(y=labels), "y", nodes=dict.fromkeys("abc", "gaussian"), estimator="mle")
    shifted = (table - centre - apart * (labels[:, None] == 2)).groupby(labels)
    if apart == 1:
        np.testing.assert_allclose(model.cpd("b")["sd"], shifted.std(ddof=0)["b"], rtol=1e-11)
    np.testing.assert_allclose(
        model.cpd("b")["mean"], table.groupby(labels).mean()["b"], rtol=1e-14, atol=1e-9
    )
    table.loc[5, "a"] += 3000
    logs = np.log(np.bincount(labels) / 6000) + sum(
        np.nan_to_num(stats.norm(*model.cpd(name).to_numpy().T).logpdf(table[[name]].to_numpy()))
        for name in table
    )
    with holding_warnings():
        np.testing.assert_allclose(model.predict_proba(table), special.softmax(logs, axis=1), atol=1e-10)


@settings(max_examples=15)
@given(st.integers(0, 1000), st.integers(2, 4), st.sampled_from([0.0, 0.1, 1.0]))
def test_passing_over_runs_of_cuts_changes_no_edge(seed, classes, signal):
    random = np.random.default_rng(seed)
    labels = random.integers(0, classes, 8000)
    values, weights = random.normal(signal * labels).round(3), random.random(8000) * 3 if seed % 2 else None
    found = bins.mdl_edges(values, labels, weights)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bins, "_promising", lambda below, end, whole: np.arange(1, end))
        assert found == bins.mdl_edges(values, labels, weights)


@given(
    st.lists(st.text("ab AÉe\u0301Σ,.\t\u00a0中文", max_size=14), min_size=1, max_size=6),
    st.sampled_from(["words", "spaces"]),
)
def test_a_column_of_messages_has_the_words_of_each_one_alone(messages, split):
    messages = ["aa bb", *messages]
    words = CountVectorizer(analyzer=Tokeniser(split))
    counts = words.fit_transform(messages).sum(axis=0).A1
    with holding_warnings():
        model = bn.fit({"m": messages}, nodes={"m": {"type": "text", "split": split}}, estimator="mle")
    assert model.cpd("m").iloc[0].to_dict() == pytest.approx(
        dict(zip(words.get_feature_names_out(), counts / counts.sum(), strict=True))
    )


@pytest.mark.parametrize("structure", ["naive_bayes", "tan"])
@pytest.mark.parametrize("nodes", [{}, {"height": "gaussian"}])
def test_a_short_frame_is_scored_as_it_is_in_a_long_one(structure, nodes):
    table = mixed_table().drop(columns="note").assign(narrow=np.tile(np.float32([0.1, 0.2, 0.3]), 100))
    with holding_warnings():
        model = bn.fit(table, "y", structure=structure, nodes=nodes | {"narrow": {"edges": [0.1, 0.2]}})
        alone = pd.concat(model.predict_proba(table[at : at + 1]) for at in range(40))
        among = model.predict_proba(pd.concat([table] * 8))
        pd.testing.assert_frame_equal(alone, among[:40], atol=1e-12)
        pd.testing.assert_frame_equal(model.predict_proba(table), among[:300], atol=1e-12)


@pytest.mark.parametrize("words", ["string[pyarrow]", "string[python]", "category", None])
@pytest.mark.parametrize(
    "other",
    [
        *(pd.array([1, 0, 1], dtype=kind) for kind in ("int8", "uint64", "bool", "Sparse[int]", "category")),
        *(pd.array([1, None, 3], dtype=kind) for kind in ("Int64", "Float32", "int32[pyarrow]")),
        np.array([2**53 + 1, 2**53, 2**53]),
        np.array([1, 2, 3], "timedelta64[ns]"),
        np.array(["1500-01-01", "NaT", "2020-01-01"], "datetime64[s]"),
    ],
    ids=lambda cells: str(cells.dtype),
)
def test_a_lone_row_keeps_the_type_of_each_cell(words, other):
    table = pd.DataFrame({"other": other, "size": [0.5, 1.5, 2.5]})
    if words:
        table["word"] = pd.array(["a", None, "b"], dtype=words)
    with holding_warnings():
        model = bn.fit(
            table.assign(y=list("pqq")), "y", nodes={"other": "categorical", "size": {"edges": [1]}}
        )
        alone = pd.concat(model.predict_proba(table[at : at + 1]) for at in range(3))
        pd.testing.assert_frame_equal(alone, model.predict_proba(pd.concat([table] * 700))[:3], atol=1e-12)


NUMBERS = st.sampled_from([-1, 0, -0.0, 1, 2, 2.5, 5, np.nextafter(5, 6), 8, 1e101, np.inf, -np.inf, np.nan])
WORDS = st.sampled_from(["a", "b", "A", " a", "", "NA", "n.d.", "true", "1", "(missing)", "<=5", None])


@cache
def with_every_rule(missing):
    rows = {"y": list("ppqqqp"), "x": ["a", None, "b", "b", None, "a"], "n": [1, 1, 5, 5, None, 8]}
    rows |= {
        "b": ["1", "-1", "9", "n.d.", None, "2"],
        "t": [True, True, False, None, False, False],
        "g": range(6),
    }
    own = {"x": {}, "t": {}, "n": {"ordered": True}, "b": {"edges": [5], "special": [-1, "n.d."]}}
    nodes = {name: keys | {"missing": missing} for name, keys in own.items()} | {"g": "gaussian"}
    return bn.fit(rows, "y", nodes=nodes, estimator="k2")


@settings(max_examples=100)
@given(st.data(), st.sampled_from(["state", "unknown"]))
def test_a_short_frame_gets_the_answers_and_warnings_of_the_full_reader(data, missing):
    kinds = [(NUMBERS, float), (WORDS, "string[pyarrow]"), (WORDS, object), (WORDS, "category")]
    kinds += [(st.sampled_from([True, False, None]), "boolean"), (st.sampled_from([True, 1, "a"]), object)]
    columns = {name: data.draw(st.sampled_from(kinds)) for name in "xnbtg"}
    table = pd.DataFrame(
        {
            name: pd.Series([data.draw(cells), data.draw(cells)], dtype=kind)
            for name, (cells, kind) in columns.items()
        }
    )

    def scored():
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            return with_every_rule(missing).predict_proba(table), [str(one.message) for one in said]

    with_every_rule(missing)
    shares, said = scored()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bnclassify.inference.batch.short_frames._FEW_ROWS", 0)
        assert scored()[1] == said
        pd.testing.assert_frame_equal(scored()[0], shares, atol=1e-12)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("kept_bytes", [0, 10**9])
def test_a_file_gives_the_same_model_whether_or_not_it_is_kept_as_codes(
    suffix, kept_bytes, tmp_path, monkeypatch, run
):
    monkeypatch.setattr(training_rows, "KEPT_BYTES", kept_bytes)
    monkeypatch.setattr("bnclassify.tabular.batching.BATCH_CELLS", 6000)
    table = mixed_table(rows=3000).assign(digits=np.resize([f"{at}.5" for at in range(30)], 3000))
    getattr(table, f"to_{suffix}")(path := tmp_path / f"rows.{suffix}", index=False)
    with holding_warnings():
        model, whole = bn.fit(path, "y"), bn.fit(table, "y")
        pd.testing.assert_frame_equal(model.predict_proba(path), whole.predict_proba(table))
    bn.save(model, tmp_path / "m.yaml")
    run("predict", tmp_path / "m.yaml", path, "-o", tmp_path / "out.parquet")
    assert pd.read_parquet(tmp_path / "out.parquet")["digits"].dtype != "category"


@pytest.mark.parametrize(
    ("pattern", "kind", "is_spared"),
    [
        ("the parcel {} came late", "text", True),
        ("item_{}", "categorical", False),
        ("{}.5", "binned", False),
    ],
)
def test_a_spread_of_the_rows_gives_the_type_that_all_of_them_do(pattern, kind, is_spared, monkeypatch):
    def sampled():
        table = pd.DataFrame({"x": [pattern.format(at) for at in range(5000)]})
        rows = TrainingRows(open_source(table, ReadOptions()), {"x": "x"})
        return rows.sample["x"], LabelRates(rows, None)

    cells, rates = sampled()
    assert column_types._is_plainly_text(cells) == is_spared
    assert "spellings" not in vars(cells)  # it spelled the spread alone
    assert column_types.guess_type(cells, rates).type == kind
    if is_spared:
        assert "spellings" not in vars(cells)
    monkeypatch.setattr(column_types, "_is_plainly_text", lambda column: False)
    assert column_types.guess_type(*sampled()).type == kind


def test_a_bif_file_in_the_usual_layout_is_read_as_it_is_word_by_word(models, tmp_path, monkeypatch):
    with holding_warnings():
        bn.save(bn.load(models / "flu.yaml"), path := tmp_path / "flu.bif")
    taken, take_whole = set(), Scanner.take_whole

    def noting(scanner, pattern):
        if match := take_whole(scanner, pattern):
            taken.add(pattern)
        return match

    monkeypatch.setattr(Scanner, "take_whole", noting)
    quickly = bn.load(path)
    monkeypatch.setattr(Scanner, "take_whole", lambda scanner, pattern: None)
    assert (len(taken), bn.load(path)) == (3, quickly)


@pytest.mark.parametrize(
    ("line", "library"),
    [
        ("draw flu.yaml -o {}/flu.dot", "matplotlib"),
        ("explore flu.yaml -o {}/flu.html", "pandas"),
        ("fit data/play_tennis.csv --label play -o {}/tennis.yaml", "scipy"),
    ],
)
def test_a_command_does_not_load_a_library_that_it_has_no_use_for(line, library, models, tmp_path):
    arguments = [word.format(tmp_path) for word in line.split()]
    command = [sys.executable, "-X", "importtime", "-m", "bnclassify", *arguments]
    lines = subprocess.run(
        command, capture_output=True, text=True, check=True, cwd=models
    ).stderr.splitlines()
    loaded = {line.split("|")[-1].strip() for line in lines}
    assert "numpy" in loaded
    assert library not in loaded


def test_a_compiled_query_loads_no_table_library_and_a_mistake_does_not_wait_for_pgmpy(models):
    def loaded(*arguments):
        command = [
            sys.executable,
            "-X",
            "importtime",
            "-m",
            "bnclassify",
            "query",
            models / "flu.yaml",
            *arguments,
        ]
        lines = subprocess.run(command, capture_output=True, text=True, check=False).stderr.splitlines()
        return {line.split("|")[-1].strip() for line in lines} & {
            "numpy",
            "pandas",
            "pyarrow",
            "scipy",
            "pgmpy",
        }

    assert loaded("Fever=high", "--engine", "compiled") == {"numpy"}
    assert loaded("Fever=hihg") == loaded("--target", "Fevr") == {"numpy"}
