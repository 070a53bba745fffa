"""The graph as a Mermaid flowchart, which GitHub and many wikis draw from its text."""

import re
from collections.abc import Mapping

from bnclassify.drawing import palette
from bnclassify.drawing.graph_layout import hub_of
from bnclassify.drawing.lettering import printable
from bnclassify.drawing.looks import NodeCard
from bnclassify.network.network import Network
from bnclassify.tabular.spelling.numbers import percent

_BLOCKS = 10
# Mermaid reads quotes, HTML, Markdown, maths and icon names in a label, so only plain characters pass.
_SPECIAL = re.compile(r"[^\w .,%=±…-]|_")
_UNWRAPPED = '%%{init: {"flowchart": {"wrappingWidth": 600}}}%%'
_STYLES = {
    "default": f"fill:{palette.PAPER},stroke:{palette.BORDER}",
    "target": f"fill:{palette.PALE_BLUE},stroke:{palette.NAVY}",
    "observed": f"fill:{palette.PALE_ORANGE},stroke:{palette.ORANGE},stroke-width:3px",
}


def to_mermaid(network: Network, cards: Mapping[str, NodeCard]) -> str:
    ids = {name: f"n{position}" for position, name in enumerate(cards)}
    # Beside a decision's box, the other cards are rounded.
    frames = {
        "chance": '("{}")' if network.utilities else '["{}"]',
        "decision": '["{}"]',
        "utility": '{{"{}"}}',
    }
    lines = [
        *(
            ids[name] + frames[card.role].format(_mermaid_label(card)) + _style(card)
            for name, card in cards.items()
        ),
        *(f"{ids[parent]} --> {ids[name]}" for name in cards for parent in network.nodes[name].parents),
        *(f"classDef {name} {style},color:{palette.INK}" for name, style in _STYLES.items()),
        _UNWRAPPED,
    ]
    direction = "TB" if hub_of(network) is None else "LR"
    return f"flowchart {direction}\n" + "".join(f"  {line}\n" for line in lines)


def _mermaid_label(card: NodeCard) -> str:
    rows = [f"<b>{_mermaid_escaped(card.name)}</b>"]
    if card.description:
        rows.append(_mermaid_escaped(card.description))
    for bar in card.rows:
        filled = round(_BLOCKS * bar.probability / card.full_bar)
        blocks = "█" * filled + "░" * (_BLOCKS - filled)
        rows.append(f"{blocks} {_mermaid_escaped(bar.name)} {_mermaid_escaped(percent(bar.probability))}")
    rows += [" · ".join(map(_mermaid_escaped, row)) for row in card.table]
    rows += [_mermaid_escaped(text) for text in (card.note, card.origin) if text]
    return "<br/>".join(rows)


def _style(card: NodeCard) -> str:
    return ":::observed" if card.observed else ":::target" if card.is_label else ""


def _mermaid_escaped(text: str) -> str:
    return _SPECIAL.sub(lambda match: f"#{ord(match[0])};", printable(text))
