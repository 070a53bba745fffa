"""A `Scorecard` as a PMML 4.4 Scorecard, which a decision engine can run."""

from collections.abc import Collection, Iterator
from xml.etree.ElementTree import Element, indent, tostring

import bnclassify
from bnclassify.basics.messages import listing
from bnclassify.errors import DefinitionError
from bnclassify.exchange.exact_curves import refuse_exact_numbers
from bnclassify.exchange.other_tools.xml_tree import DECLARATION
from bnclassify.exchange.pmml_elements import applied, pmml_constant, xml_element
from bnclassify.exchange.pmml_fields import PmmlField
from bnclassify.explaining.costs import cost_table
from bnclassify.model import Model
from bnclassify.network.additive import has_whole_points, why_not_additive
from bnclassify.network.model_file.yaml_writer import sha256_of
from bnclassify.network.network import Network
from bnclassify.scorecards.card import Scorecard, card_of_points
from bnclassify.scorecards.score_bands import score_cutoffs
from bnclassify.tabular.read_options import MISSING_IN_FILES

_REASONS = 4  # as many as a letter gives


def write_pmml(network: Network) -> str:
    card, taken = _card_for_pmml(network), network.nodes.keys()
    gaps = MISSING_IN_FILES if network.missing is None else network.missing
    reasons = network.reasons_of(card.in_use)
    # Engines break a tie between two reasons by their order in the file, and `predict` by that of their codes.
    codes = {name: reason.code for reason in reasons for name in reason.nodes}
    fields = [PmmlField(network.variables[name], gaps, _unclaimed(f"read({name})", taken)) for name in codes]
    total, no_reason = _unclaimed("total", taken), _unclaimed("none", {*codes.values(), *taken})
    derived = [one for field in fields for one in field.derived_fields()]
    scorecard = xml_element(
        "Scorecard",
        xml_element(
            "MiningSchema",
            *(xml_element("MiningField", name=name, invalidValueTreatment="returnInvalid") for name in codes),
            xml_element("MiningField", name=total, usageType="target"),
        ),
        xml_element("Output", *_output_fields(card, min(len(reasons), _REASONS))),
        *([xml_element("LocalTransformations", *derived)] if derived else []),
        xml_element(
            "Characteristics",
            *(_characteristic(card, field, codes[field.node.name], no_reason) for field in fields),
            _no_reason_characteristic(no_reason),
        ),
        modelName=network.name or card.label,
        functionName="regression",
        initialScore=card.base,
        useReasonCodes="true",
        reasonCodeAlgorithm="pointsBelow",
        baselineMethod="other",
    )
    data_fields = [field.data_field() for field in fields]
    data_fields.append(xml_element("DataField", name=total, optype="continuous", dataType="double"))
    dictionary = xml_element("DataDictionary", *data_fields, numberOfFields=len(data_fields))
    root = xml_element(
        "PMML", _header(card), dictionary, scorecard, xmlns="http://www.dmg.org/PMML-4_4", version="4.4"
    )
    indent(root)
    return f"{DECLARATION}\n{tostring(root, encoding='unicode')}\n"


def _card_for_pmml(network: Network) -> Scorecard:
    network.refuse_decisions("PMML")
    refuse_exact_numbers(network, "PMML")
    if fault := why_not_additive(network):
        raise DefinitionError(
            f"PMML takes a scorecard of two labels, and this model is none: {fault}. Fit one with "
            "`structure: scorecard`, or ship this one as SQL or ONNX."
        )
    if network.leaves:
        raise DefinitionError(
            f"PMML takes only lines, and {listing(network.leaves)} cannot be put in any. Make a number `binned`, and "
            "leave a text out."
        )
    return card_of_points(Model(network), None)


def _unclaimed(name: str, taken: Collection[str]) -> str:
    """Inputs and outputs share their names in PMML, so an output gives way to a feature."""
    while name in taken:
        name += "_"
    return name


def _header(card: Scorecard) -> Element:
    reasons = card.network.reasons_of(card.in_use)
    notes = [
        f"model_sha256: {sha256_of(card.network)}",
        *(f"{one.code}: {one.text}" for one in reasons if one.text != one.code),
    ]
    return xml_element(
        "Header",
        xml_element("Application", name="bnclassify", version=bnclassify.__version__),
        *(xml_element("Annotation", note) for note in notes),
        description=f"Scorecard for {card.label} = {card.positive}. More points mean that it is less likely.",
    )


def _characteristic(card: Scorecard, field: PmmlField, code: str, no_reason: str) -> Element:
    """A feature's lines. One that costs no points adds nothing to its reason, even a gap that beats the best."""
    name = field.node.name
    best = card.best_points(name)
    attributes = (
        xml_element(
            "Attribute",
            field.predicate(dict.fromkeys(line.states.tolist())),
            partialScore=line.points or 0,
            reasonCode=code if (line.points or 0) < best else no_reason,
        )
        for line in card.lines[name]
    )
    return xml_element("Characteristic", *attributes, name=name, reasonCode=code, baselineScore=best)


def _no_reason_characteristic(no_reason: str) -> Element:
    """JPMML gives a reason that cost 0 points, and drops one that cost less. This puts `no_reason` below 0."""
    always = xml_element("Attribute", xml_element("True"), partialScore=0)
    return xml_element("Characteristic", always, name=no_reason, reasonCode=no_reason, baselineScore=-1)


def _output_fields(card: Scorecard, reasons: int) -> Iterator[Element]:
    """The outputs, under `predict`'s names. Only whole points give a score one probability, and so one decision."""
    network = card.network

    def output(name: str, feature: str, *formula: Element, is_number: bool, **more: str | float) -> Element:
        kind = (
            {"optype": "continuous", "dataType": "double"}
            if is_number
            else {"optype": "categorical", "dataType": "string"}
        )
        return xml_element(
            "OutputField", *formula, name=_unclaimed(name, network.nodes), feature=feature, **kind, **more
        )

    yield output("score", "predictedValue", is_number=True)
    for rank in range(1, reasons + 1):
        yield output(f"reason_{rank}_code", "reasonCode", is_number=False, rank=rank)
    if not has_whole_points(network):
        return
    score = xml_element("FieldRef", field=_unclaimed("score", network.nodes))
    above_even = applied("-", score, float(card.scale.of_log_odds(0.0)))
    for at, state in enumerate(network.variables[card.label].states):
        odds_against = applied(
            "exp", applied("*", above_even, card.scale.unit * (1 if at == card.positive_at else -1))
        )
        yield output(
            f"p_{state}",
            "transformedValue",
            applied("/", 1.0, applied("+", 1.0, odds_against)),
            is_number=True,
        )
    if costs := cost_table(network, card.label, None):
        *earlier, (last, _) = score_cutoffs(card, costs).items()
        choice = pmml_constant(last)
        for action, low in reversed(earlier):
            choice = applied("if", applied("greaterOrEqual", score, float(low or 0)), action, choice)
        yield output("decision", "transformedValue", choice, is_number=False)
