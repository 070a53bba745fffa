"""Whether the findings pull against each other (Jensen, Chamberlain, Nordahl and Jensen, 1991).

Findings that fit one story make each other more likely. A faulty reading or a rare case does not.
"""

import math

import numpy as np

from bnclassify.errors import LimitError
from bnclassify.factors.arrays import Floats, log_sum_exp
from bnclassify.inference.compiled import Compiled
from bnclassify.inference.contexts import contexts
from bnclassify.inference.evidence import Findings
from bnclassify.inference.terms import bears_on

_ROUNDING = 1e-9


def conflict_of(engine: Compiled, findings: Findings) -> tuple[float, str | None]:
    """ln(∏ P(finding) / P(evidence)), and if that is above 0, the finding of least P(it | the others) / P(it)."""
    try:
        return _measured(engine, findings) if len(findings) > 1 else (0.0, None)
    except LimitError:  # one finding alone can leave far more to sum out than all of them do
        return math.nan, None


def _measured(engine: Compiled, findings: Findings) -> tuple[float, str | None]:
    network, names = engine.network, list(findings)

    def log_chances(given: Findings) -> Floats:
        """log P(each finding | the others that are given), less the scale of its likelihoods."""
        found = contexts(network, given, names)
        around = [found[name].over(bears_on(network, name)).ravel() for name in names]
        own = [findings[name].scaled_log_likelihoods[0].ravel() for name in names]
        pairs = zip(around, own, strict=True)
        return np.array([log_sum_exp(logs + mine, 0) - log_sum_exp(logs, 0) for logs, mine in pairs])

    alone, joint = log_chances({}), engine.joint(findings)
    scales = sum(finding.scaled_log_likelihoods[1] for finding in findings.values())
    conflict = float(alone.sum() - joint.logs - (joint.offset - scales))
    if conflict <= _ROUNDING:
        return (conflict if conflict < -_ROUNDING else 0.0), None
    fits = (log_chances(findings) - alone).round(9)
    # Two findings fit each other equally badly, and then the rarer is the one to doubt.
    return conflict, names[np.lexsort((alone, fits))[0]]
