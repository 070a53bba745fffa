"""The commands that sign a model off and watch it afterwards: compare, report and monitor."""

from typing import Annotated

from typer import Argument, Exit, Option

from bnclassify.cli.console import is_standard_output, show
from bnclassify.cli.options import (
    By,
    DataPath,
    FlagValues,
    Json,
    Label,
    ModelPath,
    Output,
    read_flags,
    with_flags,
)

Reference = Annotated[
    str | None, Option(metavar="DATA", help="An earlier table, for the stability of the score.")
]


@with_flags(read=read_flags)
def compare_command(
    old: Annotated[str, Argument(metavar="OLD", help="The model in use.")],
    new: Annotated[str, Argument(metavar="NEW", help="The model that may replace it.")],
    read: FlagValues,
    data: Annotated[str | None, Argument(metavar="[DATA]", help="Rows to put to both.")] = None,
    label: Label = None,
    as_json: Json = False,
) -> None:
    """Show what changed between two models, and what it does to a table."""
    from bnclassify.assessing import comparison
    from bnclassify.formats.model_files import load

    show(comparison.compare(load(old, label=label), load(new, label=label), data, read=read), as_json)


@with_flags(read=read_flags)
def report_command(
    model: ModelPath,
    data: DataPath,
    output: Output,
    read: FlagValues,
    by: By = None,
    reference: Reference = None,
    label: Label = None,
    as_json: Json = False,
) -> None:
    """Write a page on which a model can be signed off."""
    from bnclassify.assessing import report
    from bnclassify.formats.model_files import load

    found = report.report(load(model, label=label), data, output, by, reference=reference, read=read)
    verdicts = {True: "PASSED", False: "FAILED", None: "not checked"}
    summary = f"Wrote {output}. Stability {verdicts[found.stable]}, verification {verdicts[found.verified]}."
    if not is_standard_output(output):
        show(found if as_json else "\n".join([summary, *found.notes]), as_json)
    if False in (found.stable, found.verified):
        raise Exit(1)


@with_flags(read=read_flags)
def monitor_command(
    model: ModelPath,
    data: DataPath,
    read: FlagValues,
    by: By = None,
    reference: Reference = None,
    label: Label = None,
    as_json: Json = False,
) -> None:
    """Check a table for drift from the training rows, and exit with 1 on any."""
    from bnclassify.assessing import monitoring
    from bnclassify.formats.model_files import load

    result = monitoring.monitor(load(model, label=label), data, by, reference, read=read)
    show(result, as_json)
    if not result.passed:
        raise Exit(1)
