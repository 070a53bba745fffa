"""How long a scorecard is, and how many of its shapes a validator would query: ours and optbinning's, alike."""

import numpy as np
from scipy.stats import spearmanr

import bnclassify as bn

CLEAR = 4  # standard errors of a rank correlation
FIGURES = ["features", "lines", "zigzags", "against"]


def ours(model, second_label):
    """For each feature with points: its lines, and if it is a number the rows and weight of each of its ranges."""
    card = bn.scorecard(model, second_label)
    for name in card.in_use:
        node, lines = card.network.variables[name], card.lines[name]
        ranges = [line for line in lines if line.is_range and node.is_ordinary[line.states].any()]
        yield name, len(lines), [line.rows for line in ranges], [line.weight for line in ranges]


def optbinning(model):
    """The same. A line that has no rows, as its `Special` never does here, is not counted."""
    for name, table in model.table(style="detailed").query("Count > 0").groupby("Variable"):
        is_number = model.binning_process_.get_binned_variable(name).dtype == "numerical"
        ranges = table[~table.Bin.astype(str).isin(["Special", "Missing"]) & is_number]
        if len(table) > 1:
            yield name, len(table), ranges.Count.tolist(), (ranges.WoE * ranges.Coefficient).tolist()


def figures(features, train, labels):
    """A zigzag turns twice. A number is against its rates if they clearly go one way, and its weights the other."""
    found = dict.fromkeys(FIGURES, 0)
    for name, lines, rows, weights in features:
        steps = np.sign(np.diff(weights))
        found["features"] += 1
        found["lines"] += lines
        found["zigzags"] += np.count_nonzero(np.diff(steps[steps != 0])) > 1
        if steps.any() and train[name].dtype.kind in "if":
            has_value, ranks = train[name].notna(), np.cumsum(rows) - np.divide(rows, 2)
            rates = spearmanr(train[name][has_value], labels[has_value]).statistic * has_value.sum() ** 0.5
            found["against"] += abs(rates) > CLEAR and rates * np.cov(ranks, weights, aweights=rows)[0, 1] < 0
    return found
