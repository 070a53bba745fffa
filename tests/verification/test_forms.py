"""A fault that is planted in each form of table, and in each question about it, is caught."""

# ruff: noqa: E501
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import bnclassify as bn
from bnclassify.explaining import explanation, independence
from bnclassify.factors import bucket_elimination
from bnclassify.learning import link_fitting
from bnclassify.network import curve
from bnclassify.network.normals import Normals
from bnclassify.network.tables import linear
from bnclassify.network.tables.at_least import AtLeast
from bnclassify.network.tables.noisy import Noisy
from bnclassify.network.tables.noisy_links import Links
from tests.learning.test_link_fitting import LISTED, ROWS
from tests.network.gates import at_least, noisy_or
from tests.network.test_numbers import CLINIC


def clinic():
    return bn.loads(CLINIC.replace("bins: 20", "bins: 4"))


def fitted():
    return bn.fit(ROWS, "E", nodes=LISTED)


def middles(moments):
    return lambda self, ends: (moments(self, ends)[0].round(), moments(self, ends)[1])


def one_weak_link(steps):
    def faulty(self, order):
        return steps(
            replace(self, causes=(*self.causes[:5], self.causes[5] * 99 / 100, *self.causes[6:])), order
        )

    return faulty


def whole_bins(covered):
    return lambda self, wanted: np.ceil(covered(self, wanted))


# The model, what is replaced, how, and a route that must fail.
FAULTS = {
    "normal": (clinic, Normals, "masses", lambda real: lambda normals, *ends: real(normals._replace(sds=1.001 * normals.sds), *ends), "compiled tables"),
    "a bin's mean": (clinic, curve.Curve, "moments", middles, "compiled tables"),
    "the sd": (clinic, curve.Curve, "moments", lambda real: lambda *a: (real(*a)[0], 0 * real(*a)[1]), "mean and sd"),
    "logistic": (clinic, linear.Logistic, "sums", lambda real: lambda *a: -real(*a), "compiled tables"),
    "a bound": (clinic, curve.Scale, "covered", lambda real: lambda *a: np.roll(real(*a), 1), "compiled tables"),
    "a range": (clinic, curve.Scale, "covered", whole_bins, "compiled engine"),
    "at_least": (lambda: at_least(2, 3), AtLeast, "hits", lambda real: lambda *a: 2 * real(*a), "compiled tables"),
    "a count in a chain": (lambda: at_least(2, 13), AtLeast, "steps", lambda real: lambda table, order: real(replace(table, count=3), order), "variable elimination"),
    "a link in a chain": (lambda: noisy_or(13), Noisy, "steps", one_weak_link, "compiled engine"),
    "the candidates": (lambda: at_least(2, 13), bucket_elimination, "_unbeaten", lambda real: lambda logs: [int(logs.argmin(axis=0)[0])], "most_probable"),
    "smoothed links": (fitted, Links, "pseudo_counts", lambda real: property(lambda links: 2 * real.fget(links)), "compiled tables"),
    "fitted links": (fitted, link_fitting, "_MOST_STEPS", lambda real: 2, "counts, after one more step of EM"),
    "conflict": (clinic, explanation, "conflict_of", lambda real: lambda *a: (-real(*a)[0], None), "explain"),
    "independence": (clinic, independence, "_open_path", lambda real: lambda *a: None, "independent"),
}  # fmt: skip


@cache
def is_sound(build):
    return bn.verify(build(), ROWS if build is fitted else None).passed


@pytest.mark.slow
@pytest.mark.parametrize(("build", "owner", "name", "fault", "route"), FAULTS.values(), ids=FAULTS)
def test_a_fault_in_a_form_is_caught(monkeypatch, build, owner, name, fault, route):
    data = ROWS if build is fitted else None
    assert is_sound(build)
    monkeypatch.setattr(owner, name, fault(getattr(owner, name)))
    assert route in {failure.route for failure in bn.verify(build(), data).failures}
