"""The columns of `predict --reasons`, for a model in which each finding has a weight of its own."""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np
from sqlglot import exp

from bnclassify.errors import Error
from bnclassify.exchange.sql.dialects import Expression, balanced, choose, first_of, greatest, sql_number
from bnclassify.exchange.sql.sql_rows import SqlRow, whole_points
from bnclassify.exchange.sql.working_columns import WorkingColumns
from bnclassify.network.additive import additive_weights, gives_points
from bnclassify.network.network import Network
from bnclassify.scorecards.card import Scorecard
from bnclassify.tabular.spelling.names import MISSING_STATE

_NO_PUSH = 1e-12
_ENDLESS = 1e300
_LONGEST_CELL = 60


class _Reason(NamedTuple):
    push: Expression  # the reason's strength; 0 where it is no reason
    columns: dict[str, Expression]  # by suffix


def reason_columns(
    network: Network, row: SqlRow, work: WorkingColumns, count: int, is_answered: Expression
) -> dict[str, Expression]:
    """The columns of the `count` strongest reasons, strongest first. Of two that tie, the earlier goes first."""
    in_points = gives_points(network)
    reasons = list((_in_points if in_points else _in_weights)(network, row, work))
    if not reasons:
        raise Error("no feature of this model has a weight, so it can give no reason.")
    keys = work.stage(
        "push", [choose([(is_answered.copy(), reason.push)]).else_(sql_number(0)) for reason in reasons]
    )
    columns: dict[str, Expression] = {}
    ranked = _ranked(keys, min(count, len(reasons)), work)
    for rank, chosen in enumerate([*ranked, *[exp.cast(exp.null(), "INT")] * (count - len(ranked))], 1):
        for suffix in reasons[0].columns:
            options = [(exp.convert(at), reason.columns[suffix].copy()) for at, reason in enumerate(reasons)]
            columns[f"reason_{rank}{suffix}"] = choose(options, chosen.copy())
    return columns


def _ranked(keys: list[Expression], count: int, work: WorkingColumns) -> list[Expression]:
    """A working column for each rank, with the position of its key; NULL once no key is above 0."""
    ranked: list[Expression] = []
    for _ in range(count):
        if ranked:
            left = [choose([(ranked[-1].eq(at), sql_number(0))]).else_(key) for at, key in enumerate(keys)]
            keys = work.stage("push", left)
        (most,) = work.stage("most", [greatest(keys)])
        places = [(key.eq(most), exp.convert(at)) for at, key in enumerate(keys)]
        ranked += work.stage("reason", [choose([(most > sql_number(_NO_PUSH), choose(places))])])
    return ranked


def _in_points(network: Network, row: SqlRow, work: WorkingColumns) -> Iterator[_Reason]:
    """The reasons of `CardReasons`: the points lost against a feature's best ordinary line, added up for each code."""
    card, string = Scorecard.of(network), work.sql.string
    features, losses, findings = card.scored_features, [], []
    for name in features:
        if name in network.leaves:
            points = row.leaf_weight(name, card.positive_at) * sql_number(-float(card.scale.of_weight(1.0)))
            lost = greatest([whole_points(first_of([points, sql_number(0)])), sql_number(0)])
            findings.append(string(name))
        else:
            best = exp.convert(card.best_points(name))
            lost = greatest([first_of([best - row.points(name, card), sql_number(0)]), sql_number(0)])
            findings.append(row.by_state(name, list(map(string, card.findings(name)))))
        losses.append(lost)
    columns = work.stage("lost", [*losses, *findings])
    for reason in network.reasons_of(features):
        places = [at for at, name in enumerate(features) if name in reason.nodes]
        lost_points, texts = [columns[at] for at in places], [columns[len(features) + at] for at in places]
        total = balanced(lost_points, exp.Add)
        finding = texts[0]
        if len(places) > 1:
            finding = choose(
                [
                    (lost.eq(greatest(lost_points)), text)
                    for lost, text in zip(lost_points, texts, strict=True)
                ]
            )
        others = [
            (string(found), string(text))
            for name in reason.nodes
            if name in network.variables
            for found, text in zip(card.findings(name), reason.wording(network.variables[name]), strict=True)
            if text != reason.text
        ]
        wording = choose(others, finding.copy()).else_(string(reason.text)) if others else string(reason.text)
        words = {"": finding, "_code": string(reason.code), "_text": wording}
        yield _Reason(total, words | {"_points": exp.cast(total, "BIGINT")})


def _in_weights(network: Network, row: SqlRow, work: WorkingColumns) -> list[_Reason]:
    """The reasons of `reasons.findings`: weights of evidence either way, each as `name=value (+0.36 for label)`."""
    label, towards, sql = network.variables[network.label or ""], network.positive_state, work.sql
    if linked := [name for name in network.features if set(network.nodes[name].parents) - {label.name}]:
        raise Error(f"the weight of {linked[0]} depends on what else is observed. Give the model `points`.")
    weights, values = additive_weights(network, towards)[1], []
    for name in network.features:
        if name in network.leaves:
            weight = first_of([row.leaf_weight(name, towards), sql_number(0)])
            push, shown = exp.Abs(this=weight.copy()), sql.signed(weight)
        else:
            sizes = np.nan_to_num(np.abs(weights[name]), posinf=_ENDLESS)
            push = first_of([row.by_state(name, list(map(sql_number, sizes))), sql_number(0)])  # type: ignore[assignment]
            shown = row.by_state(name, [sql.string(f"{of_state:+.2f}") for of_state in weights[name]])
        values += [push, shown, sql.spelling_of(name)]
    columns, pushes, texts = iter(work.stage("weight", values)), [], []
    for name, push, shown, cell in zip(network.features, columns, columns, columns, strict=True):  # type: ignore[assignment]
        start = exp.Substring(this=cell.copy(), start=exp.convert(1), length=exp.convert(_LONGEST_CELL - 1))
        short = choose([(exp.Length(this=cell.copy()) > _LONGEST_CELL, _joined(start, sql.string("…")))])
        is_empty = exp.or_(cell.is_(exp.null()), cell.isin("", "nan", "-nan", "NaN"))
        value = first_of([choose([(is_empty, sql.string(MISSING_STATE))]), short, cell])
        ending = sql.string(f" for {label.states[towards]})")
        texts.append(_joined(sql.string(f"{name}="), value, sql.string(" ("), shown, ending))
        pushes.append(push)
    return [
        _Reason(push, {"": text}) for push, text in zip(pushes, work.stage("finding", texts), strict=True)
    ]


def _joined(*parts: Expression) -> Expression:
    return reduce(lambda left, right: exp.DPipe(this=left, expression=right), parts)
