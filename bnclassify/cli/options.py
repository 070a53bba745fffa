"""The arguments and flags that several commands share."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

from typer import Argument, Option

from bnclassify.errors import DefinitionError

ModelPath = Annotated[str, Argument(metavar="MODEL", help="A model file.")]
DataPath = Annotated[
    str, Argument(metavar="DATA", help="A table: a file, a folder, a glob, or - for standard input.")
]
Assignments = Annotated[
    list[str] | None,
    Argument(
        metavar="[NODE=STATE]...", help="Evidence. NODE=a,b is one of these, and NODE=a:0.8,b:0.2 is soft."
    ),
]
Label = Annotated[str | None, Option("--label", metavar="NODE", help="The class node or column.")]
Target = Annotated[
    str | None, Option("--target", metavar="NODE", help="The node to ask about; the label by default.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Output = Annotated[
    str, Option("--output", "-o", metavar="FILE", help="The file to write; its suffix gives the format.")
]
OptionalOutput = Annotated[
    str | None,
    Option("--output", "-o", metavar="FILE", help="The file to write, instead of standard output."),
]
Verbatim = Annotated[
    bool, Option("--verbatim", help="In CSV, put no apostrophe before text that a spreadsheet would run.")
]
WeightFlag = Annotated[str | None, Option("--weight", metavar="COLUMN", help="The column of row weights.")]
Positive = Annotated[
    str | None,
    Option(
        "--positive", metavar="STATE", help="The label to be caught: by default the model's, or the rarest."
    ),
]
By = Annotated[
    str | None, Option("--by", metavar="COLUMN", help="Also give the figures for each of its values.")
]
FlagValues = dict[str, Any]


def _text_option(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help)


def read_flags(
    separator: Annotated[
        str | None, _text_option("CHAR", "Between cells: a character, tab or space.")
    ] = None,
    decimal: Annotated[str | None, _text_option("CHAR", "The decimal mark: . or ,")] = None,
    encoding: Annotated[str | None, _text_option("NAME", "The file's encoding.")] = None,
    sheet: Annotated[str | None, _text_option("NAME", "A workbook's sheet, by name or number.")] = None,
    header: Annotated[
        str | None, _text_option("true|false", "Whether the first row names the columns.")
    ] = None,
    no_header: Annotated[bool, Option("--no-header", help="The columns are named 1, 2, ...")] = False,
    missing: Annotated[
        list[str] | None, _text_option("TEXT", "A spelling of missing; repeat for more.")
    ] = None,
) -> FlagValues:
    keys = {"separator": separator, "decimal": decimal, "encoding": encoding, "sheet": sheet}
    return _given(keys | {"header": "false" if no_header else header, "missing": missing or None})


def fit_flags(
    structure: Annotated[
        str | None, _text_option("NAME", "naive_bayes (the default), scorecard, tan, kdb, auto or search.")
    ] = None,
    k: Annotated[int | None, Option("--k", metavar="N", help="For kdb: the most feature parents.")] = None,
    estimator: Annotated[
        str | None,
        _text_option(
            "NAME", "mle, k2, laplace, bdeu or hierarchical. The default is k2, unless a label is rare."
        ),
    ] = None,
    label_estimator: Annotated[
        str | None, _text_option("NAME", "For the label alone; mle is the usual textbook one.")
    ] = None,
    alpha: Annotated[str | None, _text_option("NUMBER", "For laplace: what is added to each count.")] = None,
    equivalent_sample_size: Annotated[
        str | None, _text_option("NUMBER", "For bdeu: the rows that its prior is worth.")
    ] = None,
    discriminative: Annotated[
        bool, Option("--discriminative", help="Tune the tables for the label. Alone, it gives a scorecard.")
    ] = False,
    em: Annotated[bool, Option("--em", help="Learn from rows with gaps or with no label too.")] = False,
    missing_state: Annotated[
        list[str] | None, _text_option("COLUMN", "A column whose gaps are evidence; repeat for more.")
    ] = None,
    monotone: Annotated[
        list[str] | None,
        _text_option("COLUMN=DIRECTION", "increasing, decreasing, none or auto; repeat for more."),
    ] = None,
    types: Annotated[
        list[str] | None,
        Option(
            "--type", metavar="COLUMN=TYPE", help="categorical, binned, gaussian, text or bernoulli_text."
        ),
    ] = None,
    features: Annotated[list[str] | None, _text_option("COLUMN", "A column to use; repeat for more.")] = None,
    ignore: Annotated[
        list[str] | None, _text_option("COLUMN", "A column to leave out; repeat for more.")
    ] = None,
    weight: WeightFlag = None,
) -> FlagValues:
    smoothing = _given({"alpha": alpha, "equivalent_sample_size": equivalent_sample_size})
    if not all("=" in pair for pair in types or ()):
        raise DefinitionError("--type takes COLUMN=TYPE, as in --type age=gaussian.")
    if k is not None and structure not in (None, "kdb"):
        raise DefinitionError(
            f"--k is the number of feature parents in kdb, and does not go with {structure}."
        )
    nodes = {name: {"type": kind} for name, _, kind in (pair.rpartition("=") for pair in types or ())}
    for name in missing_state or ():
        nodes.setdefault(name, {})["missing"] = "state"
    if not all("=" in pair for pair in monotone or ()):
        raise DefinitionError("--monotone takes COLUMN=DIRECTION, as in --monotone income=decreasing.")
    for name, _, direction in (pair.rpartition("=") for pair in monotone or ()):
        nodes.setdefault(name, {})["monotone"] = direction
    implied = "laplace" if alpha else "bdeu"
    keys = {
        "structure": structure if k is None else {"name": structure or "kdb", "k": k},
        "estimator": {"name": estimator or implied, **smoothing} if smoothing else estimator,
        "discriminative": discriminative or None,
        "em": em or None,
        "label_estimator": label_estimator,
        "nodes": nodes or None,
        "features": "all" if features == ["all"] else features or None,
        "ignore": ignore or None,
        "weight": weight,
    }
    return _given(keys)


def _given(keys: FlagValues) -> FlagValues:
    return {key: value for key, value in keys.items() if value is not None}


def with_flags(**groups: Callable[..., FlagValues]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Put each group's flags in place of the command's parameter of that name, which then gets their result."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        flags = {name: inspect.signature(group).parameters for name, group in groups.items()}

        @functools.wraps(command)
        def run(**given: Any) -> None:
            gathered = {
                name: groups[name](**{flag: given.pop(flag) for flag in parameters})
                for name, parameters in flags.items()
            }
            command(**given, **gathered)

        kept = [
            parameter
            for name, parameter in inspect.signature(command).parameters.items()
            if name not in groups
        ]
        every = [*kept, *(parameter for parameters in flags.values() for parameter in parameters.values())]
        run.__signature__ = inspect.Signature([one.replace(kind=one.KEYWORD_ONLY) for one in every])  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in every}
        return run

    return decorate
