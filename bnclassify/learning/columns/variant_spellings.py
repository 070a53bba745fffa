"""Which spellings of one word, such as `Mb` and `MB`, stay separate states. All others merge."""

from collections.abc import Sequence

import numpy as np

from bnclassify.basics.arrays import Floats, Integers
from bnclassify.learning.columns.label_rates import LabelRates, told_apart
from bnclassify.network.nodes import Discrete
from bnclassify.tabular.column import Column, recode
from bnclassify.tabular.spelling.names import is_label_code

_COMMON_SHARE, _COMMON_ROWS = 0.1, 5  # of a label's spellings: a rarer one is a slip of the hand


def merged_spellings(node: Discrete, cells: Column) -> dict[str, int]:
    """The position of the state that each spelling is read as, for the spellings that are not exactly a state's."""
    if len(cells.dictionary.values) <= len(node.states) and node.names.exact.keys() >= set(cells.spellings):
        return {}
    others = [text for text in cells.spellings if text not in node.names.exact and not cells.is_missing(text)]
    return {text: at for text in others if (at := node.state_of(text)) is not None}


def spellings_to_keep_apart(
    node: Discrete, cells: Column, rates: LabelRates, earlier: Floats | None = None
) -> list[str]:
    """List the spellings in the sample that the node would merge, though the rows tell them apart.

    `earlier` is counts[state, label] of the rows that the node has counted. They stand for a state's own spelling
    where the sample lacks it.
    """
    if not (merged := merged_spellings(node, cells)):
        return []
    states = {node.states[at]: at for at in merged.values()} | merged
    position = {text: at for at, text in enumerate(states)}
    cells = rates.rows.sample[cells.name]
    counts = rates.counts(
        recode(cells.codes, [position.get(text, -1) for text in cells.spellings]), len(states)
    )
    if earlier is not None:
        for at in set(merged.values()):
            if not counts[position[node.states[at]]].any():
                counts[position[node.states[at]]] = earlier[at]
    return variants_apart(
        list(states), np.array(list(states.values())), counts, node.name == rates.rows.label
    )


def variants_apart(spellings: Sequence[str], groups: Integers, counts: Floats, is_label: bool) -> list[str]:
    """Choose the spellings that stay apart from the others of their group, given counts[spelling, label].

    Nothing can tell a label's spellings apart. So only short codes stay apart, such as the ratings `AAA` and `Aaa`, and
    only if each is common and no other label shows that the table's case is careless.
    """
    rows = counts.sum(axis=1)
    if not is_label:
        is_apart = told_apart(counts, groups) & (rows > 0)
    else:
        is_common = rows >= np.maximum(_COMMON_SHARE * np.bincount(groups, rows)[groups], _COMMON_ROWS)
        is_apart = is_common & (np.bincount(groups, is_common)[groups] > 1)
        is_apart &= all(is_label_code(text) for text, apart in zip(spellings, is_apart, strict=True) if apart)
    return [text for text, apart in zip(spellings, is_apart, strict=True) if apart]
