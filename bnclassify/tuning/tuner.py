"""The additive regression that every tuned model sets out from."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

from bnclassify.basics.arrays import Floats
from bnclassify.basics.messages import listing
from bnclassify.errors import warn
from bnclassify.learning.training_rows import TrainingRows
from bnclassify.network.model_file.definition import Definition
from bnclassify.network.network import Network
from bnclassify.network.nodes import Binned, Leaf
from bnclassify.network.normalising import host_of
from bnclassify.tuning.effect_priors import Basis, basis_of
from bnclassify.tuning.examples import Examples
from bnclassify.tuning.feature_relations import Relations
from bnclassify.tuning.fine_bins import fine_bins
from bnclassify.tuning.regression import THOROUGH, Effort, Regression
from bnclassify.tuning.untuned_nodes import tempered_leaves, untuned_scores


@dataclass(frozen=True, eq=False)
class Tuner:
    examples: Examples
    open_bins: Collection[str]  # the features whose bins may be merged
    definition: Definition
    effort: Effort = THOROUGH

    @classmethod
    def of(cls, template: Network, definition: Definition, rows: TrainingRows) -> "Tuner | None":
        """Prepare the rows and fine bins for tuning. Return None if there is nothing to tune."""
        if (label := template.label) is None or label not in rows.columns:
            return None
        if template.nodes[label].is_written and definition.discriminative is not False:
            warn(f"nothing was tuned: tuning changes the table of the label {label}, which is hand-written.")
            return None
        settled = {label, *(name for name, spec in definition.nodes.items() if not spec.leaves_bins_open)}
        binned = template.nodes_of(Binned).keys() & rows.columns.keys()
        fine = fine_bins(template, rows, open_bins := binned - settled if definition.structure.tunes else ())
        children = [node for node in fine.variables.values() if label in node.parents and not node.is_written]
        label_first = (
            replace(node, parents=tuple(sorted(node.parents, key=label.__ne__))) for node in children
        )
        tuner = cls(Examples.of(fine.with_nodes(label_first), rows), open_bins, definition)
        if left_out := [
            one.name for one in children if one.name not in tuner.tuned and tuner.examples.size(one.name)
        ]:
            advice = "A tuned node's parents must be joined to each other, and fitted from data."
            warn(f"{listing(left_out)} could not be tuned, and stayed as counted. {advice}")
        return tuner if tuner.examples.classes > 1 else None

    @cached_property
    def tuned(self) -> list[str]:
        """The nodes to tune are the label's fitted children whose totals can be passed back to it."""
        network, tuned = self.examples.network, [self.examples.label]
        for node in (network.nodes[name] for name in network.order if name in network.variables):
            is_seen = self.examples.observed.keys() >= set(node.scope) and all(network.shape(node.scope))
            if (
                is_seen
                and not node.is_written
                and tuned[0] in node.parents
                and host_of(node, tuned, network.nodes)
            ):
                tuned.append(node.name)
        return sorted(tuned[1:])

    @cached_property
    def relations(self) -> Relations:
        return Relations(self.examples, self.tuned, self.definition)

    @cached_property
    def bases(self) -> dict[str, Basis]:
        nodes = self.examples.network.variables
        return {name: basis_of(nodes[name], self.examples.counts_by_label(name)) for name in self.tuned}

    @cached_property
    def untuned(self) -> tuple[list[Leaf], Floats]:
        """The tempered leaves, and the scores of every node that gets no terms."""
        fixed = untuned_scores(self.examples, self.tuned)
        leaves, scores = tempered_leaves(
            self.examples, fixed, lambda start: self._fit(start, 2).scores - start
        )
        return leaves, fixed + scores

    @cached_property
    def smooth(self) -> Regression:
        return self._fit(self.untuned[1], self.effort.rounds)

    def _fit(self, fixed: Floats, rounds: int) -> Regression:
        effects = self.relations.effects(self.examples, self.bases)
        return Regression(effects, self.examples, fixed, self.effort).fit(rounds)

    def examples_for(self, network: Network) -> Examples:
        return self.examples.under(network.with_nodes(self.untuned[0]))


def planned(template: Network, fitted: Network) -> Network:
    """Empty the counts of a network that was fitted to a sample, keeping its terms, in the template's order."""
    nodes = (fitted.nodes[name] for name in template.nodes if name in fitted.nodes)
    return replace(fitted, nodes={node.name: node.scaled(0.0) if node.learns else node for node in nodes})
