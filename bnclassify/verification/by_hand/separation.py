"""d-separation by the other textbook route: separation in the moral graph of the ancestors (Lauritzen et al., 1990)."""

from collections.abc import Collection

from bnclassify.verification.by_hand.calculation import HandNodes


def are_separated(nodes: HandNodes, a: str, b: str, given: Collection[str]) -> bool:
    kept = {a, b, *given}
    for name in reversed(list(nodes)):
        if name in kept:
            kept.update(nodes[name].parents)
    families = [{name, *nodes[name].parents} - set(given) for name in kept]
    reached = {a}
    while more := {name for family in families if family & reached for name in family} - reached:
        reached |= more
    return b not in reached
