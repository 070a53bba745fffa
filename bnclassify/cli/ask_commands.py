"""The commands that ask a model: query, predict, verify and describe."""

from typing import Annotated

from typer import Argument, Exit, Option

from bnclassify.cli.console import plain, public_fields, say, show
from bnclassify.cli.options import (
    Assignments,
    DataPath,
    FlagValues,
    Json,
    Label,
    ModelPath,
    OptionalOutput,
    Verbatim,
    read_flags,
    with_flags,
)
from bnclassify.errors import Error, each_warning_once


def query_command(
    model: ModelPath,
    assignments: Assignments = None,
    targets: Annotated[
        list[str] | None,
        Option(
            "--target", metavar="NODE", help="A node to ask about; repeat for more. The label by default."
        ),
    ] = None,
    every: Annotated[bool, Option("--all", help="Every unobserved node, the most moved first.")] = False,
    joint: Annotated[bool, Option("--joint", help="The joint distribution of the targets.")] = False,
    most_probable: Annotated[
        bool,
        Option("--most-probable", help="The likeliest states of the targets together, or of every node."),
    ] = False,
    do: Annotated[
        list[str] | None,
        Option(
            "--do", metavar="NODE=STATE", help="Set a node, cutting it off from its causes; repeat for more."
        ),
    ] = None,
    show_work: Annotated[bool, Option("--show-work", help="Write out the calculation.")] = False,
    order: Annotated[
        list[str] | None,
        Option(
            metavar="NODE,...", help="Write out the calculation, with these nodes eliminated in this order."
        ),
    ] = None,
    interval: Annotated[
        bool, Option("--interval", help="Add a 95% credible interval, from the counts.")
    ] = False,
    digits: Annotated[
        int | None, Option(metavar="N", min=1, max=17, help="Print probabilities to N significant digits.")
    ] = None,
    engine: Annotated[
        str,
        Option(
            metavar="NAME", envvar="BNCLASSIFY_ENGINE", help="elimination, or compiled, which starts sooner."
        ),
    ] = "elimination",
    label: Label = None,
    as_json: Json = False,
) -> None:
    """Print a posterior, with its MAP and ML hypotheses."""
    from bnclassify.cli.evidence_arguments import evidence_from, is_full, nodes_from
    from bnclassify.cli.query_answers import Answers
    from bnclassify.formats.model_files import load
    from bnclassify.model import check_engine, intervene, network_of, solved_for

    flags = {"--all": every, "--joint": joint, "--most-probable": most_probable}
    show_work = show_work or bool(order)
    flags["--order" if order else "--show-work"] = show_work and not most_probable
    _check_question([flag for flag, is_given in flags.items() if is_given], targets)
    if interval and (every or joint or most_probable):
        raise Error("--interval is for the posterior of a node. Name each with --target.")
    check_engine(engine)
    loaded = load(model, label=label)
    if actions := evidence_from(loaded, do):
        loaded = intervene(loaded, actions)
    evidence = evidence_from(loaded, assignments)
    if show_work and network_of(loaded).utilities and not (targets or loaded.label or most_probable):
        raise Error(
            "name the --target whose working you want. For the expected utilities, use decide --show-work."
        )
    answers = Answers(
        solved_for(loaded, evidence),
        evidence,
        actions,
        digits,
        order and nodes_from(network_of(loaded), order),
    )
    with each_warning_once():
        if not (targets or every or most_probable or interval) and is_full(
            loaded, actions | answers.evidence
        ):
            paragraphs, fields = answers.probability(with_work=show_work)
        elif every or (loaded.label is None and not (targets or most_probable or interval or show_work)):
            paragraphs, fields = answers.marginals()
        elif joint:
            paragraphs, fields = answers.joint(targets or (), engine)
        elif most_probable:
            paragraphs, fields = answers.most_probable(targets, with_work=show_work)
        else:
            paragraphs, fields = answers.posteriors(
                targets or [None], engine, with_work=show_work, with_interval=interval
            )
    if actions:
        paragraphs.insert(0, f"With do({', '.join(f'{name}={state}' for name, state in actions.items())}):")
        fields = fields | {"do": actions}
    show(fields if as_json else "\n\n".join(paragraphs), as_json)


def _check_question(flags: list[str], targets: list[str] | None) -> None:
    if len(flags) > 1:
        raise Error(f"{' and '.join(flags)} do not go together. Ask for one at a time.")
    if targets and "--all" in flags:
        raise Error("--all asks about every node, so it takes no --target.")
    if not targets and "--joint" in flags:
        raise Error("--joint needs a --target for each of its nodes.")


def independent_command(
    model: ModelPath,
    a: Annotated[str, Argument(metavar="NODE,...", help="The nodes on one side.")],
    b: Annotated[str, Argument(metavar="NODE,...", help="The nodes on the other side.")],
    given: Annotated[
        list[str] | None, Option("--given", metavar="NODE,...", help="The nodes that are observed.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Say whether the graph makes nodes independent, and why."""
    from bnclassify.cli.evidence_arguments import nodes_from
    from bnclassify.explaining.bare_graphs import graph_of
    from bnclassify.explaining.independence import independent
    from bnclassify.formats.model_files import model_or_graph

    graph = graph_of(model_or_graph(model))
    show(independent(graph, *(nodes_from(graph, lists) for lists in ([a], [b], given or ()))), as_json)


@with_flags(read=read_flags)
def predict_command(
    model: ModelPath,
    data: DataPath,
    read: FlagValues,
    output: OptionalOutput = None,
    unknown: Annotated[
        str, Option(metavar="missing|error", help="For a value that the model never saw.")
    ] = "missing",
    reasons: Annotated[
        int, Option(metavar="N", min=0, max=100, help="Add the N findings that push each row most.")
    ] = 0,
    towards: Annotated[
        str | None, Option(metavar="STATE", help="Give only the reasons that push towards this label.")
    ] = None,
    points: Annotated[bool, Option("--points", help="Add a scorecard's points for each feature.")] = False,
    verbatim: Verbatim = False,
    label: Label = None,
    as_json: Json = False,
) -> None:
    """Write each row with its prediction and probabilities."""
    from bnclassify.cli.table_arguments import write_rows
    from bnclassify.formats.model_files import load
    from bnclassify.inference.batch.coded_rows import source_for
    from bnclassify.model import network_of
    from bnclassify.predicting import rows_with_answers

    if towards is not None and not reasons:
        raise Error("--towards says which way the reasons push, so it needs --reasons N.")
    loaded = load(model, label=label)
    source = source_for(network_of(loaded), data, read, predicting=True)
    write_rows(
        rows_with_answers(loaded, source, unknown, reasons, towards, points=points), output, as_json, verbatim
    )


@with_flags(read=read_flags)
def verify_command(
    models: Annotated[list[str], Argument(metavar="MODEL...", help="Model files.")],
    read: FlagValues,
    data: Annotated[
        str | None, Option("--data", metavar="DATA", help="The table it was fitted to, to recount.")
    ] = None,
    label: Label = None,
    as_json: Json = False,
) -> None:
    """Check both engines against a calculation by hand."""
    from bnclassify.cli.table_arguments import model_and_table, model_paths
    from bnclassify.verifying import verify

    models, reports = model_paths(models), []
    for path in models:
        loaded, table = model_and_table(path, data, read, label)
        reports.append(verify(loaded, table, read=read))
        if not as_json:
            say(("\n" if len(reports) > 1 else "") + f"{path}\n{reports[-1]}")
    if as_json:
        results = [
            {"model": path, "passed": report.passed, "max_error": report.max_error, **plain(report)}
            for path, report in zip(models, reports, strict=True)
        ]
        show(results[0] if len(results) == 1 else results, as_json)
    if not all(reports):
        raise Exit(1)


@with_flags(read=read_flags)
def describe_command(
    model: ModelPath,
    read: FlagValues,
    data: Annotated[
        str | None,
        Option("--data", metavar="DATA", help="A table to find dependent features and telling gaps in."),
    ] = None,
    show_work: Annotated[bool, Option("--show-work", help="Write out how each table was estimated.")] = False,
    tables: Annotated[bool, Option("--tables", help="Print every node and its full table.")] = False,
    towards: Annotated[
        str | None, Option(metavar="STATE", help="The label whose effects are shown; the rarest by default.")
    ] = None,
    plot: Annotated[str | None, Option(metavar="FILE", help="Draw the effects: .svg, .png or .pdf.")] = None,
    label: Label = None,
    as_json: Json = False,
) -> None:
    """Print how the label moves with each feature, and the model's nodes and size."""
    import bnclassify as bn
    from bnclassify.cli.table_arguments import model_and_table

    loaded, table = model_and_table(model, data, read, label)
    described = bn.describe(
        loaded,
        table if loaded.label or data else None,
        tables=tables,
        show_work=show_work,
        towards=towards,
        read=read,
    )
    if plot is not None:
        bn.draw(described.effects or bn.effects(loaded, towards), plot)
    if as_json:
        effects = described.effects and {
            "towards": described.effects.towards,
            "states": described.effects.to_frame(),
        }
        show(public_fields(described) | {"effects": effects}, as_json)
    else:
        show(described, as_json)
