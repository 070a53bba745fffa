"""What a fit tells its user about columns that it left out, or that cannot change the answer."""

import math
import shlex
from collections.abc import Iterator

import numpy as np

from bnclassify.basics.arrays import total_entropy
from bnclassify.basics.messages import listing
from bnclassify.errors import warn
from bnclassify.learning.columns.cell_remarks import doubts_about_gaps
from bnclassify.learning.columns.column_types import FEW_VALUES
from bnclassify.learning.training_rows import TrainingRows
from bnclassify.network.model_file.definition import Definition
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete
from bnclassify.network.tables.smoothing import Hierarchical

# Types and bins that fewer rows than this settled are doubtful once the model has ten times as many.
FEW_ROWS, _GROWTH = 1000, 10
# A column gives the label away if it leaves this share of its entropy, with so many rows for each state.
_DOUBT_LEFT, _ROWS_PER_STATE = 0.05, 10
_LIGHT, _SWAMPED = 0.2, 0.1  # a row's mean weight; a table's pseudo-counts, as a share of its counts


def warn_of_columns(network: Network, rows: TrainingRows) -> None:
    """Give all the remarks in one warning, since an ordinary table has an identifier and a column that says nothing."""
    if sentences := remarks_on_columns(network, rows, with_routine=False):
        warn(" ".join(sentences))


def remarks_on_columns(network: Network, rows: TrainingRows, *, with_routine: bool = True) -> list[str]:
    left_out = []
    for why in dict.fromkeys(why for why in rows.left_out.values() if with_routine or not why.is_routine):
        names = [name for name in rows.left_out if rows.left_out[name] is why]
        shown = (f"{name} (as {rows.copies[name]})" if name in rows.copies else name for name in names)
        left_out.append(f"{listing(shown)} left out: {why.reason}.{why.advice(names[0])}")
    return [
        *dict.fromkeys(rows.doubts),
        *left_out,
        *_remarks_on_constants(network),
        *doubts_about_gaps(network, rows),
    ]


def warn_of_light_rows(network: Network, rows: TrainingRows) -> None:
    """Warn if the weights are so small that the smoothing, which is in rows of weight 1, swamps the counts."""
    if rows.weight is None or not (total := rows_counted(network)) or total >= _LIGHT * len(rows.sample):
        return
    counted = (
        node
        for node in network.table_nodes.values()
        if node.learns and not (node.is_written or node.is_tuned)
    )
    if max((node.counted_table.pseudo_counts.sum() for node in counted), default=0) > _SWAMPED * total:
        warn(
            f"the weights in {rows.weight} sum to only {total:.3g}, so the smoothing swamps them. It adds rows of "
            "weight 1: multiply them so that their mean is 1."
        )


def giveaways(network: Network) -> list[str]:
    """A sentence on the features that alone leave next to no doubt of the label, if there are any."""
    label = network.label
    if label is None or network.em is not None:
        return []

    def gives_away(name: str) -> bool:
        counts, labels = network.counts_of([label, name]), network.counts_of([label])
        if (
            counts is None
            or labels is None
            or counts.sum() < max(_ROWS_PER_STATE * counts.shape[1] * network.mean_weight, labels.sum() / 2)
        ):
            return False
        return bool(total_entropy(counts.T).sum() < _DOUBT_LEFT * total_entropy(counts.sum(axis=1)))

    if not (names := [name for name in network.variables if name != label and gives_away(name)]):
        return []
    return [
        f"{listing(names)} alone {'gives' if len(names) == 1 else 'each give'} {label} away. If it is not known "
        f"before {label} is, leave it out (--ignore {shlex.quote(names[0])})."
    ]


def _remarks_on_constants(network: Network) -> Iterator[str]:
    counted = (
        node for name, node in network.variables.items() if name != network.label and not node.is_written
    )
    single = [node for node in counted if not node.hidden and _states_seen(node) == 1 and _may_vary(node)]
    if uncut := [node.name for node in single if node.takes_numbers and not node.summary["edges"]]:
        yield (
            f"No cut of {listing(uncut)} told the labels apart, and a column with one bin cannot change the answer. "
            f"To use one, give it `bins: 5` or the type gaussian (--type {shlex.quote(uncut[0])}=gaussian)."
        )
    if constant := [node.name for node in single if node.name not in uncut]:
        yield (
            f"The rows have one value for {listing(constant)}, which tells nothing. If a gap there means something, "
            f"give it `missing: state` (--missing-state {shlex.quote(constant[0])}); if not, `ignore` it."
        )


def _states_seen(node: Discrete) -> int:
    return int(np.count_nonzero(node.counted_table.counts.reshape(-1, len(node.states)).any(axis=0)))


def _may_vary(node: Discrete) -> bool:
    """Whether one state seen is worth a remark. A person who listed several expects the others in later rows."""
    return len(node.states) == 1 or not node.declared


def warn_of_one_label(network: Network, definition: Definition) -> None:
    """Warn if every row has one label. A file sorted by label starts so, and `update` keeps what those rows chose."""
    if (
        network.label is None
        or not network.variables[network.label].learns
        or network.variables[network.label].hidden
        or _states_seen(network.variables[network.label]) > 1
    ):
        return
    specs = [definition.nodes.get(name) for name, node in network.variables.items() if node.takes_numbers]
    chosen = {
        "bins": any(
            spec is None or spec.leaves_bins_open or spec.fields.get("bins") == "mdl" for spec in specs
        ),
        "structure": definition.structure.name != "naive_bayes",
        "smoothing": any(isinstance(node.estimator, Hierarchical) for node in network.table_nodes.values()),
        "tuning": bool(definition.discriminative) or definition.structure.name == "scorecard",
    }
    if names := [name for name, is_chosen in chosen.items() if is_chosen]:
        warn(
            f"every row has the same {network.label}, so the choice of {listing(names)} had nothing to go on, and "
            "later rows will not change it. Start with rows of every label."
        )


def rows_counted(network: Network) -> float:
    counted = (node.counted_table.rows for node in network.variables.values() if node.learns)
    return max([*counted, *(table.rows for table in network.regressions.values())], default=0)


def warn_if_outgrown(before: Network, after: Network) -> float:
    """Warn if the model has outgrown the few rows that settled its types and bins.

    Return the number of those rows, or infinity once there is nothing more to say.
    """
    first, now = before.settling_rows or rows_counted(before), rows_counted(after)
    numeric = [
        name for name, node in after.variables.items() if node.ranks is not None and not node.is_written
    ]
    if not (0 < first < FEW_ROWS and now >= _GROWTH * first):
        return first
    if doubtful := [
        name for name in numeric if after.nodes[name].takes_numbers or _are_many(after.variables[name])
    ]:
        warn(
            f"the types and bins of {listing(doubtful)} were settled on {first:,.0f} rows, and the model now has "
            f"{now:,.0f}. Fit again on all the rows, start with at least {FEW_ROWS:,}, or make them gaussian nodes."
        )
        return math.inf
    return first


def _are_many(node: Discrete) -> bool:
    """Whether whole numbers that looked like a few codes have turned out to be too many for that."""
    return not node.declared and len(node.states) > FEW_VALUES
