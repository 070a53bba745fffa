"""A learned formula against the prior and the cells that it came from, and those cells against the table's rows."""

import math
from collections.abc import Iterator
from functools import partial

from bnclassify.basics.messages import listing
from bnclassify.network.network import Network
from bnclassify.verification.by_hand.calculation import HandNodes
from bnclassify.verification.by_hand.recount import Recount
from bnclassify.verification.by_hand.regression_twin import Totals, hand_regressions
from bnclassify.verification.verdict import Tally

_OPTIMUM = "learned formulas"
_SUMS = "sums, recounted from the data"
_FLAT = 1e-5  # the steepest gradient at which a fit may stop, for each row


def compare_learned_formulas(nodes: HandNodes, tally: Tally) -> list[str]:
    """Check that each learned number is at the optimum, where its gradient is 0. Return what is not covered."""
    gaps = []
    for name, regression in hand_regressions(nodes).items():
        for what, gradient, may_stop in regression.gradients():
            if may_stop and gradient > _FLAT:
                gaps.append(
                    f"the learned {what} in {name}, since a fit stops a cut curve from widening without end"
                )
                continue
            fault = (
                f"the {what} in {name} is not what its prior and its rows give: "
                f"a {'higher' if gradient > 0 else 'lower'} one makes them likelier."
            )
            tally.note(_OPTIMUM, max(abs(gradient) - _FLAT, 0.0), partial(str, fault))
    return gaps


def compare_formula_sums(network: Network, recount: Recount, tally: Tally) -> list[str]:
    """Compare the totals of each formula's cells with the recount. Return what is not covered."""
    for name, regression in recount.regressions.items():
        held, recounted = regression.held_totals(), recount.totals[name]
        titles = ["", *regression.by_number, name]
        for setting in sorted({*held, *recounted}):
            ours, theirs = held.get(setting, {}), recounted.get(setting, {})
            for pair, error in _errors_in_totals(ours, theirs):
                if pair == (0, 0) or name not in recount.shared | recount.by_bin:
                    more = ours.get(pair, 0.0) > theirs.get(pair, 0.0)
                    what = (
                        f"sum of {' × '.join(filter(None, (titles[at] for at in pair)))}"
                        if any(pair)
                        else "number of rows"
                    )
                    where = network.setting(*regression.given(setting))
                    fault = (
                        f"the {what}{f' with {where}' if where else ''} in the cells of {name} is "
                        f"{ours.get(pair, 0.0):.12g}, but the data gives {theirs.get(pair, 0.0):.12g}."
                    )
                    tally.note(_SUMS, 0.0 if more and name in recount.shared else error, partial(str, fault))
    if names := sorted(recount.by_bin - recount.shared):
        return [
            f"the sums of {listing(names)} but for their rows, since some rows name a bin in place of a number"
        ]
    return []


def _errors_in_totals(ours: Totals, theirs: Totals) -> Iterator[tuple[tuple[int, int], float]]:
    """Each total's error, on the scale of its terms. A sum near 0 may be one of large numbers."""

    def size(pair: tuple[int, int]) -> float:
        return max(abs(ours.get(pair, 0.0)), abs(theirs.get(pair, 0.0)))

    for one, other in sorted({*ours, *theirs}):
        scale = max(
            size((one, other)), math.sqrt(size((one, one)) * size((other, other))), 1e-3 * size((0, 0))
        )
        yield (one, other), abs(ours.get((one, other), 0.0) - theirs.get((one, other), 0.0)) / (scale or 1.0)
