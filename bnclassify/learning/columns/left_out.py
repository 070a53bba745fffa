"""Why a fit leaves a column out."""

import shlex
from enum import Enum

_GIVE_A_TYPE = " To use it all the same, give it a type (--type {}=%s)."


class Useless(Enum):
    """Why a column cannot help, and what its user can do about that."""

    EMPTY = "empty", ""
    TOO_LARGE = "numbers over 1e100, which are too large to work with", " Give them in a larger unit."
    IDENTIFIER = "an identifier", _GIVE_A_TYPE % "categorical"
    IDLE_NUMBERS = (
        "whole numbers that seldom repeat and predict nothing, like an identifier",
        _GIVE_A_TYPE % "binned",
    )
    RARE_VALUES = "many rare values, which say nothing of rows left out", _GIVE_A_TYPE % "categorical"
    IDLE_TEXT = "words that say nothing of rows left out", _GIVE_A_TYPE % "text"
    MIXED_UNITS = "amounts in several units", ""
    DATE = "a date stamp", " To use a date, make a column of its month, weekday or age in days."
    COPY = "the same as another column, under other names", ""
    WEAKEST = "not among the strongest, as many as `max_features` allows", ""
    COUNTED_TWICE = (
        "Naive Bayes does better on rows left out with fewer columns",
        " It counts related columns twice, so one that matters may go. --structure scorecard weighs them all together, "
        "and a named estimator (--estimator k2) keeps them all, as a textbook does.",
    )

    @property
    def reason(self) -> str:
        return self.value[0]

    def advice(self, column: str) -> str:
        return str(self.value[1]).format(shlex.quote(column))
