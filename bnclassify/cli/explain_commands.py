"""The commands that show why: explain, scorecard and explore."""

from typing import Annotated

from typer import Option

from bnclassify.cli.console import show
from bnclassify.cli.options import (
    Assignments,
    Json,
    Label,
    ModelPath,
    OptionalOutput,
    Output,
    Positive,
    Target,
)
from bnclassify.cli.ship_commands import report_file
from bnclassify.errors import Error, each_warning_once


def explain_command(
    model: ModelPath,
    assignments: Assignments = None,
    against: Annotated[
        str | None,
        Option(metavar="STATE", help="The state to weigh the answer against; the runner-up by default."),
    ] = None,
    towards: Annotated[
        str | None,
        Option(metavar="STATE", help="The state that a positive weight favours; the answer by default."),
    ] = None,
    target: Target = None,
    top: Annotated[int, Option(metavar="N", help="How many table entries to rank.")] = 8,
    waterfall: Annotated[
        str | None, Option("--output", "-o", metavar="FILE", help="Draw the waterfall: .svg, .png or .pdf.")
    ] = None,
    tornado: Annotated[str | None, Option(metavar="FILE", help="Draw the sensitivity as a tornado.")] = None,
    label: Label = None,
    as_json: Json = False,
) -> None:
    """Show why, what to ask next, what to do, and what it rests on."""
    import bnclassify as bn
    from bnclassify.cli.evidence_arguments import evidence_about
    from bnclassify.inference.policies import after_open_decisions
    from bnclassify.model import network_of

    loaded = bn.load(model, label=label)
    evidence, network = evidence_about(loaded, assignments, target), network_of(loaded)
    if not (target or network.label) and (network.utilities or network.faults):
        other = "decide gives the best action" if network.utilities else "diagnose ranks the faults"
        raise Error(f"this network has no label, so name a --target to explain. The command {other}.")
    with each_warning_once():
        explanation = bn.explain(loaded, evidence, against=against, target=target, towards=towards)
        has_costs = network.costs and explanation.target == loaded.label
        can_decide = network.utilities and after_open_decisions(network, evidence).isdisjoint(evidence)
        results = {
            "explanation": explanation,
            "next_questions": bn.next_questions(loaded, evidence, target=explanation.target),
            "decision": bn.decide(loaded, evidence) if has_costs or can_decide else None,
            "sensitivity": bn.sensitivity(loaded, evidence, target=target, top=top),
        }
    for path, result in ((waterfall, explanation), (tornado, results["sensitivity"])):
        if path is not None:
            bn.draw(result, path)
    show(results if as_json else "\n\n".join(str(result) for result in results.values() if result), as_json)


def scorecard_command(
    model: ModelPath,
    output: OptionalOutput = None,
    positive: Positive = None,
    label: Label = None,
    as_json: Json = False,
) -> None:
    """Show a scorecard's lines and points, or write them to a table or a picture."""
    import pyarrow as pa

    import bnclassify as bn
    from bnclassify.tabular.files.table_output import write_table

    card = bn.scorecard(bn.load(model, label=label), positive)
    if output is None:
        show(card.facts | {"lines": card.to_frame().to_dict("records")} if as_json else card, as_json)
        return
    if output.lower().endswith((".svg", ".png", ".pdf")):
        bn.draw(card, output)
    else:
        write_table([pa.Table.from_pandas(card.sheet(), preserve_index=False)], output)
    report_file(output, as_json)


def explore_command(
    model: ModelPath,
    output: Output,
    assignments: Assignments = None,
    target: Target = None,
    label: Label = None,
    as_json: Json = False,
) -> None:
    """Write a page on which you click evidence and beliefs move."""
    import bnclassify as bn
    from bnclassify.cli.evidence_arguments import evidence_about

    loaded = bn.load(model, label=label)
    bn.explore(loaded, output, evidence_about(loaded, assignments, target), target=target)
    report_file(output, as_json)
