"""The `Model` that users hold. Whatever needs pandas is imported on first use, so that a query does not wait for it."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from bnclassify.basics.messages import listing, plural
from bnclassify.errors import Error, EvidenceError, holding_warnings, warn
from bnclassify.inference import asking
from bnclassify.inference.compiled_engine import CompiledEngine
from bnclassify.inference.evidence import Evidence, Findings, find_node, find_target, read_evidence
from bnclassify.inference.intervention import set_nodes
from bnclassify.inference.policies import solved_network
from bnclassify.inference.posterior import Posterior
from bnclassify.network.card_terms import with_whole_points
from bnclassify.network.model_file.editing import edited
from bnclassify.network.model_file.rereading import network_from_document
from bnclassify.network.model_file.write_definition import document_of
from bnclassify.network.network import Network
from bnclassify.network.normalising import with_totals_passed
from bnclassify.network.older_formats import upgraded_network
from bnclassify.network.size import Size, size_of
from bnclassify.tabular.spelling.names import State

if TYPE_CHECKING:
    import pandas as pd

    from bnclassify.inference.pgmpy_engine import PgmpyEngine
    from bnclassify.tabular.read_options import Read


Nodes = Iterable[object] | None

_MOST_DRAWN = 100  # nodes, when a notebook shows a model unasked


class Model:
    """One Bayesian network: immutable, picklable and safe to share between threads.

    Get one from `load`, `fit` or `from_pgmpy`.
    """

    _network: Network

    def __init__(self, network: Network) -> None:
        if not isinstance(network, Network):
            raise Error("a Model comes from load, fit or from_pgmpy.")
        self.__dict__["_network"] = with_totals_passed(with_whole_points(upgraded_network(network)))

    @property
    def name(self) -> str | None:
        """The name that the model file gives."""
        return self._network.name

    @property
    def label(self) -> str | None:
        """The class node; None for a general network."""
        return self._network.label

    @property
    def features(self) -> tuple[str, ...]:
        """Every node but the label."""
        return self._network.features

    @property
    def nodes(self) -> tuple[str, ...]:
        """Every node, in the order written."""
        return tuple(self._network.nodes)

    def parents(self, node: object) -> tuple[str, ...]:
        """A node's parents, in the order of its table."""
        return self._network.nodes[find_node(self._network, node)].parents

    @property
    def size(self) -> Size:
        """The numbers in the tables, against those of the full joint table."""
        return size_of(self._network)

    def states(self, node: object) -> tuple[State, ...]:
        """A node's states in order; a text node's words."""
        found = self._network.nodes[find_node(self._network, node)]
        if not found.has_states:
            raise EvidenceError(f"{found.name} is a {found.type} node, which has no states.")
        return self._network.table_nodes[found.name].typed_states

    def cpd(self, node: object) -> pd.DataFrame:
        """P(node | parents), with a row for each parent setting. A Gaussian node gives `mean` and `sd`.

        A decision gives its best policy before any evidence.

        >>> bn.load("models/socrative.yaml").cpd("Socrative").loc["Phone", "yes"].item()
        0.7
        """
        from bnclassify.inference.frames import cpd_frame

        name = find_node(self._network, node)
        return cpd_frame((self._solved({}) if name in self._network.decisions else self)._network, name)

    def query(
        self, evidence: Evidence = None, *, target: object = None, engine: str = "elimination"
    ) -> Posterior:
        """P(target | evidence). The target is the label unless you name another node.

        A value in `evidence` is a state, a number, a range such as ">50", a message, a list of states (one of
        these), a mapping from state to likelihood (soft evidence), or None. `engine="compiled"` gives the same answer
        without pgmpy.

        >>> answer = bn.load("models/socrative.yaml").query({"Socrative": "yes"})
        >>> round(answer["NoPhone"], 3), answer.map, answer.ml
        (0.625, 'NoPhone', 'Phone')
        """
        findings = read_evidence(self._network, evidence)
        name = find_target(self._network, target, findings)  # before pgmpy, which takes seconds to import
        return asking.posterior(self._solved(findings)._engine(engine), findings, name)

    def marginals(self, evidence: Evidence = None, nodes: Nodes = None) -> asking.Marginals:
        """The posterior of each of `nodes`, by default every unobserved variable, from one pass.

        >>> round(bn.load("models/socrative.yaml").marginals()["Socrative"]["yes"], 3)
        0.56
        """
        findings = read_evidence(self._network, evidence)
        return asking.marginals(self._solved(findings)._compiled, findings, nodes)

    def joint(self, nodes: Nodes, evidence: Evidence = None, *, engine: str = "elimination") -> pd.Series:
        """P(nodes together | evidence), with a level of the index for each node.

        >>> round(float(bn.load("models/socrative.yaml").joint(["Owner", "Socrative"])["Phone", "yes"]), 3)
        0.21
        """
        findings = read_evidence(self._network, evidence)
        names = asking.find_targets(self._network, findings, nodes)
        return asking.joint_posterior(self._solved(findings)._engine(engine), findings, names)

    def most_probable(self, evidence: Evidence = None, nodes: Nodes = None) -> asking.MostProbable:
        """The likeliest states of `nodes` together, by default of every unobserved variable. Others are summed out.

        >>> bn.load("models/socrative.yaml").most_probable({"Socrative": "yes"}).states
        {'Owner': 'NoPhone'}
        """
        findings = read_evidence(self._network, evidence)
        return asking.most_probable(self._solved(findings)._compiled, findings, nodes)

    def probability(self, evidence: Evidence = None) -> float:
        """P(evidence), which may give a state for every node. With a Gaussian value it is a density.

        >>> round(bn.load("models/socrative.yaml").probability({"Owner": "Phone", "Socrative": "yes"}), 3)
        0.21
        """
        findings = read_evidence(self._network, evidence)
        return asking.probability(self._solved(findings)._compiled, findings)

    def predict_proba(self, table: object, *, unknown: str = "missing", read: Read = None) -> pd.DataFrame:
        """P(label | row) for each row, with a column for each state. Missing cells are summed out.

        A value that the model never saw counts as missing, with a warning; `unknown="error"` refuses it.

        >>> bn.load("models/socrative.yaml").predict_proba({"Socrative": ["yes", None]})
           Phone  NoPhone
        0  0.375    0.625
        1  0.300    0.700
        """
        from bnclassify.inference.batch.table_prediction import posterior_frame

        return posterior_frame(self._compiled, table, unknown, read)

    def predict(self, table: object, *, unknown: str = "missing", read: Read = None) -> pd.Series:
        """The most probable label of each row; missing for a row that is impossible under every label.

        >>> bn.load("models/socrative.yaml").predict({"Socrative": ["yes"]}).tolist()
        ['NoPhone']
        """
        from bnclassify.inference.batch.table_prediction import predicted_labels

        return predicted_labels(self._compiled, table, unknown, read)

    def log_likelihood(self, table: object, *, weight: str | None = None, read: Read = None) -> float:
        """Σ log P(the cells that a row has), over the rows. Missing cells are summed out, the label's too."""
        from bnclassify.inference.batch.table_prediction import log_likelihood

        return log_likelihood(self._compiled, table, weight, read)

    def sample(self, n: int, seed: int | None = None) -> pd.DataFrame:
        """`n` rows drawn from the network. A binned node with no curve gives its bin, and a text node ten words."""
        if not isinstance(n, Integral) or n < 0:
            raise Error(f"the number of rows must be a whole number from 0 up, not {n!r}.")
        if seed is not None and (not isinstance(seed, Integral) or seed < 0):
            raise Error(f"the seed must be a whole number from 0 up, not {seed!r}.")
        from bnclassify.inference.frames import sample_rows

        return sample_rows(self._solved({})._network, int(n), np.random.default_rng(seed))

    def to_pgmpy(self) -> Any:
        """A copy of the `DiscreteBayesianNetwork`. It cannot hold Gaussian and text nodes."""
        from bnclassify.inference.pgmpy_network import build_network, copy_network

        self._network.refuse_decisions("a pgmpy DiscreteBayesianNetwork")
        if leaves := self._network.leaves:
            warn(
                f"a pgmpy DiscreteBayesianNetwork cannot hold gaussian or text nodes: {listing(leaves)} left out."
            )
        if self._network.chained is not self._network:
            return build_network(self._network)
        return copy_network(self._elimination.pgmpy_network)

    def to_networkx(self) -> Any:
        """The graph as a new `networkx.DiGraph`. Each node has its `type`, and its `states` if it has any."""
        import networkx as nx

        graph = nx.DiGraph()
        for name, node in self._network.nodes.items():
            graph.add_node(name, type=node.type)
        for name, node in self._network.table_nodes.items():
            graph.nodes[name]["states"] = node.typed_states
        graph.add_edges_from(
            (parent, name) for name, node in self._network.nodes.items() for parent in node.parents
        )
        return graph

    def _solved(self, findings: Findings) -> Model:
        """The model in which each decision is a table: as the findings set it, or else its best policy."""
        return Model(solved_network(self._network, findings)) if self._network.decisions else self

    def _engine(self, name: str) -> asking.Engine:
        check_engine(name)
        return self._compiled if name == "compiled" else self._elimination

    @cached_property
    def _compiled(self) -> CompiledEngine:
        return CompiledEngine(self._network)

    @cached_property
    def _elimination(self) -> PgmpyEngine:
        from bnclassify.inference.pgmpy_engine import PgmpyEngine  # pgmpy takes seconds to import

        return PgmpyEngine(self._network)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a Model is immutable. `edit`, `update`, `forget` and `merge` return a new one.")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("a Model is immutable.")

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (json.dumps(document_of(self._network), separators=(",", ":")),)

    @cached_property
    def _identity(self) -> str:
        """The document without what only describes the fit's table, and so cannot be added up as counts are."""
        document = document_of(self._network)
        document.pop("columns", None)
        for node in document["nodes"].values():
            node.pop("deciles", None)
        return json.dumps(document, separators=(",", ":"))

    def __eq__(self, other: object) -> bool:
        """Two models are equal if they would be saved as the same document, apart from `columns` and `deciles`."""
        return self._identity == other._identity if isinstance(other, Model) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._identity)

    def _repr_svg_(self) -> str | None:
        """A notebook shows the graph. One that is too large to work out is shown as text."""
        if len(self._network.nodes) > _MOST_DRAWN:
            return None
        from bnclassify.drawing.graph_picture import graph_formats

        try:
            return graph_formats(self._compiled)["svg"]().decode()
        except Error:
            return None

    def __repr__(self) -> str:
        title = f" {self.name}:" if self.name else ""
        if self.label is None:
            return f"<Model{title} {plural(len(self.features), 'node')}, {self._network.method}>"
        return f"<Model{title} {self.label} from {plural(len(self.features), 'feature')}, {self._network.method}>"


def _unpickle(content: str) -> Model:
    """Make a model from its pickle, which holds its file as JSON and this function's name. So this must not move."""
    with holding_warnings():  # the user saw them when the model was made
        return Model(network_from_document(json.loads(content)))


def intervene(model: Model, actions: Evidence) -> Model:
    """A new model in which each node of `actions` is set to its state: it loses its parents, and is certain.

    >>> made_to = bn.intervene(bn.load("models/socrative.yaml"), {"Socrative": "yes"})
    >>> round(made_to.query({"Socrative": "yes"})["Phone"], 3)
    0.3
    """
    return Model(set_nodes(network_of(model), actions))


def edit(model: Model, changes: Mapping[Any, Mapping[str, Any]]) -> Model:
    """A new model with these keys of these nodes replaced. `None` removes a key, and a new table replaces the old.

    >>> rare = bn.edit(bn.load("models/socrative.yaml"), {"Owner": {"probabilities": 0.1}})
    >>> round(rare.query()["Phone"], 3)
    0.1
    """
    return Model(edited(network_of(model), changes))


def check_engine(name: str) -> None:
    if name not in ("elimination", "compiled"):
        raise Error(f'the engine must be "elimination" or "compiled", not {name!r}.')


def network_of(model: object) -> Network:
    """The network inside a model. Anything else is refused: a path is the usual slip."""
    if not isinstance(model, Model):
        raise Error(f"this needs a Model, not a {type(model).__name__}. Get one from load or fit.")
    return model._network


def solved_for(model: Model, evidence: Evidence = None) -> Model:
    """The ordinary network of which a question with this evidence is asked. Without decisions it is the model."""
    if not network_of(model).decisions:
        return model
    with holding_warnings():  # the question reads the evidence again
        return model._solved(read_evidence(model._network, evidence))


def compiled_engine(model: Model) -> CompiledEngine:
    """The compiled engine that the model keeps, with whatever it has prepared so far."""
    return model._compiled


def elimination_engine(model: Model) -> PgmpyEngine:
    """The pgmpy engine that the model keeps. The first call imports pgmpy."""
    return model._elimination
