"""The answers of `query`, each as text and as the fields of its JSON."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from typing import Any

import bnclassify as bn
from bnclassify.basics.messages import listing
from bnclassify.basics.printing import Section
from bnclassify.cli.console import public_fields
from bnclassify.cli.progress_bars import waiting
from bnclassify.factors.bucket_elimination import sum_product
from bnclassify.inference.asking import log_probability, unobserved
from bnclassify.inference.evidence import Finding, Findings, find_target, read_evidence
from bnclassify.inference.policies import assumed_actions
from bnclassify.inference.posterior import Posterior, central_range, posterior_text, prior_and_posterior
from bnclassify.inference.query_factors import QueryFactors
from bnclassify.model import Model, compiled_engine, elimination_engine, network_of
from bnclassify.network.nodes import Discrete
from bnclassify.tabular.spelling.names import spell
from bnclassify.tabular.spelling.numbers import percent

Answer = tuple[list[str], dict[str, Any]]  # paragraphs, and fields

_POSTERIOR_FIELDS = ("target", "map", "ml", "joint", "likelihood", "log_joint", "log_evidence", "estimator")
_BAR = 20
_LEVEL = 0.95
_CENTRAL = 0.9  # of a number's distribution, in the range that is printed


@dataclass(frozen=True)
class Answers:
    model: Model
    evidence: dict[str, Any]
    actions: dict[str, Any]  # the nodes that were set, which are left out of "every node"
    digits: int | None
    order: list[str] | None  # the order of elimination in the written calculation

    def posteriors(
        self, targets: Sequence[str | None], engine: str, *, with_work: bool, with_interval: bool
    ) -> Answer:
        paragraphs, found = [], {}
        self._load(engine, targets)
        for target in targets:
            answer = self.model.query(self.evidence, target=target, engine=engine)
            work = (
                {"work": str(bn.show_work(self.model, self.evidence, target=answer.target, order=self.order))}
                if with_work
                else {}
            )
            paragraphs += [*work.values(), posterior_text(answer, self._share)]
            found[answer.target] = _fields(answer) | work
            if with_interval:
                ends = answer.interval(_LEVEL)
                rows = [
                    (self._label(answer.target, state), *map(self._share, bounds))
                    for state, bounds in ends.items()
                ]
                table = Section(
                    f"{_LEVEL:.0%} credible interval, from the counts",
                    ("", "low", "high"),
                    rows,
                    most=len(rows),
                )
                paragraphs.append(f"{table.text()}\n{ends.note}".rstrip())
                found[answer.target] |= {"interval": dict(ends), "level": _LEVEL, "certain": ends.certain}
        return paragraphs, found[answer.target] if len(targets) == 1 else {"marginals": found}

    def marginals(self) -> Answer:
        """Every unobserved node. Those that the evidence moved most, by total variation from the prior, come first."""
        found = self.model.marginals(self.evidence, self._open_nodes())
        shares = {name: prior_and_posterior(answer) for name, answer in found.items()}
        moved = {name: round(abs(after - before).sum() / 2, 12) for name, (before, after) in shares.items()}
        names = sorted(found, key=lambda name: -moved[name])
        rows = [
            ("" if at else name, *line) for name in names for at, line in enumerate(self._lines(found[name]))
        ]
        heading = "Every unobserved node"
        if any(moved.values()):
            heading += ", the most moved by the evidence first"
        table = Section(heading, ("node", "state", "prior", "posterior", ""), rows, names=2, most=len(rows))
        text, fields = self.probability()
        marginals = {name: _fields(found[name]) | {"moved": moved[name]} for name in names}
        return [table.text(), *text, *self._assumption(names)], {"marginals": marginals} | fields

    def _assumption(self, targets: Sequence[str]) -> list[str]:
        network = network_of(self.model)
        if not network.policies:
            return []
        return assumed_actions(network, targets, read_evidence(network, self.evidence))

    def _lines(self, answer: Posterior) -> list[tuple[str, ...]]:
        """A line for each state of a node. The bins of a curve share one, with their mean and range."""
        node, shares = network_of(self.model).variables[answer.target], prior_and_posterior(answer)
        lines: list[tuple[str, ...]] = [
            (label, self._share(before), self._share(after), _bar(after))
            for label, before, after in zip(node.state_labels, *shares, strict=True)
        ]
        if node.scale.curve is None:
            return lines
        ranges = (
            self._range(*central_range(answer, _CENTRAL, prior=is_prior))
            if part[: node.bin_count].any()
            else ""
            for is_prior, part in zip((True, False), shares, strict=True)
        )
        others = (lines[at] for at in range(node.bin_count, len(lines)) if shares[0][at])
        return [(f"mean ({_CENTRAL:.0%} range)", *ranges, ""), *others]

    def _range(self, mean: float, low: float, high: float) -> str:
        """All three to one decimal place: that which gives half the range two digits, or as many as were asked."""
        half = (high - low) / 2 if high - low > 1e-9 * abs(mean) else abs(mean) / 1000 or 1.0
        places = max((self.digits or 2) - 1 - math.floor(math.log10(half)), 0)
        return f"{mean:z.{places}f} ({low:z.{places}f} to {high:z.{places}f})"

    def joint(self, targets: Sequence[str], engine: str) -> Answer:
        self._load(engine, targets)
        found = self.model.joint(targets, self.evidence, engine=engine)
        names = list(found.index.names)
        rows = [
            (*map(self._label, names, states), self._share(share), _bar(share))
            for states, share in found.items()
        ]
        heading = f"P({', '.join(names)} | evidence)"
        table = Section(heading, (*names, "posterior", ""), rows, names=len(names), most=len(rows))
        cells = [
            {"states": dict(zip(names, states, strict=True)), "probability": share}
            for states, share in found.items()
        ]
        return [table.text(), *self._assumption(names)], {"targets": names, "joint": cells}

    def most_probable(self, targets: Sequence[str] | None, *, with_work: bool) -> Answer:
        names, work = targets or self._open_nodes(), {}
        found = self.model.most_probable(self.evidence, names)
        if with_work:
            from bnclassify.verification.show_work import most_probable_work

            work["work"] = str(most_probable_work(self.model, self.evidence, names, self.order))
        share = self._share(found.probability) if found.probability else self._number(found.log_probability)
        rows = [(name, self._label(name, state)) for name, state in found.states.items()]
        heading = f"Most probable together, at {share} given the evidence"
        table = Section(heading, ("node", "state"), rows, names=2, most=len(rows))
        return [*work.values(), table.text()], public_fields(found) | work

    def probability(self, *, with_work: bool = False) -> Answer:
        findings = read_evidence(network_of(self.model), self.actions | self.evidence)
        logarithm = log_probability(compiled_engine(self.model), findings)
        work = {"work": self._product(findings)} if with_work else {}
        fields = {"probability": float(_exponential(logarithm)), "log_evidence": logarithm}
        total = f"P(evidence) = {self._number(logarithm)}"
        if numbers := [name for name, finding in findings.items() if _is_density(finding)]:
            total += f", a density in {listing(numbers)}"
        return [*work.values(), total], fields | work

    def _load(self, engine: str, targets: Sequence[str | None]) -> None:
        """Load pgmpy if the engine needs it. That takes seconds, so any mistake in the question is reported first."""
        if engine == "compiled":
            return
        network = network_of(self.model)
        findings = read_evidence(network, self.evidence)
        for target in targets:
            find_target(network, target, findings)
        with waiting("Loading pgmpy. To skip this, use --engine compiled or set BNCLASSIFY_ENGINE=compiled."):
            elimination_engine(self.model)

    def _product(self, findings: Findings) -> str:
        """The work for a full assignment, which has nothing to sum out."""
        network = network_of(self.model)
        terms, lines = QueryFactors(network, findings), ["The product of one entry from each table"]
        for name in filter(findings.__contains__, network.nodes):
            given = ", ".join(
                f"{parent}={findings[parent].text}"
                if findings[parent].number is not None
                else network.setting([parent], [terms.known[parent]])
                for parent in network.nodes[name].parents
            )
            # A large gate is a chain of factors, whose steps are summed out.
            steps = [
                factor
                for step, factor in terms.tables.items()
                if step == name or step.startswith(f"\0{name}\0")
            ]
            logarithm = float(sum_product(steps or [terms.likelihoods[name]])) + terms.scales.get(name, 0)
            term = f"P({name}={findings[name].text}{given and f' | {given}'}) = {self._number(logarithm)}"
            lines.append(f"  {term}, a density" if _is_density(findings[name]) else f"  {term}")
        return "\n".join(lines)

    def _open_nodes(self) -> list[str]:
        network = network_of(self.model)
        return unobserved(network, read_evidence(network, self.actions | self.evidence))

    def _label(self, name: str, state: object) -> str:
        return network_of(self.model).labels.of(name, spell(state))

    def _share(self, probability: float) -> str:
        if self.digits is None:
            return percent(probability)
        return "<1e-300" if 0 < probability < 1e-300 else f"{probability:#.{self.digits}g}"

    def _number(self, logarithm: float) -> str:
        """The exponential of a logarithm as text, even where a float cannot hold it."""
        value = _exponential(logarithm)
        if 1e-300 < value < 1e300 or logarithm == -math.inf:
            return f"{float(value):.{self.digits or 6}g}"
        return f"{value:.{self.digits or 6}g}" if abs(logarithm) < 1e9 else f"e^{logarithm:.6g}"


def _is_density(finding: Finding) -> bool:
    node = finding.node
    if isinstance(node, Discrete):
        return finding.number is not None and node.name in node.numbers_read
    return node.takes_numbers


def _fields(answer: Any) -> dict[str, Any]:
    keys = (*_POSTERIOR_FIELDS, *(("mean", "sd") if hasattr(answer, "mean") else ()))
    return {"posterior": answer} | {key: getattr(answer, key) for key in keys}


def _exponential(logarithm: float) -> Decimal:
    return Context(Emin=MIN_EMIN, Emax=MAX_EMAX, traps=[]).exp(Decimal(logarithm))


def _bar(share: float) -> str:
    return "█" * round(share * _BAR)
