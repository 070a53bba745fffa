"""`fit`: a table and a definition → a model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from bnclassify.data.observations import Read
from bnclassify.data.table import open_source
from bnclassify.errors import DataError, warn
from bnclassify.learning.beyond_naive import structured, tuned
from bnclassify.learning.columns import named_nodes, training_rows
from bnclassify.learning.counting import count_rows
from bnclassify.learning.rows import TrainingRows
from bnclassify.learning.states import settled, warn_of_case_variants
from bnclassify.learning.template import blank_network
from bnclassify.model import Model
from bnclassify.network.definition.document import annotated, read_definition
from bnclassify.network.definition.entries import entry_of
from bnclassify.network.definition.spec import Definition
from bnclassify.network.names import listing
from bnclassify.network.network import Network

Setting = str | Mapping[str, Any] | None


def fit(
    table: object,
    label: object = None,
    *,
    structure: Setting = "naive_bayes",
    estimator: Setting = None,
    discriminative: bool | None = None,
    weight: object = None,
    ignore: Iterable[object] | str | None = None,
    features: Iterable[object] | str | None = "all",
    nodes: Mapping[Any, Any] | None = None,
    read: Read = None,
    name: str | None = None,
    description: str | None = None,
    checks: Sequence[Mapping[str, Any]] | None = None,
    costs: Mapping[str, Mapping[Any, Any]] | None = None,
) -> Model:
    """Fit a network to a DataFrame, a path or an Arrow stream. The keywords are a model file's top-level keys.

    By default it is Naive Bayes with K2 smoothing, on every column. `nodes` settles single columns.

    >>> model = bn.fit("models/data/play_tennis.csv", label="play", estimator="mle")
    >>> round(model.query({"outlook": "sunny"})["yes"], 3)
    0.4
    """
    definition = keyword_definition(
        label=label,
        structure=structure,
        estimator=estimator,
        discriminative=discriminative,
        weight=weight,
        ignore=ignore,
        features=features,
        nodes=nodes,
        read=read,
        name=name,
        description=description,
        checks=checks,
        costs=costs,
    )
    return Model(fit_definition(definition, table))


def keyword_definition(**keys: object) -> Definition:
    if keys.get("weight") is not None and not isinstance(keys["weight"], str | int):
        raise DataError("weight must be the name of a column. Add the weights to the table first.")
    if keys.get("features") is None:
        keys["features"] = "all"
    return read_definition(entry_of(keys), has_data=True)


def fit_definition(definition: Definition, table: object) -> Network:
    rows = training_rows(definition, open_source(table, definition.read, named_nodes(definition)))
    return finished(count_rows(planned(definition, rows), rows), definition, rows)


def planned(definition: Definition, rows: TrainingRows) -> Network:
    """Everything that is settled before the rows are counted, from a sample of them."""
    return structured(blank_network(definition, rows), definition, rows)


def finished(counted: Network, definition: Definition, rows: TrainingRows) -> Network:
    network = without_empty(settled(counted))
    for name, spec in definition.nodes.items():
        if spec.dtype and name in network.nodes and network.tabular(name).dtype is None:
            states = listing(network.tabular(name).states)
            raise DataError(
                f"{name} has dtype {spec.dtype}, but {rows.source.name} holds {states}. Remove `dtype`."
            )
    warn_of_case_variants(network)
    return annotated(tuned(network, definition, rows), definition)


def without_empty(network: Network) -> Network:
    """A node with no states is no variable. One that others depend on cannot just go."""
    empty = [name for name, node in network.variables.items() if not node.states]
    if needed := [name for name in empty if name == network.label or network.children[name]]:
        raise DataError(f"no row has a value for {listing(needed)}, on which other nodes depend.")
    if empty:
        warn(f"{listing(empty)} left out: empty.")
    return replace(network, nodes={name: node for name, node in network.nodes.items() if name not in empty})
