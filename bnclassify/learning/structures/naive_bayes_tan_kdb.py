"""Naive Bayes, and the structures that add edges between its features: TAN and KDB."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from bnclassify.basics import limits
from bnclassify.basics.arrays import Floats, Integers
from bnclassify.basics.messages import listing
from bnclassify.errors import warn
from bnclassify.learning.counting import blank, observe
from bnclassify.learning.structures.feature_information import Columns, dependence, relevance
from bnclassify.learning.structures.spanning_trees import Choices, ParentNumbers, k_tree, spanning_tree
from bnclassify.learning.training_rows import TrainingRows
from bnclassify.network.model_file.definition import Definition
from bnclassify.network.network import Network

DEFAULT_K = 2
_MOST_KDB_CELLS = 1_000_000  # in one table; a feature gets fewer parents sooner than pass it


def naive_bayes(template: Network, definition: Definition, rows: TrainingRows) -> Network:
    """Naive Bayes: the label is the parent of every feature that names none, as it is in the blank network."""
    return template


def tan(template: Network, definition: Definition, rows: TrainingRows) -> Network:
    """Tree-augmented Naive Bayes (Friedman, Geiger and Goldszmidt, 1997): the features form a tree."""
    return _augmented(template, definition, rows, spanning_tree, limits.TABLE_CELLS)


def kdb(template: Network, definition: Definition, rows: TrainingRows) -> Network:
    """The k-dependence classifier (Sahami, 1996), with each feature's parents joined to each other."""
    k = min(DEFAULT_K if definition.structure.k is None else definition.structure.k, limits.PARENTS - 1)
    return _augmented(template, definition, rows, partial(k_tree, k=k), _MOST_KDB_CELLS)


def _augmented(
    template: Network,
    definition: Definition,
    rows: TrainingRows,
    grow: Callable[[Choices], ParentNumbers],
    most_cells: int,
) -> Network:
    network, codes = observe(template, rows, rows.sample)
    names = searched_features(network, codes)
    if len(names) < 2:
        numeric = [name for name, leaf in template.leaves.items() if leaf.takes_numbers]
        if numeric and len(numeric) + len(names) > 1:
            warn(
                f"`{definition.structure.name}` joins only categorical and binned features, so this is Naive Bayes. "
                f"To let it add edges, bin {listing(numeric, 6)} (--type {shlex.quote(numeric[0])}=binned)."
            )
        return template
    columns = columns_of(network, names, codes, rows.observations.weights_unless_even)
    choices = Choices(
        dependence(columns),
        relevance(columns),
        columns.sizes,
        most_cells / columns.classes,
        *given_edges(network, definition, names),
    )
    return with_parents(template, name_parents(network, names, choices, grow(choices)))


def searched_features(network: Network, codes: Mapping[str, Integers]) -> list[str]:
    """The features that an edge may join: the label's children that have states and a column."""
    if network.label not in codes:
        return []
    return [
        name
        for name, node in network.variables.items()
        if network.label in node.parents and node.states and name in codes
    ]


def columns_of(
    network: Network, names: Sequence[str], codes: Mapping[str, Integers], weights: Floats | None
) -> Columns:
    assert network.label is not None
    labels, features = codes[network.label], [codes[name] for name in names]
    if not (labelled := labels >= 0).all():
        labels, features = labels[labelled], [feature[labelled] for feature in features]
        weights = None if weights is None else weights[labelled]
    return Columns(features, network.shape(names), labels, network.shape([network.label])[0], weights)


def given_edges(
    network: Network, definition: Definition, names: Sequence[str]
) -> tuple[dict[int, tuple[int, ...]], dict[int, frozenset[int]]]:
    """The parents and the ancestors, among `names`, of each one whose parents or table the user wrote."""
    numbers = {name: number for number, name in enumerate(names)}
    written, ancestors = {}, {}
    for name, number in numbers.items():
        if name in definition.nodes and definition.nodes[name].parents is not None:
            written[number] = tuple(
                numbers[parent] for parent in network.nodes[name].parents if parent in numbers
            )
            above = network.ancestral(network.nodes[name].parents)
            ancestors[number] = frozenset(numbers[other] for other in above if other in numbers)
    return written, ancestors


def name_parents(
    network: Network, names: Sequence[str], choices: Choices, found: ParentNumbers
) -> dict[str, tuple[str, ...]]:
    """The parents that a search found, by their names and with the label first."""
    assert network.label is not None
    return {
        names[number]: (network.label, *(names[parent] for parent in parents))
        for number, parents in found.items()
        if number not in choices.written
    }


def with_parents(network: Network, parents: Mapping[str, tuple[str, ...]]) -> Network:
    """The network with these parents, and no row counted."""
    return blank(
        network.with_nodes(replace(network.nodes[name], parents=new) for name, new in parents.items())
    )
