"""Which way of making a table a node's keys ask for."""

from collections.abc import Sequence
from fractions import Fraction

from bnclassify.network.node_keys import NodeKeys
from bnclassify.network.tables.base import Table
from bnclassify.network.tables.counted import Blended, Counted
from bnclassify.network.tables.estimators import Estimator
from bnclassify.network.tables.noisy import Noisy
from bnclassify.network.tables.reading import TableReader, keys_at
from bnclassify.network.tables.rules import Rules
from bnclassify.network.tables.terms import read_terms
from bnclassify.network.tables.tuned import Tuned
from bnclassify.network.tables.written import Written
from bnclassify.values.entries import Entry
from bnclassify.values.names import Names

# The forms that name the node's parents themselves, by their keys.
SHORT_FORMS: dict[str, type[Noisy | Rules]] = {"noisy_or": Noisy, "noisy_max": Noisy, "rules": Rules}
_WRITTEN_KEYS = ("probabilities", *SHORT_FORMS)


def written_key(keys: NodeKeys) -> str | None:
    """The key under which a person wrote the node's table, if one did."""
    return next((key for key in _WRITTEN_KEYS if key in keys), None)


def check_keys(keys: NodeKeys) -> None:
    """Report the keys that do not go together."""
    name, written = keys.name, written_key(keys)
    for other in _WRITTEN_KEYS:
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
        bool(written),
        f"{name} has `{written}`, so its `estimator` would do nothing. Remove one of them.",
    )
    for key in ("terms", "tuning"):
        keys.refuse(
            key,
            bool(written) or "counts" not in keys,
            f"`{key}` adjusts a table that comes from `counts` alone, and that of {name} does not. Remove it.",
        )
    keys.refuse("tuning", "terms" in keys, f"{name} has both `terms` and `tuning`. Remove one.")
    keys.refuse(
        "states_from",
        bool(written),
        f"the states of {name} are fixed by its `{written}`. Remove `states_from`.",
    )
    is_noisy = "noisy_or" in keys or "noisy_max" in keys
    keys.refuse("leak", not is_noisy, f"`leak` goes with `noisy_or` or `noisy_max`, and {name} has neither.")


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


def read_table(keys: NodeKeys, rows: TableReader, states: Names, estimator: Estimator, added: int) -> Table:
    key = written_key(keys)
    if key is None:
        counted = Counted(counts=rows.counts(keys["counts"], states), estimator=estimator)
        if "terms" in keys:
            return read_terms(keys["terms"], counted, rows, states)
        return Tuned.read(keys["tuning"], counted, rows, states) if "tuning" in keys else counted
    written: Table
    if SHORT_FORMS.get(key) is Noisy:
        written = Noisy.read(keys, key, rows, states, added)
    elif key in SHORT_FORMS:
        written = Rules.read(keys, key, rows, states)
    else:
        written = Written(numbers=rows.probabilities(keys[key], states))
    if "strength" not in keys:
        return written
    strength = keys.reader.positive(*keys.about("strength")) or Fraction(1)
    return Blended(counts=rows.counts(keys.about("counts")[0], states), prior=written, strength=strength)
