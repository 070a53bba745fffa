"""The standard errors of a card's weights, from the curvature of the log loss in its own lines."""

from collections.abc import Mapping

import numpy as np

from bnclassify.basics.arrays import Floats, Integers
from bnclassify.tuning.examples import Examples
from bnclassify.tuning.logistic_loss import Singles, incidence

# A weight is seldom over 4. This keeps finite the errors of lines that the same rows have.
_PRIOR_PRECISION = 0.25
_WORK, _FEWEST_ROWS = 3e8, 2000  # in multiplications: a large table's curvature comes from its first rows
_MOST_LINES = 4000  # past these the matrix is too large to invert, and the card has no errors
_ROWS_AT_ONCE = 20_000  # all of them at once would set the peak memory of the whole fit


def standard_errors(
    examples: Examples, lines: Mapping[str, Integers], curvature: Singles
) -> dict[str, Floats]:
    """The error of each state's weight, against its feature's mean. `lines` gives each state's line.

    They are those of a logistic regression on the lines, so they do not allow for how the lines were chosen.
    """
    sizes = [int(of_states.max()) + 1 for of_states in lines.values()]
    if not 0 < sum(sizes) <= _MOST_LINES:
        return {}
    rows = min(max(int(_WORK / len(sizes) ** 2), _FEWEST_ROWS), len(examples))
    hessian = _PRIOR_PRECISION * np.eye(sum(sizes) + 1)
    for start in range(0, rows, _ROWS_AT_ONCE):
        block = slice(start, min(start + _ROWS_AT_ONCE, rows))
        cells = [np.append(line_of, -1)[examples.observed[name][block]] for name, line_of in lines.items()]
        design = incidence([*zip(cells, sizes, strict=True), (np.zeros_like(cells[0]), 1)])
        weighted = design * (curvature[block, None].astype(float) * len(examples) / rows)
        hessian += (design.T @ weighted).toarray()
    covariance = np.linalg.inv(hessian)
    errors = {}
    for (name, of_states), size, end in zip(lines.items(), sizes, np.cumsum(sizes), strict=True):
        shares = np.bincount(of_states, examples.rows_by_state(name))
        centred = np.eye(size) - shares / max(shares.sum(), 1e-300)
        variances = ((centred @ covariance[end - size : end, end - size : end]) * centred).sum(axis=1)
        errors[name] = np.sqrt(np.maximum(variances, 0))[of_states]
    return errors
