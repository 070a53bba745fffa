"""What a fit tells its user about cells that it did not take as written: merged spellings, special values and gaps."""

from collections import defaultdict
from collections.abc import Iterator

from bnclassify.basics.messages import listing
from bnclassify.learning.columns.variant_spellings import merged_spellings
from bnclassify.learning.training_rows import TrainingRows
from bnclassify.network.model_file.definition import Definition
from bnclassify.network.network import Network
from bnclassify.network.nodes import Discrete, Node
from bnclassify.tabular.column import Column
from bnclassify.tabular.spelling.names import MISSING_STATE
from bnclassify.tabular.spelling.units import HOURS, MINUTES_AND_SECONDS, ORDINAL

_HOW_TO_KEEP = (
    "list what does mean missing with the read option `missing` (--missing '' for empty cells alone)"
)
_UNIT_WORDS = {
    HOURS: "hours (1:30 is 1.5)",
    MINUTES_AND_SECONDS: "minutes (1:30 is 1.5)",
    ORDINAL: "ordinals",
}
_MOST_NAMED = 40  # columns, or states of one column, in a sentence


def remarks_on_cells(network: Network, definition: Definition, rows: TrainingRows) -> Iterator[str]:
    """Name each merge, special value, unit and word read as missing, unless the definition asked for it."""
    columns = {name: rows.sample[column] for name, column in rows.columns.items() if name in network.nodes}
    variables = [node for name, node in network.variables.items() if name in columns]
    if merges := [
        f"{found} in {node.name}"
        for node in variables
        if not node.declared and (found := _merges(node, columns[node.name]))
    ]:
        yield f"Spellings that count as one: {'; '.join(merges)}."
    guessed = (
        node for node in variables if "special" not in getattr(definition.nodes.get(node.name), "fields", ())
    )
    if special := [
        f"{listing(node.special_states, _MOST_NAMED)} in {node.name}"
        for node in guessed
        if node.special_states
    ]:
        yield f"Special values, each with a state of its own: {'; '.join(special)}."
    if units := [
        unit_in_words(node)
        for name, node in network.nodes.items()
        if node.unit and "unit" not in getattr(definition.nodes.get(name), "fields", ())
    ]:
        yield f"Read as numbers: {listing(units, _MOST_NAMED)}."
    gaps = defaultdict(list)
    for name, cells in columns.items() if network.missing is None else ():
        if name not in network.variables or not _may_be_a_code(network.variables[name], cells):
            for word in cells.missing_words.keys() - set(network.nodes[name].states):
                gaps[word].append(name)
    if gaps:
        where = "; ".join(f"{word} in {listing(gaps[word], _MOST_NAMED)}" for word in sorted(gaps))
        yield f"Read as missing: {where}. To keep such a value, {_HOW_TO_KEEP}."


def unit_in_words(node: Node) -> str:
    return f"{node.name} in {_UNIT_WORDS.get(node.unit or '', node.unit)}"


def doubts_about_gaps(network: Network, rows: TrainingRows) -> Iterator[str]:
    """Remark on each column whose `NA` looks more like a code than a gap."""
    for name, node in network.variables.items() if rows.source.is_file and network.missing is None else ():
        if name in rows.columns and _may_be_a_code(node, rows.sample[rows.columns[name]]):
            yield f"NA in {name} was read as missing. If it is a value, as {node.states[0]} is, {_HOW_TO_KEEP}."


def _may_be_a_code(node: Discrete, cells: Column) -> bool:
    """Whether `NA` is the only kind of gap among other codes in capitals, such as `EU` and `APAC`."""
    codes = [state for state in node.states if state != MISSING_STATE]
    if "NA" in codes or not all(code.isalpha() and code.isupper() and len(code) > 1 for code in codes):
        return False
    return bool(codes) and cells.missing_words.get("NA") == cells.gaps.sum()


def _merges(node: Discrete, cells: Column) -> str:
    """List the states that have several spellings in the cells, as `Yes = yes`."""
    used = {text for text, rows in zip(cells.spellings, cells.tally, strict=True) if rows}
    spellings: defaultdict[str, list[str]] = defaultdict(list)
    for text, at in sorted(merged_spellings(node, cells).items()):
        spellings[node.states[at]] += [text] if text in used else []
    groups = ([state, *others] if state in used else others for state, others in sorted(spellings.items()))
    return listing((" = ".join(group) for group in groups if len(group) > 1), _MOST_NAMED)
