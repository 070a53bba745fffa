"""`verify`, and the table of the checks that it makes beyond those of the core."""

from functools import partial

from bnclassify.explaining.decision_checks import compare_decisions
from bnclassify.explaining.diagnosis_checks import compare_diagnoses
from bnclassify.explaining.explanation_checks import compare_independence, compare_weights
from bnclassify.model import Model
from bnclassify.scorecards.card_checks import compare_lines, prove_constraints
from bnclassify.tabular.read_options import Read
from bnclassify.verification.verdict import Verification
from bnclassify.verification.verifier import DataCheck, ExtraCheck, cross_check

EXTRA_CHECKS: tuple[ExtraCheck, ...] = (
    compare_independence,
    compare_weights,
    compare_diagnoses,
    prove_constraints,
)
DATA_CHECKS: tuple[DataCheck, ...] = (compare_lines,)


def verify(model: Model, data: object = None, *, read: Read = None) -> Verification:
    """Compare variable elimination, the compiled engine and the factored joint in exact fractions.

    The model is also held to its file's `checks`. With `data`, the table that it was fitted to, the rows are
    counted again in plain Python. The result has `passed`, `cases`, `max_error` and `failures`.

    >>> bn.verify(bn.load("models/socrative.yaml")).passed
    True
    """
    return cross_check(model, data, read, (*EXTRA_CHECKS, partial(compare_decisions, model)), DATA_CHECKS)
