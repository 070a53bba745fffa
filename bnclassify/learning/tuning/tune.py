"""The tuned models, which all set out from one additive regression: a scorecard, and networks with interactions."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import combinations

import numpy as np

from bnclassify.definition.spec import Definition, Structure
from bnclassify.errors import DefinitionError, warn
from bnclassify.factors.arrays import Floats, Integers, align, normalise
from bnclassify.learning.counting import blank
from bnclassify.learning.rows import TrainingRows
from bnclassify.learning.structures.information import doubt_among
from bnclassify.learning.tuning.examples import Examples, runs_of
from bnclassify.learning.tuning.graph import Relations
from bnclassify.learning.tuning.grid import between, cheapest_runs, fine_bins, merged, segment_costs
from bnclassify.learning.tuning.interactions import FamilyKernel, counted_levels, pair_effect, pair_evidence
from bnclassify.learning.tuning.logistic import chances, weigh
from bnclassify.learning.tuning.priors import Basis, basis_of, ranks_of
from bnclassify.learning.tuning.projection import Lines, Projection
from bnclassify.learning.tuning.regression import ROUNDS, Members, Regression
from bnclassify.learning.tuning.tables import LabelTerms, tuned_network
from bnclassify.learning.tuning.untuned import tempered_leaves, untuned_scores
from bnclassify.network.additive import Points
from bnclassify.network.folding import host_of
from bnclassify.network.network import Network
from bnclassify.network.nodes import Binned, Categorical, Discrete, Leaf
from bnclassify.values.names import listing

_DIRECTIONS = {"increasing": 1, "decreasing": -1, "none": 0, "auto": None}
_BALANCE = (
    100.0  # in nats: what even bins are worth, for the interactions, beside bins that follow the effect
)
_MOST_PAIRS, _PAIR_EVIDENCE, _ROUNDS_WITH_PAIRS = 20, 3.0, 3
_FEW_ROWS = 1500  # up to here five folds, and then three


def scorecard(template: Network, definition: Definition, rows: TrainingRows) -> Network:
    tuner = Tuner.of(template, definition, rows, moves_edges=True)
    return template if tuner is None else planned(template, tuner.scorecard(definition.structure))


def tune(template: Network, definition: Definition, rows: TrainingRows) -> Network:
    """Tune a blank network whose bins and parents are settled."""
    tuner = Tuner.of(template, definition, rows, moves_edges=False)
    return template if tuner is None else planned(template, tuner.with_interactions(tuner.examples.network))


def planned(template: Network, fitted: Network) -> Network:
    """A network that has counted a sample, with its terms and no counts, in the template's order."""
    nodes = (fitted.nodes[name] for name in template.nodes if name in fitted.nodes)
    return replace(fitted, nodes={node.name: node.scaled(0.0) if node.learns else node for node in nodes})


class Tuner:
    def __init__(self, examples: Examples, open_bins: Collection[str], definition: Definition) -> None:
        """`open_bins`: the features whose bins may be merged."""
        self.examples, self._open_bins, self._definition = examples, open_bins, definition
        self.tuned = _tunable(examples)
        self.relations = Relations(examples, self.tuned, definition)

    @classmethod
    def of(
        cls, template: Network, definition: Definition, rows: TrainingRows, *, moves_edges: bool
    ) -> "Tuner | None":
        """None if there is nothing to tune."""
        if (label := template.label) is None or label not in rows.columns:
            return None
        if template.nodes[label].is_written and definition.discriminative is not False:
            warn(f"nothing was tuned: tuning changes the table of the label {label}, which is hand-written.")
            return None
        settled = {label, *(name for name, spec in definition.nodes.items() if not spec.leaves_bins_open)}
        open_bins = template.nodes_of(Binned).keys() & rows.columns.keys() - settled if moves_edges else set()
        fine = fine_bins(template, rows, open_bins)
        firsts = (
            replace(node, parents=(label, *(parent for parent in node.parents if parent != label)))
            for node in fine.variables.values()
            if label in node.parents[1:] and not node.is_written
        )
        examples = Examples.of(fine.with_nodes(firsts), rows)
        if examples.classes < 2:
            return None
        tuner = cls(examples, open_bins, definition)
        tuner._check()
        return tuner

    def on(self, examples: Examples) -> "Tuner":
        return Tuner(examples, self._open_bins, self._definition)

    def scorecard(self, settings: Structure) -> Network:
        examples, smooth, nodes = self.examples, self._smooth, self.examples.network.variables
        projection = Projection(examples, self._weights(smooth, examples), smooth.scores)
        if settings.max_features is not None:
            projection.keep_strongest(max(settings.max_features - len(examples.network.leaves), 0))
        lines = {name: self._lines(nodes[name], settings) for name in projection.weights}
        projection.obey(lines)
        binned = examples.network.nodes_of(Binned)
        network = examples.network.with_nodes(
            merged(binned[name], own.groups[own.ranks])
            for name, own in lines.items()
            if name in self._open_bins
        )
        weights, errors = dict(projection.weights), {}
        for name, own in lines.items():
            kept = np.unique(own.groups, return_index=True)[1] if name in self._open_bins else slice(None)
            weights[name] = weights[name][:, kept]
            if examples.classes == 2:
                errors[name] = smooth.errors((name,), _means(own.groups, examples.rows_by_state(name)))[
                    own.groups
                ][kept]
        network = _without(network, set(self.tuned) - weights.keys())
        network = self.relations.as_tree(self._with_directions(network, lines))
        terms = LabelTerms(smooth.table(())[:, 0] + projection.bias, weights, errors=errors)
        network = tuned_network(self._examples_for(network), terms, self._fixed[1], None)
        if examples.classes > 2:
            return network
        return replace(network, points=network.points or Points(), positive=network.positive_name)

    def coarser(self, bins: int) -> Network:
        """The blank network with at most so many bins, which follow each feature's effect."""
        examples, shares, nodes = self.examples, chances(self._smooth.scores), []
        curvature = (shares * (1 - shares)).mean(axis=1, keepdims=True)
        for name, node in examples.network.nodes_of(Binned).items():
            if name in self._open_bins and len(node.edges) >= bins:
                rows = examples.rows_by_state(name)[node.ranks] + 1e-3
                costs = _BALANCE * between(normalise(rows)) ** 2
                if name in self.tuned:
                    costs += segment_costs(self._smooth.table((name,))[:, node.ranks], curvature * rows)
                nodes.append(merged(node, cheapest_runs(costs, bins)))
        return examples.network.with_nodes(nodes)

    @property
    def finds_interactions(self) -> bool:
        """Whether any pair's term has more evidence than the luckiest of so many pairs would."""
        if len(names := self.relations.names) < 2:
            return False
        evidence = pair_evidence(self.examples, names, self._smooth.scores)
        return bool(np.triu(evidence, 1).max() > doubt_among(len(names)))

    def graph_for_interactions(self, bins: int, k: int) -> Network:
        network, names = self.coarser(bins), self.relations.names
        evidence = (
            pair_evidence(self.examples.under(network), names, self._smooth.scores)
            if len(names) > 1
            else None
        )
        return self.relations.as_k_tree(network, k, evidence)

    def with_interactions(self, network: Network) -> Network:
        """Tune this graph. A feature that is to be monotone takes part in no interaction."""
        examples, fixed = self._examples_for(network), self._fixed[1]
        lines = {
            name: Lines(ranks_of(network.variables[name]), direction=self._direction(name, "none"))
            for name in self.tuned
        }
        effects = self.relations.main_effects(
            examples, {name: self._basis_for(network.variables[name]) for name in self.tuned}
        )
        regression = Regression(effects, examples, fixed).fit(0, after=self._smooth)
        if is_constrained := any(own.direction != 0 for own in lines.values()):
            Projection(examples, self._weights(regression, examples), regression.scores).obey(lines)
        monotone = [name for name, own in lines.items() if own.direction]
        families = [
            tuple(member for member in network.nodes[name].scope[1:] if member not in monotone)
            for name in self.tuned
            if name not in monotone
        ]
        if pairs := _best_pairs(examples, families, regression):
            effects = effects | {pair: pair_effect(examples, pair) for pair in pairs}
            regression = Regression(effects, examples, fixed).fit(_ROUNDS_WITH_PAIRS, after=regression)
        weights, bias = self._weights(regression, examples), regression.table(())[:, 0]
        interactions: dict[str, Floats] = {}
        if is_constrained:
            projection = Projection(examples, weights, regression.scores)
            projection.obey(lines)
            weights = projection.weights
        if is_joined := any(len(family) > 1 for family in families):
            scale, shift, interactions = _stacked(examples, regression, fixed, families, pairs)
            weights, bias = {name: scale * table for name, table in weights.items()}, scale * bias + shift
        examples = examples.under(self._with_directions(examples.network, lines))
        return tuned_network(
            examples,
            LabelTerms(bias, weights, interactions),
            fixed,
            monotone if is_joined or self._definition.structure.tunes else None,
        )

    @cached_property
    def _bases(self) -> dict[str, Basis]:
        nodes = self.examples.network.variables
        return {name: basis_of(nodes[name], self.examples.counts_by_label(name)) for name in self.tuned}

    def _basis_for(self, node: Discrete) -> Basis:
        """The fine basis, averaged over each of the node's bins."""
        basis, fine = self._bases[node.name], self.examples.network.nodes[node.name]
        if not (isinstance(node, Binned) and isinstance(fine, Binned)) or basis.matrix is None:
            return basis
        return replace(
            basis, matrix=_means(runs_of(fine, node), self.examples.rows_by_state(node.name)) @ basis.matrix
        )

    @cached_property
    def _fixed(self) -> tuple[list[Leaf], Floats]:
        """The tempered leaves, and the scores of every node that gets no terms."""
        examples = self.examples
        fixed = untuned_scores(examples, examples.counted(examples.scale), self.tuned)
        leaves, scores = tempered_leaves(examples, fixed, lambda start: self._fit(start, 2).scores - start)
        return leaves, fixed + scores

    @cached_property
    def _smooth(self) -> Regression:
        return self._fit(self._fixed[1])

    def _fit(self, fixed: Floats, rounds: int = ROUNDS) -> Regression:
        return Regression(self.relations.main_effects(self.examples, self._bases), self.examples, fixed).fit(
            rounds
        )

    def _weights(self, regression: Regression, examples: Examples) -> dict[str, Floats]:
        return {name: regression.table((name,))[:, : examples.size(name)] for name in self.tuned}

    def _examples_for(self, network: Network) -> Examples:
        return self.examples.under(network.with_nodes(self._fixed[0]))

    def _lines(self, node: Discrete, settings: Structure) -> Lines:
        is_ordered = (
            isinstance(node, Binned) or bool(getattr(node, "ordered", False)) or node.monotone is not None
        )
        ranks = node.ranks if is_ordered and node.ranks is not None else np.zeros(0, dtype=np.intp)
        # With several labels, categories have no order in which to be put together.
        is_merged = node.name in self._open_bins or (
            not isinstance(node, Binned) and self.examples.classes == 2
        )
        return Lines(
            ranks,
            settings.max_bins if is_merged else None,
            float(settings.min_bin_share),
            is_strict=node.name in self._open_bins,
            direction=self._direction(node.name, "auto") if len(ranks) else 0,
        )

    def _direction(self, name: str, default: str) -> int | None:
        """Of the logit, which is that of the label's second state."""
        direction = _DIRECTIONS[self.examples.network.nodes[name].monotone or default]
        return 0 if self.examples.classes > 2 else direction and direction * self._sign

    @cached_property
    def _sign(self) -> int:
        return 1 if self._positive == self.examples.network.nodes[self.examples.label].states[1] else -1

    @cached_property
    def _positive(self) -> str | None:
        return self.examples.counted().positive_name

    def _with_directions(self, network: Network, lines: Mapping[str, Lines]) -> Network:
        """The network with the directions that hold, and the label that they are about."""
        words = {self._sign: "increasing", -self._sign: "decreasing"}
        nodes = [
            replace(node, monotone=words.get(own.direction or 0) if node.monotone != "none" else "none")
            for name, own in lines.items()
            if (node := network.variables[name]).monotone or (own.direction and np.ptp(own.groups[own.ranks]))
        ]
        nodes = [
            replace(node, ordered=True)
            if isinstance(node, Categorical) and node.monotone in words.values()
            else node
            for node in nodes
        ]
        is_about_positive = any(node.monotone in words.values() for node in nodes)
        return replace(
            network.with_nodes(nodes), positive=self._positive if is_about_positive else network.positive
        )

    def _check(self) -> None:
        examples, network = self.examples, self.examples.network
        voters = (
            name for name, node in network.variables.items() if examples.label in node.parents and node.states
        )
        if stuck := [
            name for name in voters if name not in self.tuned and not network.nodes[name].is_written
        ]:
            warn(
                f"{listing(stuck)} could not be tuned, and stayed as counted. "
                "A tuned node's parents must be joined to each other, and fitted from data."
            )
        for name, spec in self._definition.nodes.items():
            if spec.fields.get("monotone") not in ("increasing", "decreasing"):
                continue
            node, others = (
                network.nodes[name],
                [one for one in network.children[name] if one not in self.tuned],
            )
            if examples.classes > 2:
                fault = f"{examples.label} has {examples.classes} states, and a direction needs two"
            elif node.ranks is None:
                fault = "its values are not numbers in order. Make it a binned node"
            elif name not in self.tuned or others:
                fault = f"the table of {name if name not in self.tuned else others[0]} is not tuned"
            else:
                continue
            raise DefinitionError(f"{name} cannot be `monotone`: {fault}.")


def _tunable(examples: Examples) -> list[str]:
    """The label's fitted children whose totals can be folded back to it."""
    network, tuned = examples.network, [examples.label]
    for name in network.order:
        node = network.variables.get(name)
        is_fitted = node is not None and not node.is_written and examples.observed.keys() >= set(node.scope)
        if node and is_fitted and all(network.shape(node.scope)) and examples.label in node.parents:
            tuned += [name] * (host_of(node, tuned, network.nodes) is not None)
    return sorted(tuned[1:])


def _without(network: Network, names: Collection[str]) -> Network:
    nodes = {name: node for name, node in network.nodes.items() if name not in names}
    if needed := [parent for node in nodes.values() for parent in node.parents if parent in names]:
        raise DefinitionError(
            f"`max_features` leaves out {listing(needed)}, on which other nodes depend. Raise it."
        )
    return blank(replace(network, nodes=nodes))


def _means(groups: Integers, rows: Floats) -> Floats:
    """[group, state]: each state's share of its group's rows."""
    return normalise((groups == np.arange(groups.max() + 1)[:, None]) * (rows + 1e-3))


def _best_pairs(
    examples: Examples, families: Collection[Members], regression: Regression
) -> dict[Members, Members]:
    """The pairs whose terms have the most evidence, each with a family that holds it."""
    homes = {pair: family for family in families for pair in combinations(family, 2) if pair[1] == family[-1]}
    if not (names := sorted({name for pair in homes for name in pair})):
        return {}
    table = pair_evidence(examples, names, regression.scores)
    evidence = {pair: table[names.index(pair[0]), names.index(pair[1])] for pair in homes}
    ranked = sorted(homes, key=lambda pair: -evidence[pair])[:_MOST_PAIRS]
    return {pair: homes[pair] for pair in ranked if evidence[pair] > _PAIR_EVIDENCE}


def _stacked(
    examples: Examples,
    regression: Regression,
    fixed: Floats,
    families: list[Members],
    pairs: Mapping[Members, Members],
) -> tuple[float, Floats, dict[str, Floats]]:
    """Weigh the regression, the families' kernel and their counted tables by their scores for rows that each left out.

    It gives the regression's factor, a shift of the bias, and each node's interactions.
    """
    folds = examples.folds(5 if len(examples) <= _FEW_ROWS else 3)
    start = regression.scores_without(folds)
    effect, kernel_tables = FamilyKernel(examples, families).fit(start, folds)
    levels = [list(counted_levels(examples, family)) for family in families]
    scores = np.zeros((2 + max(map(len, levels)), *fixed.shape))
    scores[:2] = start[folds, :, np.arange(len(folds))].T - fixed, effect
    for own in levels:
        scores[2 : 2 + len(own)] += [held_out for held_out, _ in own]
    factors, shift = weigh(
        scores, fixed, examples.labels, examples.weights, (np.arange(len(scores)) < 2).astype(float)
    )
    interactions = {}
    for family, table, own in zip(families, kernel_tables, levels, strict=True):
        total = factors[1] * table + sum(
            factor * level for factor, (_, level) in zip(factors[2:], own, strict=False)
        )
        for pair in (pair for pair, home in pairs.items() if home == family):
            term = regression.table(pair).reshape(-1, *examples.network.shape(pair))
            total = total + factors[0] * align(term, ("", *pair), ("", *family))
        interactions[family[-1]] = align(
            total, ("", *family), ("", *examples.network.nodes[family[-1]].scope[1:])
        )
    return factors[0], shift, interactions
