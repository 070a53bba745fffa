"""A noisy node that learns. Each link, and the leak, is a row of expected counts of what that cause did by itself."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from bnclassify.basics.arrays import Flags, Floats, Integers, normalise, rearrange
from bnclassify.network.entries import NodeKeys
from bnclassify.network.tables.counted import Counted
from bnclassify.network.tables.noisy import Noisy
from bnclassify.network.tables.smoothing import K2, Estimator
from bnclassify.network.tables.table import Gate, Listed, Table
from bnclassify.network.tables.table_reader import TableReader
from bnclassify.network.tables.table_writer import TRUE, Parents, number
from bnclassify.tabular.spelling.names import Names


@dataclass(frozen=True, eq=False, kw_only=True)
class Links(Counted, Gate):
    """A noisy table as counts[link, effect]. There is a link for each state of each parent, and then the leak."""

    is_written: ClassVar[bool] = True  # a person chose its form, so nothing tunes or smooths it further

    key: str
    sizes: tuple[int, ...] = ()  # the parents' numbers of states
    acts: Flags = field(default_factory=lambda: np.ones(1, dtype=bool))  # False: the state is no cause
    effects: int = 2
    added: int = 0
    prior: Noisy | None = None  # the written links, each of which is worth `strength` trials
    strength: Fraction = Fraction(1)  # without a prior, the pseudo-count of each effect
    is_updated: bool = False  # rows were added later, so the counts are no fixed point of EM

    @classmethod
    def unfitted(cls, key: str, estimator: Estimator) -> Self:
        each = (K2() if estimator.backs_off else estimator).pseudo_counts(np.zeros(2))[0]
        return cls(key=key, counts=np.zeros((1, 2)), strength=Fraction(str(each)))

    @classmethod
    def around(cls, prior: Noisy, strength: Fraction) -> Self:
        shares = _link_shares(prior)
        acts = np.append(shares[:-1, :-1].any(axis=1), True)
        layout: dict[str, Any] = {"sizes": prior.shape[:-1], "effects": shares.shape[1], "added": prior.added}
        return cls(key=prior.key, counts=0 * shares, acts=acts, prior=prior, strength=strength, **layout)

    def with_saved_counts(self, keys: NodeKeys, rows: TableReader, states: Names) -> Self:
        entry, what = keys.about("links")
        saved = keys.reader.keys(entry, what, ("causes", "leak", "smoothing", "updated"))
        table = self.blank([len(names.names) for names in (*rows.parent_states, states)])
        counts, acts = table.counts.copy(), table.acts.copy()
        alone = replace(rows, parents=(), parent_states=())
        effects = Names(states.names[: table.effects])
        for axis, cause in rows.by_parent(saved.get("causes"), what).items():
            for state, row in rows.by_state(
                cause, what, rows.parents[axis], rows.parent_states[axis]
            ).items():
                link = table.starts[axis] + state
                counts[link], acts[link] = alone.counts(row, effects), True
        counts[-1] = alone.counts(saved.get("leak"), effects)
        smoothing = keys.reader.positive(saved.get("smoothing"), f"the smoothing of {what}", or_zero=True)
        return replace(
            table,
            counts=counts,
            acts=acts,
            strength=self.strength if smoothing is None or self.prior else smoothing,
            is_updated=bool(keys.reader.switch(saved.get("updated"), f"`updated` in {what}")),
        )

    @cached_property
    def starts(self) -> list[int]:
        """The first link of each parent, and the leak."""
        return np.cumsum([0, *self.sizes]).tolist()

    @property
    def pseudo_counts(self) -> Floats:
        shares = np.ones(self.counts.shape) if self.prior is None else _link_shares(self.prior)
        return float(self.strength) * shares * self.acts[:, np.newaxis]

    @cached_property
    def shares(self) -> Floats:
        """P[link, effect]."""
        shares = normalise(self.counts + self.pseudo_counts)
        return np.where(self.acts[:, np.newaxis], shares, np.eye(self.effects)[-1])

    @cached_property
    def noisy(self) -> Noisy:
        """The table that the counts give."""
        exact = np.array([[Fraction(share) for share in row] for row in self.shares.tolist()], dtype=object)
        *causes, leak = np.split((exact / exact.sum(axis=1, keepdims=True))[:, :-1], self.starts[1:])
        return Noisy(key=self.key, causes=tuple(causes), leak=leak[0], added=self.added)

    @cached_property
    def probabilities(self) -> Floats:
        return self.noisy.probabilities

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.sizes, self.effects + self.added)

    def steps(self, order: Sequence[int]) -> Iterator[Table]:
        return self.noisy.steps(order)

    def listed(self, parents: Parents, states: Sequence[str]) -> Listed:
        return self.noisy.listed(parents, states)

    @property
    def method(self) -> str:
        return f"{'noisy-OR' if self.key == 'noisy_or' else 'noisy-MAX'}, fitted"

    @property
    def prior_strength(self) -> Fraction:
        return self.strength

    @property
    def has_prior(self) -> bool:
        return self.prior is not None

    @property
    def rows(self) -> float:
        return float(self.counts[-1].sum())  # the leak has a trial in every row

    @property
    def size(self) -> tuple[int, int]:
        values = int(self.acts.sum()) * (self.effects - 1)
        return values, values

    def blank(self, shape: Sequence[int]) -> Self:
        sizes, effects = tuple(shape[:-1]), shape[-1] - self.added
        acts = self.acts if sizes == self.sizes else np.arange(sum(sizes) + 1) == sum(sizes)
        return replace(self, sizes=sizes, effects=effects, acts=acts, counts=np.zeros((len(acts), effects)))

    def plus(self, other: Self, sign: int, node: str) -> Self:
        return replace(self, counts=self.counts + other.counts, acts=self.acts | other.acts)

    def rearranged(self, sources: Sequence[Integers]) -> Self:
        pairs = zip(self.starts, sources, strict=False)
        links = np.concatenate(
            [*(np.where(source < 0, -1, start + source) for start, source in pairs), self.starts[-1:]]
        )
        return replace(
            self,
            sizes=tuple(map(len, sources)),
            counts=rearrange(self.counts, [links]),
            acts=rearrange(self.acts, [links]),
            prior=self.prior and self.prior.rearranged(sources),
        )

    def document(self, parents: Parents, states: Sequence[str]) -> dict[str, Any]:
        rows = [list(map(number, row)) for row in self.counts.tolist()]
        causes = {
            parent: {state: rows[link] for link, state in enumerate(cause_states, start) if self.acts[link]}
            for (parent, cause_states), start in zip(parents.items(), self.starts, strict=False)
        }
        links = {"causes": causes, "leak": rows[-1]} | ({"updated": TRUE} if self.is_updated else {})
        if self.prior is None:
            return {self.key: list(parents), "links": {"smoothing": number(self.strength), **links}}
        written = {"strength": number(self.strength), **self.prior.document(parents, states)}
        return written | {"links": links if self.counts.any() else None}


def _link_shares(table: Noisy) -> Floats:
    shares = np.concatenate([*table.causes, table.leak[np.newaxis]])
    return np.column_stack([shares, 1 - shares.sum(axis=1)]).astype(float)
