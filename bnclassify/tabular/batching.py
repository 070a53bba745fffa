"""Pieces of a table, of any size, joined or cut into batches of a bounded size."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

BATCH_CELLS = 4_000_000
BATCH_BYTES = 64 << 20


def rebatched(pieces: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """The rows of the pieces, in as few batches as the bounds allow. Each column of a batch is one chunk."""
    held: list[pa.Table] = []
    fill = 0.0
    for piece in filter(len, pieces):
        cells = len(piece) * max(piece.num_columns, 1)
        share_of_row = max(cells / BATCH_CELLS, piece.nbytes / BATCH_BYTES) / len(piece)
        step = max(1, int(1 / share_of_row))
        for start in range(0, len(piece), step):
            rows = min(step, len(piece) - start)
            if held and fill + rows * share_of_row > 1:
                yield _join_and_clear(held)
                fill = 0.0
            held.append(piece.slice(start, rows))
            fill += rows * share_of_row
    if held:
        yield _join_and_clear(held)


def _join_and_clear(held: list[pa.Table]) -> pa.Table:
    """Join the pieces and let go of them, so that the rows are in memory once."""
    if held[0].num_columns:
        batch = pa.concat_tables(held).combine_chunks()
    else:  # Arrow forgets the rows of tables with no columns when it joins them
        batch = pa.table({"": pa.nulls(sum(piece.num_rows for piece in held))}).select([])
    held.clear()
    return batch
