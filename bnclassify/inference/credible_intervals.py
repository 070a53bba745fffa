"""How far an answer could move, given how few rows its tables rest on."""

from collections.abc import Iterator
from dataclasses import replace
from numbers import Real

import numpy as np

from bnclassify.basics.arrays import Floats, softmax
from bnclassify.basics.messages import listing
from bnclassify.errors import Error, warn
from bnclassify.factors.bucket_elimination import eliminate, plan_for
from bnclassify.factors.factor import Factor, Scope, cut, product
from bnclassify.inference.evidence import Findings
from bnclassify.inference.exact_numbers import substituted
from bnclassify.inference.query_factors import QueryFactors
from bnclassify.network.network import Network
from bnclassify.network.tables.dirichlet import drawn_logs
from bnclassify.tabular.spelling.names import State


class Interval(dict[State, tuple[float, float]]):
    """The low and high end of a credible interval for each state."""

    level: float
    certain: tuple[str, ...]  # the hand-written nodes that the answer rests on

    @property
    def note(self) -> str:
        return (
            f"The hand-written tables of {listing(self.certain, 6)} count as certain." if self.certain else ""
        )

    def __repr__(self) -> str:
        return "\n".join(filter(None, [super().__repr__(), self.note]))


def credible_interval(
    network: Network, findings: Findings, target: str, answer: Floats, level: float
) -> Interval:
    """The equal-tailed interval of each state's probability, from seeded draws of the tables.

    It reaches to the answer if that is 0 or 1, as an unsmoothed table can give. So it does where the rows had
    weights, since the smoothing then counts for more or less in the answer than beside the observations.
    """
    if not isinstance(level, Real) or not 0 < level < 1:
        raise Error(f"the level of an interval is between 0 and 1, as in 0.95, not {level!r}.")
    check_drawable(network)
    bearing = network.ancestral([target, *findings])
    ends = np.array([answer, answer])
    if any(is_drawn(network, name) for name in bearing):
        logs = drawn_joints(network, findings, (target,))
        ends = np.quantile(softmax(logs.T), tails(float(level)), axis=1)
        ends[0, answer == 0], ends[1, answer == 1] = 0.0, 1.0
        if network.mean_weight != 1:
            ends = np.array([np.minimum(ends[0], answer), np.maximum(ends[1], answer)])
        if network.em is not None:
            warn(
                "EM's counts include the values that it filled in, as if they were seen, so the interval is too narrow."
            )
    interval = Interval(zip(network.variables[target].typed_states, map(tuple, ends.T.tolist()), strict=True))
    interval.level = float(level)
    interval.certain = tuple(
        name
        for name in network.nodes
        if name in bearing and not is_drawn(network, name) and name not in network.policies
    )
    return interval


def is_drawn(network: Network, name: str) -> bool:
    """Whether the node's rows define a posterior over its table."""
    return network.nodes[name].learns or (name in network.regressions and network.regressions[name].rows > 0)


def tails(level: float) -> list[float]:
    return [(1 - level) / 2, (1 + level) / 2]


_DRAW = "\0draw"  # one more axis of each factor, which is never summed out
_MOST_DRAWS, _FEWEST_DRAWS = 40_000, 1_000
# A formula is worked out again for each draw, so it gets at most `_FEWEST_DRAWS`, and over many bins fewer.
_FORMULA_CELLS, _FEWEST_OF_FORMULAS = 2**26, 200
_CELLS_IN_ALL, _CELLS_AT_ONCE = 2**23, 2**21


def check_drawable(network: Network) -> None:
    if tuned := [name for name, node in network.variables.items() if node.is_tuned]:
        raise Error(
            f"the tables of {listing(tuned, 4)} are tuned, so their counts define no posterior and no interval. "
            "Fit with `discriminative: false` for intervals, or judge this model by cross-validation."
        )


def in_observed_counts(network: Network) -> Network:
    """The network with its counts scaled to observations, which is what a posterior rests on."""
    if network.mean_weight == 1:
        return network
    factor = 1 / network.mean_weight
    scaled = network.with_nodes(
        node.scaled(factor) for name, node in network.nodes.items() if is_drawn(network, name)
    )
    return replace(scaled, row_weights=None)


def drawn_joints(network: Network, findings: Findings, targets: Scope, most: int = _MOST_DRAWS) -> Floats:
    """log P(targets, evidence) as [draw, *targets], up to a constant for each draw. The draws are seeded."""
    network = in_observed_counts(network).chained
    terms, random = QueryFactors(network, findings, targets), np.random.default_rng(0)
    plan = plan_for(terms.factors, targets).check()
    cells = plan.largest + sum(factor.logs.size for factor in _drawn(network, findings, terms, 1, random))
    cells += sum(leaf.size[0] for name, leaf in network.leaves.items() if name in findings)
    draws = min(max(_CELLS_IN_ALL // cells, _FEWEST_DRAWS), most)
    formulas = [name for name in terms.tables if name in network.regressions and is_drawn(network, name)]
    if formula_cells := sum(terms.tables[name].logs.size for name in formulas):
        draws = min(max(_FORMULA_CELLS // formula_cells, _FEWEST_OF_FORMULAS), _FEWEST_DRAWS)
    step, parts = max(_CELLS_AT_ONCE // cells, 1), []
    for start in range(0, draws, step):
        count = min(step, draws - start)
        factors = [Factor((_DRAW,), np.zeros(count)), *_drawn(network, findings, terms, count, random)]
        parts.append(product(eliminate(factors, plan.order)).over((_DRAW, *targets)))
    return np.concatenate(parts)


def _drawn(
    network: Network, findings: Findings, terms: QueryFactors, draws: int, random: np.random.Generator
) -> Iterator[Factor]:
    """Draw each factor of the query. It gains the axis of the draws, unless its table is certain."""
    for name, table in terms.tables.items():
        node = network.variables[name]
        if not is_drawn(network, name):
            yield table
            continue
        if regressed := network.regressions.get(name):
            nodes = (replace(node, table=formula) for formula in regressed.drawn(draws, random))
            each = (substituted(network, one, terms.known, terms.numbers).over(table.scope) for one in nodes)
            yield Factor((_DRAW, *table.scope), np.array(list(each)))
            continue
        state = terms.known.get(name)
        cell = tuple(terms.known.get(parent, slice(None)) for parent in node.parents)
        tied = node.table.tied_rows
        rows = node.concentration[cell] if tied is None else tied.pick(node.concentration)
        logs = drawn_logs(rows, None if state is None else [state], node.is_written, draws, random)
        logs = logs if tied is None else logs[:, tied.of_setting[cell]]
        yield Factor((_DRAW, *table.scope), logs if state is None else logs[..., 0])
    for name, likelihood in terms.likelihoods.items():
        leaf = network.leaves.get(name)
        if leaf is None or not leaf.learns:
            yield likelihood
        else:
            logs = leaf.drawn_log_likelihoods(findings[name].value, draws, random)
            yield cut((_DRAW, *leaf.parents), logs, terms.known)
