"""The migration of pickles of format 1. Only unpickling imports this module.

Those pickles hold the inner objects themselves, and every node in them has an estimator from this address. So this
module is imported before any of them is complete. It supplies the classes that have moved, and has the network
built again from its fields. A class of theirs that moves needs a line here, unless it is a network or a node: those
are named before the first estimator is.
"""

import sys
from dataclasses import fields
from types import ModuleType
from typing import Any

import numpy as np

from bnclassify.network.network import Network
from bnclassify.network.nodes import Node
from bnclassify.network.tables.base import Table
from bnclassify.network.tables.counted import Blended, Counted
from bnclassify.network.tables.estimators import K2, BDeu, Hierarchical, Laplace, MaximumLikelihood
from bnclassify.network.tables.tuned import Tuned
from bnclassify.network.tables.written import Written

__all__ = ["K2", "BDeu", "Hierarchical", "Laplace", "MaximumLikelihood"]


class _Remains:
    """The attributes of an object whose class is gone."""


def _stand_in(name: str, **classes: type) -> None:
    module = sys.modules[f"bnclassify.network.{name}"] = ModuleType(f"bnclassify.network.{name}")
    vars(module).update(classes)


def _restore(network: Network, state: dict[str, Any]) -> None:
    vars(network).update(state)
    if "em" not in state:  # later networks, which Spark pickles between machines, have it
        migrated = _rebuilt(network, nodes={name: _node(old) for name, old in network.nodes.items()})
        vars(network).clear()
        vars(network).update(vars(migrated))


_stand_in("names", Names=_Remains)
_stand_in("tuning", Tuning=_Remains)
Network.__setstate__ = _restore  # type: ignore[attr-defined]


def _rebuilt(old: Any, **changes: Any) -> Any:
    kept = {field.name: vars(old)[field.name] for field in fields(old) if field.name in vars(old)}
    return type(old)(**kept | changes)


def _node(old: Node) -> Node:
    return _rebuilt(old, table=_table(vars(old))) if old.has_states else _rebuilt(old)


def _table(old: dict[str, Any]) -> Table:
    counts, tuning = old["counts"], old.get("tuning")
    if tuning is not None:
        return Tuned(
            counts=counts, estimator=old["estimator"], weights=tuning.weights, offsets=tuning.offsets
        )
    if old["written"] is None:
        return Counted(counts=counts, estimator=old["estimator"])
    written = Written(numbers=old["written"])
    if old["strength"] is None:
        return written
    counts = np.zeros(written.numbers.shape) if counts is None else counts
    return Blended(counts=counts, prior=written, strength=old["strength"])
