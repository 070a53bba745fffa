"""Which way of making a table a node's keys ask for."""

from collections.abc import Sequence
from fractions import Fraction

from bnclassify.basics import limits
from bnclassify.network.entries import Entry, NodeKeys
from bnclassify.network.tables.at_least import AtLeast
from bnclassify.network.tables.counted import Blended, Counted
from bnclassify.network.tables.linear import FORMULAS, Linear, Logistic, NormalBins
from bnclassify.network.tables.noisy import Noisy
from bnclassify.network.tables.noisy_links import Links
from bnclassify.network.tables.policy import Undecided
from bnclassify.network.tables.pooled_rules import PooledRules
from bnclassify.network.tables.regression_reader import read_regression
from bnclassify.network.tables.rules import Rules
from bnclassify.network.tables.smoothing import Estimator
from bnclassify.network.tables.table import Gate, Table
from bnclassify.network.tables.table_reader import TableReader, check_event_states, keys_at
from bnclassify.network.tables.terms import read_terms
from bnclassify.network.tables.written import Written
from bnclassify.tabular.spelling.names import Names

# The forms that name the node's parents themselves, by their keys.
SHORT_FORMS: dict[str, type[Noisy | Rules | AtLeast | Logistic | NormalBins | Undecided]] = {
    "noisy_or": Noisy,
    "noisy_max": Noisy,
    "rules": Rules,
    "at_least": AtLeast,
    **FORMULAS,
    "decision": Undecided,
}
WRITTEN_KEYS = ("probabilities", *SHORT_FORMS)


def written_key(keys: NodeKeys) -> str | None:
    """The key under which a person wrote the node's table, if one did."""
    return next((key for key in WRITTEN_KEYS if key in keys), None)


def lists_causes(keys: NodeKeys) -> bool:
    """Whether a noisy node only names its causes, and leaves their links to the data."""
    return any(key in keys and keys[key].is_list for key in ("noisy_or", "noisy_max"))


def is_gate(keys: NodeKeys) -> bool:
    return issubclass(SHORT_FORMS.get(written_key(keys) or "", Table), Gate)


def takes_strength(keys: NodeKeys) -> bool:
    """Whether the top-level `strength` applies to this node. A gate too large to write out has no rows to blend."""
    key = written_key(keys)
    is_large = key == "at_least" and 2 * 2 ** len(AtLeast.named_parents(keys[key])) > limits.GATE_CELLS
    return (
        key not in (None, "decision") and "strength" not in keys and not lists_causes(keys) and not is_large
    )


def blank_table(keys: NodeKeys, estimator: Estimator) -> Counted:
    """The table of a node that is left to the data."""
    if not lists_causes(keys):
        return Counted(estimator=estimator)
    return Links.unfitted(written_key(keys) or "", estimator)


def check_keys(keys: NodeKeys) -> None:
    """Report the keys that do not go together."""
    name, written = keys.name, written_key(keys)
    for other in WRITTEN_KEYS:
        keys.refuse(other, other != written, f"{name} has both `{written}` and `{other}`. Remove one.")
    keys.refuse(
        "strength", not written, f"`strength` weighs hand-written `probabilities`, but {name} has none."
    )
    keys.refuse(
        "counts",
        bool(written) and "strength" not in keys,
        f"{name} has both `{written}` and `counts`. Remove one, or add `strength` to blend them.",
    )
    keys.refuse(
        "estimator",
        bool(written) and not lists_causes(keys),
        f"{name} has `{written}`, so its `estimator` would do nothing. Remove one of them.",
    )
    keys.refuse(
        "terms",
        bool(written) or "counts" not in keys,
        f"`terms` adjusts a table that comes from `counts` alone, and that of {name} does not. Remove it.",
    )
    keys.refuse(
        "states_from",
        bool(written),
        f"the states of {name} are fixed by its `{written}`. Remove `states_from`.",
    )
    is_noisy = "noisy_or" in keys or "noisy_max" in keys
    keys.refuse("leak", not is_noisy, f"`leak` goes with `noisy_or` or `noisy_max`, and {name} has neither.")
    learns_links = is_noisy and (lists_causes(keys) or "strength" in keys) and "counts" not in keys
    keys.refuse(
        "links",
        not learns_links,
        f"`links` holds the counts of a noisy node that learns, and {name} is none.",
    )
    keys.refuse(
        "learned",
        written not in FORMULAS or "strength" not in keys or "counts" in keys,
        f"`learned` holds the rows of a `logistic` or `normal` that has a `strength`, and {name} is none. Remove it.",
    )
    keys.refuse(
        "pooled",
        "rules" not in keys or "counts" not in keys,
        f"`pooled` is about the `counts` of `rules`, and {name} lacks one of those. Remove it.",
    )
    for key in ("leak", "strength"):
        fault = (
            f"{name} only lists its causes, so the data gives all its numbers. Remove `{key}`, or write them."
        )
        keys.refuse(key, lists_causes(keys), fault)


def check_listed_causes(keys: NodeKeys, states: Sequence[str]) -> None:
    """Check the states of a noisy node that only lists its causes. It has no table to be checked with."""
    if lists_causes(keys):
        check_event_states(keys, written_key(keys) or "", states)


def named_conditions(keys: NodeKeys) -> list[tuple[Entry, Entry]]:
    """Each parent that a rule or a gate asks something of, and what it asks."""
    forms: dict[str, type[Rules | AtLeast]] = {"rules": Rules, "at_least": AtLeast}
    return [pair for key, form in forms.items() if key in keys for pair in form.named_conditions(keys[key])]


def named_parents(keys: NodeKeys) -> list[Entry] | None:
    key = written_key(keys) or ""
    return SHORT_FORMS[key].named_parents(keys[key]) if key in SHORT_FORMS else None


def named_states(keys: NodeKeys, parents: int) -> Sequence[str]:
    if "probabilities" in keys:
        # The first row alone, so that a misspelling further down is an error and not a new state.
        return next(keys_at(keys["probabilities"], parents), ())
    if "counts" in keys and not written_key(keys):
        return list(dict.fromkeys(state for row in keys_at(keys["counts"], parents) for state in row))
    return ()


def read_table(keys: NodeKeys, rows: TableReader, states: Names, blank: Counted, added: int) -> Table:
    key = written_key(keys)
    if key is None:
        counted = Counted(counts=rows.counts(keys["counts"], states), estimator=blank.estimator)
        return read_terms(keys["terms"], counted, rows, states) if "terms" in keys else counted
    if isinstance(blank, Links):
        return blank.with_saved_counts(keys, rows, states)
    written: Table
    if key in SHORT_FORMS:
        written = SHORT_FORMS[key].read(keys, key, rows, states, added)
    else:
        written = Written(numbers=rows.probabilities(keys[key], states))
    if "strength" not in keys:
        return written
    strength = keys.reader.positive(*keys.about("strength")) or Fraction(1)
    if isinstance(written, Noisy) and "counts" not in keys:  # with `counts`, the whole table is blended
        return Links.around(written, strength).with_saved_counts(keys, rows, states)
    # A formula has no say about a gap or a special value, so a node with those learns cell by cell.
    if isinstance(written, Linear) and "counts" not in keys and not added:
        return read_regression(keys, rows, states, written, strength)
    counts, is_pooled = (
        rows.counts(keys.about("counts")[0], states),
        keys.reader.switch(*keys.about("pooled")),
    )
    if isinstance(written, Rules) and written.ranged_axes and (is_pooled or "counts" not in keys):
        return PooledRules(counts=counts, prior=written, strength=strength)
    return Blended(counts=counts, prior=written, strength=strength)
