"""What a saved file of format 1 means, from the formulas in the docs. It uses nothing of the package."""

import itertools
import math
from fractions import Fraction
from statistics import NormalDist


def log_joint(document, row):
    """log P(row), for a state, a number or a message for every node. Every scalar of the document is text."""
    total = 0.0
    for name, node in document["nodes"].items():
        setting = [row[parent] for parent in node["parents"]]
        if node["type"] == "gaussian":
            normal = _at(node["normal"], setting)
            total += math.log(NormalDist(float(normal["mean"]), float(normal["sd"])).pdf(row[name]))
        else:
            shares = dict(zip(node["states"], row_of(document, node, setting), strict=True))
            states = row[name].split() if node["type"] == "text" else [row[name]]
            total += sum(math.log(shares[state]) for state in states)
    return total


def row_of(document, node, setting):
    """P(state | the parents' states in `setting`)."""
    if "counts" not in node:
        return numbers_at(node, node["probabilities"], setting)
    if "tuning" not in node:
        return level_of(document, node, setting)
    weights = [math.exp(offset) for offset in numbers_at(node, node["tuning"].get("offsets", {}), setting)]
    for depth, power in enumerate(node["tuning"]["weights"]):
        level = level_of(document, node, setting[:depth])
        weights = [weight * share ** float(power) for weight, share in zip(weights, level, strict=True)]
    return _normalised(weights)


def level_of(document, node, first):
    """P(state | the first few parents)."""
    parents = [document["nodes"][parent]["states"] for parent in node["parents"]]
    rows = [
        numbers_at(node, node["counts"], [*first, *rest])
        for rest in itertools.product(*parents[len(first) :])
    ]
    estimator = node.get("estimator", document["estimator"])
    estimator = {"name": estimator} if isinstance(estimator, str) else estimator
    width = len(node["states"])
    if "strength" in node:
        extra = [float(node["strength"]) * share for share in numbers_at(node, node["probabilities"], first)]
    elif estimator["name"] == "hierarchical":
        below = level_of(document, node, first[:-1]) if first else [1 / width] * width
        extra = [float(estimator["strengths"][len(first)]) * share for share in below]
    elif estimator["name"] == "bdeu":
        cells = width * math.prod(map(len, parents[: len(first)]))
        extra = [float(estimator["equivalent_sample_size"]) / cells] * width
    else:
        extra = [float(estimator.get("alpha", estimator["name"] != "mle"))] * width
    return _normalised([sum(column) for column in zip(*rows, extra, strict=True)])


def numbers_at(node, table, setting):
    line = _at(table, setting)
    values = line if isinstance(line, list) else [line.get(state, 0) for state in node["states"]]
    return [float(Fraction(value)) for value in values]


def _at(table, setting):
    for state in setting:
        table = table.get(state, {})
    return table


def _normalised(weights):
    return [weight / sum(weights) for weight in weights]
