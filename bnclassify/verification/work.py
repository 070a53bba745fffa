"""A query's calculation, written out as a teacher would."""

import math
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from typing import Any

from bnclassify.errors import holding_warnings
from bnclassify.inference.evidence import Evidence, describe_findings, find_target, read_evidence
from bnclassify.inference.impossible import impossible_evidence
from bnclassify.model import Model, compiled_engine, network_of
from bnclassify.values.names import listing
from bnclassify.verification.by_hand.amounts import (
    Amount,
    add,
    equals,
    multiply,
    ties,
    write_amount,
    write_decimal,
    write_fraction,
)
from bnclassify.verification.by_hand.calculation import (
    Calculation,
    HandNodes,
    World,
    left_over,
    share_of,
    worlds_of,
)
from bnclassify.verification.lines import Line, Work, work_of
from bnclassify.verification.twins import hand_nodes, plain_evidence, spelled_evidence

_MOST_WRITTEN = 16  # terms of a sum, or values of a factor
_BLANK = Line(0, "")


def show_work(model: Model, evidence: Evidence = None, *, target: object = None) -> Work:
    """The calculation of a query: prior × each likelihood = joint, then the normalisation.

    It is a string, which a notebook shows as LaTeX.

    >>> "0.3 × 0.7 = 0.21" in bn.show_work(bn.load("models/socrative.yaml"), {"Socrative": "yes"})
    True
    """
    network = network_of(model)
    findings = read_evidence(network, evidence)
    name = find_target(network, target, findings)
    if compiled_engine(model).joint(findings, name).logs.max() == -math.inf:
        raise impossible_evidence(compiled_engine(model), findings, name)
    return write_work(
        model, hand_nodes(network), spelled_evidence(findings), name, describe_findings(findings, 40)
    )


def joints_of(model: Model, calculation: Calculation, evidence: Mapping[str, Any]) -> list[Amount]:
    """The joints of a calculation. They are worked by hand if that is feasible, and else by the compiled engine."""
    if calculation.is_feasible:
        return calculation.joints()
    with holding_warnings():
        logs, offset = compiled_engine(model).joint(
            read_evidence(network_of(model), evidence), *calculation.targets
        )
    return [
        Amount(Fraction(1), Decimal(log or 1e-300)) if log > -math.inf else Amount(Fraction(0))
        for log in (logs + offset).ravel().tolist()
    ]


def write_work(
    model: Model, nodes: HandNodes, evidence: Mapping[str, Any], target: str, given: str = ""
) -> Work:
    """Write a calculation out. `evidence` is spelled as in the network, and `given` is how the heading shows it."""
    calculation = Calculation(nodes, plain_evidence(nodes, evidence), (target,))
    joints = joints_of(model, calculation, evidence)
    priors = joints_of(model, Calculation(nodes, {}, (target,)), {})
    given = given or listing((f"{name}={value}" for name, value in evidence.items()), 40)
    is_term_by_term = len(calculation.hidden) <= 1 and calculation.summands <= _MOST_WRITTEN
    return work_of(
        [
            Line(0, f"P({target} | {given})" if given else f"P({target})"),
            Line(0, f"Tables: {network_of(model).method}"),
            *_remarks(calculation),
            *(_products if is_term_by_term else _elimination)(calculation, joints),
            *_normalisation(nodes[target].states, joints, priors),
        ]
    )


def _remarks(calculation: Calculation) -> Iterator[Line]:
    for name, given in calculation.evidence.items():
        if not calculation.nodes[name].is_variable:
            worlds = islice(worlds_of(calculation.scope(name), calculation.sizes), _MOST_WRITTEN)
            settings = [calculation.setting(name, calculation.known | world) for world in worlds]
            if remarks := calculation.nodes[name].remarks(given, settings):
                yield from (_BLANK, *map(Line.indented, remarks))


def _products(calculation: Calculation, joints: Sequence[Amount]) -> Iterator[Line]:
    hidden, (target,) = calculation.hidden, calculation.targets
    yield _BLANK
    yield Line(0, "Prior × likelihoods = joint" + (f", summed over {listing(hidden)}" if hidden else ""))
    for state, joint in enumerate(joints):
        yield Line(1, f"P({_spelled(calculation, target, {target: state})}, evidence)")
        known = calculation.known | {target: state}
        symbols = [symbol for name in calculation.nodes for symbol in _symbols(calculation, name, known)]
        yield Line(2, "= Σ " if hidden else "= ", symbols)
        for position, rest in enumerate(worlds_of(hidden, calculation.sizes)):
            values = [
                value for name in calculation.nodes for value in _numbers(calculation, name, known | rest)
            ]
            if hidden:
                term = write_amount(
                    multiply(calculation.factor(name, known | rest) for name in calculation.nodes)
                )
                yield Line(
                    2,
                    "+ " if position else "= ",
                    values,
                    f"   ({_spelled(calculation, hidden[0], rest)}: {term})",
                )
            else:
                yield Line(2, "= ", values, f" {equals(joint)}" if len(values) > 1 else "")
        if hidden:
            yield Line(2, equals(joint))


def _elimination(calculation: Calculation, joints: Sequence[Amount]) -> Iterator[Line]:
    steps, (target,) = calculation.steps, calculation.targets
    names = [_symbols(calculation, name, calculation.known) for name in calculation.nodes]
    yield _BLANK
    yield Line(0, f"Variable elimination, in the order {listing((step.name for step in steps), len(steps))}")
    for number, step in enumerate(steps, 1):
        made = f"f{number}({', '.join(step.scope)})"
        yield Line(
            1, f"{made} = Σ over {step.name} of ", [symbol for at in step.taken for symbol in names[at]]
        )
        cells = math.prod(calculation.sizes[name] for name in step.scope)
        if not calculation.is_feasible or cells > _MOST_WRITTEN:
            yield Line(2, f"({cells:,} values)")
        else:
            for world in worlds_of(step.scope, calculation.sizes):
                where = ", ".join(_spelled(calculation, name, world) for name in step.scope)
                yield Line(2, f"f{number}({where}) {equals(calculation.factors[len(names)].at(world))}")
        names.append([made])
    taken = {at for step in steps for at in step.taken}
    symbols = [symbol for at, own in enumerate(names) if at not in taken for symbol in own]
    yield _BLANK
    yield Line(0, f"P({target}, evidence) = ", symbols)
    for state, joint in enumerate(joints):
        left = left_over(calculation.factors, steps) if calculation.is_feasible else []
        values = [write_decimal(factor.at({target: state})) for factor in left] if len(left) > 1 else []
        start = f"P({_spelled(calculation, target, {target: state})}, evidence)" + " = " * bool(values)
        yield Line(1, start, values, f" {equals(joint)}")


def _normalisation(
    states: Sequence[str], joints: Sequence[Amount], priors: Sequence[Amount]
) -> Iterator[Line]:
    total = add(joints)
    yield _BLANK
    if not total.fraction:
        yield Line(0, "Every joint is 0, so the evidence is impossible.")
        return
    yield Line(0, "Normalise")
    yield Line(1, f"P(evidence) = {' + '.join(map(write_decimal, joints))} {equals(total)}")
    for state, joint in zip(states, joints, strict=True):
        yield Line(
            1,
            f"P({state} | evidence) = {write_decimal(joint)} / {write_decimal(total)} {equals(joint / total)}",
        )
    likelihoods = list(map(share_of, joints, priors))
    pairs = zip(states, likelihoods, strict=True)
    shown = ", ".join(f"{state} {write_decimal(value) if value else 'undefined'}" for state, value in pairs)
    yield _BLANK
    yield Line(0, f"MAP: {_winner(states, joints)} (the largest joint)")
    yield Line(0, f"ML: {_winner(states, likelihoods)} (the largest likelihood: {shown})")


def _winner(states: Sequence[str], amounts: Sequence[Amount | None]) -> str:
    best = [states[at] for at in ties(amounts)]
    return best[0] if len(best) == 1 else f"a tie of {listing(best)}"


def _spelled(calculation: Calculation, name: str, world: World) -> str:
    """`Fever=high`; a node that is summed over goes by its bare name."""
    return f"{name}={calculation.nodes[name].states[world[name]]}" if name in world else name


def _symbols(calculation: Calculation, name: str, world: World) -> list[str]:
    node, given = calculation.nodes[name], calculation.evidence.get(name)
    parents = ", ".join(_spelled(calculation, parent, world) for parent in node.parents)
    condition = f" | {parents}" if parents else ""
    if not node.is_variable:
        return node.symbols(given, condition)
    own = _spelled(calculation, name, world)
    return [f"P({own}{condition})"] + [f"likelihood({own})"] * isinstance(given, dict)


def _numbers(calculation: Calculation, name: str, world: World) -> list[str]:
    given = calculation.evidence.get(name)
    numbers = calculation.nodes[name].numbers(calculation.setting(name, world), world.get(name, given))
    return [*numbers, write_fraction(given.get(world[name], 0))] if isinstance(given, dict) else numbers
