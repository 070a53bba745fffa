"""A model laid out for reading: which features matter and how, its nodes, its size and its tables."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from html import escape
from itertools import product, starmap
from typing import Any

import pandas as pd

from bnclassify.basics.messages import listing, plural
from bnclassify.basics.printing import Printable, Section, figure, html_of, row_figures
from bnclassify.errors import LimitError
from bnclassify.explaining.effects import Effects, ranked_effects
from bnclassify.explaining.formula_parameters import formula_numbers
from bnclassify.explaining.mutual_information import dependent_pairs, mutual_information, telling_gaps
from bnclassify.learning.remarks import giveaways
from bnclassify.model import Model, network_of
from bnclassify.network.network import Network
from bnclassify.network.nodes import NODE_TYPES, Discrete, Node
from bnclassify.network.size import Size, write_count
from bnclassify.network.state_labels import StateLabels
from bnclassify.network.tables.conditions import Condition
from bnclassify.network.tables.linear import Linear
from bnclassify.network.tables.pooled_rules import PooledRules
from bnclassify.network.tables.rules import Rules
from bnclassify.network.tables.table import TiedRows
from bnclassify.tabular.read_options import Read
from bnclassify.verification.show_estimates import show_estimates

_MOST_ROWS, _MOST_COLUMNS = 30, 12  # of a node's table
_MOST_PAIRS = 10
# What heads the rows of a table that are no settings of its parents.
_ALONE, _NUMBER, _RULE = "each cause alone", "number of the formula", "first rule that matches"
_MOST_IN_BRIEF = 8  # nodes and features that are listed when the tables are not


@dataclass(frozen=True, eq=False, repr=False)
class Description(Printable):
    """The result of `describe`."""

    name: str | None
    description: str | None
    label: str | None
    estimator: str
    notes: list[str]
    nodes: Mapping[str, Mapping[str, Any]]
    size: Size
    mutual_information: Mapping[str, float] | None  # in bits, with the label
    dependent_pairs: pd.DataFrame | None
    tables: Mapping[str, pd.DataFrame]
    utilities: Mapping[str, pd.DataFrame]  # a column for each parent, and last the value
    effects: Effects | None
    work: str | None  # how each table was estimated, if that was asked for
    _labels: StateLabels
    _shows_tables: bool

    def __repr__(self) -> str:
        return "\n\n".join(filter(None, ["\n".join(self._opening()), super().__repr__(), self.work]))

    def _repr_html_(self) -> str:
        work = f"<pre>{escape(self.work)}</pre>" if self.work else ""
        return html_of([*map(Section, self._opening()), *self._sections()]) + work

    def _opening(self) -> list[str]:
        kind = (
            f"Predicts {self.label} from {plural(len(self.nodes) - 1, 'feature')}"
            if self.label
            else "No label"
        )
        lines = [self.name, self.description, f"{kind}. Tables: {self.estimator}.", *self.notes]
        return list(filter(None, lines))

    def _sections(self) -> list[Section]:
        """Lay out the description. Without the tables the lists are cut short too, to fit on a screen or two."""
        nodes = [
            (
                name,
                node["type"],
                listing(node["parents"], 5),
                node["estimator"],
                listing((self._labels.of(name, state) for state in node.get("states", ())), 6),
            )
            for name, node in self.nodes.items()
        ]
        size = self.size
        sizes = [
            ("this network", write_count(size.values), write_count(size.free_parameters)),
            ("the full joint table", write_count(size.joint_values), write_count(size.joint_free_parameters)),
        ]
        most = len(nodes) if self._shows_tables or not self.effects else _MOST_IN_BRIEF
        tables = (
            _table_section(name, self.nodes[name], table, self._labels) for name, table in self.tables.items()
        )
        utilities = (
            Section(
                f"The utility {name}",
                list(table),
                [tuple(map(_value_text, row)) for row in table.to_numpy(object)],
                table.shape[1] - 1,
            )
            for name, table in self.utilities.items()
        )
        return [
            *(self.effects.sections() if self.effects else ()),
            *self._rankings(most),
            Section("Nodes", ("node", "type", "parents", "table", "states"), nodes, names=5, most=most),
            *utilities,
            Section("Size", ("", "values", "free parameters"), sizes),
            *(
                tables
                if self._shows_tables
                else [Section("`tables` (--tables) prints every node and its table.")]
            ),
        ]

    def _rankings(self, most: int) -> Iterator[Section]:
        if self.mutual_information:
            ranked = [(name, f"{bits:.4f}") for name, bits in self.mutual_information.items()]
            yield Section(f"Mutual information with {self.label}", ("feature", "bits"), ranked, most=most)
        if self.dependent_pairs is not None:
            rows = [tuple(map(_cell_text, row)) for row in self.dependent_pairs.itertuples(index=False)]
            title = "Pairs of features that depend on each other most, given the label"
            yield Section(title, list(self.dependent_pairs.columns), rows, names=2)


def describe(
    model: Model,
    data: object = None,
    *,
    tables: bool = False,
    show_work: bool = False,
    towards: str | None = None,
    read: Read = None,
) -> Description:
    """Lay a model out for reading: each finding's effect on the label, the most informative features, nodes and size.

    `tables` prints every table, and `show_work` how each was estimated from its counts. `towards` is the label whose
    effects are shown. A table in `data` adds the pairs of features that depend on each other most, given the label.

    >>> "(3 + 1) / (5 + 3)" in bn.describe(bn.fit("models/data/play_tennis.csv", "play"), show_work=True).work
    True
    """
    network = network_of(model)
    notes = [*network.notes, *giveaways(network)]
    if faults := [f"{name} = {node.fault_label}" for name, node in network.faults.items()]:
        notes.append(f"Faults: {listing(faults)}.")
    information = found = None
    if network.label is not None or towards is not None:
        try:
            information = mutual_information(model).to_dict()
            if information and len(model.states(model.label)) > 1:
                found = ranked_effects(model, towards, list(information))
        except LimitError as error:
            notes.append(f"The features are not ranked: {error}")
    if data is not None and (telling := telling_gaps(model, data, read=read)):
        notes.append(
            f"The gaps in {listing(telling)} say something about {network.label}, and the model does not hear it. "
            f"Fit with `missing: state` for these (--missing-state {shlex.quote(telling[0])})."
        )
    return Description(
        name=network.name,
        description=network.description,
        label=network.label,
        estimator=network.method,
        notes=notes,
        nodes={name: _node_summary(node) for name, node in network.nodes.items()},
        size=model.size,
        mutual_information=information,
        dependent_pairs=None if data is None else dependent_pairs(model, data, read=read).head(_MOST_PAIRS),
        tables={name: _table_to_show(model, name) for name in network.nodes if name not in network.decisions},
        utilities={name: _utility_frame(network, name) for name in network.utilities},
        effects=found,
        work=str(show_estimates(model)) if show_work else None,
        _labels=network.labels,
        _shows_tables=tables,
    )


def _table_to_show(model: Model, name: str) -> pd.DataFrame:
    """A node's table, or the numbers that it is worked out from where those say more."""
    network = network_of(model)
    node = network.variables.get(name)
    if node and node.formula:
        return _formula_table(network, name, node.formula)
    if node and (tied := node.table.tied_rows) and tied.of_setting.size > _MOST_ROWS:
        return _rule_table(network, node, tied)
    return _cause_table(network, name) if _is_shown_by_cause(network, name) else model.cpd(name)


def _utility_frame(network: Network, name: str) -> pd.DataFrame:
    parents = network.utilities[name].parents
    settings = product(*(network.variables[parent].state_labels for parent in parents))
    rows = [
        (*setting, value)
        for setting, value in zip(settings, network.utility_tables[name].ravel().tolist(), strict=True)
    ]
    return pd.DataFrame(rows, columns=[*parents, name])


def _value_text(cell: object) -> str:
    return figure(cell, digits=10) if isinstance(cell, float) else str(cell)


def _formula_table(network: Network, name: str, table: Linear) -> pd.DataFrame:
    """A row for each number of a formula. One that has learned has its prior beside it."""

    regression, now = network.regressions.get(name), formula_numbers(network, name, table)
    if not (regression and regression.rows):
        return pd.DataFrame({"value": now}, dtype=float).rename_axis(_NUMBER)
    prior = formula_numbers(network, name, regression.prior)  # it may have no intercept, which is one of 0
    return pd.DataFrame({"prior": {what: prior.get(what, 0.0) for what in now}, "learned": now}).rename_axis(
        _NUMBER
    )


def _rule_table(network: Network, node: Discrete, tied: TiedRows) -> pd.DataFrame:
    def written(axis: int, condition: Condition) -> str:
        parent = network.variables[node.parents[axis]]
        return f"{parent.name}={' or '.join(condition.written or [parent.state_labels[at] for at in condition.states])}"

    table = node.table.prior if isinstance(node.table, PooledRules) else node.table
    assert isinstance(table, Rules)
    titles = []
    for rule, given in zip(tied.rules, tied.given, strict=True):
        asked = table.rules[rule].conditions
        conditions = {**asked, **{axis: Condition((state,)) for axis, state in given.items()}}
        titles.append(", ".join([*([] if asked else ["else"]), *starmap(written, conditions.items())]))
    return pd.DataFrame(tied.pick(node.probabilities), pd.Index(titles, name=_RULE), list(node.typed_states))


def _is_shown_by_cause(network: Network, name: str) -> bool:
    """Whether the node is shown cause by cause: its table is too large, or its links are what was fitted."""
    return name in network.large_gates or (name in network.gates and network.nodes[name].takes_rows)


def _cause_table(network: Network, name: str) -> pd.DataFrame:
    node = network.nodes[name]
    columns, rows = network.gates[name].listed(
        {parent: network.nodes[parent].states for parent in node.parents}, node.states
    )
    return pd.DataFrame(
        [row for _, row in rows], pd.Index([cause for cause, _ in rows], name=_ALONE), columns
    )


def _node_summary(node: Node) -> dict[str, Any]:
    always = {"type": node.type, "parents": list(node.parents), "estimator": node.method, **node.summary}
    optional = {
        "description": node.description,
        "unit": node.unit,
        "cost": None if node.cost is None else float(node.cost),
        "ask": None if node.ask else False,
        "fault": list(node.fault) or None if isinstance(node, Discrete) else None,
    }
    return always | {key: value for key, value in optional.items() if value is not None}


def _cell_text(value: object) -> str:
    return figure(value) if isinstance(value, float) else str(value)


def _table_section(
    name: str, summary: Mapping[str, Any], table: pd.DataFrame, labels: StateLabels
) -> Section:
    parents, is_normal = summary["parents"], not NODE_TYPES[summary["type"]].has_states
    heading = f"P({name} | {', '.join(parents)})" if parents else f"P({name})"
    if table.index.name in (_ALONE, _NUMBER, _RULE):
        heading, parents = f"{name}: {summary['estimator']}", [table.index.name]
    if table.index.name == _NUMBER:
        if summary["estimator"].startswith("logistic"):
            heading += f", for the log-odds of {labels.of(name, summary['states'][0])}"
        lines = [
            (what, *(figure(value, digits=5) for value in values)) for what, *values in table.itertuples()
        ]
        return Section(heading, ["", *table.columns], lines, most=len(lines))
    if len(table.columns) > _MOST_COLUMNS:
        heading += f", the likeliest {_MOST_COLUMNS} of {len(table.columns):,} states"
        likeliest = set(table.sum().nlargest(_MOST_COLUMNS).index)
        table = table.loc[:, [state in likeliest for state in table.columns]]
    if len(table) > _MOST_ROWS:
        heading += f", the first {_MOST_ROWS} of {len(table):,} rows"
    rows = [
        (
            *map(labels.of, parents, setting if len(parents) > 1 else [setting]),
            *row_figures(values, is_normal),
        )
        for setting, values in zip(table.index, table.head(_MOST_ROWS).to_numpy().tolist(), strict=False)
    ]
    return Section(
        heading, [*parents, *(labels.of(name, state) for state in table.columns)], rows, names=len(parents)
    )
