"""The estimator of the tables that name none, which follows the counts of the label."""

from bnclassify.basics.arrays import Floats
from bnclassify.network.network import Network
from bnclassify.network.tables.smoothing import Default

_FEWEST_ROWS, _RATIO = 100, 4


def is_unbalanced(labels: Floats) -> bool:
    """Whether one label is so rare that K2 would make every rare state evidence for it."""
    return bool(labels.sum() >= _FEWEST_ROWS and labels.max() > _RATIO * labels.min())


def with_default_smoothing(network: Network) -> Network:
    """Choose K2 or hierarchical smoothing for the tables that name no estimator.

    The choice is made anew whenever the counts change, so that every way to the same counts gives the same tables.
    """
    if network.label is None or network.hidden or network.is_tuned:
        return network
    labels = network.counts_of([network.label])
    backs_off = labels is not None and is_unbalanced(labels)
    return network.with_nodes(
        node.with_estimator(Default.hierarchical(node.counted_table.counts) if backs_off else Default())
        for node in network.variables.values()
        if node.parents and isinstance(node.estimator, Default) and (backs_off or node.estimator.backs_off)
    )
