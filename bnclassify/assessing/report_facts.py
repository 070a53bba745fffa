"""What the report says of the model itself, in a validator's words: its features, reasons, rules and checks."""

import re
from collections import defaultdict
from collections.abc import Iterator

from bnclassify.assessing.monitoring import Stability
from bnclassify.assessing.report_lines import PublicLines
from bnclassify.basics.messages import listing, plural
from bnclassify.basics.printing import Section
from bnclassify.learning.columns.cell_remarks import unit_in_words
from bnclassify.learning.remarks import rows_counted
from bnclassify.network.additive import has_whole_points
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete, Node
from bnclassify.scorecards.card import Scorecard
from bnclassify.tabular.sources import Source
from bnclassify.tabular.spelling.numbers import percent, write_number
from bnclassify.verification.verdict import Verification

# The verifier's routes that bear on a decision, by what they show. Any other is listed only if it fails.
_CHECKS = {
    "The probabilities of single cases and of tables": (
        "variable elimination",
        "compiled engine",
        "predict_proba",
    ),
    "The answers that the model file says it must give": ("the file's checks",),
    "Each score is the base plus its lines' points": ("points", "whole points", "additivity, for every row"),
    "The points keep to their directions and groups": (
        "monotonicity, for every row",
        "one turn, for every row",
        "groups, for every row",
    ),
    "The weights behind the reasons": ("explain", "reasons"),
}
_PLAIN_WORDS = {
    r"the rest of the .*? evidence patterns": "every other combination of values",
    r"the counts \(give the data to recount them\)": "the counts of the training rows",
    r"the choice of tuned terms \(.*?\)": "that the weights are a good fit to those rows",
    "hand-written tables": "hand-written probabilities",
}


def feature_section(network: Network, lines: PublicLines) -> Section:
    nodes = [block.node for block in lines.blocks]
    gap_lines = {name for name, node in network.variables.items() if node.gap_is_state}
    columns = {
        "feature": [node.name for node in nodes],
        "holds": list(map(_holds, nodes)),
        "an empty cell": ["has a line" if node.name in gap_lines else "counts as unknown" for node in nodes],
        "description": [node.description or "" for node in nodes],
    }
    columns = {name: cells for name, cells in columns.items() if any(cells)}
    return Section("", list(columns), list(zip(*columns.values(), strict=True)), names=len(columns))


def _holds(node: Node) -> str:
    if node.unit:
        return unit_in_words(node).replace(node.name, "numbers", 1)
    is_number = node.takes_numbers or (isinstance(node, Discrete) and node.ordered)
    return "numbers" if is_number else "text" if node.takes_messages else "categories"


def reason_section(network: Network, card: Scorecard | None) -> Section | None:
    """Lay out the reasons that a letter can give. A card's come with the most points that each can stand for."""
    reasons = network.reasons_of(card.scored_features if card else network.features)
    if not (network.points or any(node.reason for node in network.nodes.values())):
        return None
    rows = [[reason.code, reason.text, listing(reason.nodes, 200)] for reason in reasons]
    if card is None:
        return Section("", ("code", "wording", "features"), rows, names=3)
    for row, reason in zip(rows, reasons, strict=True):
        has_lines = all(name in card.in_use for name in reason.nodes)
        lost = (card.best_points(name) - card.state_points[name].min() for name in reason.nodes)
        row.append(str(sum(lost)) if has_lines else "")
    return Section("", ("code", "wording", "features", "most points lost"), rows, names=3)


def left_out_sentences(
    network: Network,
    source: Source,
    weight: str | None,
    unlabelled: int,
    stability: Stability,
    idle: list[str],
) -> Iterator[str]:
    used, matched = source.match(network.nodes), source.match(network.left_out)
    by_reason = defaultdict(list)
    for name, reason in network.left_out.items():
        by_reason[reason].append(matched.get(name, name))
    for reason, names in by_reason.items():
        yield f"The model does not use: {listing(names, 200)} ({reason})."
    if others := [one for one in source.columns if one not in {*used.values(), *matched.values(), weight}]:
        yield f"The model does not use: {listing(others, 200)} (with no reason on record, as when the fit ignores one)."
    if idle:
        yield f"Features without points: {listing(idle, 200)}."
    if absent := [name for name in network.features if name not in used and name not in network.hidden]:
        yield f"Features that the table lacks, which were unknown in every row: {listing(absent, 200)}."
    if unlabelled:
        yield f"Not scored, for want of a label: {plural(unlabelled, 'row')}."
    if unseen := [
        f"{one.node} ({percent(one.unseen)})" for one in stability.features.itertuples() if one.unseen > 0
    ]:
        yield f"Features with values that the model never saw, and their share of the table: {listing(unseen, 200)}."


def constraint_sentences(network: Network) -> Iterator[str]:
    for direction, verb in (("increasing", "falls"), ("decreasing", "rises")):
        if names := [name for name, node in network.variables.items() if node.monotone == direction]:
            yield (
                f"All else equal, the probability of {network.label} = {network.positive_name} never {verb} with "
                f"{listing(names, 200)}. Gaps and special values are exempt."
            )
    turning = [name for name, node in network.variables.items() if node.monotone == "auto"]
    if turning and has_whole_points(network):
        yield f"The points of {listing(turning, 200)} change direction at most once."
    for name, node in network.variables.items():
        if node.groups:
            yield f"{name} has {plural(len(node.groups), 'group')} of states that were told to share a line."
    if network.checks:
        yield f"The model file states {plural(len(network.checks), 'check')}, which the verification holds it to."
    for action, costs in network.costs.items():
        prices = ", ".join(
            f"{write_number(cost)} if {network.label} = {state}" for state, cost in costs.items()
        )
        yield f"The action {action} costs {prices}."


def check_section(verification: Verification) -> Section:
    rows, listed = [], {name for names in _CHECKS.values() for name in names}
    others = {one.name: (one.name,) for one in verification.routes if one.failed and one.name not in listed}
    for title, names in (_CHECKS | others).items():
        if routes := [route for route in verification.routes if route.name in names]:
            compared, failed = sum(one.compared for one in routes), sum(one.failed for one in routes)
            rows.append((title, f"{compared:,}", f"{failed:,}"))
    return Section("", ("check", "figures compared", "failed"), rows)


def limit_sentences(network: Network, verification: Verification) -> list[str]:
    """What the checks did not cover, and what the page takes on trust."""

    def plain(items: list[str]) -> str:
        text = "; ".join(items) or "nothing"
        for ours, theirs in _PLAIN_WORDS.items():
            text = re.sub(ours, theirs, text)
        return text

    held_out = "that the table's rows were held out"
    held_out += " of the fit" if rows_counted(network) else ", and played no part in writing the model"
    return [
        f"Not covered: {plain([*verification.not_covered])}.",
        f"Taken on trust: {plain([held_out, *verification.taken_on_trust])}.",
    ]
