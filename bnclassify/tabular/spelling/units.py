"""Numbers with a currency, a unit or a multiplier, and times as hours: `$5,200`, `52%`, `19M`, `07:45`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import numpy as np

from bnclassify.tabular.spelling.numbers import (
    AMBIGUOUS,
    AS_ASCII,
    DIGITS_WITH,
    THOUSANDS_SPACES,
    any_number,
    plain_spelling,
)
from bnclassify.tabular.spelling.words import PADDING

HOURS = "hours"
MINUTES_AND_SECONDS = "mm:ss"  # as `HOURS`, but the numbers are minutes, and so is the 59 of 59:00
ORDINAL = "ordinal"
_ORDINAL_ENDINGS = ("st", "nd", "rd", "th")
_ORDINAL = re.compile(r"(?:\d*[02-9])?(?:1st|2nd|3rd)|\d*(?:[04-9]|1[1-3])th", re.IGNORECASE)
MULTIPLIERS = {"k": 3, "K": 3, "M": 6}  # powers of ten
# Full-width signs and unusual spaces, as their ordinary forms.
TO_ORDINARY_WIDTH = AS_ASCII | str.maketrans("％＄￥￡：\xa0\u2009\u202f", "%$¥£:   ")
LONGEST = 100  # the most characters in a cell that is read here

# These patterns mean the same to Python, to the databases and to the page. Times are matched in lower case.
_PART = r"(\d+(?:\.\d+)?) ?"
CLOCK = r"(?:(-?\d+) ?days?,? )?([-+]?)(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?: ?([ap])\.?m\.?)?"
SHORT_CLOCK = r"[-+]?\d+:[0-5]\d"
PARTS = (
    rf"(-?)(?:p?{_PART}d(?:ays?)?)?(?:p?t|,? ?)(?:{_PART}h(?:ours?|rs?)?,? ?)?"
    rf"(?:{_PART}m(?:in(?:ute)?s?)?,? ?)?(?:{_PART}s(?:ec(?:ond)?s?)?)?"
)

_CLOCK, _PARTS, _AMBIGUOUS = (re.compile(pattern, re.ASCII) for pattern in (CLOCK, PARTS, AMBIGUOUS))
SECONDS = (86400, 3600, 60, 1)  # in a day, an hour, a minute and a second
_HOUR_NAMES = ("h", "hr", "hrs", "hour", HOURS)
_CURRENCY = re.compile(
    r"[A-Z]{0,3}[$£¤¥฿\u20a0-\u20bf]|[円元원]|(?:Rp|Rs|Fr|[kK]r|S/|руб|грн)\.?|RM|zł|Kč|Ft|lei|TL"
    r"|AED|ARS|AUD|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|HKD|HUF|IDR|ILS|INR|JPY|KES|KRW|MXN|MYR|NGN|NOK|NZD"
    r"|PHP|PKR|PLN|RMB|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|USD|VND|ZAR"
)
_WORD = r"""(?:[^\W\d_]|[%‰°℃℉'"])[^\s,;:()]{0,11}(?: [^\W\d_]{1,6})?"""


@dataclass(frozen=True)
class Notation:
    """How a node's cells write their numbers, beyond the bare spellings that every node reads."""

    unit: str | None = None
    decimal: str | None = None  # the mark by which to read 1.234 and 1,234 beside the unit; None is a point

    @property
    def is_time(self) -> bool:
        return self.unit is not None and self.unit.lower() in (*_HOUR_NAMES, MINUTES_AND_SECONDS)

    @property
    def seconds(self) -> int:
        """The seconds in one unit of a time."""
        return 60 if self.unit == MINUTES_AND_SECONDS else 3600

    @property
    def multiplies(self) -> bool:
        """Whether `k` and `M` are multipliers. Beside a unit that is no currency, they belong to a different unit."""
        return self.unit is None or is_currency(self.unit)

    @property
    def mark(self) -> str | None:
        return self.decimal or (self.unit and ".")

    @cached_property
    def spellings(self) -> list[str]:
        """The unit's spellings, the longest first. A word may have another case, and be singular or plural."""
        if self.unit is None:
            return []
        if self.unit == ORDINAL:
            return [form for ending in _ORDINAL_ENDINGS for form in (ending, ending.upper())]
        forms = {unit := self.unit.translate(TO_ORDINARY_WIDTH)}
        if len(unit) > 1:
            stem = unit_stem(unit)
            words = {stem, stem + "s"} if stem.isalpha() and len(stem) > 1 else {stem}
            forms |= {form for word in words for form in (word, word.upper(), word.title())}
        return sorted(forms, key=lambda form: (-len(form), form))

    @cached_property
    def unit_pattern(self) -> str:
        return "|".join(re.sub(r"[\\.^$|?*+()[\]{}]", r"\\\g<0>", form) for form in self.spellings)

    @cached_property
    def pattern(self) -> str:
        """The regular expression for an amount.

        Without its unit and its spaces, an amount has only digits, marks, signs, brackets and a multiplier.
        """
        digits = f"(?:{DIGITS_WITH['.']}|{DIGITS_WITH[',']})"
        if self.multiplies:
            digits += "(?: ?[kKM])?"
        if self.unit is None:
            return f"[-+(]?{digits}[-)]?"
        return f"[-+(]?(?:(?:{self.unit_pattern}) ?)?[-(]?{digits}[)]?(?: ?(?:{self.unit_pattern}))?[-)]?"

    @cached_property
    def _amount(self) -> re.Pattern[str]:
        return re.compile(self.pattern, re.ASCII)

    def number(self, value: object) -> float | None:
        """A cell or a piece of evidence as a number of any size, or None."""
        if isinstance(value, np.timedelta64):
            return float(value / np.timedelta64(self.seconds, "s")) if self.is_time else None
        if (found := any_number(value)) is not None:
            return found
        return None if (plain := self.plain(str(value))) is None else float(plain)

    def plain(self, text: str, decimal: str | None = None) -> str | None:
        """The number in a cell that is no bare number, as Python would write it. `decimal` overrules the node's."""
        text = text.strip(PADDING).translate(TO_ORDINARY_WIDTH)
        if len(text) > LONGEST or (self.unit is None and text[-1:] not in MULTIPLIERS):
            return None
        if not self._amount.fullmatch(text):
            if not self.is_time or (seconds := seconds_in(text)) is None:
                return None
            # The first part of a short clock is in the unit, whichever that is.
            return repr(seconds / (3600 if re.fullmatch(SHORT_CLOCK, text) else self.seconds))
        for form in self.spellings:
            text = text.replace(form, "")
        digits = text.strip("-+() kKM")
        plain = plain_spelling(digits, (decimal or self.mark) if _AMBIGUOUS.fullmatch(digits) else None)
        power = MULTIPLIERS.get(text.rstrip("-) ")[-1], 0)
        sign = "-" if "-" in text or "(" in text else ""
        return plain and f"{sign}{Decimal(plain).scaleb(power):f}"


def seconds_in(text: str) -> float | None:
    """The seconds in a time of day or a duration, or None: `7:45 pm`, `1 day, 2:00:00`, `1h 30m`, `PT1H30M`."""
    if clock := _CLOCK.fullmatch(text.lower()):
        days, sign, hours, minutes, seconds, half = clock.groups("")
        hour = int(hours) % 12 + 12 * (half == "p") if half else int(hours)
        time = hour * 3600 + int(minutes) * 60 + float(seconds or 0)
        return int(days or 0) * 86400 + (-time if sign == "-" else time)
    if (parts := _PARTS.fullmatch(text.lower())) and any(amounts := parts.groups("")[1:]):
        time = sum(float(amount or 0) * length for amount, length in zip(amounts, SECONDS, strict=True))
        return -time if parts[1] else time
    return None


def is_currency(unit: str) -> bool:
    return _CURRENCY.fullmatch(unit) is not None


def unit_stem(unit: str) -> str:
    """What the spellings of one unit share: `Days` and `day` give `day`. `M` is not `m`, nor `ms`."""
    return unit if len(unit) == 1 else unit.lower().removesuffix("s" if len(unit) > 2 else "")


@dataclass(frozen=True)
class WrittenAmount:
    """A cell in its parts, before any node has a unit to read it by."""

    digits: str
    multiplier: str
    unit: str

    @classmethod
    def of(cls, text: str) -> "WrittenAmount | None":
        """Split a cell into its parts, or give None. Only a currency or `%` may come first: `A12` is a code."""
        if _ORDINAL.fullmatch(text):
            return cls(text[:-2], "", ORDINAL)
        money, digits = _CURRENCY.pattern, f"{DIGITS_WITH['.']}|{DIGITS_WITH[',']}"
        found = re.fullmatch(
            rf"[-+(]?(?:({money}|%) ?)?[-(]?(?!0\d)({digits})(?: ?([kKM])(?![^\W\d]))?\)?(?: ?({money}|{_WORD}))?[-)]?",
            text.translate(TO_ORDINARY_WIDTH)[: LONGEST + 1],
        )
        if found is None or (found[1] and found[4]):
            return None
        return cls(found[2].strip(THOUSANDS_SPACES), found[3] or "", found[1] or found[4] or "")


def mark_shown(amounts: Mapping[WrittenAmount, int], unit: str) -> str | None:
    """A comma if that is the decimal mark of these amounts, which come with their numbers of rows. Else None."""
    shown = dict.fromkeys(".,", 0)
    for amount, rows in amounts.items():
        marks = [mark for mark in shown if re.fullmatch(DIGITS_WITH[mark], amount.digits)]
        shown[marks[0]] += rows * (len(marks) == 1)
    if not any(shown.values()):
        # Only 1.234 is left to go by. Three decimals would be written on every row, and money seldom has them.
        points = sum(rows for amount, rows in amounts.items() if "." in amount.digits)
        are_thousands = points < sum(amounts.values()) or (is_currency(unit) and unit not in ("$", "£"))
        return (
            "," if points and are_thousands and not any("," in amount.digits for amount in amounts) else None
        )
    return "," if shown[","] > shown["."] else None
