"""Tables beyond memory and beyond one machine: peak memory, growth, and Spark."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from workload import (
    FEATURES,
    LABEL,
    ROWS,
    best,
    best_in_turns,
    categoricals,
    codes,
    faster,
    processor_time,
    within,
)

import bnclassify as bn

MILLIONS = 20
# A child inherits its parent's peak on Linux, so it reports its own high-water mark as it exits.
_MEASURED = """
import atexit, re, sys
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1], file=sys.stderr))
from bnclassify.cli import main
main()
"""


def growth():
    def works(rows, features):
        table = categoricals(*codes(rows, features))
        model = bn.fit(table, LABEL)
        return {"`fit`": lambda: bn.fit(table, LABEL), "`predict_proba`": lambda: model.predict_proba(table)}

    base = works(ROWS, FEATURES)
    for what, shape in (("rows", (10 * ROWS, FEATURES)), ("features", (ROWS, 10 * FEATURES))):
        for name, work in works(*shape).items():
            ours, theirs = best_in_turns(work, base[name], 20)
            yield within(f"{name}, ten times the {what}", "our own on the workload", ours, theirs)


def _large_tables():
    """Each format's name, a table of that many million rows in it, and the path for its model."""
    rows = pa.Table.from_pandas(categoricals(*codes()), preserve_index=False)
    rows = rows.cast(pa.schema([(name, pa.string()) for name in rows.column_names]))
    for suffix, writer in (("parquet", pa.parquet.ParquetWriter), ("csv", pa.csv.CSVWriter)):
        with tempfile.TemporaryDirectory() as folder:
            table = Path(folder, f"rows.{suffix}")
            with writer(table, rows.schema) as file:
                for _ in range(MILLIONS):
                    file.write_table(rows)
            yield suffix, table, Path(folder, "model.yaml")


def run_command(*command):
    """The command's processor time, and its peak memory in MB."""
    start = processor_time()
    done = subprocess.run([sys.executable, "-c", _MEASURED, *command], check=True, capture_output=True)
    return processor_time() - start, int(done.stderr.split()[-1]) * 1024 / 1e6


def memory():
    for suffix, table, model in _large_tables():
        commands = [
            ("fit", table, "--label", LABEL, "-o", model),
            ("update", model, table, "-o", model.with_name("updated.yaml")),
            ("evaluate", model, table),
            ("predict", model, table, "-o", model.with_name(f"predicted.{suffix}")),
        ]
        for command in commands:
            work = f"`{command[0]}` command, {MILLIONS} million rows of {suffix}"
            yield work, "", "", "", f"peak {run_command(*command)[1]:.0f} MB"


def evaluating():
    """Two Gaussian features give each row a score of its own, which is the most that there can be to sort."""
    random = np.random.default_rng(0)
    is_bad = random.random(10 * ROWS) < 0.2
    numbers = {name: random.normal(is_bad) for name in "ab"}
    others = {"weight": random.random(len(is_bad)), "region": random.integers(0, 8, len(is_bad))}
    rows = pa.table(numbers | others | {LABEL: np.where(is_bad, "bad", "good")})
    with tempfile.TemporaryDirectory() as folder:
        table, model = Path(folder, "rows.parquet"), Path(folder, "model.yaml")
        pa.parquet.write_table(rows, table)
        gaussians = dict.fromkeys(numbers, "gaussian")
        bn.save(bn.fit(rows[:100_000], LABEL, nodes=gaussians, weight="weight", ignore="region"), model)
        _, peak = run_command("evaluate", model, table, "--by", "region")
    work = "`evaluate --by` command, 10 million weighted rows of two labels"
    yield work, "", "", "", f"peak {peak:.0f} MB"


def watching():
    """The table has labels, so `monitor` scores every row too."""
    for suffix, table, model in _large_tables():
        run_command("fit", table, "--label", LABEL, "-o", model)
        size = f"{MILLIONS} million rows of {suffix}"
        predicting, _ = run_command("predict", model, table, "-o", model.with_name(f"predicted.{suffix}"))
        monitoring, peak = run_command("monitor", model, table)
        yield within(f"`monitor` command, {size}", "our own `predict`", monitoring, predicting)
        _, plain = run_command("evaluate", model, table)
        peaks = {"monitor": peak, "evaluate --by": run_command("evaluate", model, table, "--by", "f0")[1]}
        for name, peak in peaks.items():
            memories = f"{peak:.0f} MB", f"{plain:.0f} MB", f"{peak / plain:.2f}× the memory"
            yield f"`{name}` command, {size}", "our own `evaluate`", *memories


def spark():
    from pyspark.ml.classification import NaiveBayes
    from pyspark.ml.feature import OneHotEncoder, StringIndexer, VectorAssembler
    from pyspark.ml.pipeline import Pipeline
    from pyspark.sql import SparkSession

    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.memory": "4g",
    }
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    table = categoricals(*codes())
    features = [name for name in table if name != LABEL]
    indexed, hot = [f"{name}_code" for name in features], [f"{name}_hot" for name in features]
    pipeline = Pipeline(
        stages=[
            StringIndexer(inputCols=[*features, LABEL], outputCols=[*indexed, "class"]),
            OneHotEncoder(inputCols=indexed, outputCols=hot, dropLast=False),
            VectorAssembler(inputCols=hot, outputCol="features"),
            NaiveBayes(labelCol="class"),
        ]
    )

    elapsed = partial(best, clock=time.perf_counter)  # the work is done in other processes

    def consume(frame, column):
        frame.select(column).write.format("noop").mode("overwrite").save()

    with tempfile.TemporaryDirectory() as folder:
        for part in range(2):
            table[part::2].astype("str").to_parquet(Path(folder, f"{part}.parquet"), index=False)
        frame = session.read.parquet(folder)
        model, peer = bn.spark.fit(frame, LABEL), pipeline.fit(frame)
        beside = "Spark ML's `NaiveBayes` with its encoders"
        ours, theirs = elapsed(lambda: bn.spark.fit(frame, LABEL), 2), elapsed(lambda: pipeline.fit(frame), 2)
        yield faster("`spark.fit`, `local[2]`", beside, ours, theirs)
        ours = elapsed(lambda: consume(bn.spark.predict(model, frame), "p_y0"), 2)
        yield faster(
            "`spark.predict`, `local[2]`",
            beside,
            ours,
            elapsed(lambda: consume(peer.transform(frame), "probability"), 2),
        )
    session.stop()
