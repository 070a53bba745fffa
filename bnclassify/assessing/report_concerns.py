"""What a validator should look at before signing, one sentence for each kind of concern.

The lines come as the page shows them, so no sentence names a value or a count that the page withholds.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from bnclassify.assessing.correlations import CorrelatedPair
from bnclassify.assessing.drift import LIMIT, rate_p_value
from bnclassify.assessing.evaluation import Evaluation
from bnclassify.assessing.monitoring import Stability
from bnclassify.assessing.report_lines import LineBlock, ReportLine
from bnclassify.assessing.report_scores import PublicScores
from bnclassify.basics.messages import listing
from bnclassify.learning.remarks import rows_counted
from bnclassify.network.network import Network
from bnclassify.scorecards.card import Scorecard
from bnclassify.scorecards.card_lines import CardLine
from bnclassify.scorecards.card_notes import note_on_base
from bnclassify.tabular.spelling.numbers import percent

# These four are the trade's rules of thumb.
_SUSPICIOUS_INFORMATION, _HIGH_CORRELATION, _SOME_SHIFT, _FOUR_FIFTHS = 0.5, 0.7, 0.1, 0.8
_FEW_ROWS = 100  # behind a line that is worth a doubling of the odds
_TELLING_ROWS = 30  # that give a line or a group a rate worth reading
_SAME_ROWS = 1e-6  # only the training rows have a PSI below this in every feature
_BY_CHANCE, _EXACT = 0.002, 1e9  # for each of ten bands; the rows that stand for a rate which is known
_MOST_NAMED = 6


def concerns_of_table(network: Network, stability: Stability) -> Iterator[str]:
    indices = stability.features["psi"].dropna()
    if rows_counted(network) and len(indices) and (indices < _SAME_ROWS).all():
        yield (
            "These appear to be the rows that the model was fitted to, so the scores flatter it and the stability "
            "says nothing. Report on rows that it has not seen."
        )
    if len(indices) and not stability.passed:
        yield f"The table is not like the training rows: {stability.verdict.removeprefix('FAILED: ')}"
    if stability.score_psi is not None and _SOME_SHIFT < stability.score_psi <= LIMIT:
        yield f"The score's PSI is {stability.score_psi:.3f}. From {_SOME_SHIFT} up, a shift is usually looked into."


def concerns_of_bands(public: PublicScores) -> Iterator[str]:
    if public.whole.bands is None or not public.has_rates:
        return
    worth, last = public.scorer.worth, len(public.score_bands) - 1
    missed = [
        f"{band.low if at < last else 'lowest'} to {band.high if at else 'highest'} "
        f"({percent(band.rate)}, where {percent(band.predicted)} is predicted)"
        for at, band in enumerate(public.score_bands.itertuples())
        if rate_p_value(band.rate, band.rows / worth.copies / worth.unevenness, band.predicted, _EXACT)
        < _BY_CHANCE
    ]
    if missed:
        yield f"The rate is off the predicted one beyond chance in these bands of the score: {_some_of(missed)}."


def concerns_of_card(card: Scorecard, blocks: Sequence[LineBlock]) -> Iterator[str]:
    for note in note_on_base(card.network, card.prior, card.positive_at):
        yield f"{note} If it was set on this table, then the overall calibration shown here is true by construction."
    lines = [(block.node.name, shown, shown.line) for block in blocks for shown in block.lines if shown.line]
    lines.sort(key=lambda one: -abs(one[2].points or 0))
    kinds = {
        "A gap or a special value scores more than any real value, so withholding a value would pay": _beats_values,
        "A gap or a special value costs at least as much as any real value. Check that it will mean the same at "
        "the time of a decision": _costs_more_than_values,
        "Many points rest on few training rows": _rests_on_few,
        "The points run against the line's own rate, as they can where features overlap": _runs_against_rate,
    }
    for sentence, applies in kinds.items():
        if found := [_line_in_words(name, shown) for name, shown, line in lines if applies(card, name, line)]:
            yield f"{sentence}: {_some_of(found)}."
    fitted = (one for one in blocks if one.node.learns)
    if strong := [one for one in fitted if (one.information or 0) > _SUSPICIOUS_INFORMATION]:
        values = _some_of([f"{one.node.name} ({one.information:.2f})" for one in strong])
        yield (
            f"An information value over {_SUSPICIOUS_INFORMATION} can mean that a feature is only known after the "
            f"outcome: {values}."
        )


def _line_in_words(name: str, shown: ReportLine) -> str:
    facts = [f"{shown.points} points"]
    if shown.has_rows:
        facts += [
            f"{shown.rows} of the weight" if "%" in shown.rows else f"{shown.rows} rows",
            f"rate {shown.rate}",
        ]
    return f"{name} {shown.text} ({', '.join(facts)})"


def _some_of(items: Sequence[str]) -> str:
    more = [f"and {len(items) - _MOST_NAMED:,} more"] if len(items) > _MOST_NAMED else []
    return "; ".join([*items[:_MOST_NAMED], *more])


def _is_no_value(card: Scorecard, name: str, line: CardLine) -> bool:
    return not card.network.variables[name].is_ordinary[line.states].any()


def _beats_values(card: Scorecard, name: str, line: CardLine) -> bool:
    return _is_no_value(card, name, line) and (line.points or 0) > card.best_points(name)


def _costs_more_than_values(card: Scorecard, name: str, line: CardLine) -> bool:
    return _is_no_value(card, name, line) and (line.points or 0) <= min(
        card.best_points(name, -1), -float(card.scale.pdo)
    )


def _rests_on_few(card: Scorecard, name: str, line: CardLine) -> bool:
    return abs(line.points or 0) >= card.scale.pdo and line.rows < _FEW_ROWS * card.network.mean_weight


def _runs_against_rate(card: Scorecard, name: str, line: CardLine) -> bool:
    """Whether a line has half a doubling's points, and a rate on the other side of the mean by a standard error."""
    rows, counted = line.rows / card.network.mean_weight, [one for one in card.lines[name] if one.rows > 0]
    if not rows >= _TELLING_ROWS or abs(line.points or 0) < card.scale.pdo / 2:
        return False
    mean = np.average([one.rate for one in counted], weights=[one.rows for one in counted])
    return bool(np.sign(line.points or 0) * (line.rate - mean) > math.sqrt(mean * (1 - mean) / rows))


def concerns_of_pairs(pairs: Sequence[CorrelatedPair]) -> Iterator[str]:
    if high := [pair for pair in pairs if abs(pair.correlation) > _HIGH_CORRELATION]:
        named = _some_of([f"{pair.first} and {pair.second} ({pair.correlation:.2f})" for pair in high])
        yield f"Some features say much the same, so how the weight is split between them is uncertain: {named}."


def concerns_of_groups(scores: Evaluation) -> Iterator[str]:
    """Apply the four-fifths rule to the action that the safest rows get."""
    if scores.groups is None or len(actions := list(scores.score_cutoffs or scores.cutoffs or ())) < 2:
        return
    groups = scores.groups
    ratios = groups.filter([f"{actions[0]}_ratio", f"action_{actions[0]}_ratio"]).iloc[:, -1]
    if len(low := ratios[(ratios < _FOUR_FIFTHS) & (groups["rows"] >= _TELLING_ROWS)].sort_values()):
        named = _some_of(
            [f"{group} ({math.floor(100 * ratio) / 100:.2f} times)" for group, ratio in low.items()]
        )
        yield (
            f"By {groups.index.name}, the most favoured group is {(ratios - 1).abs().idxmin()}. Of those with "
            f"{_TELLING_ROWS} rows or more, these get {actions[0]} under four fifths as often: {named}."
        )


def concerns_of_reasons(card: Scorecard) -> Iterator[str]:
    network = card.network
    bare = [one.text for one in network.reasons_of(card.scored_features) if one.text in one.nodes]
    if network.points and bare:
        yield f"A letter would give only the column's name as the reason for {listing(bare, 20)}."
