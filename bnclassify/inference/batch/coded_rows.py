"""A table read against a network: which column feeds which node, and what did not fit."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bnclassify.basics.arrays import Floats
from bnclassify.basics.messages import listing
from bnclassify.errors import DataError, warn
from bnclassify.inference.batch.short_frames import plain_readings
from bnclassify.network.entries import Reader, entry_of
from bnclassify.network.model_file.read_settings import options_from, read_weight
from bnclassify.network.network import Network
from bnclassify.tabular.cell_codes import describe_values
from bnclassify.tabular.read_options import MISSING_IN_FILES, Read, ReadOptions
from bnclassify.tabular.sources import Batch, Source, open_source
from bnclassify.tabular.spelling.names import MISSING_STATE
from bnclassify.tabular.spelling.ranges import read_range

Weight = str | Mapping[str, object] | None  # a column of row weights, or {"column": ..., "counts": True}


def source_for(network: Network, table: object, read: Read, *, predicting: bool = False) -> Source:
    """Open a table with the spellings of "missing" that the network was fitted with, unless told otherwise."""
    options = ReadOptions(missing=network.missing) if read is None else options_from(read)
    if options.missing is None and network.missing is not None:
        options = replace(options, missing=network.missing)
    source = open_source(table, options, network.nodes, network.nodes, every_row=predicting)
    return (
        source if source is table or options.missing is not None else replace(source, takes_usual_gaps=True)
    )


class BatchReader:
    """Reads batch after batch as each node's codes, and warns once about the values that it could not read."""

    def __init__(
        self, network: Network, source: Source, names: Collection[str], unknown: str = "missing"
    ) -> None:
        if unknown not in ("missing", "error"):
            raise DataError(f'unknown must be "missing" or "error", not {unknown!r}.')
        self._network, self._source, self._refuses = network, source, unknown == "error"
        self._unknown: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._nearest: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self.columns = {name: column for name, column in source.match(network.nodes).items() if name in names}
        names = [name for name in names if name not in network.hidden]  # which need no column
        if names and not self.columns:
            hint = ""
            if source.is_file and all(name.isdigit() for name in names):
                hint = " If the file has no header, set the read option `header` to false (--no-header)."
            raise DataError(
                f"{source.name} has none of the model's columns. It has {listing(source.columns)}; "
                f"the model needs {listing(names)}.{hint}"
            )
        to_come = network.with_descendants(name for name in network.decisions if name not in self.columns)
        if absent := [name for name in names if name not in self.columns and name not in to_come]:
            if self._refuses and (needed := [name for name in absent if network.nodes[name].ask]):
                raise DataError(
                    f"{source.name} has no column for {listing(needed)}. It has {listing(source.columns)}."
                )
            warn(f"{source.name} has no column for {listing(absent)}: unobserved in every row.")

    def observe(self, batch: Batch) -> dict[str, Any]:
        """Each node's codes or readings."""
        observed = plain_readings(batch, self._network, self.columns) if self._source.is_literal else {}
        for name, column in (pair for pair in self.columns.items() if pair[0] not in observed):
            node = self._network.nodes[name]
            encoded = node.read(batch[column])
            if self._source.takes_usual_gaps and (gaps := MISSING_IN_FILES.intersection(encoded.unknown)):
                encoded = node.read(replace(batch[column], missing=batch[column].missing | gaps))
            if encoded.unknown and not self._refuses and node.is_variable:
                encoded, nearest = self._network.variables[name].with_nearest_states(encoded, batch[column])
                self._nearest[name] |= nearest
            observed |= node.readings_in(batch[column], encoded.values)
            if encoded.unknown:
                self._unknown[name].update(encoded.unknown)
                if self._refuses:
                    place = locate_value(self._source, batch, column, encoded.unknown)
                    raise DataError(f"{place}: values that the model never saw. {self._describe_unknown()}")
        return observed

    def finish(self) -> None:
        if any(self._nearest.values()):
            pairs = (
                f"{name}={text} as {state}"
                for name, nearest in self._nearest.items()
                for text, state in nearest.items()
            )
            warn(
                f"{self._source.name} has numbers never seen, each counted as the nearest: {listing(pairs)}."
            )
        if self._unknown:
            nodes = [self._network.nodes[name] for name in self._unknown]
            word = "unobserved" if any(MISSING_STATE in node.states for node in nodes) else "missing"
            warn(
                f"{self._source.name} has values that the model never saw, treated as {word}. "
                f"{self._describe_unknown()}"
            )

    def _describe_unknown(self) -> str:
        listed = [f"{name}: {describe_values(values)}." for name, values in self._unknown.items()]
        curves = self._unknown.keys() & self._network.curves.keys()
        if any(read_range(value) for name in curves for value in self._unknown[name]):
            listed.append("A cell cannot be a range, though a query's evidence can.")
        return " ".join(listed)


def locate_value(source: Source, batch: Batch, column: str, spellings: Collection[str]) -> str:
    """Where the first of these spellings stands."""
    wanted = [code for code, spelling in enumerate(batch[column].spellings) if spelling in spellings]
    return source.locate(int(batch.source_rows[int(np.argmax(np.isin(batch[column].codes, wanted)))]))


def check_weight_name(weight: object) -> None:
    if not isinstance(weight, str | int | dict | None):
        raise DataError("weight must be the name of a column. Add the weights to the table first.")


def weight_column(network: Network, source: Source, weight: object) -> str | None:
    """The column of row weights: the one named, or else the one that the network was fitted with."""
    if weight is not None:
        return source.require(_weight_keyword(weight)[0] or "", "the row weights")
    if network.weight is None:
        return None
    column = source.match([network.weight]).get(network.weight)
    if column is None:
        warn(
            f"the model was fitted with the weights {network.weight}, which {source.name} lacks: each row counts 1."
        )
    return column


def weights_are_counts(network: Network, weight: object) -> bool:
    """Whether each unit of weight is a row of its own, as the keyword says, or else as the network was fitted."""
    if weight is None or weight == network.weight:
        return network.weight_counts
    return _weight_keyword(weight)[1]


def _weight_keyword(weight: object) -> tuple[str | None, bool]:
    check_weight_name(weight)
    reader = Reader()
    found = read_weight(reader, entry_of(weight))
    reader.raise_problems()
    return found


def row_weights(source: Source, batch: Batch, column: str | None) -> Floats | None:
    if column is None:
        return None
    weights = batch[column].numbers.values
    if not (valid := weights >= 0).all():
        row = int(np.argmin(valid))
        code = batch[column].codes[row]
        found = (batch[column].spellings[code] if code >= 0 else "") or "blank"
        place = source.locate(int(batch.source_rows[row]))
        raise DataError(f"{place}: the weight {column} is {found}, but a weight must be a number from 0 up.")
    return weights
