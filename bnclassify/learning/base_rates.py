"""Moving a model's base rate, and nothing else: `recalibrate`, and what later rows do to a tuned model."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from numbers import Real

import numpy as np

from bnclassify.basics.arrays import Floats, Integers, log, normalise, softmax
from bnclassify.basics.messages import listing
from bnclassify.errors import DataError, DefinitionError, holding_warnings, warn
from bnclassify.inference.batch.coded_rows import BatchReader, Weight, source_for, weight_column
from bnclassify.inference.batch.table_prediction import label_of
from bnclassify.inference.compiled_engine import CompiledEngine
from bnclassify.learning.training_rows import TrainingRows
from bnclassify.model import Model, network_of
from bnclassify.network.additive import Points, has_whole_points
from bnclassify.network.card_terms import with_base_moved
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete
from bnclassify.network.normalising import with_totals_passed
from bnclassify.network.tables.terms import Bias
from bnclassify.network.tables.written import Written
from bnclassify.tabular.read_options import Read
from bnclassify.tabular.spelling.numbers import as_number

_FARTHEST = 50.0  # in log-odds, that the base may move
_SETTLED, _MOST_PASSES, _MOST_STEPS = 1e-10, 50, 1000

ScoredRows = tuple[Floats, Integers, Floats]  # log joints[label state, row], and each row's label and weight


def recalibrate(
    model: Model, table: object = None, *, rate: float | None = None, weight: Weight = None, read: Read = None
) -> Model:
    """A new classifier of two labels, in which only the base rate has moved. No row changes its rank.

    Given a table with labels, its mean probability of `positive` becomes the rows' rate. Or give the population's share
    of `positive` as `rate`, where the training rows were oversampled. A card's base moves by whole points.

    >>> rare = bn.recalibrate(bn.load("models/socrative.yaml"), rate=0.1)
    >>> round(rare.query()["Phone"], 3)
    0.1
    """
    network = network_of(model)
    label = label_of(network)
    if len(label.states) != 2:
        raise DefinitionError(f"recalibrate needs two labels, and {label.name} has {listing(label.states)}.")
    if isinstance(table, Real) or (isinstance(table, str) and as_number(table) is not None):
        raise DataError(f"{table} is no table. For a share, write rate={table} (--rate {table}).")
    if (table is None) == (rate is None):
        raise DataError("recalibrate takes a table with labels, or else a `rate`. Give one of the two.")
    if rate is not None and not (isinstance(rate, Real) and 0 < rate < 1):
        raise DataError(f"the rate is a share between 0 and 1, not {rate!r}. Write 5% as 0.05.")
    # The rate is about this label, which may not stay the rarer one.
    network = replace(network, positive=network.positive_name, checks=())
    rows = None if table is None else _labelled_rows(network, table, weight, read)
    for number in range(_MOST_PASSES):
        if rows is None:
            logs, weights = CompiledEngine(network).joint({}, label.name).logs[:, None], np.ones(1)
        else:
            logs, labels, weights = _in_one_piece(_scored(network, rows, warns=not number))
            rate = _rate_among(labels, weights, network, rows)
        move = _move_to(float(rate or 0), logs, weights, network)
        network = with_totals_passed(_with_odds_moved(network, move))
        # A move is exact, unless a parent of the label is unobserved.
        if not label.parents or abs(move) < _SETTLED:
            break
    return Model(network)


def _labelled_rows(network: Network, table: object, weight: Weight, read: Read) -> TrainingRows:
    source, label = source_for(network, table, read), label_of(network)
    source.require(label.name, "the label")
    column = weight_column(network, source, weight)
    return TrainingRows(source, source.match(network.nodes), label.name, column, label.states)


def _rate_among(labels: Integers, weights: Floats, network: Network, rows: TrainingRows) -> float:
    totals, label = np.bincount(labels, weights, 2), label_of(network)
    if not totals.all():
        lacking = label.states[int(totals.argmin())]
        raise DataError(
            f"{rows.source.name} has no row with {label.name} = {lacking}, so it gives no rate to aim at."
        )
    return float(totals[network.positive_state] / totals.sum())


def _move_to(rate: float, logs: Floats, weights: Floats, network: Network) -> float:
    """The change in the log-odds of `positive` that brings these rows' mean probability nearest to `rate`."""
    from scipy.optimize import brentq
    from scipy.special import expit

    log_odds = logs[network.positive_state] - logs[1 - network.positive_state]

    def excess(move: float) -> float:
        return float(np.average(expit(log_odds + move), weights=weights)) - rate

    if not excess(-_FARTHEST) < 0 < excess(_FARTHEST):
        raise DataError(
            f"no base gives a rate of {rate:.3g}, since the model is certain of too many rows. Smooth it, as `k2` does."
        )
    move = float(brentq(excess, -_FARTHEST, _FARTHEST, xtol=1e-13))
    if not has_whole_points(network):
        return move
    unit = (network.points or Points()).unit
    return min(
        (unit * float(end(move / unit)) for end in (np.floor, np.ceil)), key=lambda one: abs(excess(one))
    )


def _with_odds_moved(network: Network, move: float) -> Network:
    """Move a tuned model's bias. Any other label gets a written table, which later rows leave as it is."""
    label, moves = label_of(network), move * np.eye(2)[network.positive_state]
    if isinstance(label.table, Bias):
        return with_base_moved(network, moves)
    shares = normalise(label.probabilities * np.exp(moves))
    numbers = np.frompyfunc(lambda share: Fraction(f"{share:.12g}"), 1, 1)(shares)
    return network.with_nodes([replace(label, table=Written(numbers=numbers), declared=True)])


def _scored(network: Network, rows: TrainingRows, *, warns: bool = False) -> Iterator[ScoredRows]:
    """Score each batch, less the rows whose label the network lacks, or that it holds to be impossible."""
    label, engine = label_of(network), CompiledEngine(with_totals_passed(network))
    reader = BatchReader(network, rows.source, [name for name in rows.columns if name != label.name])
    strangers: dict[str, int] = {}
    for batch in rows.batches("Scoring"):
        logs = engine.score(reader.observe(batch), len(batch), label.name)[0]
        labels, weights = label.read(batch[rows.columns[label.name]]), rows.weights(batch)
        strangers |= labels.unknown
        kept = (labels.values >= 0) & (logs.max(axis=0) > -np.inf)
        yield logs[:, kept], labels.values[kept], np.ones(kept.sum()) if weights is None else weights[kept]
    if warns and strangers:
        raise DataError(
            f"{rows.source.name} has {listing(strangers)} for {label.name}, whose states are {listing(label.states)}."
        )
    if warns and rows.unlabelled:
        warn(
            f"{rows.unlabelled:,} of the rows of {rows.source.name} have no {label.name}, and were left out."
        )
    if warns:
        reader.finish()


def _in_one_piece(parts: Iterable[ScoredRows]) -> ScoredRows:
    logs, labels, weights = zip(*parts, (np.zeros((2, 0)), np.zeros(0, np.intp), np.zeros(0)), strict=True)
    return np.hstack(logs), np.concatenate(labels), np.concatenate(weights)


def after_update(before: Network, after: Network, rows: TrainingRows) -> Network:
    """Move a tuned model's base only by what it did not expect of these rows, which `after` has counted.

    Each label's odds are multiplied by (its earlier rows + its new rows) / (its earlier rows + those predicted).
    """
    if not _has_base(before):
        return after
    earlier, now = _totals(label_of(before)), _totals(label_of(after))
    with holding_warnings():
        predicted = sum(_predicted(before, logs, weights) for logs, _, weights in _scored(before, rows))
    sources = _sources(before, after)
    expected = np.append(earlier + predicted, 0)[sources]
    return _rebased(before, after, _log_ratios(now, expected))


def after_forgetting(before: Network, after: Network, rows: TrainingRows) -> Network:
    """Find the base from which an update with these rows, which `after` has not counted, would lead to `before`."""
    if not _has_base(before):
        return after
    sources, moves = _sources(before, after), np.zeros(len(label_of(after).states))
    every, left = _totals(label_of(before))[sources], _totals(label_of(after))
    unmoved = _rebased(before, after, moves)
    with holding_warnings():
        scored = [(logs, weights) for logs, _, weights in _scored(unmoved, rows)]
    for _ in range(_MOST_STEPS):  # each step comes nearer, since the rows that are left do not move
        predicted = sum(_predicted(unmoved, logs + moves[:, None], weights) for logs, weights in scored)
        moves, last = _log_ratios(left + predicted, every), moves
        if np.abs(moves - last).max() < _SETTLED:
            break
    return _rebased(before, after, moves)


def after_merging(before: Network, after: Network) -> Network:
    """Give a tuned model the base that it had before it counted more rows."""
    return _rebased(before, after, np.zeros(len(label_of(after).states))) if _has_base(before) else after


def _has_base(network: Network) -> bool:
    return network.label is not None and isinstance(label_of(network).table, Bias)


def _totals(label: Discrete) -> Floats:
    return label.counted_table.counts.reshape(-1, len(label.states)).sum(axis=0)


def _sources(before: Network, after: Network) -> Integers:
    """The earlier position of each label, which may have been respelled since; -1 for a new one."""
    found = map(label_of(before).names.find, label_of(after).states)
    return np.array([-1 if at is None else at for at in found])


def _log_ratios(above: Floats, below: Floats) -> Floats:
    """The log of each ratio, or 0 for a label that has no rows on one side."""
    return log(np.divide(above, below, out=np.ones(len(above)), where=(above > 0) & (below > 0)))


def _predicted(network: Network, logs: Floats, weights: Floats) -> Floats:
    """The rows that each label is expected to have. Rounding a card's base plays no part in that."""
    table = label_of(network).table
    remainder = table.remainder if isinstance(table, Bias) and table.remainder is not None else np.zeros(1)
    return softmax(logs + remainder[:, None]) @ weights


def _rebased(before: Network, after: Network, moves: Floats) -> Network:
    """Undo what the new counts of the label have done to the base, and make these moves instead."""

    def counted_shares(label: Discrete) -> Floats:
        rows = label.counted_table.counts.sum(axis=-1, keepdims=True) + 1e-9
        return normalise((rows * label.counted_table.levels[-1]).reshape(-1, len(label.states)).sum(axis=0))

    label = label_of(after)
    earlier = np.append(counted_shares(label_of(before)), 0)[_sources(before, after)]
    assert isinstance(label.table, Bias)
    table = replace(label.table, bias=label.table.bias + _log_ratios(earlier, counted_shares(label)))
    return with_base_moved(after.with_nodes([replace(label, table=table)]), moves, keeps_remainder=True)
