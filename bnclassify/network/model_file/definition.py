"""What a definition says, with `None` for whatever it leaves to the data."""

import builtins
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

from bnclassify.network.additive import Points
from bnclassify.network.em_settings import Em
from bnclassify.network.entries import Entry, NodeKeys
from bnclassify.network.nodes import NODE_TYPES, Node, TableNode
from bnclassify.network.nodes.node import Fields
from bnclassify.network.row_weights import RowWeights
from bnclassify.network.selection import Selection
from bnclassify.network.tables import forms
from bnclassify.network.tables.smoothing import Default, Estimator, Hierarchical
from bnclassify.tabular.read_options import ReadOptions

FORMAT = 4  # what `save` writes; every earlier one loads


@dataclass(frozen=True, eq=False, kw_only=True)
class NodeSpec:
    """What a definition says of one node."""

    name: str
    line: int | None = None
    type: str | None = None
    parents: tuple[str, ...] | None = None
    has_table: bool = False
    estimator: Estimator | None = None  # the node's, in place of the model's
    fields: Fields = field(default_factory=dict)  # those of the node that the definition settles

    @property
    def kind(self) -> builtins.type[Node]:
        """The node's class. Until the data settles that, its keys are read as a categorical node's."""
        return NODE_TYPES[self.type or "categorical"]

    @property
    def states(self) -> tuple[str, ...] | None:
        return self.fields.get("states")

    @property
    def table_kind(self) -> builtins.type[TableNode] | None:
        """The node's class if it is one that has states, and otherwise None."""
        return self.kind if issubclass(self.kind, TableNode) else None

    @property
    def added_states(self) -> tuple[str, ...]:
        """The states that other keys add after those that the node lists."""
        return self.table_kind.added_states(self.fields) if self.table_kind else ()

    def parents_in_table(self, keys: NodeKeys) -> list[Entry] | None:
        """The parents, if the table is in a form that names them."""
        return forms.named_parents(keys) if self.table_kind else None

    @property
    def is_fixed(self) -> bool:
        """Whether the table is hand-written and takes nothing from data."""
        return self.has_table and not self.node.takes_rows

    @property
    def is_counted(self) -> bool:
        return self.has_table and self.node.counts is not None and bool(self.node.counts.any())

    @property
    def leaves_bins_open(self) -> bool:
        return "edges" not in self.fields and "bins" not in self.fields

    @cached_property
    def node(self) -> Node:
        """The node, as far as the definition settles it."""
        return self.build()

    def with_fields(self, **changes: Any) -> "NodeSpec":
        return replace(self, fields=self.fields | changes)

    def build(self, **found: Any) -> Node:
        """The node, with what was `found` in the data wherever the definition is silent."""
        settings: Fields = {"name": self.name, "declared": not self.kind.has_states} | found | self.fields
        settings |= {"states": self.states or ()} | (
            {} if self.parents is None else {"parents": self.parents}
        )
        return self.kind(
            **{one.name: settings[one.name] for one in fields(self.kind) if one.name in settings}
        )


@dataclass(frozen=True)
class Structure:
    """The `structure` key: which graph to learn, and with what settings."""

    name: str = "naive_bayes"
    k: int | None = None
    # The settings of `search`. An edge is a parent and its child.
    score: str = "bic"
    max_parents: int | None = None
    required: tuple[tuple[str, ...], ...] = ()
    forbidden: tuple[tuple[str, ...], ...] = ()
    # The settings of `scorecard`.
    max_bins: int = 8
    min_bin_share: float = 0.02
    max_features: int | None = None

    @property
    def tunes(self) -> bool:
        return self.name in ("scorecard", "auto")

    @property
    def needs_label(self) -> bool:
        return self.name not in ("naive_bayes", "search")


@dataclass(frozen=True, eq=False, kw_only=True)
class Definition:
    """A checked model file, or the checked keywords of a fit."""

    source: str | None = None  # the file, for messages
    name: str | None = None
    description: str | None = None
    label: str | None = None
    positive: str | None = None
    points: Points | None = None
    structure: Structure = field(default_factory=Structure)
    estimator: Estimator | None = None
    discriminative: bool | None = None
    em: Em | None = None
    selection: Selection | None = None
    data: str | None = None
    weight: str | None = None
    weight_counts: bool = False
    row_weights: RowWeights | None = None
    left_out: Mapping[str, str] = field(default_factory=dict)
    columns: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    features: tuple[str, ...] | None = None  # None: every column
    read: ReadOptions = field(default_factory=ReadOptions)
    nodes: Mapping[str, NodeSpec] = field(default_factory=dict)
    # The features of a card that is fitted again, each with the states that had equal weights. None: no such card.
    earlier_lines: Mapping[str, Sequence[Sequence[str]]] | None = None
    # The top-level entries place later errors, and `checks` and `costs` wait in them for the data's states.
    entries: Mapping[str, Entry] = field(default_factory=dict)

    @property
    def default_estimator(self) -> Estimator:
        return self.estimator or (Hierarchical() if self.structure.name == "auto" else Default())

    @property
    def is_fixed(self) -> bool:
        """Whether every table is hand-written, so that rows could change nothing."""
        return self.features is not None and all(
            name in self.nodes and self.nodes[name].is_fixed for name in (*self.nodes, *self.features)
        )

    @property
    def has_fitted_edges(self) -> bool:
        """Whether it keeps the bin edges of an earlier fit, which may have chosen them on the rows now in hand."""
        return any(spec.is_counted and spec.fields.get("edges") for spec in self.nodes.values())

    @property
    def for_a_fold(self) -> "Definition":
        """The definition without its checks, costs and faults, which name states that some of the rows may lack."""
        nodes = {name: spec.with_fields(fault=()) for name, spec in self.nodes.items()}
        return replace(
            self, nodes=nodes, entries={key: self.entries[key] for key in self.entries.keys() & {"utilities"}}
        )

    def line_of(self, key: str) -> int | None:
        return self.entries[key].line if key in self.entries else None
