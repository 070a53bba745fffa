"""Why some evidence has probability zero."""

import numpy as np

from bnclassify.basics.messages import listing, shorten
from bnclassify.errors import ImpossibleEvidenceError
from bnclassify.inference.compiled_engine import CompiledEngine
from bnclassify.inference.evidence import (
    Finding,
    Findings,
    describe_findings,
    numbers_in_findings,
    states_in_findings,
)
from bnclassify.network.network import Network
from bnclassify.network.tables.smoothing import MaximumLikelihood

_MOST_TRIED = 60


def impossible_evidence(
    engine: CompiledEngine, findings: Findings, target: str | None = None
) -> ImpossibleEvidenceError:
    network = engine.network
    for name, number in numbers_in_findings(findings).items():
        if not (curve := network.curves[name]).allows(np.array(number)):
            return ImpossibleEvidenceError(
                f"{name}={findings[name].text} is impossible, since {name} has {curve.limits_text}."
            )
    cases = [{}] if target is None else [{target: state} for state in range(network.shape([target])[0])]
    zeros = [_zeros(network, findings, supposed) for supposed in cases]
    named = list(dict.fromkeys(zero for of_state in zeros for zero in of_state))
    more = "; and more" if len(named) > 12 else ""
    reason = f"{'; '.join(named[:12])}{more}. " if named else ""
    if not all(zeros):
        reason += f"The tables rule out {describe_findings(_conflict(engine, findings))}. "
    counted = any(node.estimator == MaximumLikelihood() for node in network.variables.values())
    advice = "Maximum likelihood gives 0 to what it never saw: fit with k2 or laplace." if counted else ""
    if decided := [
        name for name in network.ancestral(findings) if name in network.policies and name not in findings
    ]:
        advice += f" An open decision takes its best action, so give {listing(decided)} too."
    fault = f"the evidence {describe_findings(findings)} is impossible: it has probability 0."
    return ImpossibleEvidenceError(f"{fault} {reason}{advice.lstrip()}".rstrip())


def _zeros(network: Network, findings: Findings, supposed: dict[str, int]) -> list[str]:
    """The table entries that by themselves rule out the evidence, given the supposed states."""
    known = states_in_findings(findings) | supposed
    zeros, numbers = [], numbers_in_findings(findings)
    for name in network.ancestral([*supposed, *findings]):
        node = network.nodes[name]
        if (name not in known and name not in findings) or name in network.large_gates:
            continue
        if name in network.variables and not numbers.keys().isdisjoint(network.variables[name].numbers_read):
            continue  # its table by bins is not what the query used
        fixed = [parent for parent in node.parents if parent in known]
        cell = tuple(known.get(parent, slice(None)) for parent in node.parents)
        if not node.is_variable:
            logs, value = findings[name].log_likelihoods[cell], shorten(findings[name].text)
        elif name in known:
            logs, value = (
                network.variables[name].log_probabilities[(*cell, known[name])],
                network.variables[name].states[known[name]],
            )
        else:
            logs = network.variables[name].log_probabilities[cell] + findings[name].log_likelihoods
            value = findings[name].text
        if np.all(logs == -np.inf):
            given = network.setting(fixed, [known[parent] for parent in fixed])
            zeros.append(f"P({listing([f'{name}={value}'])}{f' | {given}' if given else ''}) = 0")
    return zeros


def _conflict(engine: CompiledEngine, findings: Findings) -> dict[str, Finding]:
    """The findings, less those that the contradiction does not need."""
    kept = dict(findings)
    for name in findings if len(findings) <= _MOST_TRIED else ():
        fewer = {other: finding for other, finding in kept.items() if other != name}
        if engine.joint(fewer).logs == -np.inf:
            kept = fewer
    return kept
