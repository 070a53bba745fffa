"""What the `fit` command says of the model that it has made."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from bnclassify.assessing.ranking import is_clearly_positive
from bnclassify.basics.arrays import Floats, Integers, log, log_sum_exp, total_entropy
from bnclassify.basics.messages import listing
from bnclassify.basics.progress import reporting
from bnclassify.errors import Error, holding_warnings
from bnclassify.explaining.chosen_label import label_shares
from bnclassify.fitting import fit_definition
from bnclassify.inference.batch.coded_rows import BatchReader
from bnclassify.inference.compiled_engine import CompiledEngine
from bnclassify.learning.columns.cell_remarks import remarks_on_cells
from bnclassify.learning.remarks import giveaways, remarks_on_columns
from bnclassify.learning.training_rows import SAMPLE_ROWS, TrainingRows
from bnclassify.model import Model
from bnclassify.network.model_file.definition import Definition
from bnclassify.network.network import Network
from bnclassify.tabular.sources import Source

_FOLDS, _FEWEST_ROWS, _ENOUGH_SCORED = 5, 20, 1000
_MOST_ROWS, _MOST_CELLS = 10_000, 200_000  # of the trial, which must not slow the fit of a large table
_LEAST_PROBABILITY = 1e-15

WeightedRows = tuple[Integers, Floats]  # positions in the sample, and their weights


@dataclass
class Account:
    """The remarks on a fit. Pass `note` to the fit, and then call `close` with the finished network."""

    definition: Definition
    remarks: list[str] = field(default_factory=list)
    log_loss: float | None = None  # on rows left out
    baseline_log_loss: float | None = None  # of always giving the prior, on the same rows
    _is_worse: bool = False  # than the baseline, beyond chance
    _rows: TrainingRows | None = None

    def note(self, network: Network, rows: TrainingRows) -> None:
        self.remarks, self._rows = remarks_on_columns(network, rows), rows

    def close(self, network: Network) -> None:
        if self._rows is None:
            return
        specs = self.definition.nodes
        if gaps := [
            name
            for name, node in network.variables.items()
            if node.gap_is_state and not (name in specs and "gap_is_state" in specs[name].fields)
        ]:
            self.remarks.append(f"A gap counts as evidence in {listing(gaps, 6)}.")
        self.remarks += [*remarks_on_cells(network, self.definition, self._rows), *giveaways(network)]
        if self._rows.weight is not None and not self._rows.weight_counts:
            self.remarks.append(_remark_on_weights(self._rows))
        if network.label is not None and len(network.nodes[network.label].states) > 1:
            choice = "" if self.definition.positive else "; --positive names another"
            self.remarks.append(f"The positive label is {network.positive_name}{choice}.")
        # The bins and lines of an earlier fit may have come from these rows, and then none of them can be held out.
        keeps_a_fit = self.definition.earlier_lines is not None or self.definition.has_fitted_edges
        if (
            network.label in self._rows.columns
            and network.features
            and not (self.definition.is_fixed or keeps_a_fit)
        ):
            self._score(network, self._rows)

    def _score(self, network: Network, rows: TrainingRows) -> None:
        label = network.variables[network.label or ""]
        if network.selection is not None:  # its search has left rows out already
            self.log_loss = network.selection.log_loss[network.selection.chosen]
            totals = np.bincount(rows.label_codes(label).astype(np.intp) + 1, rows.observations.weights)[1:]
            self.baseline_log_loss = float(total_entropy(totals) / totals.sum())
            self._say("held-out rows, whole and with cells hidden")
            return
        if (pieces := int(min(rows.observations.pieces.sum(dtype=float), SAMPLE_ROWS))) < _FEWEST_ROWS or len(
            label.states
        ) < 2:
            return
        is_slow = network.em is not None or network.is_tuned or self.definition.structure.name == "search"
        size = min(pieces, _MOST_ROWS, max(_MOST_CELLS // len(_tried_columns(rows)), _ENOUGH_SCORED))
        where = self._try_on(rows, size, 1 if is_slow else _FOLDS)
        if self._is_worse and size < pieces:  # which may be for want of rows
            where = self._try_on(rows, pieces, 1)
        self._say(where)

    def _try_on(self, rows: TrainingRows, size: int, most_folds: int) -> str:
        """Cross-validate on so many rows of the sample until enough are scored, and say which those were.

        Copies of a row are one row here, with their weight, so that none is scored by a fit that has seen it.
        """
        worth, given = rows.observations, rows.weights(rows.sample)
        chosen, observations = worth.drawn(None, worth.weights > 0, size)
        weights = observations
        if not worth.recur_by_chance:
            weights = np.bincount(worth.firsts, given)[chosen] / worth.pieces[chosen]
        folds, scored = [np.empty((4, 0))], 0
        for fold in range(most_folds):
            is_out = np.arange(len(chosen)) % _FOLDS == fold
            trains, tests = ((chosen[side], weights[side]) for side in (~is_out, is_out))
            # The fewer rows may lack a state that the definition needs. That is no fault of the model.
            with suppress(Error), holding_warnings(), reporting(None):
                losses = self._trial(rows, trains, tests)
                folds.append(np.vstack([losses, observations[is_out]]))
                scored += int(is_out.sum())
            if scored >= _ENOUGH_SCORED:
                break
        self._judge(*np.hstack(folds))
        if rows.is_sampled or size < worth.pieces.sum(dtype=float):
            return f"{scored:,} held-out rows of a sample of {len(chosen):,}"
        return f"{scored:,} held-out rows"

    def _judge(self, losses: Floats, baseline: Floats, weights: Floats, observations: Floats) -> None:
        """Hold the losses of the rows left out to those of the baseline, row by row."""
        if not (counts := weights > 0).any():
            self.log_loss, self.baseline_log_loss, self._is_worse = None, None, False
            return
        self.log_loss, self.baseline_log_loss = np.average([losses, baseline], 1, weights).tolist()
        factors = observations[counts] / weights[counts]
        self._is_worse = is_clearly_positive((losses - baseline)[counts], weights[counts], factors)

    def _trial(self, rows: TrainingRows, trains: WeightedRows, tests: WeightedRows) -> Floats:
        """Fit on `trains`. For each of the `tests`, give the loss of the fit and of the baseline, and its weight."""
        source, weight = _weighted_source(rows, *trains)
        definition = replace(self.definition.for_a_fold, ignore=(), weight=weight, weight_counts=False)
        network, held = fit_definition(definition, source), rows.sample.take(tests[0])
        label, engine = network.label or "", CompiledEngine(network)
        observed = BatchReader(network, source, list(network.nodes)).observe(held)
        labels = observed.pop(label)
        weights = (labels >= 0) * tests[1]

        def loss(logs: Floats) -> Floats:
            with np.errstate(invalid="ignore"):
                of_truth = logs[labels, np.arange(len(labels))] - log_sum_exp(logs, 0)
            return -np.fmax(of_truth, np.log(_LEAST_PROBABILITY))

        shares = np.repeat(log(label_shares(Model(network)))[:, None], len(held), axis=1)
        return np.array([loss(engine.score(observed, len(held), label)[0]), loss(shares), weights])

    def _say(self, where: str) -> None:
        if self.log_loss is None:
            return
        sentence = (
            f"Log loss {self.log_loss:.3f} on {where}; the baseline on those is {self.baseline_log_loss:.3f}."
        )
        if self._is_worse:
            is_tuned = self.definition.discriminative or self.definition.structure.name in (
                "auto",
                "scorecard",
            )
            sentence += " So the model does worse than that" + (
                "." if is_tuned else ": try --structure scorecard."
            )
        self.remarks.append(sentence)


def _remark_on_weights(rows: TrainingRows) -> str:
    """Say whether the weights were taken for counts. The rows cannot always tell, and their owner can."""
    worth = rows.observations
    if worth.recur_by_chance and round(worth.total) > len(rows.sample):
        return (
            f"The weights in {rows.weight} are taken for counts of rows. "
            "If they are a survey's, divide them by their mean, or bins and intervals will be too sure."
        )
    return (
        f"The weights in {rows.weight} set the rows' proportions, and are not taken for counts of rows. "
        f"If they are counts, write `weight: {{column: {rows.weight}, counts: true}}`."
    )


def _tried_columns(rows: TrainingRows) -> list[str]:
    """The columns of a trial fit. It chooses its own features, or the rows left out would have had a say in that."""
    chosen = (name for name, why in rows.left_out.items() if why.is_by_trial)
    wanted = {*rows.columns.values(), *chosen}
    return [column for column in rows.source.columns if column in wanted]


def _weighted_source(rows: TrainingRows, chosen: Integers, weights: Floats) -> tuple[Source, str | None]:
    """Make a table of these rows of the sample, and name its column of weights if they are not all 1."""
    batch, columns = rows.sample.take(chosen), _tried_columns(rows)
    weight = None if (weights == 1).all() else max(rows.source.columns, key=len) + " weight"
    if weight is not None:
        batch, columns = batch.with_numbers(weight, weights), [*columns, weight]
    return replace(rows.source, columns=tuple(columns), read=lambda _: iter([batch])), weight
