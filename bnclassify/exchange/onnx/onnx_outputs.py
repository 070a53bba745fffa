"""The outputs of an ONNX graph, from the rows' log joints and their cells as they were read."""

import math
from collections.abc import Iterator, Mapping
from functools import partial, reduce
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from bnclassify.exchange.onnx.onnx_cells import OnnxReading, is_usable
from bnclassify.exchange.onnx.onnx_graph import Graph, Tensor
from bnclassify.inference.batch.scoring_plan import LOG_ZERO, ScoringPlan
from bnclassify.inference.posterior import TIE
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete
from bnclassify.scorecards.card import Scorecard

_NO_INTEGER = -(2**63)  # stands for no answer
_MOST_POINTS = 2.0**53


def output_names(network: Network) -> list[str]:
    return ["prediction", "probabilities", *(["score"] if network.points is not None else []), "unread"]


def add_outputs(
    graph: Graph, plan: ScoringPlan, logs: Tensor, readings: Mapping[str, OnnxReading]
) -> Iterator[Any]:
    """Add each of `output_names` to the graph, from logs[N, label], and give its description."""
    label, peak = plan.network.variables[plan.target], graph("ReduceMax", logs, [1])
    faults = [reading.is_unread_number for reading in readings.values() if reading.is_unread_number]
    is_answered = reduce(
        partial(graph, "And"),
        (graph("Not", fault) for fault in faults),
        graph("Greater", peak, LOG_ZERO / 10),
    )
    logs = graph("Sub", logs, peak)
    yield _prediction(graph, label, logs, is_answered)

    weights = graph("Where", graph("Greater", logs, LOG_ZERO / 10), graph("Exp", logs), 0.0)
    shares = graph("Div", weights, graph("ReduceSum", weights, [1]))
    graph("Where", is_answered, shares, math.nan, output="probabilities")
    yield helper.make_tensor_value_info("probabilities", TensorProto.DOUBLE, ["N", len(label.states)])

    if plan.network.points is not None:
        score = graph("Where", is_answered, _card_score(graph, plan, logs, readings), _NO_INTEGER)
        yield _integer_output(graph, "score", score)

    flags = [reading.is_unread for reading in readings.values() if reading.is_unread]
    counts = (graph("Cast", flag, to=TensorProto.INT64) for flag in flags)
    zeros = graph("Expand", 0, graph("Shape", peak))
    yield _integer_output(graph, "unread", reduce(partial(graph, "Add"), counts, zeros))


def _prediction(graph: Graph, label: Discrete, logs: Tensor, is_answered: Tensor) -> Any:
    places = graph(
        "Where", graph("GreaterOrEqual", logs, -TIE), np.arange(len(label.states)), len(label.states)
    )
    best = graph("Where", is_answered, graph("ReduceMin", places, [1]), -1)
    is_whole = all(type(state) is int and abs(state) < 2**63 for state in label.typed_states)
    states = [*label.typed_states, _NO_INTEGER] if is_whole else [*label.states, ""]
    graph("Gather", states, graph("Squeeze", best, [1]), output="prediction")
    return helper.make_tensor_value_info(
        "prediction", TensorProto.INT64 if is_whole else TensorProto.STRING, ["N"]
    )


def _card_score(graph: Graph, plan: ScoringPlan, logs: Tensor, readings: Mapping[str, OnnxReading]) -> Tensor:
    """The score as in `Scorecard.scores`: the base plus the row's points, or else its exact log-odds in points."""
    card, total = Scorecard.of(plan.network), graph.constant(0.0)
    # The total is NaN for a row that the card cannot add up: a code of -1 picks the last entry.
    for name in card.in_use:
        total = graph(
            "Add", total, graph("Gather", [*card.state_points[name], math.nan], readings[name].values)
        )
    for name in plan.leaves:
        total = graph("Where", is_usable(graph, readings[name].values, plan.gap_spellings), math.nan, total)
    positive, other = (graph("Gather", logs, [at], axis=1) for at in (card.positive_at, 1 - card.positive_at))
    points = graph("Mul", graph("Sub", positive, other), card.scale.of_weight(1.0))
    exact = graph("Round", graph("Add", points, card.scale.of_log_odds(0.0)))
    score = graph("Where", graph("Equal", total, total), graph("Add", total, float(card.base)), exact)
    return graph("Cast", graph("Clip", score, -_MOST_POINTS, _MOST_POINTS), to=TensorProto.INT64)


def _integer_output(graph: Graph, name: str, column: Tensor) -> Any:
    graph("Squeeze", column, [1], output=name)
    return helper.make_tensor_value_info(name, TensorProto.INT64, ["N"])
