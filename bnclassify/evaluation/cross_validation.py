"""`cross_validate`: the way in from `fit`'s keywords or from a model file."""

import os
from inspect import signature
from typing import Any

from bnclassify.definition.spec import Definition
from bnclassify.errors import DefinitionError, warn
from bnclassify.evaluation.folds import cross_validated
from bnclassify.evaluation.report import Evaluation
from bnclassify.formats.model_files import format_of, load_definition, table_of
from bnclassify.learning.fitting import fit, keyword_definition
from bnclassify.model import Model
from bnclassify.network.tables.estimators import Hierarchical
from bnclassify.values.names import State, listing


def cross_validate(
    table: object,
    label: object = None,
    *,
    folds: Any = 10,
    seed: int = 0,
    data: object = None,
    groups: Any = None,
    time: str | None = None,
    by: str | None = None,
    positive: State | None = None,
    **keywords: Any,
) -> Evaluation:
    """Score each row with a model that was fitted to the other folds: types, bins, words and structure too.

    It takes a table and `fit`'s keywords, or the path of a model file to be fitted. `data` then takes the place
    of the file's own table.

    `groups` names a column, such as the customer, whose rows stay in one fold; it is then no feature. `folds` may
    be a scikit-learn splitter, such as `TimeSeriesSplit`.

    `time` names a column of dates or numbers, which is then no feature. Each period is scored by a fit on the earlier
    ones only, and `.groups` has a row for each. More than `folds` + 1 values are cut into that many periods. `by` is
    as in `evaluate`.

    >>> bn.cross_validate("models/play_tennis.yaml", folds=2, estimator="k2").rows
    14
    """
    signature(fit).bind(table, **keywords)
    if positive is not None:
        keywords["positive"] = positive
    if isinstance(table, Model):
        raise DefinitionError(
            "cross_validate fits its own models. To score one that is fitted, use evaluate."
        )
    if not isinstance(table, str | os.PathLike) or format_of(table) is None:
        if data is not None:
            raise DefinitionError(
                "`data` goes with the path of a model file, and the first argument is a table."
            )
        return cross_validated(
            keyword_definition(label=label, **keywords), table, folds, seed, groups, positive, time, by
        )
    definition = load_definition(table, has_data=data is not None, label=label, **keywords)
    if data is None and definition.data is None:
        raise DefinitionError(f"{os.fspath(table)} names no `data` to cross-validate on. Give the table too.")
    if definition.is_fixed:
        raise DefinitionError(
            f"every table of {os.fspath(table)} is hand-written, so there is nothing to fit in a fold. "
            "Evaluate it without folds."
        )
    _warn_of_leak(definition)
    return cross_validated(definition, table_of(definition, data), folds, seed, groups, positive, time, by)


def _warn_of_leak(definition: Definition) -> None:
    """Warn that the folds keep what a fitted model learned, since its file does not say what a person wrote."""
    counted = [spec for spec in definition.nodes.values() if spec.is_counted]
    kept = {
        "bin edges": any(spec.fields.get("edges") for spec in counted),
        "parents": any(set(spec.parents or ()) - {definition.label} for spec in counted),
        "smoothing strengths": any(isinstance(spec.estimator, Hierarchical) for spec in counted),
    }
    if names := [name for name, is_kept in kept.items() if is_kept]:
        warn(
            f"{definition.source} is a fitted model, and every fold keeps its {listing(names)}. If they were learned "
            "from these rows, the scores are too good. Cross-validate the table itself, with the options of the fit."
        )
