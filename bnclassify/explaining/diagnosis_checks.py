"""The checks that `verify` makes of `diagnose`."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from bnclassify.basics.messages import plural
from bnclassify.errors import LimitError
from bnclassify.explaining.diagnosis import diagnose
from bnclassify.model import Model
from bnclassify.verification.by_hand.calculation import (
    Calculation,
    HandNodes,
    rests_on_bins,
    worlds_of,
)
from bnclassify.verification.by_hand.decision_twin import as_fraction
from bnclassify.verification.by_hand.exact_amounts import add
from bnclassify.verification.engine_checks import WorkedCase, log_error
from bnclassify.verification.question_checks import spread_cases
from bnclassify.verification.twins import plain_evidence
from bnclassify.verification.verdict import Tally

_MOST_FAULT_PRODUCTS = 3_000  # for one fault of one case


def compare_diagnoses(model: Model, nodes: HandNodes, cases: Sequence[WorkedCase], tally: Tally) -> list[str]:
    """Check each fault's probability, and the bits of the best test, in a few cases. Return what is not covered."""
    faults = {name: node.keys["fault"] for name, node in nodes.items() if "fault" in node.keys}
    skipped = 0
    for case in (worked.case for worked in spread_cases(cases) if faults):
        evidence = {name: value for name, value in case.evidence.items() if name not in list(faults)[:1]}
        given = plain_evidence(nodes, evidence)
        try:
            found = diagnose(model, evidence)
        except LimitError:
            skipped += 1
            continue
        tests = [one for one in found.questions.questions if nodes[one.feature].is_variable][:1]
        joints = [
            _fault_joint(nodes, given, name, faults[name], [one.feature for one in tests]) for name in faults
        ]
        pairs = [
            (f"the probability of the fault {name}", found.faults[name], sum(joint[0]))
            for name, joint in zip(faults, joints, strict=True)
            if joint
        ]
        if all(joints):
            pairs += [
                (f"what {one.feature} tells", one.information, sum(map(_bits_by_hand, joints)))
                for one in tests
            ]
        skipped += not all(joints)
        for what, got, wanted in pairs:
            message = f"for the evidence of {case}, {what} is {got:.12g}, but by hand {wanted:.12g}."
            tally.note(
                "diagnose", log_error(got, wanted, rests_on_bins(nodes.values(), given)), message.__str__
            )
    return (
        [f"some of the diagnosis in {plural(skipped, 'case')}, which takes too long by hand"]
        if skipped
        else []
    )


def _fault_joint(
    nodes: HandNodes, given: Mapping[str, Any], name: str, faulty: Sequence[str], tests: Sequence[str]
) -> list[list[float]]:
    """P[whether the fault holds or not, state of the one test or of none]. It is empty if that takes too long."""
    targets = [one for one in dict.fromkeys([name, *tests]) if not isinstance(given.get(one), int)]
    calculation = Calculation(nodes, given, tuple(targets))
    if calculation.products > _MOST_FAULT_PRODUCTS:
        return []
    joints = calculation.joints()
    total, table = add(joints), [[0.0] * math.prod(len(nodes[one].states) for one in tests) for _ in range(2)]
    for world, joint in zip(worlds_of(targets, calculation.sizes), joints, strict=True):
        whole = calculation.known | world
        is_sound = nodes[name].states[whole[name]] not in faulty
        table[is_sound][whole[tests[0]] if tests else 0] += float(as_fraction(joint / total))
    return table


def _bits_by_hand(joint: list[list[float]]) -> float:
    columns = list(map(sum, zip(*joint, strict=True)))
    return math.fsum(
        cell * (math.log2(cell) - math.log2(sum(row)) - math.log2(column))
        for row in joint
        for cell, column in zip(row, columns, strict=True)
        if cell
    )
