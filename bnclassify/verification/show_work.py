"""A query's calculation, written out as a teacher would."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from heapq import nlargest
from itertools import islice
from typing import Any

from bnclassify.basics.messages import listing
from bnclassify.errors import Error, EvidenceError, holding_warnings
from bnclassify.inference.asking import check_possible, find_targets
from bnclassify.inference.evidence import (
    Evidence,
    Findings,
    describe_findings,
    find_node,
    find_target,
    read_evidence,
)
from bnclassify.inference.policies import refuse_later_findings
from bnclassify.model import Model, compiled_engine, network_of, solved_for
from bnclassify.network.network import Network
from bnclassify.network.size import write_count
from bnclassify.verification.by_hand.calculation import (
    Calculation,
    HandNodes,
    World,
    left_over,
    share_of,
    worlds_of,
)
from bnclassify.verification.by_hand.decision_twin import DecisionTree
from bnclassify.verification.by_hand.exact_amounts import (
    Amount,
    add,
    equals,
    multiply,
    ties,
    write_amount,
    write_decimal,
    write_fraction,
)
from bnclassify.verification.show_decisions import write_decisions
from bnclassify.verification.twins import hand_nodes, hand_utilities, plain_evidence, spelled_evidence
from bnclassify.verification.work_lines import Work, WorkLine, work_of

_MOST_WRITTEN = 16  # terms of a sum, or values of a factor
_MOST_STATES, _LIKELIEST = 30, 3  # of a target with more states, only the likeliest few are written
_MOST_COMPARED = 2000  # settings of a node's parents, among which one is chosen as the example
_BLANK = WorkLine(0, "")


def show_work(
    model: Model, evidence: Evidence = None, *, target: object = None, order: Iterable[object] | None = None
) -> Work:
    """The calculation of a query: prior × each likelihood = joint, then the normalisation.

    `order` lists the unobserved nodes to sum out first, in that order. Each step shows the size of its product.
    A model with `utilities` gives its expected utilities instead, unless you name a `target`.
    The result is a string, which a notebook shows as LaTeX.

    >>> "0.3 × 0.7 = 0.21" in bn.show_work(bn.load("models/socrative.yaml"), {"Socrative": "yes"})
    True
    """
    diagram, model = network_of(model), solved_for(model, evidence)
    network = network_of(model)
    findings = read_evidence(network, evidence)
    if diagram.utilities and target is None and order is None:
        refuse_later_findings(diagram, findings)
        check_possible(network, findings, compiled_engine(model).joint(findings))
        nodes = hand_nodes(diagram)
        tree = DecisionTree(nodes, hand_utilities(diagram), plain_evidence(nodes, spelled_evidence(findings)))
        return write_decisions(tree, describe_findings(findings, 40))
    name = find_target(network, target, findings)
    check_possible(network, findings, compiled_engine(model).joint(findings, name), name)
    given, turns = describe_findings(findings, 40), _read_order(network, findings, order, [name])
    return write_work(model, hand_nodes(network), spelled_evidence(findings), name, given, turns)


def most_probable_work(
    model: Model, evidence: Evidence, nodes: object, order: Iterable[object] | None
) -> Work:
    """The elimination that finds the most probable states, with a maximum in place of each of their sums."""
    network, found = network_of(model), model.most_probable(evidence, nodes)  # type: ignore[arg-type]
    findings, twins = read_evidence(network, evidence), hand_nodes(network)
    names, spelled = tuple(find_targets(network, findings, nodes)), spelled_evidence(findings)
    given = plain_evidence(twins, spelled)
    calculation = Calculation(twins, given, maximised=names, order=_read_order(network, findings, order, []))
    (total,) = joints_of(model, Calculation(twins, given), spelled)
    if calculation.is_feasible:
        (largest,) = calculation.joints()
    else:
        largest = multiply([total, Amount.of_log(found.log_probability)])
    turns = [step.name for step in reversed(calculation.steps) if step.name in names]
    states = listing((f"{name}={network.labels.of(name, found.states[name])}" for name in turns), 40)
    condition = f" given {describe_findings(findings, 40)}" if findings else ""
    return work_of(
        [
            WorkLine(0, f"The most probable {listing(names, 40)}{condition}"),
            WorkLine(0, f"Tables: {network.method}"),
            *_dropped(twins, calculation),
            *_remarks(calculation),
            *_elimination(calculation, [largest]),
            _BLANK,
            WorkLine(0, f"Back through the maxima, the states that gave them are {states}"),
            WorkLine(
                1,
                f"P(these | evidence) = {write_decimal(largest)} / {write_decimal(total)} {equals(largest / total)}",
            ),
        ]
    )


def _read_order(
    network: Network, findings: Findings, order: object, targets: Sequence[str]
) -> tuple[str, ...]:
    if order is None:
        return ()
    listed = order if isinstance(order, Iterable) and not isinstance(order, str) else [order]
    names = tuple(find_node(network, name) for name in listed)
    for name in names:
        is_known = name not in network.variables or (name in findings and findings[name].state is not None)
        if is_known or name in targets:
            role = (
                "the target"
                if name in targets
                else "observed"
                if name in findings
                else "a node with no states"
            )
            raise EvidenceError(f"{name} is {role}, so it is not eliminated. Leave it out of the order.")
    if len(set(names)) < len(names):
        raise Error(f"the order has a node twice: {listing(names)}.")
    return names


def joints_of(model: Model, calculation: Calculation, evidence: Mapping[str, Any]) -> list[Amount]:
    """The joints of a calculation. They are worked by hand if that is feasible, and else by the compiled engine."""
    if calculation.is_feasible:
        return calculation.joints()
    with holding_warnings():
        logs, offset = compiled_engine(model).joint(
            read_evidence(network_of(model), evidence), *calculation.targets
        )
    return list(map(Amount.of_log, (logs + offset).ravel().tolist()))


def write_work(
    model: Model,
    nodes: HandNodes,
    evidence: Mapping[str, Any],
    target: str,
    given: str = "",
    order: tuple[str, ...] = (),
) -> Work:
    """Write a calculation out. `evidence` is spelled as in the network, and `given` is how the heading shows it."""
    calculation = Calculation(nodes, plain_evidence(nodes, evidence), (target,), order=order)
    joints = joints_of(model, calculation, evidence)
    given = given or listing((f"{name}={value}" for name, value in evidence.items()), 40)
    is_term_by_term = len(calculation.hidden) <= 1 and calculation.summands <= _MOST_WRITTEN and not order
    has_ml = network_of(model).is_prior(target)
    priors = joints_of(model, Calculation(nodes, {}, (target,)), {}) if has_ml else None
    return work_of(
        [
            WorkLine(0, f"P({target} | {given})" if given else f"P({target})"),
            WorkLine(0, f"Tables: {network_of(model).method}"),
            *_dropped(nodes, calculation),
            *_remarks(calculation),
            *(_products if is_term_by_term else _elimination)(calculation, joints),
            *_normalisation(nodes[target].labels, joints, priors),
        ]
    )


def _dropped(nodes: HandNodes, calculation: Calculation) -> Iterator[WorkLine]:
    if names := [name for name in nodes if name not in calculation.nodes]:
        yield WorkLine(
            0, f"Irrelevant, with nothing observed or asked at or below them: {listing(names, 40)}"
        )


def _remarks(calculation: Calculation) -> Iterator[WorkLine]:
    """How each density, and each formula of an exact number, is worked out."""
    for name, node in calculation.nodes.items():
        scope = [parent for parent in calculation.scope(name) if parent != name]
        count = math.prod(calculation.sizes[parent] for parent in scope)
        most = _MOST_COMPARED if node.is_variable and count > _MOST_WRITTEN else _MOST_WRITTEN
        worlds = [calculation.known | world for world in islice(worlds_of(scope, calculation.sizes), most)]
        if len(worlds) > _MOST_WRITTEN and calculation.numbers:
            worlds = [_telling_world(calculation, name, worlds)]
        settings = [calculation.setting(name, world) for world in worlds]
        if remarks := node.remarks(calculation.evidence.get(name), settings):
            yield from (_BLANK, *map(WorkLine.indented, remarks))
            if count > len(settings):
                yield WorkLine(
                    1,
                    f"The other {write_count(count - len(settings))} settings of {listing(scope)} go the same way.",
                )
            if binned := [parent for parent in scope if calculation.nodes[parent].has_curve]:
                yield WorkLine(1, f"Each bin of {listing(binned)} stands for the mean of its curve there.")


def _telling_world(calculation: Calculation, name: str, worlds: Sequence[World]) -> World:
    """One world to stand for many: that in which an exact number is likeliest, or else the middle one."""
    if name not in calculation.numbers:
        return worlds[len(worlds) // 2]
    return max(worlds, key=lambda world: calculation.factor(name, world).log)


def _products(calculation: Calculation, joints: Sequence[Amount]) -> Iterator[WorkLine]:
    hidden, (target,) = calculation.hidden, calculation.targets
    yield _BLANK
    yield WorkLine(0, "Prior × likelihoods = joint" + (f", summed over {listing(hidden)}" if hidden else ""))
    yield from _left_out_states(joints)
    for state, joint in _written_joints(joints).items():
        yield WorkLine(1, f"P({_node_with_state(calculation, target, {target: state})}, evidence)")
        known = calculation.known | {target: state}
        symbols = [
            symbol for name in calculation.nodes for symbol in _factor_symbols(calculation, name, known)
        ]
        yield WorkLine(2, "= Σ " if hidden else "= ", symbols)
        for position, rest in enumerate(worlds_of(hidden, calculation.sizes)):
            values = [
                value
                for name in calculation.nodes
                for value in _factor_numbers(calculation, name, known | rest)
            ]
            if hidden:
                term = write_amount(
                    multiply(calculation.factor(name, known | rest) for name in calculation.nodes)
                )
                yield WorkLine(
                    2,
                    "+ " if position else "= ",
                    values,
                    f"   ({_node_with_state(calculation, hidden[0], rest)}: {term})",
                )
            else:
                yield WorkLine(2, "= ", values, f" {equals(joint)}" if len(values) > 1 else "")
        if hidden:
            yield WorkLine(2, equals(joint))


def _elimination(calculation: Calculation, joints: Sequence[Amount]) -> Iterator[WorkLine]:
    steps, targets = calculation.steps, calculation.targets
    asked = f"P({listing(targets)}, evidence)" if targets else "The largest joint"
    yield _BLANK
    if calculation.gates:
        yield WorkLine(0, f"{asked}, with the causes of {listing(calculation.gates)} taken in one at a time")
    else:
        names = [_factor_symbols(calculation, name, calculation.known) for name in calculation.nodes]
        yield from _elimination_step_lines(calculation, names)
        taken = {at for step in steps for at in step.taken}
        yield _BLANK
        yield WorkLine(
            0,
            f"{asked} = ",
            [symbol for at, symbols in enumerate(names) if at not in taken for symbol in symbols],
        )
    left = left_over(calculation.factors, steps) if calculation.is_feasible and not calculation.gates else []
    worlds = list(worlds_of(targets, calculation.sizes))
    yield from _left_out_states(joints)
    for at, joint in _written_joints(joints).items():
        world = worlds[at]
        values = [write_decimal(factor.at(world)) for factor in left] if len(left) > 1 else []
        start = f"P({_node_with_state(calculation, targets[0], world)}, evidence)" if targets else "max"
        yield WorkLine(1, f"{start} = " if values else start, values, f" {equals(joint)}")


def _elimination_step_lines(calculation: Calculation, names: list[list[str]]) -> Iterator[WorkLine]:
    """The lines of each step of an elimination. The name of each new factor is appended to `names`."""
    steps, sizes, products = calculation.steps, calculation.sizes, [0]
    yield WorkLine(
        0, f"Variable elimination, in the order {listing((step.name for step in steps), len(steps))}"
    )
    for number, step in enumerate(steps, 1):
        made, cells = f"f{number}({', '.join(step.scope)})", math.prod(sizes[name] for name in step.scope)
        products.append(cells * sizes[step.name])
        yield WorkLine(
            1,
            f"{made} = {'max' if step.name in calculation.maximised else 'Σ'} over {step.name} of ",
            [symbol for at in step.taken for symbol in names[at]],
            f"   (size {write_count(cells)}, from a product of {write_count(products[-1])})",
        )
        for world in (
            worlds_of(step.scope, sizes) if calculation.is_feasible and cells <= _MOST_WRITTEN else ()
        ):
            where = ", ".join(_node_with_state(calculation, name, world) for name in step.scope)
            yield WorkLine(2, f"f{number}({where}) {equals(calculation.factors[len(names)].at(world))}")
        names.append([made])
    if len(steps) > 1:
        yield WorkLine(
            1,
            f"The largest product has {write_count(max(products))} values, and all have {write_count(sum(products))}.",
        )


def _normalisation(
    states: Sequence[str], joints: Sequence[Amount], priors: Sequence[Amount] | None
) -> Iterator[WorkLine]:
    total = add(joints)
    yield _BLANK
    if not total.fraction:
        yield WorkLine(0, "Every joint is 0, so the evidence is impossible.")
        return
    yield WorkLine(0, "Normalise")
    written = _written_joints(joints)
    terms = (
        " + ".join(map(write_decimal, joints))
        if len(written) == len(joints)
        else f"Σ of the {len(joints):,} joints"
    )
    yield WorkLine(1, f"P(evidence) = {terms} {equals(total)}")
    for at, joint in written.items():
        yield WorkLine(
            1,
            f"P({states[at]} | evidence) = {write_decimal(joint)} / {write_decimal(total)} {equals(joint / total)}",
        )
    yield _BLANK
    yield WorkLine(0, f"MAP: {_winner(states, joints)} (the largest joint)")
    if priors is None:
        return
    likelihoods = list(map(share_of, joints, priors))
    pairs = ((states[at], likelihoods[at]) for at in sorted({*written, ties(likelihoods)[0]}))
    shown = ", ".join(f"{state} {write_decimal(value) if value else 'undefined'}" for state, value in pairs)
    yield WorkLine(0, f"ML: {_winner(states, likelihoods)} (the largest likelihood: {shown})")


def _written_joints(joints: Sequence[Amount]) -> dict[int, Amount]:
    """The joints that are written out, by position."""
    if len(joints) <= _MOST_STATES:
        return dict(enumerate(joints))
    likeliest = nlargest(_LIKELIEST, range(len(joints)), key=lambda at: joints[at].log)
    return {at: joints[at] for at in sorted(likeliest)}


def _left_out_states(joints: Sequence[Amount]) -> Iterator[WorkLine]:
    if len(joints) > _MOST_STATES:
        yield WorkLine(
            1, f"These are the likeliest {_LIKELIEST} of {len(joints):,} states. The others go the same way."
        )


def _winner(states: Sequence[str], amounts: Sequence[Amount | None]) -> str:
    best = [states[at] for at in ties(amounts)]
    return best[0] if len(best) == 1 else f"a tie of {listing(best)}"


def _node_with_state(calculation: Calculation, name: str, world: World) -> str:
    """A node with its state, as in `Fever=high`. A node that is summed over goes by its bare name."""
    if name in calculation.numbers:
        return f"{name}={calculation.numbers[name]:.12g}"
    return f"{name}={calculation.nodes[name].labels[world[name]]}" if name in world else name


def _factor_symbols(calculation: Calculation, name: str, world: World) -> list[str]:
    node, given = calculation.nodes[name], calculation.evidence.get(name)
    parents = ", ".join(_node_with_state(calculation, parent, world) for parent in node.parents)
    condition = f" | {parents}" if parents else ""
    if symbols := node.symbols(given, condition):
        return symbols
    event = _node_with_state(calculation, name, world)
    symbol = f"P({event}{condition})"
    return [symbol, f"likelihood({event})"] if isinstance(given, dict) else [symbol]


def _factor_numbers(calculation: Calculation, name: str, world: World) -> list[str]:
    given = calculation.evidence.get(name)
    numbers = calculation.nodes[name].numbers(calculation.setting(name, world), world.get(name, given))
    return [*numbers, write_fraction(given.get(world[name], 0))] if isinstance(given, dict) else numbers
