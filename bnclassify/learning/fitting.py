"""`fit`: a table and a definition → a model."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from bnclassify.data.observations import check_weight_name
from bnclassify.data.table import open_source
from bnclassify.definition.document import annotate, read_definition
from bnclassify.definition.reading import Read
from bnclassify.definition.spec import Definition
from bnclassify.errors import DataError, warn
from bnclassify.learning.auto import choose_network
from bnclassify.learning.column_types import Useless
from bnclassify.learning.columns import named_nodes, training_rows
from bnclassify.learning.counting import Leftovers, count_rows
from bnclassify.learning.em import Expect, learn_by_em
from bnclassify.learning.gaps import with_telling_gaps
from bnclassify.learning.given_graph import with_graph
from bnclassify.learning.links import counted_links
from bnclassify.learning.parent_bins import with_parent_bins
from bnclassify.learning.remarks import rows_counted, warn_of_columns, warn_of_one_label
from bnclassify.learning.rows import TrainingRows
from bnclassify.learning.scorecard.card import scorecard
from bnclassify.learning.screening import without_useless
from bnclassify.learning.smoothing import with_default_smoothing
from bnclassify.learning.states import settle_states, warn_of_variants
from bnclassify.learning.structures.parents import kdb, naive_bayes, tan
from bnclassify.learning.structures.search import search
from bnclassify.learning.template import blank_network
from bnclassify.learning.tuning.interactions import tune
from bnclassify.model import Model
from bnclassify.network.folding import folded
from bnclassify.network.network import Network
from bnclassify.network.nodes import Binned
from bnclassify.values.entries import entry_of
from bnclassify.values.names import listing

Setting = str | Mapping[str, Any] | None
Remark = Callable[[Network, TrainingRows], None]  # tells the user about the columns

# Each gives the blank network its parents, from the sample of the rows.
STRUCTURES: dict[str, Callable[[Network, Definition, TrainingRows], Network]] = {
    "naive_bayes": naive_bayes,
    "tan": tan,
    "kdb": kdb,
    "search": search,
    "scorecard": scorecard,
    "auto": choose_network,
}


def fit(
    table: object,
    label: object = None,
    *,
    structure: object = None,
    positive: object = None,
    points: Mapping[str, float] | None = None,
    estimator: Setting = None,
    discriminative: bool | None = None,
    em: bool | Mapping[str, Any] | None = None,
    strength: float | None = None,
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

    By default it is Naive Bayes with smoothing, on every column that can help. `nodes` settles single columns.
    `structure` may also be a graph of your own: a `Model`, a NetworkX `DiGraph` or a list of (parent, child) edges.

    >>> model = bn.fit("models/data/play_tennis.csv", label="play", estimator="mle")
    >>> round(model.query({"outlook": "sunny"})["yes"], 3)
    0.4
    """
    if isinstance(table, str | PurePath) and PurePath(table).suffix.lower() in (".yaml", ".yml"):
        raise DataError(
            f"{table} is a model file, not a table. `load` reads it, and fits it if it has `data`."
        )
    definition = keyword_definition(
        label=label,
        structure=structure,
        positive=positive,
        points=points,
        estimator=estimator,
        discriminative=discriminative,
        em=em,
        strength=strength,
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
    check_weight_name(keys.get("weight"))
    if isinstance(label := keys.get("label"), Iterable) and not isinstance(label, str):
        raise DataError(f"label must be the name of a column of the table, not a {type(label).__name__}.")
    if keys.get("features") is None:
        keys["features"] = "all"
    return read_definition(entry_of(with_graph(keys)), has_data=True)


def fit_definition(definition: Definition, table: object, remark: Remark = warn_of_columns) -> Network:
    rows = training_rows(definition, open_source(table, definition.read, named_nodes(definition)))
    counted = count_table(
        plan_network(definition, rows),
        definition,
        rows,
        lambda template, found: count_rows(template, rows, leftovers=found),
    )
    return finish_network(counted, definition, rows, remark=remark)


def plan_network(definition: Definition, rows: TrainingRows) -> Network:
    """Settle the types, bins and structure from a sample of the rows, before any row is counted."""
    template = blank_network(definition, rows)
    for step in (with_telling_gaps, with_parent_bins, without_useless, _choose_structure):
        template = step(template, definition, rows)
    return template


def count_table(
    template: Network,
    definition: Definition,
    rows: TrainingRows,
    count: Callable[[Network, Leftovers], Network],
) -> Network:
    """Count every row; and again, if a numeric column has a special word of which the sample held too few."""
    counted = count(template, found := Leftovers())
    specs = definition.nodes
    renewed = [
        replace(node, special=tuple(sorted({*(node.special or ()), *words})))
        for name, node in template.nodes_of(Binned).items()
        if name not in specs or not (specs[name].states or "special" in specs[name].fields)
        if (words := node.common_words(found.strays.get(name, {})))
    ]
    if renewed:
        states = {node.name: node.with_edges(node.edges).states for node in renewed}
        counted = count(template.with_nodes(renewed).with_states(states), found := Leftovers())
    found.warn(rows.source.name, rows.label)
    return counted


def _choose_structure(template: Network, definition: Definition, rows: TrainingRows) -> Network:
    template = replace(template, selection=None)  # a saved model made its choice for other rows
    specs = [definition.nodes.get(name) for name in template.features]
    if (
        definition.structure.name != "naive_bayes"
        and "structure" in definition.entries
        and specs
        and all(spec and spec.is_counted for spec in specs)
    ):
        warn(
            f"{definition.source} is a fitted model, whose parents stay as they are, so `structure` can add no edge. "
            "Fit the table itself to search again."
        )
    network = STRUCTURES[definition.structure.name](template, definition, rows)
    for name in [name for name in template.nodes if name not in network.nodes]:
        rows.left_out.setdefault(Useless.WEAKEST, []).append(name)
        del rows.columns[name]
    is_still_to_tune = definition.discriminative and not definition.structure.tunes
    return tune(network, definition, rows) if is_still_to_tune else network


def finish_network(
    counted: Network,
    definition: Definition,
    rows: TrainingRows,
    expect_all: Expect | None = None,
    remark: Remark = warn_of_columns,
) -> Network:
    """Check the counted network, run EM if that is wanted, and attach its annotations."""
    network = drop_empty_nodes(settle_states(counted))
    for name, spec in definition.nodes.items():
        if (
            (dtype := spec.fields.get("dtype"))
            and name in network.nodes
            and not network.variables[name].dtype
        ):
            states = listing(network.nodes[name].states)
            raise DataError(
                f"{name} has dtype {dtype}, but {rows.source.name} holds {states}. Remove `dtype`."
            )
    warn_of_variants(network)
    warn_of_one_label(network, definition)
    network = counted_links(with_default_smoothing(network), rows)
    if (
        expect_all
        and network.em is None
        and (noisy := [name for name, node in network.variables.items() if node.links])
    ):
        raise DataError(f"the links of {listing(noisy)} need several passes over the rows. Fit with `em`.")
    if network.em is not None:
        network = learn_by_em(network, rows, expect_all)
    remark(network, rows)
    network = replace(
        network,
        settling_rows=rows_counted(network) if _leaves_numbers_open(network, definition) else math.inf,
    )
    return folded(annotate(network.with_strengths(), definition))


def _leaves_numbers_open(network: Network, definition: Definition) -> bool:
    numeric = (
        name for name, node in network.variables.items() if node.ranks is not None and name != network.label
    )
    return any(name not in definition.nodes or definition.nodes[name].states is None for name in numeric)


def drop_empty_nodes(network: Network) -> Network:
    """A node with no states is no variable. One that others depend on cannot just go."""
    empty = [name for name, node in network.variables.items() if not node.states]
    if needed := [name for name in empty if name == network.label or network.children[name]]:
        raise DataError(f"no row has a value for {listing(needed)}, on which other nodes depend.")
    if empty:
        warn(f"{listing(empty)} left out: empty.")
    return replace(network, nodes={name: node for name, node in network.nodes.items() if name not in empty})
