"""The blanks around a text, and how a text node splits a message into words."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

# Thai, Lao, Myanmar, Khmer, kana and Chinese characters, which are written without spaces.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
)
# Unicode's spaces, and the invisible characters that come with text pasted from a web page.
PADDING = (
    "\0 \t\n\r\v\f\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u200b\u200e\u200f\u2028\u2029\u202f\u205f\u2060\u3000\ufeff"
)

_ASCII_WORD = re.compile(r"\w\w+")
_SCRIPT_RUN = f"([{UNSPACED}]+)|([^{UNSPACED}]+)"  # slow to compile, so that waits for its first use


def split_words(message: str) -> list[str]:
    """Lower-case runs of two or more letters, digits or `_`, as in scikit-learn's `CountVectorizer`.

    That pattern breaks words at combining marks and takes a Chinese sentence for one word. So marks count as
    letters here, and a script without spaces gives each character and each pair of neighbours.
    """
    if message.isascii():
        return _ASCII_WORD.findall(message.lower())
    words: list[str] = []
    for run in _letter_runs().findall(unicodedata.normalize("NFC", lower_case(message))):
        for unspaced, spaced in re.findall(_SCRIPT_RUN, run):
            words += [*unspaced, *(unspaced[start : start + 2] for start in range(len(unspaced) - 1))]
            if len(spaced) > 1:
                words.append(spaced)
    return words


def lower_case(text: str) -> str:
    """Python leaves a stray dot behind the Turkish İ, which would make İyi and iyi two words."""
    return text.lower().replace("i\u0307", "i")


def split_at_spaces(message: str) -> list[str]:
    """For text that is already tokenised: nothing is changed or dropped."""
    return unicodedata.normalize("NFC", message).split()


@cache
def _letter_runs() -> re.Pattern[str]:
    marks = "".join(chr(code) for code in range(0x300, 0x1F000) if unicodedata.category(chr(code))[0] == "M")
    return re.compile(rf"\w[\w{marks}]*")


SPLITTERS: dict[str, Callable[[str], list[str]]] = {"words": split_words, "spaces": split_at_spaces}


@dataclass(frozen=True)
class Tokeniser:
    """A message's words without the stop words, then each run of 2 to `ngrams` of them, as in `CountVectorizer`."""

    split: str = "words"
    ngrams: int = 1
    stop_words: frozenset[str] = frozenset()

    def __call__(self, message: str) -> list[str]:
        words = SPLITTERS[self.split](message)
        if self.stop_words:
            words = [word for word in words if word not in self.stop_words]
        if self.ngrams == 1:
            return words
        lengths = range(2, min(self.ngrams, len(words)) + 1)
        return words + [
            " ".join(words[at : at + length]) for length in lengths for at in range(len(words) - length + 1)
        ]
