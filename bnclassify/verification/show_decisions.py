"""The expected utilities of an influence diagram, rolled back from the last decision as a textbook does."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from heapq import nlargest

from bnclassify.basics.messages import listing
from bnclassify.errors import LimitError
from bnclassify.verification.by_hand.calculation import World
from bnclassify.verification.by_hand.decision_twin import Branch, DecisionTree
from bnclassify.verification.by_hand.exact_amounts import Amount, equals, write_fraction
from bnclassify.verification.work_lines import Work, WorkLine, work_of

MOST_TREE_PRODUCTS = 1_000_000
_MOST_TERMS, _MOST_SITUATIONS = 16, 16  # of one sum, and of one decision


def write_decisions(tree: DecisionTree, given: str) -> Work:
    """`given` is how the heading shows the evidence."""
    if tree.products > MOST_TREE_PRODUCTS:
        raise LimitError(
            "this decision tree is too large to write out. Observe more nodes, or use `decide` alone."
        )
    terms = " + ".join(_utility_symbol(tree, name) for name in tree.utilities)
    lines = [
        WorkLine(0, f"Expected utility (EU) given {given}" if given else "Expected utility (EU)"),
        WorkLine(0, f"Utility = {terms}"),
    ]
    for turn in reversed(range(len(tree.stages))):
        lines += _stage_lines(tree, turn)
    lines.append(WorkLine(0, ""))
    if tree.stages and not tree.stages[0].seen:
        return work_of([*lines, WorkLine(0, f"EU of the best policy {equals(Amount(tree.worth(0, {})))}")])
    name = "EU of the best policy" if tree.stages else "EU"
    return work_of(
        [
            *lines,
            WorkLine(0, f"{name} = {_sum_in_symbols(tree, 0, [])}"),
            *_chance_lines(tree, 0, {}, "", 1),
            WorkLine(1, _sum_in_numbers(tree, 0, {})),
        ]
    )


def _stage_lines(tree: DecisionTree, turn: int) -> Iterator[WorkLine]:
    name = tree.stages[turn].decision
    known = [one for stage in tree.stages[: turn + 1] for one in (*stage.seen, stage.decision)]
    place = (
        "" if len(tree.stages) == 1 else {0: ", the first", len(tree.stages) - 1: ", the last"}.get(turn, "")
    )
    yield WorkLine(0, "")
    yield WorkLine(0, f"Decide {name}{place}" + (f", knowing {listing(known[:-1])}" if known[:-1] else ""))
    yield WorkLine(1, f"EU({name}) = {_sum_in_symbols(tree, turn + 1, known)}")
    situations = tree.situations(turn)
    likeliest = nlargest(_MOST_SITUATIONS, range(len(situations)), key=lambda at: situations[at][1])
    for world, _ in (situations[at] for at in sorted(likeliest)):
        if world:
            yield WorkLine(1, f"If {_setting_text(tree, world)}")
        yield from _action_lines(tree, turn, world, 2 if world else 1)
    if len(situations) > _MOST_SITUATIONS:
        yield WorkLine(
            1, f"The other {len(situations) - _MOST_SITUATIONS:,}, less likely, settings go the same way."
        )


def _action_lines(tree: DecisionTree, turn: int, world: World, indent: int) -> Iterator[WorkLine]:
    name = tree.stages[turn].decision
    after = [world | {name: action} for action in range(tree.sizes[name])]
    shared = [list(_chance_lines(tree, turn + 1, one, _setting_text(tree, world), indent)) for one in after]
    # Probabilities that no action changes are written once.
    common = [line for line in shared[0] if all(line in lines for lines in shared)]
    yield from common
    for one, unconditional in zip(after, shared, strict=True):
        lines = _chance_lines(tree, turn + 1, one, _setting_text(tree, one), indent)
        yield from (line for line, plain in zip(lines, unconditional, strict=True) if plain not in common)
        yield WorkLine(
            indent, f"EU({_setting_text(tree, {name: one[name]})}) {_sum_in_numbers(tree, turn + 1, one)}"
        )
    best = [tree.nodes[name].labels[at] for at in tree.best_actions(turn, world)]
    yield WorkLine(
        indent, f"Best: {name}={best[0]}" + (f", which ties with {listing(best[1:])}" if best[1:] else "")
    )


def _chance_lines(
    tree: DecisionTree, turn: int, world: World, condition: str, indent: int
) -> Iterator[WorkLine]:
    """The probabilities in each sum before a stage."""
    condition = _condition_text(tree, [condition])
    for branches in {tuple(terms[0].world): terms for terms in tree.sums(turn, world)}.values():
        if (names := branches[0].world) and len(branches) <= _MOST_TERMS:
            labels = (
                listing(tree.nodes[name].labels[at] for name, at in one.world.items()) for one in branches
            )
            shares = "; ".join(
                f"{label} {write_fraction(one.chance)}" for label, one in zip(labels, branches, strict=True)
            )
            yield WorkLine(indent, f"P({listing(names)}{condition}): {shares}")


def _sum_in_symbols(tree: DecisionTree, turn: int, known: Sequence[str]) -> str:
    if turn < len(tree.stages):
        sums = [(tree.stages[turn].seen, f"the best EU({tree.stages[turn].decision})")]
    else:
        sums = [(tuple(tree.unseen_parents(name)), _utility_symbol(tree, name)) for name in tree.utilities]

    def condition(names: Sequence[str]) -> str:
        """The decision in hand is a condition only where it has an effect."""
        return _condition_text(tree, known if not known or tree.depends_on(names, known[-1]) else known[:-1])

    return " + ".join(
        f"Σ P({listing(names)}{condition(names)}) × {worth}" if names else worth for names, worth in sums
    )


def _sum_in_numbers(tree: DecisionTree, turn: int, world: World) -> str:
    sums, total = tree.sums(turn, world), equals(Amount(tree.worth(turn, world)))
    if len(sums) == 1 and not sums[0][0].world:
        return total
    terms = [_terms_text(branches) for branches in sums]
    if len(sums) > 1:
        terms = [
            f"[{text}]" if len(branches) > 1 else text for text, branches in zip(terms, sums, strict=True)
        ]
    return f"= {' + '.join(terms)} {total}"


def _terms_text(branches: Sequence[Branch]) -> str:
    if len(branches) > _MOST_TERMS:
        return f"Σ of {len(branches):,} terms"
    return " + ".join(
        f"{write_fraction(one.chance)} × {_signed_text(one.worth)}" if one.world else _signed_text(one.worth)
        for one in branches
    )


def _signed_text(amount: Fraction) -> str:
    return f"({write_fraction(amount)})" if amount < 0 else write_fraction(amount)


def _condition_text(tree: DecisionTree, known: Sequence[str]) -> str:
    parts = [*filter(None, known), *(["evidence"] if tree.given else [])]
    return f" | {', '.join(parts)}" if parts else ""


def _utility_symbol(tree: DecisionTree, name: str) -> str:
    parents = tree.utilities[name]["parents"]
    return f"{name}({listing(parents)})" if parents else name


def _setting_text(tree: DecisionTree, world: World) -> str:
    labels = {name: tree.nodes[name].labels[at] for name, at in world.items()}
    return ", ".join(f"{name}{' ' if label[0] in '<>' else '='}{label}" for name, label in labels.items())
