"""The commands that turn a model into something else: draw, sample, convert and sql."""

from typing import Annotated

from typer import Option

from bnclassify.cli.console import is_standard_output, say_exactly, show
from bnclassify.cli.options import Assignments, Json, Label, ModelPath, OptionalOutput, Output, Verbatim


def draw_command(
    model: ModelPath,
    output: Output,
    assignments: Assignments = None,
    detail: Annotated[
        str | None,
        Option(
            metavar="LEVEL", help="What a node shows: names, bars or tables. By default, as much as fits."
        ),
    ] = None,
    label: Label = None,
    as_json: Json = False,
) -> None:
    """Draw the graph as .svg, .png, .pdf, .dot or .mmd."""
    import bnclassify as bn
    from bnclassify.cli.evidence_arguments import evidence_from
    from bnclassify.formats.model_files import model_or_graph

    loaded = model_or_graph(model, label)
    # A graph that lacks a table refuses any evidence.
    evidence = (
        evidence_from(loaded, assignments)
        if isinstance(loaded, bn.Model)
        else dict.fromkeys(assignments or ())
    )
    bn.draw(loaded, output, evidence=evidence, detail=detail)
    report_file(output, as_json)


def sample_command(
    model: ModelPath,
    rows: Annotated[int, Option("--rows", "-n", metavar="N", help="How many rows.")] = 100,
    seed: Annotated[int | None, Option(metavar="N", help="The same seed gives the same rows.")] = None,
    output: OptionalOutput = None,
    verbatim: Verbatim = False,
    label: Label = None,
    as_json: Json = False,
) -> None:
    """Draw rows from a model."""
    import pyarrow as pa

    import bnclassify as bn
    from bnclassify.cli.table_arguments import write_rows

    drawn = bn.load(model, label=label).sample(rows, seed)
    write_rows([pa.Table.from_pandas(drawn, preserve_index=False)], output, as_json, verbatim)


def convert_command(model: ModelPath, output: Output, label: Label = None, as_json: Json = False) -> None:
    """Save a model as .yaml, .bif, .xmlbif, .xdsl, .net, .onnx or .pmml."""
    import bnclassify as bn

    bn.save(bn.load(model, label=label), output)
    report_file(output, as_json)


def sql_command(
    model: ModelPath,
    table: Annotated[str, Option("--table", metavar="NAME", help="The table to score.")] = "data",
    dialect: Annotated[str, Option(metavar="NAME", help="duckdb, sqlite, postgres or spark.")] = "duckdb",
    decision: Annotated[
        bool, Option("--decision", help="Add the cheapest action under the model's costs.")
    ] = False,
    plain: Annotated[
        bool, Option("--plain", help="For a scorecard or Naive Bayes: one CASE for each feature, to be read.")
    ] = False,
    reasons: Annotated[int, Option(metavar="N", min=0, help="Add the N strongest reasons of each row.")] = 0,
    output: OptionalOutput = None,
    label: Label = None,
    as_json: Json = False,
) -> None:
    """Write one SELECT that scores a table inside a database."""
    import bnclassify as bn
    from bnclassify.tabular.files.safe_writing import write_text

    query = bn.to_sql(
        bn.load(model, label=label), table, dialect, decision=decision, plain=plain, reasons=reasons
    )
    if output not in (None, "-"):
        write_text(output, query + "\n")
        report_file(output, as_json)
    elif as_json:
        show({"sql": query}, as_json)
    else:
        say_exactly(query)


def report_file(path: str, as_json: bool) -> None:
    if not is_standard_output(path):
        show({"output": path} if as_json else f"Wrote {path}.", as_json)
