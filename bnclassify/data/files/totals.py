"""The row of totals at the foot of a spreadsheet, which is not a case to learn from."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from bnclassify.data.files.numbers import NUMBER

_LABEL = re.compile(r"(grand )?(totals?|totale|totaal|sum|summe|gesamt):?", re.IGNORECASE)


def ends_in_totals(table: pa.Table) -> bool:
    """The last row says "Total", as no other does, and holds nothing else but numbers."""
    if table.num_rows < 3:
        return False
    filled = [(cell, column) for column in table.columns if (cell := column[-1].as_py())]
    if len(filled) < 2 or not _LABEL.fullmatch(filled[0][0]):
        return False
    (label, labels), *others = filled
    is_alone = pc.sum(pc.equal(labels, label)).as_py() == 1
    return is_alone and all(re.fullmatch(NUMBER, cell) for cell, _ in others)
