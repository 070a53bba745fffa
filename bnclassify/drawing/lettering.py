"""Users' text as it goes into a picture: how wide it is, and which fonts can show it."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

FONT = "DejaVu Sans"  # it comes with Matplotlib, and is wider than the fonts that a browser will choose
_KEPT_START = 3


def printable(text: str) -> str:
    """The text on one line, without the characters that XML forbids."""
    return "".join(" " if char.isspace() else "\ufffd" if _is_forbidden(char) else char for char in text)


def text_width(text: str, size: float, bold: bool = False) -> float:
    return size * sum(_advance(char, bold) for char in text)


def fitted(text: str, room: float, size: float, bold: bool = False) -> str:
    """`text`, with its middle left out if it is wider than `room`: long names often differ at the end."""
    text = shown = printable(text)
    kept = min(len(text), int(room))
    while kept > 1 and text_width(shown, size, bold) > room + 1e-6:
        kept -= 1
        shown = text[: kept - kept // 3] + "…" + text[len(text) - kept // 3 :]
    return shown


def fitted_apart(texts: Sequence[str], room: float, size: float, bold: bool = False) -> list[str]:
    """Each text as `fitted` shortens it, except that texts which would then read the same keep where they differ."""
    shown = {text: fitted(text, room, size, bold) for text in texts}
    alike = defaultdict(list)
    for text, short in shown.items():
        alike[short].append(text)
    for group in alike.values():
        shared = next((at for at, chars in enumerate(zip(*group, strict=False)) if len(set(chars)) > 1), 0)
        if shared > _KEPT_START + 1:
            rests = [text[shared:] for text in group]
            start = printable(group[0][:_KEPT_START]) + "…"
            rests = fitted_apart(rests, room - text_width(start, size, bold), size, bold)
            shown |= {text: start + rest for text, rest in zip(group, rests, strict=True)}
    return [shown[text] for text in texts]


def families_for(texts: Iterable[str]) -> tuple[list[str], set[str]]:
    """The installed font families that cover `texts`, and the characters that none of them has."""
    from matplotlib import font_manager

    families = [FONT]
    lacking = {char for text in texts for char in text if not _font(False).get_char_index(ord(char))}
    for entry in font_manager.fontManager.ttflist:
        if not lacking:
            break
        if entry.style == "normal" and "Last Resort" not in entry.name and Path(entry.fname).exists():
            font = font_manager.get_font(entry.fname)
            if covered := {char for char in lacking if font.get_char_index(ord(char))}:
                families.append(entry.name)
                lacking -= covered
    return families, lacking


def _is_forbidden(char: str) -> bool:
    return unicodedata.category(char) in ("Cc", "Cs") or char in "\ufffe\uffff"


@cache
def _font(bold: bool) -> Any:
    import matplotlib
    from matplotlib.ft2font import FT2Font

    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    font = FT2Font(str(Path(matplotlib.get_data_path(), "fonts", "ttf", name)))
    font.set_size(100, 72)
    return font


@cache
def _advance(char: str, bold: bool) -> float:
    """A character's width as a share of the font size."""
    font = _font(bold)
    return (
        font.load_char(ord(char)).linearHoriAdvance / 65536 / 100 if font.get_char_index(ord(char)) else 1.0
    )
