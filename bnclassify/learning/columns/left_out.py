"""Why a fit leaves a column out."""

import shlex
from enum import Enum

_GIVE_A_TYPE = " To use it all the same, give it a type (--type {}=%s)."
_LIST_IT = " A list of `features` keeps all that it names."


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
    NO_GAIN = "no gain beyond chance, beside the other features", _LIST_IT
    AGAINST_RATES = "points that would run against the rates, beside the other features", _LIST_IT
    COUNTED_TWICE = (
        "Naive Bayes does better on rows left out with fewer columns",
        " It counts related columns twice, so one that matters may go. --structure scorecard weighs them all together, "
        "and a named estimator (--estimator k2) keeps them all, as a textbook does.",
    )

    @property
    def reason(self) -> str:
        return self.value[0]

    @property
    def is_routine(self) -> bool:
        """Whether leaving such a column out is the job that was asked for, and so no cause for a warning."""
        return self in (Useless.NO_GAIN, Useless.AGAINST_RATES)

    @property
    def is_by_trial(self) -> bool:
        """Whether the column went for how the model did with it, which other rows might judge otherwise."""
        return self.is_routine or self in (Useless.WEAKEST, Useless.COUNTED_TWICE)

    def advice(self, column: str) -> str:
        return str(self.value[1]).format(shlex.quote(column))
