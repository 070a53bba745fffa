"""A kind of node costs one file. This one is a Poisson count, and the package knows nothing of it."""

import math
import pickle
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import poisson

import bnclassify as bn
from bnclassify.network.nodes import NODE_TYPES, Leaf
from bnclassify.network.tables.table_writer import nested, number
from bnclassify.tabular.spelling.names import Names
from tests.examples import ENGINES


@dataclass(frozen=True, eq=False, kw_only=True)
class Poisson(Leaf):
    type: ClassVar = "poisson"
    takes_numbers: ClassVar = True
    keys: ClassVar = ("sums",)
    table_keys: ClassVar = keys
    statistics: ClassVar = keys
    method: ClassVar = "mle"

    sums: np.ndarray = field(default_factory=lambda: np.zeros(2))  # [parent_1, ..., (rows, total)]

    @classmethod
    def read_table(cls, keys, settings, rows):
        return {"sums": rows.counts(keys["sums"], Names(["rows", "total"]))}

    def document(self, parents):
        return {"sums": nested(parents, lambda cell: [number(value) for value in self.sums[cell].tolist()])}

    @property
    def counts(self):
        return self.sums[..., 0]

    @property
    def rates(self):
        return np.divide(
            self.sums[..., 1], self.counts, out=np.ones(self.counts.shape), where=self.counts > 0
        )

    def counted(self, readings, cells, weights, shape):
        sums = [np.bincount(cells, part, math.prod(shape)) for part in (weights, weights * readings)]
        return replace(self, sums=np.stack(sums, axis=-1).reshape(*shape, 2))

    def log_likelihoods(self, readings):
        return np.nan_to_num(poisson.logpmf(readings.reshape(-1, *[1] * self.rates.ndim), self.rates))

    def frame(self):
        return ["rate"], self.rates[..., None]


ROWS = pd.DataFrame({"y": list("ppqq"), "calls": [1, 3, 4, 6], "x": list("abab")})
# The rates are 2 and 5, and all else is even, so the odds of p at three calls are e^-2 × 2³ : e^-5 × 5³.
ODDS = math.exp(3) * 8 / 125


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setitem(NODE_TYPES, "poisson", Poisson)
    return bn.fit(ROWS, "y", nodes={"calls": "poisson"})


def test_it_fits_queries_and_predicts(model):
    assert model.cpd("calls")["rate"].tolist() == [2, 5]
    for engine in ENGINES:
        assert model.query({"calls": 3}, engine=engine)["p"] == approx(ODDS / (1 + ODDS))
    assert model.predict_proba({"calls": [3, None], "x": ["a", "a"]})["p"].tolist() == approx(
        [ODDS / (1 + ODDS), 0.5]
    )


def test_it_explains(model):
    assert bn.explain(model, {"calls": 3}).weights[0].weight == approx(math.log(ODDS))


def test_without_the_optional_methods_it_is_not_ranked_varied_or_sampled(model):
    assert [question.feature for question in bn.next_questions(model).questions] == ["x"]
    assert {entry.node for entry in bn.sensitivity(model, {"calls": 3}).entries} == {"y"}
    with pytest.raises(bn.Error, match="poisson node calls cannot be sampled"):
        model.sample(1)


def test_it_is_saved_loaded_pickled_and_goes_on_learning(model, reloaded):
    assert reloaded(model) == pickle.loads(pickle.dumps(model)) == model
    assert bn.update(reloaded(model), ROWS.assign(calls=0)).cpd("calls")["rate"].tolist() == [1, 2.5]


def test_em_learns_it_from_rows_without_a_label(model):
    rows = pd.concat([ROWS, pd.DataFrame({"calls": [40]})])
    assert bn.fit(rows, "y", nodes={"calls": "poisson"}, em=True).cpd("calls").loc["q", "rate"] > 16


@pytest.mark.parametrize("use", [bn.verify, bn.draw, bn.explore, lambda model: bn.to_sql(model, "rows")])
def test_the_verifier_the_pictures_and_sql_refuse_it_by_name(model, use):
    with pytest.raises(bn.Error, match=r"calls.*poisson|poisson.*calls"):
        use(model)
