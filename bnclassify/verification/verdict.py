"""What the verifier found."""

import math
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field

import pandas as pd

from bnclassify.basics.messages import plural

TOLERANCE = 1e-9
_MOST_FAILURES = 100
_MOST_SHOWN = 5


@dataclass(frozen=True)
class Failure:
    """One comparison that failed. Its route is the way in which the answer was obtained, such as an engine."""

    route: str
    message: str
    work: str = ""  # the calculation by hand

    def __str__(self) -> str:
        return f"{self.route}: {self.message}"


@dataclass
class RouteSummary:
    """The comparisons of one route, which are one line of the report."""

    name: str
    compared: int = 0
    max_error: float = 0.0
    failed: int = 0


@dataclass
class Tally:
    """The comparisons so far, summed up by route, with the first failures of each."""

    routes: dict[str, RouteSummary] = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)

    def note(
        self,
        route: str,
        error: float,
        message: Callable[[], str],
        work: Callable[[], str] = str,
        *,
        failed: bool | None = None,
    ) -> None:
        """Record one comparison. It fails past the tolerance, unless `failed` says otherwise."""
        line = self.routes.setdefault(route, RouteSummary(route))
        error = math.inf if math.isnan(error) else error
        line.compared += 1
        line.max_error = max(line.max_error, error)
        if error > TOLERANCE if failed is None else failed:
            line.failed += 1
            if line.failed <= _MOST_FAILURES:
                self.failures.append(Failure(route, message(), work() if line.failed <= _MOST_SHOWN else ""))


@dataclass(frozen=True, repr=False)
class Verification:
    """The result of `verify`. It prints as a table."""

    cases: int
    failures: tuple[Failure, ...]
    routes: tuple[RouteSummary, ...]
    covered: str
    not_covered: tuple[str, ...]
    taken_on_trust: tuple[str, ...]

    @property
    def passed(self) -> bool:
        return self.cases > 0 and not self.failures

    @property
    def max_error(self) -> float:
        return max((route.max_error for route in self.routes), default=0.0)

    def __bool__(self) -> bool:
        return self.passed

    def to_frame(self) -> pd.DataFrame:
        columns = ["name", "compared", "max_error", "failed"]
        return pd.DataFrame(map(vars, self.routes), columns=columns).set_index("name").rename_axis("route")

    def __repr__(self) -> str:
        lines = [
            f"{'PASSED' if self.passed else 'FAILED'}: {plural(self.cases, 'case')}, "
            f"largest error {self.max_error:.1e} (tolerance {TOLERANCE:.0e})",
            "",
            f"  {'against the calculation by hand':<34}{'compared':>10}{'largest error':>15}{'failed':>8}",
            *(f"  {r.name:<34}{r.compared:>10,}{r.max_error:>15.1e}{r.failed:>8,}" for r in self.routes),
            "",
            f"Covered: {self.covered}.",
            f"Not covered: {'; '.join(self.not_covered) or 'nothing'}.",
            f"Taken on trust: {'; '.join(self.taken_on_trust) or 'nothing'}.",
        ]
        if self.failures:
            lines += ["", "Failures:", *(f"  {failure}" for failure in self.failures[:_MOST_SHOWN])]
            if (more := sum(route.failed for route in self.routes) - _MOST_SHOWN) > 0:
                lines.append(f"  and {more:,} more")
            if worked := next((failure for failure in self.failures if failure.work), None):
                lines += ["", "By hand:", textwrap.indent(worked.work, "  ")]
        return "\n".join(lines)
