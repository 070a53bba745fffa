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
# An emoji or a flag. A skin tone is left out, so a sign is one word in every tone.
PICTOGRAPH = (
    "[\U0001f1e6-\U0001f1ff]{2}|[\u231a\u231b\u23e9-\u23fa\u2600-\u2775\u2794-\u27bf\u2b50\u2b55"
    "\U0001f300-\U0001f3fa\U0001f400-\U0001faff]"
)
# Unicode's spaces, and the invisible characters that come with text pasted from a web page.
PADDING = (
    "\0 \t\n\r\v\f\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u200b\u200e\u200f\u2028\u2029\u202f\u205f\u2060\u3000\ufeff"
)

_ASCII_WORD = re.compile(r"\w\w+")
_SCRIPT_RUN = f"([{UNSPACED}]+)|([^{UNSPACED}]+)"  # slow to compile, so that waits for its first use


WordSequences = list[list[str]]  # lists of neighbouring words. An n-gram stays within one.


def split_words(message: str) -> WordSequences:
    """Split a message into lower-case runs of two or more letters, digits or `_`, as `CountVectorizer` does.

    scikit-learn's pattern breaks words at combining marks and takes a Chinese sentence for one word. So marks are
    letters here, and a script without spaces gives each character, and as a second list each adjacent pair.
    A pictograph is a word by itself.
    """
    if message.isascii():
        return [_ASCII_WORD.findall(message.lower())]
    words: list[str] = []
    pairs: WordSequences = []
    for run in _letter_runs().findall(unicodedata.normalize("NFC", lower_case(message))):
        for unspaced, spaced in re.findall(_SCRIPT_RUN, run):
            words += [spaced] if len(spaced) > 1 else unspaced
            if unspaced:
                pairs.append([unspaced[start : start + 2] for start in range(len(unspaced) - 1)])
    return [words, *pairs, *([sign] for sign in re.findall(PICTOGRAPH, message))]


def lower_case(text: str) -> str:
    """The text in lower case, without the dot that Python leaves behind İ, which would part İyi from iyi."""
    return text.lower().replace("i\u0307", "i")


def split_at_spaces(message: str) -> WordSequences:
    """Split text that is already tokenised. Nothing is changed or dropped."""
    return [unicodedata.normalize("NFC", message).split()]


@cache
def _letter_runs() -> re.Pattern[str]:
    marks = "".join(chr(code) for code in range(0x300, 0x1F000) if unicodedata.category(chr(code))[0] == "M")
    return re.compile(rf"\w[\w{marks}]*")


SPLITTERS: dict[str, Callable[[str], WordSequences]] = {"words": split_words, "spaces": split_at_spaces}


@dataclass(frozen=True)
class Tokeniser:
    """Gives a message's words without the stop words, then each run of 2 to `ngrams`, as `CountVectorizer` does."""

    split: str = "words"
    ngrams: int = 1
    stop_words: frozenset[str] = frozenset()

    def __call__(self, message: str) -> list[str]:
        sequences = SPLITTERS[self.split](message)
        return (
            self._runs(sequences[0])
            if len(sequences) == 1
            else [run for words in sequences for run in self._runs(words)]
        )

    def _runs(self, words: list[str]) -> list[str]:
        if self.stop_words:
            words = [word for word in words if word not in self.stop_words]
        if self.ngrams == 1:
            return words
        lengths = range(2, min(self.ngrams, len(words)) + 1)
        return words + [
            " ".join(words[at : at + length]) for length in lengths for at in range(len(words) - length + 1)
        ]
