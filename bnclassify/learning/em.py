"""Expectation maximisation: share each row among the ways to fill in its gaps, count the shares, and repeat."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bnclassify.basics.arrays import Flags, Floats, Integers
from bnclassify.basics.messages import plural
from bnclassify.basics.progress import track
from bnclassify.errors import warn
from bnclassify.inference.batch.family_marginals import family_marginals
from bnclassify.learning.counting import blank
from bnclassify.learning.link_fitting import expected_links
from bnclassify.learning.training_rows import TrainingRows
from bnclassify.network.em_settings import Em
from bnclassify.network.network import Network

# EM has converged once a step moves no count by more than this share of its table's total.
TOLERANCE = 1e-6
_TRIAL_TOLERANCE, _TRIAL_STEPS = 1e-4, 60  # for each of the restarts, of which only the best goes on
SOFTENING = 1e-3  # of a row, spread evenly over its gaps, so that no start rules out a row that could be
_SEED_ROWS, _SEED_WEIGHT = 2, 4.0  # what a hidden state starts from: a few rows, which outweigh the smoothing
_KEPT_CELLS = 20_000_000  # rows that take more than this are read again for each step
_SHARES_AT_ONCE = 2**22


@dataclass(frozen=True, eq=False)
class CodedRows:
    """A batch of rows, as each node's codes or readings, with their weights."""

    observed: Mapping[str, Any]  # each node's codes or readings
    weights: Floats

    def take(self, rows: Integers | slice) -> "CodedRows":
        return CodedRows({name: values[rows] for name, values in self.observed.items()}, self.weights[rows])

    def weighing(self, total: float) -> "CodedRows":
        return replace(self, weights=self.weights * (total / self.weights.sum()))


@dataclass(frozen=True, eq=False)
class Expectation:
    """What one E-step finds."""

    counted: Network  # with the expected counts of the rows
    log_likelihood: float = 0.0  # of the rows that are possible, under the tables that shared them out
    impossible: float = 0.0  # the weight of the others

    def __add__(self, other: "Expectation") -> "Expectation":
        counted = pooled_rows(self.counted, other.counted)
        return Expectation(
            counted, self.log_likelihood + other.log_likelihood, self.impossible + other.impossible
        )


Expect = Callable[[Network], Expectation]  # one pass over all the rows
Wanted = Callable[[Network, CodedRows], Mapping[str, Flags]]  # the rows that each node is to count


def expect(network: Network, batches: Iterable[CodedRows], wanted: Wanted | None = None) -> Expectation:
    """The E-step. The M-step is free, since a table follows from its counts."""
    widest = max((math.prod(network.shape(leaf.parents)) for leaf in network.leaves.values()), default=1)
    step = max(_SHARES_AT_ONCE // widest, 1)
    blocks = (rows.take(slice(at, at + step)) for rows in batches for at in range(0, len(rows.weights), step))
    expectations = (_expect_block(network, rows, wanted and wanted(network, rows)) for rows in blocks)
    return sum(expectations, next(expectations, None) or Expectation(blank(network)))


def _expect_block(network: Network, rows: CodedRows, wanted: Mapping[str, Flags] | None) -> Expectation:
    gates = [name for name, node in network.variables.items() if node.links or node.is_chained]
    chained = network.with_chains(gates) if gates else network
    found = family_marginals(chained, rows.observed, len(rows.weights), rows.weights, wanted)
    nodes: list[Any] = [
        node.with_counts(found.counts[name]) for name, node in network.variables.items() if node.learns
    ]
    nodes += expected_links(network, chained, found.counts)
    nodes += (
        replace(network.variables[name], table=table.with_sums(found.sums[name]))
        for name, table in network.regressions.items()
    )
    for name, leaf in network.leaves.items():
        shape = network.shape(leaf.parents)
        if leaf.learns and name in rows.observed:
            readings = rows.observed[name]
            shares = found.leaf_parents[name].reshape(len(rows.weights), -1) * rows.weights[:, None]
            counts = leaf.present(readings) & (True if wanted is None else wanted[name])
            row, cell = np.nonzero(shares * counts[:, None])
            nodes.append(leaf.counted(readings[row], cell, shares[row, cell], shape))
        elif leaf.learns:
            nodes.append(leaf.blank(shape))
    possible = found.log_probabilities > -np.inf
    log_likelihood = float(found.log_probabilities[possible] @ rows.weights[possible])
    return Expectation(network.with_nodes(nodes), log_likelihood, float(rows.weights[~possible].sum()))


def pooled_rows(network: Network, other: Network) -> Network:
    return network.with_nodes(
        node.plus(other.nodes[name], 1) for name, node in network.nodes.items() if node.takes_rows
    )


def objective(network: Network, expectation: Expectation) -> float:
    """What EM climbs: the log likelihood of the cells that the rows have, and the log prior of the tables."""
    return expectation.log_likelihood + sum(
        node.log_prior for node in network.nodes.values() if node.takes_rows
    )


class RowsForEm:
    """A table's rows as codes, with equal ones grouped. They are kept if they are few, and read again if not."""

    def __init__(self, network: Network, rows: TrainingRows) -> None:
        self._network, self._rows = network, rows
        self._kept: list[CodedRows] | None = None

    def __iter__(self) -> Iterator[CodedRows]:
        if self._kept is not None:
            yield from self._kept
            return
        kept: list[CodedRows] = []
        cells = 0
        for batch in self._rows.batches("Reading"):
            yield (coded := self.code(batch))
            cells += sum(values.size for values in coded.observed.values())
            kept = [*kept, coded] if cells <= _KEPT_CELLS else []
        self._kept = kept if cells <= _KEPT_CELLS else None

    def code(self, batch: Any) -> CodedRows:
        nodes, weights = self._network.nodes, self._rows.weights(batch)
        columns = {name: column for name, column in self._rows.columns.items() if name in nodes}
        observed: dict[str, Any] = {}
        for name, column in columns.items():
            observed |= nodes[name].readings_in(batch[column], nodes[name].read(batch[column]).values)
        coded = CodedRows(observed, np.ones(len(batch)) if weights is None else weights)
        if not observed or observed.keys() & {*self._network.leaves, *self._network.curves}:
            return coded
        codes = np.ascontiguousarray(np.column_stack(list(observed.values())))
        whole_rows = codes.view(np.dtype((np.void, codes.shape[1] * codes.itemsize))).ravel()
        _, firsts, kinds = np.unique(whole_rows, return_index=True, return_inverse=True)
        return replace(coded.take(firsts), weights=np.bincount(kinds, coded.weights).astype(float))


def learn_by_em(counted: Network, rows: TrainingRows, expect_all: Expect | None = None) -> Network:
    """Climb from the tables as counted. `expect_all` is for rows elsewhere, of which `rows` is a sample."""
    settings = counted.em or Em()
    every_row = RowsForEm(counted, rows)
    sample = every_row.code(rows.sample)

    def expect_sample(network: Network) -> Expectation:
        return expect(network, [sample])

    network = _best_start(counted, sample, settings).with_strengths()
    network, expectation, change = climb(network, expect_sample, settings.iterations, TOLERANCE)
    if expect_all is not None or len(rows.sample) < rows.read:
        expect_all = expect_all or (lambda network: expect(network, every_row))
        # The sample's tables rule out what only the other rows have.
        everywhere = _scaled(expect_all(blank(network)).counted, SOFTENING)
        start = expect_all(pooled_rows(network, everywhere)).counted
        network, expectation, change = climb(start, expect_all, settings.iterations, TOLERANCE)
    if change > TOLERANCE:
        warn(
            f"EM did not converge in {plural(settings.iterations, 'step')}: the last still moved a table's counts by "
            f"{change:.1e} of their total. Allow more, as in `em: {{iterations: {5 * settings.iterations}}}`."
        )
    warn_of_impossible(expectation)
    return replace(network, em=replace(settings, change=float(f"{1.06 * max(change, TOLERANCE / 1.06):.2g}")))


def climb(
    network: Network, expect_rows: Expect, steps: int, tolerance: float
) -> tuple[Network, Expectation, float]:
    """The network after at most so many steps, the step that would come next, and how far that would move it."""
    expectation, change = expect_rows(network), math.inf
    for _ in track(range(steps), "EM steps"):
        network, expectation = expectation.counted, expect_rows(expectation.counted)
        moves = (
            node.distance(expectation.counted.nodes[name])
            for name, node in network.nodes.items()
            if node.takes_rows
        )
        if (change := max(moves, default=0.0)) <= tolerance:
            break
    return network, expectation, change


def _best_start(counted: Network, sample: CodedRows, settings: Em) -> Network:
    """The network that EM starts from. A variable that no row has could be anything, so it gets several tries."""
    unseen = [name for name in counted.variables if not np.any(sample.observed.get(name, -1) >= 0)]
    unseen = [
        name for name in unseen if any(counted.nodes[child].takes_rows for child in counted.children[name])
    ]
    if not unseen:
        return pooled_rows(
            counted, _spread_evenly(counted, sample.weighing(SOFTENING * sample.weights.sum()))
        )
    random, best = np.random.default_rng(settings.seed), (-math.inf, counted)
    for _ in track(range(settings.restarts), "EM restarts", settings.restarts):
        start = pooled_rows(counted, _seeded(counted, sample, unseen, random))
        steps = min(_TRIAL_STEPS, settings.iterations)
        network, expectation, _ = climb(
            start, lambda network: expect(network, [sample]), steps, _TRIAL_TOLERANCE
        )
        best = max(best, (objective(network, expectation), network), key=lambda pair: pair[0])
    return best[1]


def _seeded(
    network: Network, sample: CodedRows, unseen: Sequence[str], random: np.random.Generator
) -> Network:
    """A random start, in which each state of an unseen variable has a few rows, on top of a little of every row."""
    count = _SEED_ROWS * max(network.shape(unseen))
    seeds = sample.take(random.choice(len(sample.weights), count, p=sample.weights / sample.weights.sum()))
    states = {name: random.permutation(count) % network.shape([name])[0] for name in unseen}
    seeds = CodedRows({**seeds.observed, **states}, np.full(count, _SEED_WEIGHT))
    return pooled_rows(
        _spread_evenly(network, seeds), _spread_evenly(network, sample.weighing(seeds.weights.sum()))
    )


def _spread_evenly(network: Network, rows: CodedRows) -> Network:
    return expect(blank(network), [rows]).counted


def _scaled(network: Network, factor: float) -> Network:
    return network.with_nodes(node.scaled(factor) for node in network.nodes.values() if node.takes_rows)


def one_step(network: Network, rows: TrainingRows) -> Network:
    """The expected counts of further rows, under the tables as they are."""
    coded = RowsForEm(network, rows)
    expectation = expect(network, coded)
    if expectation.impossible:  # without smoothing, a state that is new has probability 0
        expectation = expect(
            pooled_rows(network, _scaled(expect(blank(network), coded).counted, SOFTENING)), coded
        )
    warn_of_impossible(expectation)
    return expectation.counted


def warn_of_impossible(expectation: Expectation) -> None:
    if expectation.impossible:
        warn(
            f"{expectation.impossible:,.6g} of the rows left out: the hand-written tables give them probability 0. "
            "Correct those rows, or the zeros in the tables."
        )
