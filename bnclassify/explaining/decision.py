"""`decide`: the action of least expected cost, or in an influence diagram that of most expected utility."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bnclassify.basics.printing import Printable, Section, figure
from bnclassify.errors import DefinitionError, Error
from bnclassify.explaining.best_policy import best_policy, decided_batches
from bnclassify.explaining.costs import Costs, CostTable, needed_costs
from bnclassify.inference.batch.coded_rows import source_for
from bnclassify.inference.batch.table_prediction import label_of
from bnclassify.inference.evidence import find_node, is_mapping, read_evidence
from bnclassify.model import Model, network_of
from bnclassify.tabular.read_options import Read
from bnclassify.tabular.spelling.names import State, kept_names


@dataclass(frozen=True, repr=False)
class Decision(Printable):
    """The result of `decide`."""

    action: str
    expected_costs: Mapping[str, float]  # by action, in the order written
    posterior: Mapping[State, float]

    def to_frame(self) -> pd.DataFrame:
        """A row per action: its expected cost, and how much more that is than the least."""
        frame = pd.DataFrame(self.expected_costs.items(), columns=["action", "expected_cost"])
        return frame.assign(regret=frame["expected_cost"] - self.expected_costs[self.action])

    def _sections(self) -> list[Section]:
        rows = [(action, figure(cost, digits=6)) for action, cost in self.expected_costs.items()]
        return [Section(f"Decision: {self.action}", ("action", "expected cost"), rows)]


def decide(
    model: Model,
    evidence: Any = None,
    costs: Costs = None,
    *,
    target: str | None = None,
    unknown: str = "missing",
    read: Read = None,
) -> Any:
    """The action that minimises Σ P(state | evidence) · cost(action, state); the first of those that tie.

    A mapping is the evidence of one case, and gives a `Decision`. Anything else is a table, read as by `predict`.
    That gives a DataFrame with each row's `decision`, and a column for the expected cost of each action.

    `costs` is `{action: {state: cost}}`, and defaults to the model's own.

    A model with `utilities` is solved by backward induction instead, unless you give `costs`. The result has the
    `action` and the `expected_utilities` of the first decision that is still open, the `expected_utility` under the
    best policy, and the `policy` of each decision. A table's rows get `node`, `decision` and `expected_utility`.

    >>> model = bn.load("models/socrative.yaml")
    >>> costs = {"lend a phone": {"Phone": 1, "NoPhone": 1}, "do nothing": {"Phone": 0, "NoPhone": 4}}
    >>> bn.decide(model, {"Socrative": "yes"}, costs)
    Decision: lend a phone
      action        expected cost
      lend a phone              1
      do nothing              2.5
    """
    network = network_of(model)
    is_table = evidence is not None and not is_mapping(evidence)
    if network.utilities and costs is None:
        if target is not None:
            raise Error(
                "`target` goes with `costs`. This model has `utilities`, which say what its decisions are about."
            )
        if is_table:
            batches = decided_batches(network, source_for(network, evidence, read, predicting=True), unknown)
            return pd.concat([frame.set_axis(batch.index) for batch, frame in batches])
        return best_policy(network, read_evidence(network, evidence))
    if costs is None and target is None and network.label is None:
        raise DefinitionError(
            "this model has nothing to decide. Give it a node with `decision` and some `utilities`, or a `label` and "
            "`costs`."
        )
    if is_table:
        label = label_of(network).name
        if target is not None and find_node(network, target) != label:
            raise DefinitionError(
                f"the rows of a table are decided on the label {label}. Load the model with label={target!r}."
            )
        costs_of_label = needed_costs(network, label, costs)
        return _decisions(costs_of_label, model.predict_proba(evidence, unknown=unknown, read=read))
    posterior = model.query(evidence, target=target, engine="compiled")
    table = needed_costs(network, posterior.target, costs)
    probabilities = np.array([list(posterior.values())])
    expected = dict(zip(table.actions, (table.costs @ probabilities[0]).tolist(), strict=True))
    return Decision(table.actions[table.cheapest(probabilities)[0]], expected, dict(posterior))


def _decisions(table: CostTable, probabilities: pd.DataFrame) -> pd.DataFrame:
    """Decide each row of `predict_proba`, with the expected costs. A row with no answer gets missing values."""
    values = probabilities.to_numpy(dtype=float, na_value=np.nan)
    codes = np.where(np.isnan(values).any(axis=1), -1, table.cheapest(np.nan_to_num(values)))
    frame = pd.DataFrame(values @ table.costs.T, probabilities.index, kept_names(table.actions, ["decision"]))
    frame.insert(0, "decision", pd.Categorical.from_codes(codes, table.actions))
    return frame
