"""The words of many messages. Arrow cuts them at blanks, so that Python splits each distinct piece only once."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from bnclassify.values.cells import WordCounts
from bnclassify.values.words import Tokeniser

# A gap has at most so many pieces more than the longest spelling of "missing": a blank at either end is one too.
_LONGEST_GAP = 3


def count_words(
    messages: Any, tokeniser: Tokeniser, is_missing: Callable[[str], bool], longest: int
) -> WordCounts:
    """`messages` is an Arrow array of text. `longest` is the most blanks in a spelling of "missing"."""
    messages = messages.fill_null("")
    if tokeniser.ngrams == 1:
        split = pc.ascii_split_whitespace(messages)
        pieces, starts = split.flatten().dictionary_encode(), split.offsets.to_numpy()
        distinct, which = pieces.dictionary, pieces.indices.to_numpy()
    else:  # a run of words crosses the blanks
        distinct, which, starts = messages, np.arange(len(messages)), np.arange(len(messages) + 1)
    found = [tokeniser(piece.strip()) for piece in distinct.to_pylist()]
    words = pa.array([word for own in found for word in own], pa.large_string()).dictionary_encode()
    in_pieces = _matrix(words.indices.to_numpy(), np.cumsum([0, *map(len, found)]), len(words.dictionary))
    counts = _matrix(which, starts, len(distinct)) @ in_pieces
    is_short = (np.diff(starts) <= longest + _LONGEST_GAP) | (np.diff(counts.indptr) == 0)
    present = np.ones(len(messages), dtype=bool)
    present[is_short] = [not is_missing(text.strip()) for text in messages.filter(is_short).to_pylist()]
    if np.diff(counts.indptr)[~present].any():  # the words of a gap, such as "NA", do not count
        counts = csr_array(counts.multiply(present[:, np.newaxis]))
        counts.eliminate_zeros()
    return WordCounts(words.dictionary.to_pylist(), counts, present)


def _matrix(columns: Any, starts: Any, width: int) -> Any:
    return csr_array((np.ones(len(columns)), columns, starts), shape=(len(starts) - 1, width))
