"""A numeric variable whose states are intervals."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np

from bnclassify.basics import limits
from bnclassify.basics.arrays import Floats, Integers, narrowest
from bnclassify.basics.messages import listing
from bnclassify.network.curve import Curve, Scale, number_key
from bnclassify.network.entries import NodeKeys
from bnclassify.network.nodes.discrete import Discrete
from bnclassify.network.nodes.node import Fields, Sample, require_numbers
from bnclassify.network.tables.table_writer import FALSE, TRUE, Parents, number
from bnclassify.tabular.cell_codes import Cells, Coding, Reading
from bnclassify.tabular.spelling.names import MISSING_STATE, Names
from bnclassify.tabular.spelling.numbers import as_number, write_number
from bnclassify.tabular.spelling.ranges import Range, read_range

AUTO = "auto"  # the `bins` of a curve that leaves their number to its neighbours
_NO_CUT = "none"

# Up to here, one comparison per edge is quicker than a binary search per value.
_FEW_EDGES = 100
_ROWS_IN_CACHE = 2**15
_LARGEST_WHOLE = 2**53  # past this, a float cannot tell one whole number from the next
_INTERVAL = re.compile(r"any|(?:number )?(?:(?:<=|>)N|\(N, N\])".replace("N", r"[-+.\de]+"))


@dataclass(frozen=True, eq=False, kw_only=True)
class Binned(Discrete):
    type: ClassVar[str] = "binned"
    takes_numbers: ClassVar[bool] = True
    keys: ClassVar[tuple[str, ...]] = (*Discrete.keys, "edges", "bins", "special", "whole", "normal", "curve")
    table_keys: ClassVar[tuple[str, ...]] = (*Discrete.table_keys, "normal")
    identifying_keys: ClassVar[tuple[str, ...]] = ("edges", "bins", "special", "whole")

    edges: tuple[float, ...] = ()  # rising; a number on an edge belongs to the bin below it
    bins: int | str | None = None  # how the edges are chosen: a number of them, "mdl" by a fit, or `AUTO`
    special: tuple[str, ...] | None = None  # states of their own, after the bins; None leaves them to a fit
    whole: bool | None = None  # whether every number in its bins is whole; None leaves that to the edges
    curve: Curve | None = None  # what its bins are cut from, if its table is a `normal`

    @classmethod
    def read_settings(cls, keys: NodeKeys) -> Fields:
        settings = super().read_settings(keys) | {"declared": True, "bins": _read_bins(keys)}
        settings["whole"] = keys.reader.switch(keys.about("whole")[0], f"`whole` of {keys.name}")
        is_twice = "edges" in keys and "normal" not in keys
        keys.refuse("bins", is_twice, f"{keys.name} has both `edges` and `bins`. Remove one.")
        settings["curve"] = _read_curve(keys)
        if "special" in keys:
            settings["special"] = keys.reader.names(keys["special"], f"the special values of {keys.name}")
        if "edges" in keys:
            settings["edges"] = _read_edges(keys)
        elif "normal" not in keys and any(key in keys for key in ("states", *cls.table_keys)):
            keys.report(f"{keys.name} names its bins, so it needs the `edges` between them.")
        return settings

    @classmethod
    def states_in_table(cls, keys: NodeKeys, settings: Fields, parents: int) -> Sequence[str]:
        if "normal" in keys:  # its curve settles them
            return ()
        named = super().states_in_table(keys, settings, parents) if "probabilities" in keys else ()
        return named or (bin_names(settings["edges"], settings.get("special")) if "edges" in settings else ())

    @classmethod
    def added_states(cls, settings: Fields) -> tuple[str, ...]:
        return (*settings.get("special", ()), *super().added_states(settings))

    @classmethod
    def check_states(cls, keys: NodeKeys, settings: Fields) -> None:
        super().check_states(keys, settings)
        states = [state for state in settings["states"] if state not in cls.added_states(settings)]
        edges = settings.get("edges")
        if edges is None:
            return
        is_fitted = "terms" in keys and (keys.reader.format or 0) > 3 and are_interval_names(states)
        if is_fitted and tuple(states) != bin_names(edges, settings.get("special")):
            keys.report(
                f"the edges of {keys.name} have changed since its rows were counted and its weights fitted. "
                "Fit it again: bnclassify fit MODEL --data TABLE."
            )
        elif len(states) != len(edges) + 1:
            keys.report(
                f"the edges of {keys.name} make {len(edges) + 1} bins, but it has {len(states)} states "
                f"({listing(states)}). Give one edge between each two states."
            )
        elif misleading := [
            state
            for position, state in enumerate(states)
            if (value := as_number(state)) is not None and bisect_left(edges, value) != position
        ]:
            keys.report(
                f"the bins {listing(misleading)} of {keys.name} are named by numbers that fall in other bins, so a "
                "value could mean either. Name them with words, or leave the names out."
            )

    def document(self, parents: Parents) -> dict[str, Any]:
        bins = {
            "edges": [number(float(edge)) for edge in self.edges],
            "bins": self.bins and (AUTO if self.bins == AUTO else number(float(len(self.edges) + 1))),
            "special": list(self.special or ()) or None,
            "whole": None if self.whole is None else TRUE if self.whole else FALSE,
        }
        keys = bins | super().document(parents)
        if self.curve and self.curve.is_pinned:
            keys["curve"] = _curve_document(self.curve)
        return keys if "normal" in keys else keys | {"bins": None}

    @cached_property
    def scale(self) -> Scale:
        return Scale(self.name, self.states, self.edges, self.curve)

    def range_of(self, value: object) -> Range | None:
        return read_range(value, self.notation.number) if self.state_of(value) is None else None

    def exact_number(self, value: object) -> float | None:
        found = None if self.curve is None else as_number(self.notation.number(value))
        return None if found in self.special_numbers else found

    def readings_in(self, cells: Cells, values: Integers) -> dict[str, Any]:
        if self.curve is None:
            return super().readings_in(cells, values)
        return {self.name: values, number_key(self.name): self.ordinary(self.numbers_in(cells).values)}

    def bins_of(self, numbers: Floats) -> Integers:
        """The state of each number; -1 for NaN."""
        if len(self.edges) > _FEW_EDGES:
            found = np.searchsorted(self.edges, numbers, side="left").astype(np.int32)
            return np.where(np.isnan(numbers), np.int32(-1), found)
        bins = np.empty(len(numbers), dtype=np.int8)
        for start in range(0, len(numbers), _ROWS_IN_CACHE):
            block, codes = numbers[start : start + _ROWS_IN_CACHE], bins[start : start + _ROWS_IN_CACHE]
            np.negative(np.isnan(block).view(np.int8), out=codes)
            for edge in self.edges:
                codes += (block > edge).view(np.int8)
        return bins

    @cached_property
    def special_numbers(self) -> dict[float, int]:
        """The state of each special value that is a number."""
        numbers = {
            as_number(self.notation.number(state)): at
            for at, state in enumerate(self.special or (), len(self.edges) + 1)
        }
        return {value: at for value, at in numbers.items() if value is not None}

    def ordinary(self, numbers: Floats) -> Floats:
        return (
            np.where(np.isin(numbers, list(self.special_numbers)), np.nan, numbers)
            if self.special
            else numbers
        )

    def read_states(self, cells: Cells) -> Reading:
        numbers = self.numbers_in(cells)
        codes = self.bins_of(numbers.values).astype(narrowest(len(self.states)), copy=False)
        for value, position in self.special_numbers.items():
            codes[numbers.values == value] = position
        # A special value is a state even if it is spelled like a gap.
        if not numbers.unknown and not any(map(cells.is_missing, self.special or ())):
            return Reading(codes)
        # A cell may name its state, as `sample` writes it, or be too large to do arithmetic with.
        others = cells.match(self.names, lambda text: self.state_of(text) if text in numbers.unknown else -1)
        return Reading(np.where(codes < 0, others.values, codes), others.unknown)

    @cached_property
    def coding(self) -> Coding:
        words = {name: at for name, at in self.names.exact.items() if self.notation.number(name) is None}
        return Coding(self.gap_code, words, self.special_numbers, self.edges, tuple(self.ranks.tolist()))

    def state_of(self, value: object) -> int | None:
        position = self.names.find(value) if isinstance(value, str) else None
        if position is None and (found := self.notation.number(value)) is not None:
            return self.special_numbers.get(found, int(self.bins_of(np.array([found]))[0]))
        return position

    @property
    def has_whole_bins(self) -> bool:
        """Whether the bins go by their intervals, and hold whole numbers alone.

        A fit puts edges midway between such numbers, so the edges tell, unless `whole` says otherwise.
        """
        if self.whole is False or self.states[: len(self.edges) + 1] != interval_names(self.edges):
            return False
        halves = sum(edge % 1 == 0.5 for edge in self.edges)
        are_midway = all(edge % 0.5 == 0 for edge in self.edges) and (halves > 1 or 0.5 in self.edges)
        return self.whole or (are_midway and not self.is_written)

    @cached_property
    def state_labels(self) -> Sequence[str]:
        """The states, with the bins as `<=5`, `>5 to 7` and `>7`, or for whole numbers as `1` and `2 to 4`.

        A bin keeps a name that a person gave it, and its interval where the label would be read as another state.
        """
        tops = [math.floor(edge) for edge in self.edges]
        can_be_listed = 0 < len(tops) == len(set(tops)) and max(map(abs, tops)) < _LARGEST_WHOLE
        is_whole = self.has_whole_bins and can_be_listed
        bins = _whole_labels(tops) if is_whole else _interval_labels(self.edges)
        stored, labels = Names(self.states), list(self.states)
        for at, (state, name, label) in enumerate(
            zip(self.states, interval_names(self.edges), bins, strict=False)
        ):
            if state == name and stored.find(label) is None and as_number(label) not in self.special_numbers:
                labels[at] = label
        return tuple(labels)

    def with_stand_ins(self, names: Mapping[str, str]) -> Self:
        special = tuple(names.get(state, state) for state in self.special_states)
        return replace(super().with_stand_ins(names), special=special)

    def range_label(self, first: int, last: int) -> str:
        if first == last or not are_interval_names(self.states[first : last + 1]):
            return super().range_label(first, last)
        edges = (*self.edges[:first], *self.edges[last:])
        return replace(self, whole=self.has_whole_bins).with_edges(edges).state_labels[first]

    @cached_property
    def names(self) -> Names:
        """Finds a state by its name, or by the label printed for it. A label that is one number falls in its bin."""
        labels = {label: at for at, label in enumerate(self.state_labels) if as_number(label) is None}
        return Names(self.states, labels)

    def prepare(self, sample: Sample) -> Self:
        node = self if self.states else self._with_bins_for(sample)
        # The edges suggest whole numbers, but the rows decide.
        if node.has_whole_bins and node.whole is None and node.learns:
            numbers = self.numbers_in(sample.cells)
            stored = Names(node.states)
            names_a_bin = any(stored.find(text) in node.ranks for text in numbers.unknown)
            if names_a_bin or (node.ordinary(numbers.values) % 1 > 0).any():
                return replace(node, whole=False)
        return node

    def _with_bins_for(self, sample: Sample) -> Self:
        require_numbers(self, sample.cells)
        node = replace(self, special=sample.special) if self.special is None else self
        return node.with_edges(sample.edges(node.ordinary(self.numbers_in(sample.cells).values), self.bins))

    @property
    def settings(self) -> Fields:
        return {"edges": self.edges, "special": self.special or (), **super().settings}

    def with_edges(self, edges: tuple[float, ...]) -> Self:
        """The node with other bins, for which it has yet to count its rows."""
        states = self.arranged([*bin_names(edges, self.special), *(self.special or ())])
        return replace(self, edges=edges, states=tuple(states), declared=True)

    @property
    def bin_count(self) -> int:
        return len(self.edges) + 1

    @property
    def special_states(self) -> tuple[str, ...]:
        return self.special or ()

    @property
    def ranks(self) -> Integers:
        return np.arange(len(self.edges) + 1)

    @property
    def summary(self) -> Mapping[str, Any]:
        return {
            **super().summary,
            "edges": list(self.edges),
            **({"special": list(self.special)} if self.special else {}),
        }


def interval_names(edges: Sequence[float]) -> tuple[str, ...]:
    """`<=5`, `(5, 7]`, `>7`."""
    cuts = [write_number(float(edge)) for edge in edges]
    if not cuts:
        return ("any",)
    return (f"<={cuts[0]}", *(f"({low}, {high}]" for low, high in pairwise(cuts)), f">{cuts[-1]}")


def are_interval_names(states: Iterable[str]) -> bool:
    """Whether these are the names that bins get from their edges, and not a person's. A gap may be among them."""
    return all(state == MISSING_STATE or _INTERVAL.fullmatch(state) for state in states)


def _interval_labels(edges: Sequence[float]) -> list[str]:
    names, cuts = interval_names(edges), (write_number(float(edge)) for edge in edges)
    return [names[0], *(f">{low} to {high}" for low, high in pairwise(cuts)), names[-1]]


def _whole_labels(tops: Sequence[int]) -> list[str]:
    """Label bins of whole numbers, given the largest number in each bin but the last."""
    between = (str(high) if low + 1 == high else f"{low + 1} to {high}" for low, high in pairwise(tops))
    return [f"<={tops[0]}", *between, f">{tops[-1]}"]


def bin_names(edges: Sequence[float], special: Sequence[str] | None) -> tuple[str, ...]:
    """Name the bins. A special value such as `>20` keeps its name, so a bin with the same one says `number >20`."""
    return tuple(f"number {name}" if name in (special or ()) else name for name in interval_names(edges))


def _read_edges(keys: NodeKeys) -> tuple[float, ...]:
    items = keys.reader.items(keys["edges"], f"the edges of {keys.name}")
    numbers = [keys.reader.number(item, f"an edge of {keys.name}") for item in items]
    edges = [float(value) for value in numbers if value is not None]
    is_unsorted = any(low >= high for low, high in pairwise(edges))
    keys.refuse("edges", is_unsorted, f"the edges of {keys.name} must rise, with no repeats. Sort them.")
    return tuple(sorted(set(edges)))


def _read_bins(keys: NodeKeys) -> int | str | None:
    entry, what = keys.about("bins")
    if entry is not None and isinstance(entry.value, str) and entry.value[:1].isalpha():
        choices = ["mdl", AUTO] if "normal" in keys else ["mdl"]
        return keys.reader.choice(entry, f"{what}, unless a number of quantiles,", choices)
    bins = keys.reader.whole(entry, what, 2)
    limits.check_states(keys.name, bins or 0)
    return bins


def _curve_document(curve: Curve) -> list[list[str]]:
    normals = np.column_stack([curve.weights, curve.means, curve.sds, curve.lows, curve.highs]).tolist()
    rows = [[number(part) if math.isfinite(part) else _NO_CUT for part in normal] for normal in normals]
    return [row[:3] if row[3:] == [_NO_CUT] * 2 else row for row in rows]


def _read_curve(keys: NodeKeys) -> Curve | None:
    entry, what = keys.about("curve")
    if entry is None:
        return None
    reader, normals = keys.reader, []
    for normal in reader.items(entry, what):
        parts, found = reader.items(normal, what), [0.0, 0.0, -1.0, -math.inf, math.inf]
        for at, part in enumerate(parts if len(parts) in (3, 5) else ()):
            if at < 3 or part.value != _NO_CUT:
                found[at] = float(reader.number(part, what) or 0)
        normals.append(found)
    weights, means, sds, lows, highs = np.array(normals).reshape(-1, 5).T
    is_point = len(sds) == 1 and sds[0] == 0
    if not (weights.any() and (weights >= 0).all() and (lows < highs).all() and (is_point or sds.min() > 0)):
        keys.refuse("curve", True, f"{what} must list a [weight, mean, sd] for each of its normals.")
        return None
    return Curve(weights, means, sds, lows, highs, is_pinned=True)
