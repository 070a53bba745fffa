"""Choosing one label, and its log-odds against all the others."""

import numpy as np

from bnclassify.basics.arrays import Floats, log_sum_exp, softmax
from bnclassify.basics.messages import suggest
from bnclassify.errors import EvidenceError
from bnclassify.inference.batch.table_prediction import label_of
from bnclassify.model import Model, compiled_engine, network_of, solved_for
from bnclassify.network.nodes import Discrete
from bnclassify.tabular.spelling.names import spell


def label_shares(model: Model) -> Floats:
    """The labels' shares of the training rows, smoothed as the model smooths them and never tuned."""
    label = label_of(network_of(model))
    if label.counts is not None and not label.parents and label.counts.any():
        return label.concentration / label.concentration.sum()
    return softmax(compiled_engine(solved_for(model)).joint({}, label.name).logs)


def chosen_label(model: Model, state: object) -> int:
    """Find the position of a state of the label. None gives the model's `positive`, or else the rarest."""
    label = label_of(network_of(model))
    if (state := network_of(model).positive if state is None else state) is not None:
        return position_of(label, state)
    shares = label_shares(model)
    occurs = label.counts > 0 if label.counts is not None and label.counts.ndim == 1 else shares > 0
    shares = np.where(occurs, shares, np.inf)
    return int(np.flatnonzero(shares <= shares.min() * (1 + 1e-12))[-1])


def position_of(node: Discrete, state: object) -> int:
    position = node.names.find(state)
    if position is None:
        raise EvidenceError(
            f"{node.name} has no state {state}. {suggest(spell(state), node.states, 'states')}"
        )
    return position


def check_rivals(node: Discrete) -> None:
    if len(node.states) < 2:
        raise EvidenceError(f"{node.name} has only one state, so there is nothing to weigh it against.")


def log_odds(logs: Floats, towards: int) -> Floats:
    """The log-odds of one state against all the others, from logs[state, ...]. They are NaN if all are impossible."""
    others = logs[1 - towards] if len(logs) == 2 else log_sum_exp(np.delete(logs, towards, axis=0), 0)
    with np.errstate(invalid="ignore"):
        return logs[towards] - others
