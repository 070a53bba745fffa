"""The fit of `structure: scorecard`: smooth weights from the regression, cut down to a few lines of whole points."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from bnclassify.basics.arrays import Floats, Integers
from bnclassify.learning.columns.gaps import with_every_gap, with_every_word
from bnclassify.learning.columns.left_out import Useless
from bnclassify.learning.counting import blank
from bnclassify.learning.structures.feature_information import information_in
from bnclassify.learning.training_rows import TrainingRows
from bnclassify.network.additive import Points, why_not_additive
from bnclassify.network.model_file.definition import Definition
from bnclassify.network.network import Network
from bnclassify.network.nodes import Binned
from bnclassify.network.tables.terms import DECIMALS
from bnclassify.scorecards.card_errors import standard_errors
from bnclassify.scorecards.card_rules import CardRules
from bnclassify.tuning.fine_bins import merged
from bnclassify.tuning.line_rules import LineRules
from bnclassify.tuning.monotone import Directions
from bnclassify.tuning.projection import Aim, Projection
from bnclassify.tuning.regression import ROUGH
from bnclassify.tuning.tuned_network import LabelTerms, tuned_network
from bnclassify.tuning.tuner import Tuner, planned
from bnclassify.tuning.weight_shapes import WeightShape
from bnclassify.tuning.weights_of_evidence import with_weights_of_evidence


@dataclass(frozen=True)
class _Style:
    line_price: float  # in nats over all the rows: dearer lines make a shorter, less accurate card
    aim: Aim
    is_short: bool  # weak features go, and points follow the rates


_SHORT, _LONG = _Style(0.25, Aim(labels=0.8, ridge=0.13), True), _Style(0.05, Aim(), False)
# The χ² that a feature must add to the others, if its own rates clearly differ, and if they do not. A lower first
# keeps more features, which helps partial rows. The second is more than shapes and cuts gain when fitted to noise.
_LEAST_STRENGTH, _LEAST_UNTOLD_STRENGTH = 1.5, 18.0
_DOUBT = 3.0  # about one column of noise in 800 has rates that differ so clearly
_LEAST_WHOLE_PDO = 1  # on a coarser scale, one point would more than double the odds


def scorecard_structure(template: Network, definition: Definition, rows: TrainingRows) -> Network:
    template = with_every_gap(with_every_word(template, definition, rows), definition, rows)
    if (tuner := Tuner.of(template, definition, rows)) is None:
        return template
    # The shapes and the labels settle a card of two labels, so a better smooth model would only take time.
    card, left_out = _fit_card(replace(tuner, effort=ROUGH) if tuner.examples.classes == 2 else tuner, _SHORT)
    for name in filter(left_out.__contains__, template.nodes):
        rows.leave_out(name, left_out[name])
    return planned(template, card)


def long_card(tuner: Tuner) -> Network:
    """The additive candidate of `auto`, which is judged by its accuracy alone. It keeps every feature."""
    return _fit_card(tuner, _LONG)[0]


def _fit_card(tuner: Tuner, style: _Style) -> tuple[Network, dict[str, Useless]]:
    """Fit a card, and say why each feature that it lacks was left out."""
    examples, directions, network = tuner.examples, Directions(tuner), tuner.examples.network
    card_rules = CardRules(tuner, directions, style.line_price, follows_rates=style.is_short)
    rules = {name: card_rules.of(network.variables[name]) for name in tuner.tuned}
    scale, has_two_labels = network.points or Points(), examples.classes == 2
    is_whole = has_two_labels and (scale.pdo >= _LEAST_WHOLE_PDO if scale.whole is None else scale.whole)
    unit = scale.unit if is_whole else 10.0**-DECIMALS
    projection = Projection(examples, tuner.smooth.weights, tuner.smooth.scores, rules, style.aim)
    left_out = _project(tuner, projection, _least_strengths(tuner, rules) if style.is_short else {}, unit)

    lines = {name: rules[name].lines(weights) for name, weights in projection.weights.items()}
    errors = standard_errors(examples, lines, projection.curvature[0]) if has_two_labels else {}
    shapes = {name: _shape_of(rules[name], projection.weights[name], style) for name in lines}
    network, kept = _with_merged_bins(tuner, directions.recorded(network, shapes), lines)
    neutral = {name: rules[name].neutral[rules[name].blocks[kept[name]]] for name in lines}
    terms = LabelTerms(
        # With no feature to take it up, a bias would only bend the answer to no evidence.
        (tuner.smooth.bias + projection.bias) * bool(lines),
        {name: projection.weights[name][:, kept[name]] for name in lines},
        errors={name: errors[name][kept[name]] * ~neutral[name] for name in errors},
    )
    nodes = {name: node for name, node in network.nodes.items() if name not in left_out}
    # In a long card, a feature without points may still stand in for one that is hidden.
    joined = {name: lines[name][at] if style.is_short else np.arange(len(at)) for name, at in kept.items()}
    tree = tuner.relations.as_tree(blank(replace(network, nodes=nodes)), joined)
    # The few lines of a short card leave its offsets little to gain from rows with hidden cells.
    hides_cells = not (style.is_short and has_two_labels)
    network = tuned_network(tuner.examples_for(tree), terms, tuner.untuned[1], None, hides_cells=hides_cells)
    if why_not_additive(network) or not network.variables[examples.label].probabilities.all():
        return network, left_out
    network = with_weights_of_evidence(network, unit, neutral)
    return replace(network, points=replace(scale, whole=is_whole or scale.whole)), left_out


def _least_strengths(tuner: Tuner, rules: Mapping[str, LineRules]) -> dict[str, float]:
    """The features that may be left out, each with the χ² that it must be worth."""
    definition, least = tuner.definition, {}
    listed = {*(definition.features or ()), *(definition.earlier_lines or ())}
    for name in rules:
        if name not in listed and not tuner.examples.network.children[name]:
            counts = tuner.examples.counts_by_label(name)
            information = information_in(counts[None], counts.shape[:1], counts.shape[1:])
            do_rates_differ = rules[name].trend or information.beyond_chance(_DOUBT).item() > 0
            least[name] = _LEAST_STRENGTH if do_rates_differ else _LEAST_UNTOLD_STRENGTH
    return least


def _project(
    tuner: Tuner, projection: Projection, least: Mapping[str, float], unit: float
) -> dict[str, Useless]:
    """Bring the weights under their rules, and to multiples of `unit`. Return the features that went, and why."""
    network, rules = tuner.examples.network, projection.rules

    def drop_weak(*, merges: bool) -> dict[str, Useless]:
        dropped = projection.drop_weakest(least, len(rules), merges=merges)
        return {
            name: Useless.AGAINST_RATES if rules[name].is_against else Useless.NO_GAIN for name in dropped
        }

    # Merging a feature's states into lines weakens it, but is slow, so most of the weak ones go before that.
    projection.sweep(2, merges=False)
    left_out = drop_weak(merges=False)
    if (most := tuner.definition.structure.max_features) is not None:
        childless = {name: 1e-9 for name in projection.weights if not network.children[name]}
        weakest = projection.drop_weakest(childless, max(most - len(network.leaves), 0), merges=False)
        left_out |= dict.fromkeys(weakest, Useless.WEAKEST)
    projection.sweep(1, merges=True)
    left_out |= drop_weak(merges=True)
    # The last steps are on the lines themselves, as those of a refit will be, so that a refit keeps them.
    for name, weights in projection.weights.items():
        rules[name].fix_lines(weights)
    projection.sweep(2, merges=False)
    projection.rescale()
    return left_out | dict.fromkeys(projection.round_to(unit, least), Useless.NO_GAIN)


def _shape_of(rules: LineRules, weights: Floats, style: _Style) -> WeightShape | None:
    """The shape that a feature's final weights have, if the card vouches for one."""
    is_constrained = rules.shape is not WeightShape.FREE
    steps = set(np.sign(np.diff(rules.of_blocks(weights)[0, rules.order]))) - {0}
    if not (steps and is_constrained):
        return None
    if len(steps) == 1:
        return WeightShape.RISING if steps == {1} else WeightShape.FALLING
    return rules.shape if style.is_short else None


def _with_merged_bins(
    tuner: Tuner, network: Network, lines: Mapping[str, Integers]
) -> tuple[Network, dict[str, Integers]]:
    """Make one bin of each line of fine bins. Give, for each feature, an old state that stands for each new one."""
    kept: dict[str, Integers] = {name: np.arange(len(of_states)) for name, of_states in lines.items()}
    nodes = []
    for name, node in network.nodes_of(Binned).items():
        if name in lines and name in tuner.open_bins:
            starts = np.diff(lines[name][node.ranks], prepend=-1) != 0
            kept[name] = np.append(np.flatnonzero(starts), kept[name][node.bin_count :])
            nodes.append(merged(node, starts.cumsum()))
    return network.with_nodes(nodes), kept
