"""The table that the speed benchmarks use, and how they time."""

import gc
import resource
import time

import numpy as np
import pandas as pd

import bnclassify as bn

ROWS, FEATURES, STATES, LABELS = 1_000_000, 30, 8, 4
LABEL = "label"


def codes(rows=ROWS, features=FEATURES, seed=0):
    """Column-major integer codes, and labels. Each feature leans towards the label and the feature before it."""
    random = np.random.default_rng(seed)
    labels = random.integers(0, LABELS, rows)
    columns = np.empty((rows, features), dtype=np.int64, order="F")
    before = labels
    for index in range(features):
        follows = random.random(rows) < 0.2 + 0.2 * index / features
        before = columns[:, index] = np.where(
            follows, (before + labels) % STATES, random.integers(0, STATES, rows)
        )
    return columns, labels


def categoricals(columns, labels):
    states = [f"s{state}" for state in range(STATES)]
    table = {f"f{index}": pd.Categorical.from_codes(column, states) for index, column in enumerate(columns.T)}
    return pd.DataFrame(
        table | {LABEL: pd.Categorical.from_codes(labels, [f"y{label}" for label in range(LABELS)])}
    )


def with_every_feature(table):
    """A default fit may drop features of a short table, which would leave us less work than the peer."""
    return bn.fit(table, LABEL, estimator="k2")


def processor_time():
    """Of this process and of the commands that it has run."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def best(work, repeats=5, calls=1, clock=processor_time):
    """Seconds for one call, in the best of several runs."""
    times = []
    for _ in range(repeats):
        gc.collect()
        start = clock()
        for _ in range(calls):
            work()
        times.append((clock() - start) / calls)
    return min(times)


def best_in_turns(ours, theirs, turns, calls=1):
    """The best time of each. Taking turns lets a slow spell of the machine fall on both."""
    return np.min([[best(work, 1, calls) for work in (ours, theirs)] for _ in range(turns)], axis=0)


def duration(seconds):
    unit, scale = next(
        (pair for pair in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)) if seconds >= pair[1]), ("ns", 1e-9)
    )
    return f"{seconds / scale:.3g} {unit}"


def faster(work, peer, ours, theirs):
    """A line of the table."""
    ratio = theirs / ours
    shown = f"{ratio:,.0f}" if ratio >= 20 else f"{ratio:.2g}" if ratio < 1 else f"{ratio:.1f}"
    return work, peer, duration(ours), duration(theirs), f"{shown}× as fast"


def within(work, peer, ours, theirs):
    return work, peer, duration(ours), duration(theirs), f"{ours / theirs:.2f}× the time"
