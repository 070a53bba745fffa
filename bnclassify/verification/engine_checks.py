"""Each engine's answers and tables, against the ones worked out by hand."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from bnclassify.basics.messages import plural
from bnclassify.errors import ImpossibleEvidenceError, LimitError
from bnclassify.inference.batch.coded_rows import BatchReader, source_for
from bnclassify.model import Model, compiled_engine, elimination_engine, network_of
from bnclassify.network.nodes import Node
from bnclassify.tabular.spelling.names import MISSING_STATE
from bnclassify.verification.by_hand.calculation import HandNodes, rests_on_bins
from bnclassify.verification.by_hand.exact_amounts import Amount, add
from bnclassify.verification.cases import Case
from bnclassify.verification.verdict import Tally

ENGINES = {"elimination": "variable elimination", "compiled": "compiled engine"}
# A float holds 16 digits, so beyond this size of log joint the tolerance grows in step.
_LARGE_LOG = 1e4
# The mean and the variance in a narrow bin are small differences of floats, and a sharp curve magnifies their
# rounding. So what rests on them has a tolerance that is this many times as wide, as a share of the log.
_ROUGH = 1e4
_MOST_CELLS = 200_000  # if the tables have more cells in all, a sample of their rows is compared
_FEWEST_ROWS = 20  # that sample has at least this many rows of each table


@dataclass(frozen=True)
class WorkedCase:
    """A case with its answer by hand."""

    case: Case
    joints: Sequence[Amount]
    work: Callable[[], str]
    is_rough: bool  # it takes the bins of a curve for numbers

    @cached_property
    def log_joints(self) -> list[float]:
        return [joint.log for joint in self.joints]

    @cached_property
    def posterior(self) -> list[float] | None:
        total = add(self.joints)
        return [float((joint / total).value) for joint in self.joints] if total.fraction else None


def compare_queries(model: Model, worked: WorkedCase, tally: Tally) -> list[str]:
    """Ask both engines one case, and return the routes that refused it as too large."""
    refused, variables = [], network_of(model).variables
    evidence = {  # as a record has it
        name: None if value == MISSING_STATE and name in variables and variables[name].gap_is_state else value
        for name, value in worked.case.evidence.items()
    }
    for engine, route in ENGINES.items():
        try:
            answer = model.query(evidence, target=worked.case.target, engine=engine)
        except ImpossibleEvidenceError:
            _compare_answer(route, worked, None, [-math.inf] * len(worked.joints), tally)
        except LimitError:
            refused.append(route)
        else:
            _compare_answer(route, worked, list(answer.values()), list(answer.log_joint.values()), tally)
    return refused


def compare_predictions(model: Model, nodes: HandNodes, cases: Sequence[WorkedCase], tally: Tally) -> None:
    """Predict the cases that a table can hold as the rows of one table, and compare each row's answer."""
    network = network_of(model)
    rows = [
        worked
        for worked in cases
        if worked.case.target == network.label
        and not any(
            nodes[name].is_variable and isinstance(nodes[name].plain(value), dict)
            for name, value in worked.case.evidence.items()
        )
    ]
    if not rows or network.label is None:
        return

    def cells_of(row: WorkedCase, unusual: bool) -> list[object]:
        return [nodes[name].as_cell(row.case.evidence.get(name), unusual=unusual) for name in network.nodes]

    again = [row for row in rows if cells_of(row, True) != cells_of(row, False)]
    cells = [cells_of(row, False) for row in rows] + [cells_of(row, True) for row in again]
    rows += again
    table = pd.DataFrame(cells, columns=list(network.nodes), dtype=object)
    source = source_for(network, table, {"missing": []})
    posteriors = model.predict_proba(source).to_numpy().tolist()
    observed = BatchReader(network, source, network.features).observe(next(source.batches()))
    logs, offsets = compiled_engine(model).score(observed, len(rows), network.label)
    for row, posterior, log_joints in zip(rows, posteriors, (logs + offsets).T.tolist(), strict=True):
        _compare_answer(
            "predict_proba", row, None if all(map(math.isnan, posterior)) else posterior, log_joints, tally
        )


def _compare_answer(
    route: str, worked: WorkedCase, posterior: list[float] | None, logs: list[float], tally: Tally
) -> None:
    errors = [
        log_error(got, wanted, worked.is_rough) for got, wanted in zip(logs, worked.log_joints, strict=True)
    ]
    if posterior is not None and worked.posterior is not None:
        scale = _scale_of(max(worked.log_joints), worked.is_rough)
        errors += [abs(got - wanted) / scale for got, wanted in zip(posterior, worked.posterior, strict=True)]
    elif posterior != worked.posterior:
        errors.append(math.inf)

    def message() -> str:
        return (
            f"{worked.case} is {shown(posterior)} with log joints {shown(logs)}, "
            f"but by hand it is {shown(worked.posterior)} with {shown(worked.log_joints)}."
        )

    tally.note(route, float(np.max(errors)), message, worked.work)


def log_error(got: float, wanted: float, is_rough: bool = False) -> float:
    """How far a log is from the one by hand. It is never NaN, which `max` could pass over."""
    if got == wanted:
        return 0.0
    if not (math.isfinite(got) and math.isfinite(wanted)):
        return math.inf
    return abs(got - wanted) / _scale_of(wanted, is_rough)


def _scale_of(log: float, is_rough: bool) -> float:
    return _ROUGH * max(1.0, abs(log)) if is_rough else max(1.0, abs(log) / _LARGE_LOG)


def shown(values: Sequence[float] | None) -> str:
    if values is None:
        return "impossible"
    more = ", …" if len(values) > 6 else ""
    return f"({', '.join(f'{value:.12g}' for value in values[:6])}{more})"


def compare_tables(model: Model, nodes: HandNodes, tally: Tally) -> list[str]:
    """Compare the cells of both engines' tables, since queries reach only some. Return what is not covered."""
    network = network_of(model)
    # A large gate has no table. The queries that sum over all its causes reach each of its numbers.
    values = {
        name: node.frame()[1] for name, node in network.nodes.items() if name not in network.large_gates
    }
    sampled_share = _MOST_CELLS / max(sum(table.size for table in values.values()), 1)
    chooser, skipped = random.Random(0), 0
    for name in values:
        node = network.nodes[name]
        tables = {"compiled tables": values[name]}
        if node.is_variable:
            tables = {
                "pgmpy's tables": elimination_engine(model).table(name),
                "compiled tables": compiled_engine(model).table(name),
            }
        shape, scale = network.shape(node.parents), _scale_of(0.0, rests_on_bins([nodes[name]], {}))
        rows = math.prod(shape)
        chosen = chooser.sample(range(rows), min(rows, max(int(rows * sampled_share), _FEWEST_ROWS)))
        skipped += rows - len(chosen)
        for position in sorted(chosen):
            setting = tuple(map(int, np.unravel_index(position, shape)))
            wanted = [float(share) for share in nodes[name].columns(setting)]
            for route, table in tables.items():
                got = (
                    table[setting].tolist()
                    if table.shape == (*shape, len(wanted))
                    else [math.nan] * len(wanted)
                )
                # A mean matters on the scale of its sd, and a probability on its own.
                least = wanted[-1] if node.takes_numbers and not node.is_variable else 0.0
                errors = (
                    abs(a - b) / max(abs(a), abs(b), least, 1e-300) for a, b in zip(got, wanted, strict=True)
                )
                error = sum(map(math.isnan, got)) or max(errors, default=0.0) / scale
                tally.note(route, error, partial(_describe_row, model, node, setting, got, wanted))
    return [f"{plural(skipped, 'row')} of the largest tables"] if skipped else []


def _describe_row(
    model: Model, node: Node, setting: Sequence[int], got: list[float], wanted: list[float]
) -> str:
    given = network_of(model).setting(node.parents, setting)
    return (
        f"P({node.name}{f' | {given}' if given else ''}) is {shown(got)}, but by hand it is {shown(wanted)}."
    )
