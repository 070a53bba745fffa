"""XMLBIF 0.3, as JavaBayes, Weka, pgmpy and pyAgrum write it."""

from collections.abc import Iterator
from html import escape

from bnclassify.exchange.other_tools.incoming import Incoming
from bnclassify.exchange.other_tools.notes import PROPERTY, note_among
from bnclassify.exchange.other_tools.outgoing import NamingRules, Outgoing, join_lines, prepare
from bnclassify.exchange.other_tools.xml_tree import DECLARATION, PRINTABLE, Element, parse_xml
from bnclassify.network.entries import Entry
from bnclassify.network.network import Network

_NAMING = NamingRules("XMLBIF", network=PRINTABLE, node=PRINTABLE, state=PRINTABLE)


def parse_xmlbif(text: str, source: str) -> Entry:
    root, network = parse_xml(text, source, "bif", "XMLBIF"), Incoming(source)
    if (version := root.attributes.get("version", "0.3")).startswith(("0.1", "0.2")):
        raise network.error(root.line, f"XMLBIF {version} is not supported. Save the network as XMLBIF 0.3.")
    body = _only_child(network, root, "network")
    network.name = next(iter(body.texts("name")), None)
    network.note = note_among(body.texts("property"))
    for variable in body.all("variable"):
        name = _only_child(network, variable, "name").text
        if (kind := variable.attributes.get("type", "nature").lower()) not in (
            "nature",
            "chance",
            "discrete",
        ):
            raise network.unsupported(variable.line, f"{name} is a {kind} node")
        network.declare(
            name, variable.texts("outcome"), variable.line, note_among(variable.texts("property"))
        )
    for definition in body.all("definition", "probability"):
        name, table = _only_child(network, definition, "for").text, _only_child(network, definition, "table")
        network.add_table(name, definition.texts("given"), table.text.replace(", ", " ").split(), table.line)
    return network.entries()


def _only_child(network: Incoming, element: Element, tag: str) -> Element:
    found = element.all(tag)
    if len(found) != 1:
        raise network.error(
            element.line, f"<{element.tag.upper()}> needs one <{tag.upper()}>, but has {len(found)}."
        )
    return found[0]


def write_xmlbif(network: Network) -> str:
    return join_lines(_xmlbif_lines(prepare(network, _NAMING)))


def _xmlbif_lines(network: Outgoing) -> Iterator[str]:
    yield from (DECLARATION, '<BIF VERSION="0.3">', "<NETWORK>", _tagged("NAME", network.name).strip())
    yield from map(str.strip, _xmlbif_property(network.note))
    for variable in network.variables:
        yield from ('<VARIABLE TYPE="nature">', _tagged("NAME", variable.name))
        yield from (_tagged("OUTCOME", state) for state in variable.states)
        yield from (_tagged("PROPERTY", f"position = {variable.position}"), *_xmlbif_property(variable.note))
        yield "</VARIABLE>"
    for variable in network.variables:
        yield from ("<DEFINITION>", _tagged("FOR", variable.name))
        yield from (_tagged("GIVEN", parent.name) for parent in variable.parents)
        yield from (_tagged("TABLE", "\n    ".join(map(" ".join, variable.rows))), "</DEFINITION>")
    yield from ("</NETWORK>", "</BIF>")


def _tagged(tag: str, text: str) -> str:
    return f"  <{tag}>{escape(text, quote=False)}</{tag}>"


def _xmlbif_property(note: str) -> list[str]:
    return [_tagged("PROPERTY", f"{PROPERTY} = {note}")] if note else []
