"""The sizes past which the answer is a quick `LimitError`."""

import math
from collections.abc import Sequence

from bnclassify.errors import LimitError

FILE_BYTES = 64 * 2**20
NESTING_LEVELS = 100
FILE_VALUES = 10_000_000
TABLE_CELLS = 10_000_000
GATE_CELLS = 4096  # past this, the engines take a noisy or `at_least` node one parent at a time
STATES = 100_000
FACTOR_CELLS = 200_000_000
FEW_FINDINGS = 6  # up to here, weights of evidence are worked out from every subset of the findings
SAMPLED_CELLS = 500_000_000
# NumPy arrays and pandas group keys run out of axes soon after this.
PARENTS = 30


def check_saved_values(count: int) -> None:
    if count > FILE_VALUES:
        raise LimitError(f"this model has more than the limit of {FILE_VALUES:,} values in one file.")


def check_saved_text(text: str) -> None:
    if len(text.encode(errors="replace")) > FILE_BYTES:
        raise LimitError(f"this model's file would pass the limit of {FILE_BYTES // 2**20} MB.")


def check_sample(rows: int, nodes: int) -> None:
    if rows * nodes > SAMPLED_CELLS:
        raise LimitError(
            f"{rows:,} rows of this model are past the limit of {SAMPLED_CELLS:,} cells in one sample. "
            "Draw several smaller samples, each with its own seed."
        )


def check_states(node: str, count: int) -> None:
    if count > STATES:
        raise LimitError(
            f"{node} has {count:,} states, past the limit of {STATES:,} in one categorical node. "
            "Leave it out, or make it a binned or text node."
        )


def check_table(node: str, shape: Sequence[int]) -> None:
    """Refuse a table[parent_1, ..., state] of this shape before it is allocated."""
    if (cells := math.prod(shape)) > TABLE_CELLS:
        size = f"{cells:,}" if cells < 10**15 else f"about 1e{int(math.log10(cells))}"
        raise LimitError(
            f"the table of {node} would have {size} cells, past the limit of {TABLE_CELLS:,} in one table. "
            "Give it fewer parents or fewer states."
        )
    if len(shape) - 1 > PARENTS:
        raise LimitError(f"{node} has {len(shape) - 1} parents, past the limit of {PARENTS} for one node.")
