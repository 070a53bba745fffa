"""The card of a model with more than two labels, on which each line has a weight for each label."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from bnclassify.basics.arrays import Floats
from bnclassify.basics.printing import Printable, Section, signed
from bnclassify.errors import DefinitionError
from bnclassify.explaining.effects import Effects, effects
from bnclassify.model import Model
from bnclassify.network.additive import additive_logs
from bnclassify.network.network import Network
from bnclassify.scorecards.card_notes import LONGEST_NAME, notes_on_features, rows_heading, rows_text
from bnclassify.tabular.spelling.names import State


@dataclass(frozen=True, eq=False, repr=False)
class LabelCard(Printable):
    """The result of `scorecard` for several labels. The likeliest is that whose base and weights add up to most."""

    network: Network
    towards: State | None  # the label that its picture is about

    @property
    def label(self) -> str:
        return self.network.label or ""

    @property
    def base(self) -> pd.Series:
        """Each label's log probability before any line is added, up to a constant."""
        logs = additive_logs(self.network)[0]
        return pd.Series(logs - logs.mean(), self.network.variables[self.label].typed_states, name="base")

    @cached_property
    def effects(self) -> Effects:
        return effects(Model(self.network), self.towards)

    @property
    def facts(self) -> dict[str, Any]:
        return {"label": self.label, "base": self.base.to_dict()}

    def points(self, *_: object, **__: object) -> NoReturn:
        raise DefinitionError(f"points need two labels, and {self.label} has {len(self.base)}.")

    def to_frame(self) -> pd.DataFrame:
        """A row for each state of each feature, the strongest feature first, with a `weight_LABEL` for each label."""
        rows = [
            (effect.node.name, *cells)
            for effect in self.effects.features
            if effect.node.name in self._weights
            for cells in zip(effect.states, effect.rows, *self._weights[effect.node.name], strict=True)
        ]
        labels = self.network.variables[self.label].states
        return pd.DataFrame(rows, columns=["node", "state", "rows", *(f"weight_{label}" for label in labels)])

    def sheet(self) -> pd.DataFrame:
        """The card as a file holds it, with the base first."""
        frame = self.to_frame().astype({"state": str})
        return pd.DataFrame(
            [("(base)", self.label, np.nan, *self.base), *frame.to_numpy()], columns=frame.columns
        )

    @cached_property
    def _weights(self) -> dict[str, Floats]:
        return {name: logs - logs.mean(axis=0) for name, logs in additive_logs(self.network)[1].items()}

    def _sections(self) -> list[Section]:
        rows = [("(base)", "", "", *map(signed, self.base))]
        for effect in (effect for effect in self.effects.features if effect.node.name in self._weights):
            for at, weights in enumerate(self._weights[name := effect.node.name].T):
                rows.append(
                    ("" if at else name, effect.label(at), rows_text(effect.rows[at]), *map(signed, weights))
                )
        heading = f"Scorecard for {self.label}: each label's base, plus one line of each feature"
        columns = ("feature", "line", rows_heading(self.network), *self.network.variables[self.label].states)
        notes = [
            "The highest total is the likeliest label. Two labels' totals differ by the log-odds between them.",
            *notes_on_features(self.network, self.effects),
        ]
        return [Section(heading, columns, rows, 2, len(rows), LONGEST_NAME), *map(Section, notes)]
