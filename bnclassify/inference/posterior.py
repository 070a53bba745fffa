"""The answer to a query. `asking.py` gets its joint from an engine, and `Posterior` normalises and prints it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bnclassify.basics.arrays import Floats, Integers, log_sum_exp, softmax
from bnclassify.basics.messages import listing, suggest
from bnclassify.basics.printing import Section, html_of, lined_up
from bnclassify.errors import Error
from bnclassify.inference.credible_intervals import Interval, credible_interval
from bnclassify.inference.evidence import Findings
from bnclassify.inference.number_spread import Spread
from bnclassify.inference.policies import assumed_actions
from bnclassify.inference.query_factors import Joint
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete
from bnclassify.tabular.spelling.names import State
from bnclassify.tabular.spelling.numbers import percent

if TYPE_CHECKING:
    import pandas as pd

TIE = 1e-12
_BAR = 30
_MOST_BINS_SHOWN, _MERGED_BINS = 30, 14
_UNSEEN = 0.001  # of a posterior, in each of the tails that take one line


def best_states(logs: Floats) -> Integers:
    """The first state whose log is within a tie of the largest, along axis 0; -1 if all are impossible."""
    peak = logs.max(axis=0)
    return np.where(peak > -np.inf, (logs >= peak - TIE).argmax(axis=0), -1)


class _NoCurveError(Error, AttributeError):
    """A node with no curve has no mean. This is an AttributeError, so that `hasattr(answer, "mean")` is false."""


class ByState(Mapping[State, float]):
    """A read-only number for each state of a node, in the node's order."""

    def __init__(self, node: Discrete, values: Floats) -> None:
        self._node, self._values = node, values

    def __getitem__(self, state: object) -> float:
        position = self._node.names.find(state)
        if position is None:
            hint = suggest(str(state), self._node.states, "states")
            raise KeyError(f"{state} is not a state of {self._node.name}. {hint}")
        return float(self._values[position])

    def __iter__(self) -> Iterator[State]:
        return iter(self._node.typed_states)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(dict(self))


class Posterior(ByState):
    """P(target | evidence), as a read-only mapping from state to probability."""

    def __init__(
        self, network: Network, findings: Findings, target: str, joint: Joint, prior: Callable[[], Joint]
    ) -> None:
        super().__init__(network.variables[target], softmax(joint.logs))
        self._network, self._findings, self._joint, self._prior = network, findings, joint, prior
        self._estimator = network.method

    @property
    def target(self) -> str:
        """The node that was asked about."""
        return self._node.name

    @property
    def estimator(self) -> str:
        """Where the model's tables come from."""
        return self._estimator

    @property
    def map(self) -> State:
        """The maximum a posteriori hypothesis: the state with the largest joint."""
        return self._node.typed_states[int(best_states(self._joint.logs))]

    @property
    def ml(self) -> State:
        """The maximum-likelihood hypothesis: the state under which the evidence is likeliest."""
        return self._node.typed_states[self._likeliest[0]]

    @property
    def log_joint(self) -> ByState:
        """log P(state, evidence)."""
        return ByState(self._node, self._joint.logs + self._joint.offset)

    @property
    def joint(self) -> ByState:
        """P(state, evidence). With hundreds of observed nodes it rounds to 0: use `log_joint`."""
        return self._exponentials(self._joint.logs)

    @property
    def likelihood(self) -> ByState:
        """P(evidence | state); NaN for a state whose prior is 0."""
        return self._exponentials(self._relative_log_likelihoods)

    @property
    def log_evidence(self) -> float:
        """log P(evidence)."""
        return float(log_sum_exp(self._joint.logs, 0)) + self._joint.offset

    @property
    def mean(self) -> float:
        """The posterior mean of a binned node that has a curve."""
        return self._spread.moments[0]

    @property
    def sd(self) -> float:
        """The posterior standard deviation of a binned node that has a curve, with the spread inside each bin."""
        return self._spread.moments[1]

    @cached_property
    def _spread(self) -> Spread:
        if self.target not in self._network.curves:
            raise _NoCurveError(
                f"{self.target} has no mean or sd, since it is not a binned node with a `normal`."
            )
        return Spread.of(self._network, self._findings, self.target, self._values)

    def interval(self, level: float = 0.95) -> Interval:
        """A credible interval for each state, from the Dirichlet posterior that the counts define over each table.

        It shows how few rows the answer rests on, and takes the graph and any hand-written table as certain.

        >>> low, high = bn.load("models/play_tennis.yaml").query().interval(0.95)["yes"]
        >>> round(low, 1), round(high, 1)
        (0.4, 0.9)
        """
        return credible_interval(self._network, self._findings, self.target, self._values, level)

    def to_series(self) -> pd.Series:
        """The posterior, indexed by state."""
        import pandas as pd

        return pd.Series(self._values.copy(), pd.Index(list(self), name=self.target), name="posterior")

    def to_frame(self) -> pd.DataFrame:
        """The likelihood, joint and posterior of each state."""
        import pandas as pd

        columns = {"likelihood": self.likelihood, "joint": self.joint, "posterior": self}
        return pd.DataFrame(
            {key: list(column.values()) for key, column in columns.items()}, self.to_series().index
        )

    @cached_property
    def _relative_log_likelihoods(self) -> Floats:
        prior = self._prior()
        with np.errstate(invalid="ignore"):
            return self._joint.logs - (prior.logs + prior.offset)

    @property
    def _likeliest(self) -> list[int]:
        """The position of the maximum-likelihood state, or of each state that ties for it."""
        logs = np.nan_to_num(self._relative_log_likelihoods, nan=-np.inf, neginf=-np.inf)
        return np.flatnonzero(logs >= logs.max() - TIE).tolist()

    def _exponentials(self, logs: Floats) -> ByState:
        with np.errstate(over="ignore"):
            return ByState(self._node, np.exp(logs + self._joint.offset))

    def __repr__(self) -> str:
        return posterior_text(self)

    def _repr_html_(self) -> str:
        assumption = assumed_actions(self._network, [self.target], self._findings)
        return self._html_table() + (html_of(map(Section, assumption)) if assumption else "")

    def _html_table(self) -> Any:
        if self._node.scale.curve is not None:
            labels, _, shares = shown_states(self)
            rows = list(zip(labels, map(percent, shares.tolist()), strict=True))
            heading = f"P({self.target} | evidence): {_mean_and_sd(self)}"
            return html_of([Section(heading, (self.target, "posterior"), rows, 1, len(rows))])
        return self.to_frame().to_html()


def displayed_probabilities(logs: Floats) -> Floats:
    """Probabilities in proportion to exp(logs), over all axes. Rounding makes none of them 0 or 1."""
    possible = logs > -np.inf
    ceiling = np.nextafter(1.0, 0.0) if possible.sum() > 1 else 1.0
    return np.clip(
        softmax(logs.ravel()).reshape(logs.shape), np.where(possible, np.nextafter(0.0, 1.0), 0.0), ceiling
    )


def fault_probability(node: Discrete, logs: Floats) -> float:
    """The probability that a node is in one of its faulty states, from the logs of its joints."""
    sides = [np.logaddexp.reduce(logs[side]) for side in (node.is_faulty, ~node.is_faulty)]
    return float(displayed_probabilities(np.array(sides))[0])


def prior_and_posterior(answer: Posterior) -> tuple[Floats, Floats]:
    """The probability of each state before the evidence and after it, for display."""
    return displayed_probabilities(answer._prior().logs), displayed_probabilities(answer._joint.logs)


def central_range(
    answer: Posterior, share: float = 0.9, *, prior: bool = False
) -> tuple[float, float, float]:
    """The mean of a node with a curve, and the ends of the central `share` of it, after the evidence or before."""
    spread = (
        Spread.of(answer._network, {}, answer.target, softmax(answer._prior().logs))
        if prior
        else answer._spread
    )
    return spread.moments[0], spread.quantile((1 - share) / 2), spread.quantile((1 + share) / 2)


def shown_states(answer: Posterior) -> tuple[list[str], Floats, Floats]:
    """The states as a reader is shown them, with their priors and posteriors. A curve's many bins are merged."""
    node, (before, after) = answer._node, prior_and_posterior(answer)
    labels, starts = _merged_bins(node, after)
    return labels, np.add.reduceat(before, starts), np.add.reduceat(after, starts)


def _merged_bins(node: Discrete, shares: Floats) -> tuple[list[str], list[int]]:
    """A label and a first state for each line. The lines are of one width where the posterior lies."""
    if node.scale.curve is None or node.bin_count <= _MOST_BINS_SHOWN:
        return list(node.state_labels), list(range(len(node.states)))
    first, last = np.searchsorted(shares[: node.bin_count].cumsum(), [_UNSEEN, 1 - _UNSEEN]).tolist()
    step = math.ceil((last + 1 - first) / _MERGED_BINS)
    starts = sorted({0, *(at for at in range(first, last + 1 + step, step) if at < node.bin_count)})
    return node.in_runs(starts)


def _mean_and_sd(answer: Posterior) -> str:
    digits = max(2 - math.floor(math.log10(answer.sd or 1.0)), 0)
    return f"mean: {answer.mean:.{digits}f}   sd: {answer.sd:.{digits}f}"


def posterior_text(answer: Posterior, write: Callable[[float], str] = percent) -> str:
    """A bar for each state, and the two hypotheses."""
    states, shares = answer._node.state_labels, displayed_probabilities(answer._joint.logs)
    labels, starts = _merged_bins(answer._node, shares)
    rows = [
        (label, f"{write(share):>6}", "█" * round(share * _BAR))
        for label, share in zip(labels, np.add.reduceat(shares, starts).tolist(), strict=True)
    ]
    lines = lined_up(rows, "<><")
    likeliest = [states[at] for at in answer._likeliest]
    tie = "tie" if len(likeliest) == len(states) else f"tie of {listing(likeliest, 4)}"
    ml = likeliest[0] if len(likeliest) == 1 else tie
    footer = f"MAP: {states[int(best_states(answer._joint.logs))]}"
    if answer._node.scale.curve is not None:
        footer += f"   {_mean_and_sd(answer)}"
    if answer._network.is_prior(answer.target):
        footer += f"   ML: {ml}"
    assumption = assumed_actions(answer._network, [answer.target], answer._findings)
    return "\n".join([f"P({answer.target} | evidence)", *lines, footer, *assumption])
