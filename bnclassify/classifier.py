"""The scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from bnclassify.basics.arrays import Floats, log, log_sum_exp
from bnclassify.basics.messages import listing
from bnclassify.errors import DataError
from bnclassify.fitting import NamedSetting, fit
from bnclassify.inference.batch.coded_rows import source_for
from bnclassify.inference.batch.table_prediction import scored_batches
from bnclassify.inference.posterior import best_states
from bnclassify.learning.updating import update
from bnclassify.model import Model, compiled_engine, network_of
from bnclassify.tabular.spelling.names import spell


class BayesianNetworkClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A Bayesian network classifier for DataFrames with strings and NaN, and for arrays.

    The parameters are those of `fit`. Columns without text names become the nodes x0, x1, ..., and `nodes` may
    also give them by their numbers. After fitting, `model_` is the `Model`. `label` names the class node, for
    `nodes` to refer to. Without it that takes the name of y, which scikit-learn's ensembles do not pass on.

    `class_weight` is `{class: weight}` or "balanced". It multiplies the rows' weights, and so shifts the
    probabilities. To keep them true and still act on unequal costs, use `decide`.

    >>> import pandas as pd
    >>> days = pd.read_csv("models/data/play_tennis.csv")
    >>> classifier = bn.BayesianNetworkClassifier().fit(days.drop(columns="play"), days["play"])
    >>> classifier.predict(days.drop(columns="play")[:3]).tolist()
    ['no', 'no', 'yes']
    """

    model_: Model
    classes_: NDArray[Any]
    # The defaults of an older pickle, which was made without these parameters.
    class_weight: Mapping[Any, float] | str | None = None
    label: str | None = None
    positive: Any = None

    def __init__(
        self,
        structure: NamedSetting = None,
        estimator: NamedSetting = None,
        discriminative: bool | None = None,
        nodes: Mapping[Any, Any] | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        label: str | None = None,
        positive: Any = None,
    ) -> None:
        self.structure = structure
        self.estimator = estimator
        self.discriminative = discriminative
        self.nodes = nodes
        self.class_weight = class_weight
        self.label = label
        self.positive = positive

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to the rows of X, forgetting any earlier ones."""
        return self._learn(X, y, sample_weight, None, is_first=True)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Count more rows. The first call settles types, bins and structure; later ones may bring new labels."""
        if self.class_weight == "balanced":
            raise DataError(
                "class_weight 'balanced' needs all the rows at once. Give partial_fit {class: weight}."
            )
        return self._learn(X, y, sample_weight, classes, is_first=not hasattr(self, "model_"))

    def predict_proba(self, X: Any) -> Floats:
        """P(class | row), in the order of `classes_`."""
        check_is_fitted(self, "model_")
        return self._by_class(self.model_.predict_proba(self._frame(X, reset=False)).to_numpy(), 0.0)

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`, which stays finite where that is too small for a float."""
        check_is_fitted(self, "model_")
        source = source_for(network_of(self.model_), self._frame(X, reset=False), None, predicting=True)
        logs = np.hstack([logs for _, logs in scored_batches(compiled_engine(self.model_), source)])
        with np.errstate(invalid="ignore"):
            return self._by_class((logs - log_sum_exp(logs, 0)).T, -np.inf)

    def _by_class(self, by_state: Floats, never: float) -> Floats:
        """Arrange the columns as `classes_` is. A class whose rows all had weight 0 gets `never`."""
        values = np.full((len(by_state), len(self.classes_)), never)
        states = network_of(self.model_).variables[self.model_.label or ""].states
        values[:, pd.Index([spell(label) for label in _named(self.classes_)]).get_indexer(states)] = by_state
        return values

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class of each row. A row that is impossible under every class gets None."""
        codes = best_states(log(np.nan_to_num(self.predict_proba(X))).T)
        return (
            self.classes_[codes]
            if (codes >= 0).all()
            else np.append(self.classes_.astype(object), [None])[codes]
        )  # type: ignore[arg-type]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows that are predicted rightly. A row that is impossible under every class is wrong."""
        predicted, labels = self.predict(X), column_or_1d(y)
        check_consistent_length(predicted, labels, sample_weight)
        answered = pd.notna(predicted)
        weights = np.ones(len(labels)) if sample_weight is None else np.asarray(sample_weight, dtype=float)
        if not weights[answered].any():
            return 0.0
        answers = predicted[answered].astype(self.classes_.dtype)
        right = accuracy_score(labels[answered], answers, normalize=False, sample_weight=weights[answered])
        return float(right / weights.sum())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _learn(self, X: Any, y: Any, sample_weight: Any, classes: Any, *, is_first: bool) -> Self:
        if y is None:
            raise DataError("BayesianNetworkClassifier requires y to be passed, but the target y is None.")
        table = self._frame(X, reset=is_first)
        wanted = spell(self.label or getattr(y, "name", None) or "class")
        label = _free_name(wanted, table) if is_first else self.model_.label
        if is_first and self.label and label != wanted:
            raise DataError(f"label is {wanted}, but X has a column of that name. Choose another.")
        labels = _labels(y)
        check_consistent_length(table, labels)
        known = [np.asarray(classes)] if classes is not None else [] if is_first else [self.classes_]
        if classes is not None and not is_first and not np.array_equal(np.unique(classes), self.classes_):
            raise DataError(f"classes is {listing(classes)}, but earlier calls had {listing(self.classes_)}.")
        every = np.unique(np.concatenate([*known, pd.unique(labels)]))
        if len({spell(value) for value in _named(every)} - {""}) < len(every):
            raise DataError(
                f"some labels are blank, or differ only by the spaces around them: {every.tolist()[:12]}."
            )
        table[label] = pd.Categorical(labels, categories=every, ordered=True).rename_categories(_named(every))
        weights = None if sample_weight is None else _checked_weights(sample_weight, len(table))
        if self.class_weight is not None:
            weights = _with_class_weights(self.class_weight, every, labels, weights)
        weight = None if weights is None else _free_name("sample_weight", table)
        if weight is not None:
            table[weight] = weights
        if is_first:
            self.model_ = self._first_model(table, label, weight, classes, self._node_names(X, label))
        else:
            self.model_ = update(self.model_, table, weight=weight)
        self.classes_ = every
        return self

    def _node_names(self, X: Any, label: str | None) -> dict[str, str]:
        """The node of each column that has a number for a name."""
        if hasattr(self, "feature_names_in_"):
            return {}
        columns = X.columns if isinstance(X, pd.DataFrame) else range(self.n_features_in_)
        return {spell(column): f"x{at}" for at, column in enumerate(columns) if spell(column) != label}

    def _first_model(
        self,
        table: pd.DataFrame,
        label: str | None,
        weight: str | None,
        classes: Any,
        names: Mapping[str, str],
    ) -> Model:
        nodes = {
            names.get(spell(name), name): _with_node_names(keys, ["parents"], names)
            for name, keys in dict(self.nodes or {}).items()
        }
        if classes is not None:
            keys = nodes.get(label) or {}
            nodes[label] = {
                **({"type": keys} if isinstance(keys, str) else keys),
                "states": _named(np.unique(classes)).tolist(),
            }
        settings = {
            "structure": _with_node_names(self.structure, ["required", "forbidden"], names),
            "estimator": self.estimator,
            "discriminative": self.discriminative,
            "positive": self.positive,
        }
        network = network_of(fit(table, label, weight=weight, nodes=nodes, **settings))  # type: ignore[arg-type]
        # The weights came as an argument, so no later table has them.
        return Model(replace(network, weight=None))

    def _frame(self, X: Any, *, reset: bool) -> pd.DataFrame:
        """X as a new frame, to which the label can be added."""
        if not isinstance(X, pd.DataFrame) and hasattr(X, "__arrow_c_stream__") and hasattr(X, "to_pandas"):
            # Beside a null, integers would become floats, which round the large ones.
            X = X.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}.get)
        names = None if reset else getattr(self, "feature_names_in_", None)
        if isinstance(X, pd.DataFrame) and X.ndim == 2:
            if names is not None and len(X.columns) == len(names) and set(X.columns) == set(names):
                X = X[list(names)]  # columns are matched by name
            table = validate_data(self, X, reset=reset, skip_check_array=True).copy(deep=False)
        else:
            # Else NumPy makes text of mixed rows.
            cells = np.array(X, dtype=object) if isinstance(X, list) else X
            table = pd.DataFrame(validate_data(self, cells, reset=reset, dtype=None, ensure_all_finite=False))
            table = table.infer_objects()
        names = getattr(self, "feature_names_in_", None)
        table.columns = [f"x{position}" for position in range(table.shape[1])] if names is None else names
        return table


def _with_node_names(keys: Any, listing_columns: Sequence[str], names: Mapping[str, str]) -> Any:
    """The keys of a node or a structure, with their nodes' names for the columns that some of the keys list."""

    def rename(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [rename(item) for item in value]
        return names.get(spell(value), value)

    if not isinstance(keys, Mapping):
        return keys
    return {key: rename(value) if key in listing_columns else value for key, value in keys.items()}


def _named(classes: NDArray[Any]) -> NDArray[Any]:
    """Dates and durations as the text of their states, whatever their resolution."""
    return np.array([str(value) for value in pd.Index(classes)]) if classes.dtype.kind in "mM" else classes


def _labels(y: Any) -> NDArray[Any]:
    labels: NDArray[Any] = column_or_1d(y, warn=True)
    if pd.isna(labels).any():
        raise DataError("Input y contains NaN: every row needs a label. Leave those rows out, or use bn.fit.")
    check_classification_targets(labels)
    return labels


def _checked_weights(sample_weight: Any, rows: int) -> Floats:
    weights = np.asarray(sample_weight, dtype=float)
    if weights.ndim and weights.shape != (rows,):
        raise DataError(f"sample_weight has the shape {weights.shape}, but there are {rows} rows.")
    if not weights.any():
        raise DataError("every sample weight is zero, so there is nothing to fit to.")
    return np.array(np.broadcast_to(weights, rows))


def _with_class_weights(
    class_weight: Any, classes: Any, labels: NDArray[Any], weights: Floats | None
) -> Floats:
    if class_weight != "balanced" and not isinstance(class_weight, Mapping):
        raise DataError(f"class_weight is {{class: weight}} or 'balanced', not {class_weight!r}.")
    if class_weight == "balanced":
        classes = np.unique(labels)
    by_class = compute_class_weight(class_weight, classes=classes, y=labels, sample_weight=weights)
    of_rows = np.nan_to_num(by_class, posinf=0.0)[np.searchsorted(classes, labels)]
    return of_rows if weights is None else of_rows * weights


def _free_name(name: str, table: pd.DataFrame) -> str:
    taken = {spell(column).casefold() for column in table.columns}
    while name.casefold() in taken:
        name += "_"
    return name
