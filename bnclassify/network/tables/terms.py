"""Tuned tables, held as the terms of a log-linear model. `network.folding` turns them into probabilities."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bnclassify.factors.arrays import Floats, Integers, align, log, log_sum_exp, rearrange
from bnclassify.network.tables.counted import Counted
from bnclassify.network.tables.reading import TableReader
from bnclassify.network.tables.tuned import DECIMALS, LARGEST
from bnclassify.network.tables.writing import Parents, sparse_rows
from bnclassify.values.entries import Entry
from bnclassify.values.names import Names


@dataclass(frozen=True, eq=False, kw_only=True)
class Potential(Counted):
    """P(state | parents) ∝ exp(the node's own terms + what its children pass up)."""

    passed: Floats | float = 0.0  # [parent_1, ..., state]; never saved, since it follows from the other nodes

    @property
    @abstractmethod
    def own_logs(self) -> Floats: ...

    @cached_property
    def log_totals(self) -> Floats:
        """What normalising takes from each row."""
        return log_sum_exp(self.own_logs + self.passed, -1)

    @cached_property
    def probabilities(self) -> Floats:
        return np.exp(self.own_logs + self.passed - self.log_totals[..., None])

    @property
    def method(self) -> str:
        return "tuned"

    def blank(self, shape: Sequence[int]) -> Counted:
        """The terms were for the rows that are taken away, so they go with them."""
        return Counted.blank(Counted(estimator=self.estimator), shape)


@dataclass(frozen=True, eq=False, kw_only=True)
class Bias(Potential):
    """The label's table as counted, times exp(bias). So more rows of a label make it more likely."""

    bias: Floats

    @cached_property
    def own_logs(self) -> Floats:
        return log(self.levels[-1]) + self.bias

    def rearranged(self, sources: Sequence[Integers]) -> Self:
        bias = rearrange(self.bias, sources[self.counts.ndim - 1 :])
        return replace(Counted.rearranged(self, sources), bias=bias)

    def document(self, parents: Parents, states: Sequence[str]) -> dict[str, Any]:
        return super().document(parents, states) | {"terms": {"bias": sparse_rows({}, states, self.bias)}}


@dataclass(frozen=True, eq=False, kw_only=True)
class Terms(Potential):
    """exp(weight + offset + interaction) for a feature, whose first parent is the label.

    Its counts say what it was fitted to, and play no part in it. So later rows move no weight.
    """

    weights: Floats  # [label state, state]
    offsets: Floats  # [feature parent_1, ..., state]
    interactions: Floats | None = None  # [label state, feature parent_1, ..., state]
    errors: Floats | None = None  # [state]: the standard error of each weight, if the label has two states

    @cached_property
    def own_logs(self) -> Floats:
        axes = [str(axis) for axis in range(self.counts.ndim)]
        logs = self.offsets + align(self.weights, (axes[0], axes[-1]), axes)
        return logs if self.interactions is None else logs + self.interactions

    def rearranged(self, sources: Sequence[Integers]) -> Self:
        """A new state says nothing about the label, and is as rare as the rarest."""
        offsets = self.offsets
        for axis, source in enumerate(sources[1:]):
            spare = offsets.min(axis) if axis == offsets.ndim - 1 else offsets.mean(axis)
            new = np.expand_dims(spare, axis).round(DECIMALS)
            offsets = np.concatenate([offsets, new], axis=axis).take(source, axis=axis)
        return replace(self.with_terms_of(sources), counts=rearrange(self.counts, sources), offsets=offsets)

    def with_terms_of(self, sources: Sequence[Integers]) -> Self:
        """The table in which each state along the leading axes has the label's terms of its source."""
        own = sources[self.counts.ndim - 1 :]
        return replace(
            self,
            weights=rearrange(self.weights, [sources[0], *own]),
            interactions=None if self.interactions is None else rearrange(self.interactions, sources),
            errors=None if self.errors is None else rearrange(self.errors, own),
        )

    def document(self, parents: Parents, states: Sequence[str]) -> dict[str, Any]:
        label, *others = parents.items()
        terms = {
            "weights": (dict([label]), self.weights),
            "errors": ({}, self.errors),
            "offsets": (dict(others), self.offsets),
            "interactions": (parents, self.interactions),
        }
        written = {
            key: sparse_rows(axes, states, values)
            for key, (axes, values) in terms.items()
            if values is not None and (values.any() or key == "weights")
        }
        return super().document(parents, states) | {"terms": written}


def read_terms(entry: Entry, counted: Counted, rows: TableReader, states: Names) -> Counted:
    what = f"the terms of {rows.node}"
    is_bias = not rows.parents or "bias" in rows.reader.mapping(entry, what)
    keys = rows.reader.keys(
        entry, what, ["bias"] if is_bias else ["weights", "errors", "offsets", "interactions"]
    )

    def read(key: str, parents: slice) -> Floats:
        part = replace(rows, parents=rows.parents[parents], parent_states=rows.parent_states[parents])
        return part.offsets(keys.get(key), states, LARGEST)

    if is_bias:
        return Bias(counts=counted.counts, estimator=counted.estimator, bias=read("bias", slice(0)))
    return Terms(
        counts=counted.counts,
        estimator=counted.estimator,
        weights=read("weights", slice(1)),
        offsets=read("offsets", slice(1, None)),
        interactions=read("interactions", slice(None)) if "interactions" in keys else None,
        errors=read("errors", slice(0)) if "errors" in keys else None,
    )
