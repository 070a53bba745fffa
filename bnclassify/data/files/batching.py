"""Pieces of any size → batches of a bounded size."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

BATCH_CELLS = 4_000_000
BATCH_BYTES = 64 << 20


def rebatched(pieces: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """The same rows in as few batches as the bounds allow; each column of a batch is one chunk."""
    held: list[pa.Table] = []
    fill = 0.0
    for piece, share in _bounded(pieces):
        if held and fill + share > 1:
            yield _emptied(held)
            fill = 0.0
        held.append(piece)
        fill += share
    if held:
        yield _emptied(held)


def _bounded(pieces: Iterable[pa.Table]) -> Iterator[tuple[pa.Table, float]]:
    """Pieces that fit in a batch, each with the share of one that it fills."""
    for piece in pieces:
        if rows := piece.num_rows:
            share = max(rows * max(piece.num_columns, 1) / BATCH_CELLS, piece.nbytes / BATCH_BYTES)
            step = rows if share <= 1 else max(1, int(rows / share))
            for start in range(0, rows, step):
                length = min(step, rows - start)
                yield piece.slice(start, length), share * length / rows


def _emptied(held: list[pa.Table]) -> pa.Table:
    """Join the pieces and let go of them, so that the rows are in memory once."""
    if held[0].num_columns:
        batch = pa.concat_tables(held).combine_chunks()
    else:  # Arrow forgets the rows of tables with no columns when it joins them
        batch = pa.table({"": pa.nulls(sum(piece.num_rows for piece in held))}).select([])
    held.clear()
    return batch
