"""`cross_validate`: the way in from `fit`'s keywords or from a model file."""

import os
from inspect import signature
from typing import Any

from bnclassify.analysis.evaluation import Evaluation
from bnclassify.analysis.folds import cross_validated
from bnclassify.errors import DefinitionError
from bnclassify.formats.model_files import format_of, load_definition, table_of
from bnclassify.learning.fitting import fit, keyword_definition


def cross_validate(
    table: object,
    label: object = None,
    *,
    folds: int = 10,
    seed: int = 0,
    data: object = None,
    **keywords: Any,
) -> Evaluation:
    """Score each row with a model that was fitted to the other folds: types, bins, words and structure too.

    It takes a table and `fit`'s keywords, or the path of a model file to be fitted. `data` then takes the place
    of the file's own table.

    >>> bn.cross_validate("models/play_tennis.yaml", folds=2, estimator="k2").rows
    14
    """
    signature(fit).bind(table, **keywords)
    if not isinstance(table, str | os.PathLike) or format_of(table) is None:
        if data is not None:
            raise DefinitionError(
                "`data` goes with the path of a model file, and the first argument is a table."
            )
        return cross_validated(keyword_definition(label=label, **keywords), table, folds, seed)
    definition = load_definition(table, has_data=data is not None, label=label, **keywords)
    if data is None and definition.data is None:
        raise DefinitionError(f"{os.fspath(table)} names no `data` to cross-validate on. Give the table too.")
    return cross_validated(definition, table_of(definition, data), folds, seed)
