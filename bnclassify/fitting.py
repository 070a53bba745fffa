"""`fit`, and the table of the structures that it can give a network."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import PurePath
from typing import Any

from bnclassify.errors import DataError
from bnclassify.inference.batch.coded_rows import check_weight_name
from bnclassify.learning.fit_steps import Remark, StructureStep, learn_network
from bnclassify.learning.remarks import warn_of_columns
from bnclassify.learning.structures.given_graph import with_graph
from bnclassify.learning.structures.hill_climbing import search
from bnclassify.learning.structures.naive_bayes_tan_kdb import kdb, naive_bayes, tan
from bnclassify.learning.training_rows import TrainingRows
from bnclassify.model import Model
from bnclassify.network.entries import entry_of
from bnclassify.network.model_file.definition import Definition
from bnclassify.network.model_file.read_definition import read_definition
from bnclassify.network.network import Network
from bnclassify.scorecards.card_fit import long_card, scorecard_structure
from bnclassify.tabular.read_options import Read
from bnclassify.tuning.auto import choose_network
from bnclassify.tuning.interactions import tune

NamedSetting = str | Mapping[str, Any] | None

STRUCTURES: dict[str, StructureStep] = {
    "naive_bayes": naive_bayes,
    "tan": tan,
    "kdb": kdb,
    "search": search,
    "scorecard": scorecard_structure,
    "auto": partial(choose_network, fit_card=long_card),
}


def fit(
    table: object,
    label: object = None,
    *,
    structure: object = None,
    positive: object = None,
    points: Mapping[str, float] | None = None,
    estimator: NamedSetting = None,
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
    return learn_network(definition, table, build_structure, remark)


def build_structure(template: Network, definition: Definition, rows: TrainingRows) -> Network:
    """Give the blank network the structure that its definition names, and tune it if that is asked for too."""
    network = STRUCTURES[definition.structure.name](template, definition, rows)
    is_still_to_tune = definition.discriminative and not definition.structure.tunes
    return tune(network, definition, rows) if is_still_to_tune else network
