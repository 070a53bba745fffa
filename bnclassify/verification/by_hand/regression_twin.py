"""The twin of a formula that learns. It fits nothing, and asks whether other numbers would make the rows likelier."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import product
from typing import NamedTuple

from bnclassify.verification.by_hand.node_twins import ExactState, HandNode
from bnclassify.verification.by_hand.normal_masses import moments
from bnclassify.verification.by_hand.table_twins import Keys, LinearTwin, NormalTwin, Setting, written_float

Totals = dict[tuple[int, int], float]  # Σ weight × one value × another, where value 0 is the constant 1

_NUDGE = 1e-4  # of a coefficient, as what it moves the sum by: in log-odds, or in a normal's sds


class HandRows(NamedTuple):
    """A cell: some rows that have the same states, as the file sums them up."""

    setting: Setting  # with 0 for a parent that is taken by number alone
    rows: float
    means: Sequence[float]  # of the parents' numbers, and last of the node
    products: Sequence[Sequence[float]]  # of their deviations


class HandRegression:
    """The prior, the rows and the learned numbers of one node."""

    def __init__(self, twin: HandNode) -> None:
        assert isinstance(twin.table, LinearTwin)
        self._table, self._learned = twin.table, twin.keys.get("learned", {})
        self._key, self._strength = (
            "normal" if "normal" in twin.keys else "logistic",
            written_float(twin.keys["strength"]),
        )
        self._prior_keys = {**twin.table.keys, self._key: self._learned.get("prior", twin.keys[self._key])}
        self.by_number = [name for name in self._table.sloped if self._table.parent_twins[name].has_curve]

    @cached_property
    def _by_state(self) -> list[str]:
        """The parents that tell cells apart: all but those whose number alone is read."""
        table = self._table
        return [
            name
            for axis, name in enumerate(table.parents)
            if name not in self.by_number
            or any(
                axis < len(outer) or isinstance(table.written_sum(at).get(name), dict)
                for outer, at in table.formulas.items()
            )
        ]

    @cached_property
    def _cells(self) -> list[HandRows]:
        width, cells = len(self.by_number) + 1, []
        for cell in self._learned.get("cells", ()):
            given = cell.get("given", {})
            setting = tuple(
                states.index(given[name]) if name in given else 0
                for name, states in self._table.parents.items()
            )
            products = [
                list(map(written_float, line)) for line in cell.get("products", [["0"] * width] * width)
            ]
            cells.append(
                HandRows(
                    setting, written_float(cell["rows"]), list(map(written_float, cell["means"])), products
                )
            )
        return cells

    # The optimum

    def gradients(self) -> Iterator[tuple[str, float, bool]]:
        """Each learned number, how fast it would raise a row's log likelihood, and whether a fit may hold it back."""
        for outer, setting in self._table.formulas.items() if self._cells else ():
            cells = [cell for cell in self._cells if cell.setting[: len(outer)] == outer]
            likelihood = _HandLikelihood(
                self._table, self.by_number, setting, [*cells, *self._prior_rows(outer)]
            )
            pairs = zip(self._table.parents.items(), outer, strict=False)
            where = ", ".join(f"{name}={states[at]}" for (name, states), at in pairs)
            for what, gradient in likelihood.gradients():
                may_stop = what == "sd" and gradient > 0 and likelihood.is_cut
                yield f"{what} under {where}" if where else what, gradient, may_stop

    def _prior_rows(self, outer: Setting) -> Iterator[HandRows]:
        """`strength` rows, spread over each parent by itself as `expected` says, that answer as the prior expects."""
        table, expected = self._table, self._learned.get("expected", {})
        shares = [
            {outer[axis]: 1.0}
            if axis < len(outer)
            else {states.index(state): written_float(share) for state, share in expected[name].items()}
            if name in self._by_state
            else {0: 1.0}
            for axis, (name, states) in enumerate(table.parents.items())
        ]
        width = len(self.by_number)
        lattice = _binomial(max(24 // max(width, 1) ** 2, 2))
        for setting, steps in product(product(*shares), product(lattice, repeat=width)):
            numbers = {}
            for name, step in zip(self.by_number, steps, strict=True):
                parent, state = table.parent_twins[name], setting[list(table.parents).index(name)]
                if name in self._by_state:
                    numbers[name] = parent.amounts[state] + step * math.sqrt(parent.variances[state])
                else:
                    numbers[name] = written_float(expected[name]["mean"]) + step * written_float(
                        expected[name]["sd"]
                    )
            prior = type(table)(self._prior_keys, table.parents, numbers)
            if isinstance(prior, NormalTwin):
                outcome, variance = moments({prior.normal(setting): 1.0}, -math.inf, math.inf)
            else:
                outcome, variance = float(prior.row(setting)[0]), 0.0
            rows = self._strength * math.prod([*map(dict.get, shares, setting), *map(lattice.get, steps)])  # type: ignore[list-item]
            products = [[0.0] * (width + 1)] * width + [[0.0] * width + [rows * variance]]
            yield HandRows(setting, rows, [*numbers.values(), outcome], products)

    # The recount

    def held_totals(self) -> dict[Setting, Totals]:
        """What the file's cells add up to, under each setting of the parents that are taken by state."""
        totals: dict[Setting, Totals] = defaultdict(lambda: defaultdict(float))
        for cell in self._cells:
            self._add(totals[cell.setting], cell.rows, cell.means, cell.products)
        return totals

    def given(self, setting: Setting) -> tuple[list[str], list[int]]:
        """The parents that are taken by state, and their states in this setting."""
        states = dict(zip(self._table.parents, setting, strict=True))
        return self._by_state, [states[name] for name in self._by_state]

    def count(self, totals: dict[Setting, Totals], family: Sequence[int], weight: float) -> bool:
        """Add a row that has the parents and then the node. Say whether it gave every number, and named no bin."""
        states = dict(zip(self._table.parents, family, strict=False))
        setting = tuple(int(state) if name in self._by_state else 0 for name, state in states.items())
        wanted = [*(states[name] for name in self.by_number), *(family[-1:] if self._key == "normal" else ())]
        values = [given.number if isinstance(given, ExactState) else 0.0 for given in wanted]
        values += [float(family[-1] == 0)] if self._key == "logistic" else []
        self._add(totals.setdefault(setting, defaultdict(float)), weight, values, ())
        return all(isinstance(given, ExactState) for given in wanted)

    def _add(
        self, totals: Totals, rows: float, means: Sequence[float], products: Sequence[Sequence[float]]
    ) -> None:
        values = [1.0, *means]
        for one in range(len(values) if self._key == "normal" else 1):  # a logistic keeps no products
            for other in range(one, len(values)):
                within = products[one - 1][other - 1] if one and products else 0.0
                totals[one, other] += rows * values[one] * values[other] + within


class _HandLikelihood:
    """The log likelihood of some cells under one formula, as its numbers are nudged from those in the file."""

    def __init__(
        self, table: LinearTwin, by_number: Sequence[str], setting: Setting, cells: Sequence[HandRows]
    ) -> None:
        self._cells, self._by_number = cells, by_number
        self._rows = math.fsum(cell.rows for cell in cells)
        self._normal = table.normal(setting) if isinstance(table, NormalTwin) else None
        self.is_cut = self._normal is not None and self._normal.is_cut
        self._unit = self._normal.sd if self._normal else 1.0
        self._amounts: dict[str, float] = {}
        self._inputs: dict[str, list[float]] = {}  # what each amount multiplies, in each cell
        self._read_terms(table, table.written_sum(setting))

    def _read_terms(self, table: LinearTwin, written: Keys) -> None:
        def note(what: str, amount: str, inputs: list[float]) -> None:
            self._amounts[what], self._inputs[what] = written_float(amount), inputs

        note("intercept", written.get("intercept", "0"), [1.0] * len(self._cells))
        for axis, (name, states) in enumerate(table.parents.items()):
            term, found = written.get(name, {}), [cell.setting[axis] for cell in self._cells]
            if not isinstance(term, str):
                for state, amount in term.items():
                    note(f"term for {name}={state}", amount, [float(states[at] == state) for at in found])
            elif name in self._by_number:
                note(
                    f"slope on {name}",
                    term,
                    [cell.means[self._by_number.index(name)] for cell in self._cells],
                )
            else:
                note(f"slope on {name}", term, [table.parent_twins[name].amounts[at] for at in found])

    def gradients(self) -> Iterator[tuple[str, float]]:
        """The gradient by each number, by central differences, less what the file's twelve digits can explain."""
        size = math.fsum(
            abs(amount) * max(map(abs, self._inputs[what])) for what, amount in self._amounts.items()
        )
        rounding = 1e-11 * size / self._unit
        for what in [*self._amounts, *(["sd"] if self._normal else [])]:
            gradient = (self._nudged(what, _NUDGE) - self._nudged(what, -_NUDGE)) / (2 * _NUDGE * self._rows)
            yield what, math.copysign(max(abs(gradient) - rounding, 0.0), gradient)

    def _nudged(self, what: str, nudge: float) -> float:
        """The log likelihood with one number moved. A slope or a term turns about the mean of what it multiplies."""
        if what == "sd":
            return self._log_likelihood(self._amounts, self._unit * math.exp(nudge))
        amounts, centre, spread = dict(self._amounts), 0.0, 1.0
        if what != "intercept":
            pairs = list(zip(self._cells, self._inputs[what], strict=True))
            centre = math.fsum(cell.rows * value for cell, value in pairs) / self._rows
            alone = [float(what == f"slope on {name}") for name in self._by_number]
            squares = (cell.rows * (value - centre) ** 2 + _squares(cell, alone) for cell, value in pairs)
            spread = max(math.sqrt(math.fsum(squares) / self._rows), 1e-6 * abs(centre)) or 1.0
        amounts[what] += (move := nudge * self._unit / spread)
        amounts["intercept"] -= move * centre
        return self._log_likelihood(amounts, self._unit)

    def _log_likelihood(self, amounts: Mapping[str, float], sd: float) -> float:
        slopes = [amounts.get(f"slope on {name}", 0.0) for name in self._by_number]
        lattice, logs = _binomial(4), []
        for at, cell in enumerate(self._cells):
            total = math.fsum(amount * self._inputs[what][at] for what, amount in amounts.items())
            if self._normal is None:
                logs.append(
                    cell.rows * (cell.means[-1] * total - max(total, 0) - math.log1p(math.exp(-abs(total))))
                )
                continue
            errors = cell.rows * (cell.means[-1] - total) ** 2 + _squares(cell, [*slopes, -1.0])
            logs.append(-cell.rows * math.log(sd) - errors / (2 * sd**2))
            if self.is_cut and cell.rows:  # what the cuts keep varies with the mean, across the cell's rows
                within = math.sqrt(max(_squares(cell, slopes), 0.0) / cell.rows)
                for step, share in lattice.items():
                    logs.append(
                        -cell.rows * share * self._normal._replace(mean=total + step * within, sd=sd).log_kept
                    )
        return math.fsum(logs)


def _squares(cell: HandRows, weights: Sequence[float]) -> float:
    """Σ over a cell's rows of (a weighted sum of their deviations)²."""
    pairs = product(enumerate(weights), repeat=2)
    return math.fsum(first * second * cell.products[one][other] for (one, first), (other, second) in pairs)


def _binomial(steps: int) -> dict[float, float]:
    """The points of a binomial with mean 0 and sd 1, each with its share."""
    return {
        (at - steps / 2) / math.sqrt(steps / 4): math.comb(steps, at) / 2**steps for at in range(steps + 1)
    }


def hand_regressions(nodes: Mapping[str, HandNode]) -> dict[str, HandRegression]:
    """The twins of the formulas that learn."""
    return {
        name: HandRegression(twin)
        for name, twin in nodes.items()
        if isinstance(twin.table, LinearTwin) and "strength" in twin.keys
    }
