"""The commands that say what is broken and what to do: diagnose and decide."""

from pathlib import Path
from typing import Annotated

from typer import Option

from bnclassify.cli.console import public_fields, show
from bnclassify.cli.options import Assignments, Json, Label, ModelPath
from bnclassify.errors import Error, each_warning_once


def diagnose_command(
    model: ModelPath, assignments: Assignments = None, label: Label = None, as_json: Json = False
) -> None:
    """Rank the faults, and the tests that would tell most about them."""
    import bnclassify as bn
    from bnclassify.cli.evidence_arguments import evidence_from

    loaded = bn.load(model, label=label)
    show(bn.diagnose(loaded, evidence_from(loaded, assignments)), as_json)


def decide_command(
    model: ModelPath,
    assignments: Assignments = None,
    show_work: Annotated[bool, Option("--show-work", help="Write out the expected utilities.")] = False,
    label: Label = None,
    as_json: Json = False,
) -> None:
    """Print the best action and policy, and what is worth observing first."""
    import bnclassify as bn
    from bnclassify.cli.evidence_arguments import evidence_from
    from bnclassify.model import network_of

    loaded = bn.load(model, label=label)
    if tables := [text for text in assignments or () if "=" not in text and Path(text).is_file()]:
        raise Error(f"decide takes the evidence of one case. For each row of {tables[0]}, use predict.")
    evidence, network = evidence_from(loaded, assignments), network_of(loaded)
    if show_work and not network.utilities:
        raise Error(
            "--show-work writes out `utilities`, and this model has none. For its posterior, use query."
        )
    with each_warning_once():
        decision = bn.decide(loaded, evidence)
        work = {"work": str(bn.show_work(loaded, evidence))} if show_work else {}
        questions = bn.next_questions(loaded, evidence)
    if as_json:
        show(public_fields(decision) | {"next_questions": questions} | work, as_json)
    else:
        show(
            "\n\n".join(map(str, [*work.values(), decision, *([questions] if questions.questions else [])])),
            as_json,
        )
