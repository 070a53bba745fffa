"""The fine bins that tuning starts from, and the merging of neighbours into fewer."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from bnclassify.basics.arrays import Flags, Floats, Integers, normalise
from bnclassify.learning.columns.bins import PrefixCounts, split_entropy
from bnclassify.learning.counting import blank
from bnclassify.learning.training_rows import TrainingRows
from bnclassify.network.network import Network
from bnclassify.network.nodes import Binned

_QUANTILES = 32
_FEWEST_IN_A_TAIL, _HALVINGS = 10, 4  # the outer bins are halved, since the extremes often tell most
_MOST_STEPS = 16
_MOST_PLACES = 50_000
# For a rounder cut, this share of a bin's rows may change sides. At a step, that may lose only so much likelihood.
_SLACK, _NATS_FOR_ROUNDNESS = 0.45, 1.0


def fine_bins(template: Network, rows: TrainingRows, names: Collection[str]) -> Network:
    """Cut these binned nodes at their quantiles, and near the edges that they have, which are MDL's steps."""
    sample = rows.sample
    labels, weights = rows.label_codes(template.variables[template.label or ""]), rows.observations.weights
    nodes = []
    for name, node in template.nodes_of(Binned).items():
        if name in names:
            numbers = node.ordinary(node.numbers_in(sample[rows.columns[name]]).values)
            edges = _fine_edges(numbers, labels, weights, node.edges)
            nodes.append(replace(node.with_edges(edges), whole=not (numbers % 1 > 0).any()))
    return blank(template.with_nodes(nodes))


def _fine_edges(
    numbers: Floats, labels: Integers, weights: Floats, found: Sequence[float]
) -> tuple[float, ...]:
    """Choose round edges near the quantiles and the steps `found`. A cut's place is how many values lie under it."""
    counts = PrefixCounts.of(numbers, labels, weights, _MOST_PLACES)
    values, stride, below = counts.distinct, counts.stride, counts.below.sum(axis=1)
    if len(values) < 2:
        return ()
    tails = below[-1] / _QUANTILES / 2.0 ** np.arange(1, _HALVINGS + 1)
    tails = tails[tails >= _FEWEST_IN_A_TAIL]
    goals = np.concatenate([below[-1] * np.arange(1, _QUANTILES) / _QUANTILES, tails, below[-1] - tails])
    quantiles = np.searchsorted((below[1:-2] + below[2:-1]) / 2, goals) + 1
    jumps = np.searchsorted(values, found, side="right")
    jumps = jumps[:: len(jumps) // _MOST_STEPS + 1]
    steps = {int(np.clip(round(jump / stride), 1, len(below) - 2)): jump for jump in jumps}
    # A step takes the place of the quantile nearest to it.
    replaced = [quantiles[np.abs(below[quantiles] - below[step]).argmin()] for step in steps]
    places = np.union1d(np.setdiff1d(quantiles, replaced), list(steps)).astype(np.intp)
    bounds, edges = [0, *places, len(below) - 1], set()
    for start, place, stop in zip(bounds, places, bounds[2:], strict=False):
        near = np.arange(start + 1, stop)
        slack = _SLACK * np.where(near < place, below[place] - below[start], below[stop] - below[place])
        is_near = np.abs(below[near] - below[place]) <= slack
        if place in steps:
            within = counts.below[start + 1 : stop + 1] - counts.below[start]
            nats = split_entropy(within[:-1], within[-1])
            is_near &= nats <= nats[place - start - 1] + _NATS_FOR_ROUNDNESS
        first, last = near[is_near][[0, -1]] * stride
        first, last = (steps[int(place)],) * 2 if first == last and place in steps else (first, last)
        edges.add(roundest(values[first - 1], values[last]))
    return tuple(sorted(edges))


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` up to, but not including, `high`. A last digit of 5 is preferred."""
    if low <= 0 < high:
        return 0.0
    low, high = float(low), float(high)  # NumPy's numbers are slow one at a time
    middle, top = low / 2 + high / 2, int(math.log10(max(abs(low), abs(high)))) + 1
    for power in range(top, top - 17, -1):
        for unit in (10, 5, 1):
            near = round(middle / (step := unit * 10.0 ** max(power, -300)))
            for multiple in (near, near - 1):
                is_near = abs(multiple * step - middle) <= high - low + 1e-12 * abs(
                    middle
                )  # which is quick to tell
                if is_near and low <= (edge := float(f"{multiple * unit}e{power}")) < high:
                    return edge
    return low


def segment_costs(values: Floats, importance: Floats) -> Floats:
    """Work out costs[start, stop]: half the weighted squared error of giving values[..., start:stop] their mean."""
    total, first, second = segment_sums(np.array([importance * values**power for power in range(3)]))
    return (second - first**2 / np.maximum(total, 1e-300)).sum(axis=0) / 2


def segment_sums(values: Floats) -> Floats:
    """Sum values[..., start:stop] into sums[..., start, stop], which are 0 unless start < stop."""
    running = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    values.cumsum(axis=-1, out=running[..., 1:])
    return (running[..., None, :] - running[..., :, None]) * _is_segment(running.shape[-1])


@cache
def _is_segment(size: int) -> Flags:
    return ~np.tri(size, dtype=bool)


def cheapest_runs(costs: Floats, most: int) -> Integers:
    """Cut the positions into at most `most` runs of least costs[start, stop] (Fisher, 1958). Return each one's run."""
    size = len(costs) - 1
    costs = np.where(_is_segment(size + 1), costs, np.inf)
    best, starts, totals = costs[0], [np.zeros(size + 1, dtype=np.intp)], [costs[0, size]]
    for _ in range(min(most, size) - 1):
        options = best[:, None] + costs
        best = options.min(axis=0)
        starts.append(options.argmin(axis=0))
        totals.append(best[size])
    runs, stop = np.zeros(size, dtype=np.intp), size
    for run in range(int(np.argmin(totals)), 0, -1):
        runs[starts[run][stop] : stop], stop = run, int(starts[run][stop])
    return runs


def merged(node: Binned, runs: Integers) -> Binned:
    """Merge each run of the node's bins into one bin."""
    return node.with_edges(tuple(np.array(node.edges)[np.diff(runs) > 0].tolist()))


def means_over(groups: Integers, rows: Floats) -> Floats:
    """Work out each state's share of its group's rows, as [group, state]."""
    return normalise((groups == np.arange(groups.max() + 1)[:, None]) * (rows + 1e-3))
