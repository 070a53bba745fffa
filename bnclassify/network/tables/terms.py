"""Tuned tables, held as the terms of a log-linear model. `network/normalising.py` turns them into probabilities."""

import json
import zlib
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from bnclassify.basics.arrays import Floats, Integers, align, log, log_sum_exp, rearrange
from bnclassify.network.entries import Entry
from bnclassify.network.tables.counted import Counted
from bnclassify.network.tables.table_reader import TableReader
from bnclassify.network.tables.table_writer import Parents, sparse_rows
from bnclassify.tabular.spelling.names import Names

# No fit comes near this, and past it a product of a few factors leaves the range of a float.
LARGEST = 500
DECIMALS = 3  # of the weights and offsets that a fit gives
_RAREST = 1e-12  # stands in for a share of 0, where a log must be finite


@dataclass(frozen=True, eq=False, kw_only=True)
class TunedTable(Counted):
    """A table of a log-linear model: P(state | parents) ∝ exp(the node's terms + what its children pass up)."""

    is_tuned: ClassVar[bool] = True

    passed: Floats | float = 0.0  # [parent_1, ..., state]; never saved, since it follows from the other nodes

    @property
    @abstractmethod
    def log_terms(self) -> Floats: ...

    @cached_property
    def log_totals(self) -> Floats:
        """What normalising takes from each row."""
        return log_sum_exp(self.log_terms + self.passed, -1)

    @cached_property
    def probabilities(self) -> Floats:
        return np.exp(self.log_terms + self.passed - self.log_totals[..., None])

    @property
    def method(self) -> str:
        return "tuned"

    def blank(self, shape: Sequence[int]) -> Counted:
        """The table with no row counted and no terms, since those were fitted to the rows."""
        return Counted.blank(Counted(estimator=self.estimator), shape)


@dataclass(frozen=True, eq=False, kw_only=True)
class Bias(TunedTable):
    """The table as counted, times exp(bias), for the label or a node with no parents. Later rows move it."""

    bias: Floats
    remainder: Floats | None = None  # of a card's bias: what its updates left over, under half a point

    @cached_property
    def log_terms(self) -> Floats:
        return log(self.levels[-1]) + self.bias

    def rearranged(self, sources: Sequence[Integers]) -> Self:
        own = sources[self.counts.ndim - 1 :]
        remainder = None if self.remainder is None else rearrange(self.remainder, own)
        return replace(Counted.rearranged(self, sources), bias=rearrange(self.bias, own), remainder=remainder)

    def document(self, parents: Parents, states: Sequence[str]) -> dict[str, Any]:
        terms = {"bias": self.bias, "remainder": self.remainder}
        written = {
            key: sparse_rows({}, states, values) for key, values in terms.items() if values is not None
        }
        return super().document(parents, states) | {"terms": written}


@dataclass(frozen=True, eq=False, kw_only=True)
class Terms(TunedTable):
    """The table of a feature whose first parent is the label: exp(weight + offset + interaction).

    Its counts say what it was fitted to, and play no part in it. So later rows move no weight.
    A table that has interactions and no weights is not about the label, and may have any parents.
    """

    weights: Floats  # [label state, state]
    offsets: Floats  # [feature parent_1, ..., state]
    interactions: Floats | None = None  # [label state, feature parent_1, ..., state]
    errors: Floats | None = None  # [state]: the standard error of each weight, if the label has two states
    has_checksum: bool = False  # whether its file ties the errors to the weights, as no older one does

    @property
    def has_weights(self) -> bool:
        return self.interactions is None or bool(self.weights.any())

    @property
    def standard_errors(self) -> Floats | None:
        return self.errors

    @cached_property
    def log_terms(self) -> Floats:
        axes = [str(axis) for axis in range(self.counts.ndim)]
        logs = self.offsets + align(self.weights, (axes[0], axes[-1]), axes)
        return logs if self.interactions is None else logs + self.interactions

    def rearranged(self, sources: Sequence[Integers]) -> Self:
        """The table over moved states. A new state says nothing about the label, and is as rare as the rarest."""
        offsets = self.offsets
        for axis, source in enumerate(sources[1:]):
            spare = offsets.min(axis) if axis == offsets.ndim - 1 else offsets.mean(axis)
            new = np.expand_dims(spare, axis).round(DECIMALS)
            offsets = np.concatenate([offsets, new], axis=axis).take(source, axis=axis)
        return replace(self.with_terms_of(sources), counts=rearrange(self.counts, sources), offsets=offsets)

    def with_terms_of(self, sources: Sequence[Integers]) -> Self:
        """The table in which each state along the leading axes has the label's terms of its source."""
        of_node = sources[self.counts.ndim - 1 :]
        interactions = None if self.interactions is None else rearrange(self.interactions, sources)
        if interactions is not None:  # a row may have lost the only state that was possible in it
            interactions = np.where(np.isfinite(interactions).any(axis=-1, keepdims=True), interactions, 0.0)
        return replace(
            self,
            weights=rearrange(self.weights, [sources[0], *of_node]),
            interactions=interactions,
            errors=None if self.errors is None else rearrange(self.errors, of_node),
        )

    def document(self, parents: Parents, states: Sequence[str]) -> dict[str, Any]:
        label, *others = parents.items()
        terms = {
            "weights": (dict([label]), self.weights),
            "errors": ({}, self.errors),
            "offsets": (dict(others), self.offsets),
            "interactions": (parents, self.interactions),
        }
        always = "weights" if self.has_weights else "interactions"
        written = {
            key: sparse_rows(axes, states, values)
            for key, (axes, values) in terms.items()
            if values is not None and (values.any() or key == always)
        }
        if "errors" in written and self.has_checksum:
            written["checksum"] = checksum_of(states, self.weights)
        return super().document(parents, states) | {"terms": written}


def checksum_of(states: Sequence[str], weights: Floats) -> str:
    """Two numbers that a hand edit would change: one for these states, and one for their weights."""
    rows = sorted(row for row in (weights + 0).tolist() if any(row))
    return "/".join(str(zlib.crc32(json.dumps(part).encode())) for part in (list(states), rows))


def read_terms(entry: Entry, counted: Counted, rows: TableReader, states: Names) -> Counted:
    what = f"the terms of {rows.node}"
    is_bias = not rows.parents or "bias" in rows.reader.mapping(entry, what)
    keys = rows.reader.keys(
        entry,
        what,
        ["bias", "remainder"] if is_bias else ["weights", "errors", "checksum", "offsets", "interactions"],
    )

    def read(key: str, parents: slice) -> Floats:
        part = replace(rows, parents=rows.parents[parents], parent_states=rows.parent_states[parents])
        return part.offsets(keys.get(key), states, LARGEST, may_rule_out=key in ("weights", "interactions"))

    if is_bias:
        bias, remainder = read("bias", slice(0)), read("remainder", slice(0)) if "remainder" in keys else None
        return Bias(counts=counted.counts, estimator=counted.estimator, bias=bias, remainder=remainder)
    table = Terms(
        counts=counted.counts,
        estimator=counted.estimator,
        weights=read("weights", slice(1)),
        offsets=read("offsets", slice(1, None)),
        interactions=read("interactions", slice(None)) if "interactions" in keys else None,
        errors=read("errors", slice(0)) if "errors" in keys else None,
        has_checksum="checksum" in keys,
    )
    found = checksum_of(states.names, table.weights)
    if (saved := rows.reader.text(keys.get("checksum"), what) or found) != found:
        table = replace(table, errors=None)  # they were those of other weights
    if saved.partition("/")[0] != found.partition("/")[0]:
        fault = f"the states of {rows.node} have changed since its rows were counted and its weights fitted."
        rows.reader.report(
            entry.line, f"{fault} Put them back, or fit it again: bnclassify fit MODEL --data TABLE."
        )
    for cell in np.argwhere((table.log_terms == -np.inf).all(axis=-1))[:1]:
        fault = f"the terms of {rows.title(tuple(cell))} are -inf for every state. Leave one possible."
        rows.reader.report(entry.line, fault)
    return table


def as_terms(counted: Counted, probabilities: Floats) -> TunedTable:
    """Terms that give just these probabilities by themselves, beside the counts and estimator of `counted`."""
    kept: dict[str, Any] = {"counts": counted.counts, "estimator": counted.estimator}
    if probabilities.ndim == 1:
        shares = counted.levels[-1]
        ratios = np.divide(probabilities, shares, out=np.ones(shares.shape), where=shares > 0)
        return Bias(bias=log(ratios).clip(-LARGEST, LARGEST), **kept)
    offsets = np.log(np.maximum(probabilities.mean(axis=0), _RAREST))
    interactions = np.where(probabilities > 0, np.maximum(log(probabilities) - offsets, -LARGEST), -np.inf)
    weights = np.zeros((len(probabilities), probabilities.shape[-1]))
    return Terms(weights=weights, offsets=offsets, interactions=interactions, **kept)
