"""A made-up table of loans whose truth is known, and ways to look at a card that is fitted to it."""

import io

import numpy as np
import pandas as pd

import bnclassify as bn


def loans(rows=3000, seed=0):
    """Risk falls with income, rises with the late payments, and is U-shaped in age. `twin` repeats the income."""
    random = np.random.default_rng(seed)
    income, late, age = (
        random.lognormal(10, 0.5, rows),
        random.poisson(0.6, rows),
        random.uniform(18, 80, rows),
    )
    job = random.choice(list("abcdefghijkl"), rows, p=[0.4, 0.3, 0.2, *[0.1 / 9] * 9])
    logit = -2 - 1.5 * (np.log(income) - 10) + 0.7 * late + ((age - 49) / 22) ** 2 - 0.8 * (job == "a")
    frame = pd.DataFrame(
        {"income": income, "late": late, "age": age, "job": job, "noise": random.normal(size=rows)}
    )
    frame["twin"] = income * random.lognormal(0, 0.1, rows)
    truth = 1 / (1 + np.exp(-logit))
    return frame.assign(y=np.where(random.random(rows) < truth, "bad", "good")), truth


def log_odds(model, frame):
    shares = model.predict_proba(frame)
    return np.log(shares["bad"] / shares["good"]).to_numpy()


def never_falls(model, frame, column, values):
    risks = np.array([model.predict_proba(frame.assign(**{column: value}))["bad"] for value in values])
    return (np.diff(risks, axis=0) >= -1e-12).all()


def lines_of(model, name):
    """Each printed line of a feature, and its points."""
    return {line.text: line.points for line in bn.scorecard(model).lines[name]}


def turns(points):
    steps = np.sign(np.diff(list(points)))
    return int(np.count_nonzero(np.diff(steps[steps != 0])))


def labelled(log_odds, random, **columns):
    """A table of these columns, with a label `y` that is bad at these log-odds."""
    is_bad = random.logistic(size=len(log_odds)) < log_odds
    return pd.DataFrame(columns).assign(y=np.where(is_bad, "bad", "good"))


def predicted(run, tmp_path, model, frame, *flags):
    bn.save(model, tmp_path / "model.yaml")
    frame.to_csv(tmp_path / "rows.csv", index=False)
    return pd.read_csv(
        io.StringIO(run("predict", tmp_path / "model.yaml", tmp_path / "rows.csv", *flags).out)
    )
