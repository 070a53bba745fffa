"""The commands that learn from a table: fit, update, recalibrate and evaluate."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from bnclassify.cli.console import complain, plain, say, say_exactly, show
from bnclassify.cli.options import (
    By,
    DataPath,
    FlagValues,
    Json,
    Label,
    ModelPath,
    OptionalOutput,
    Positive,
    WeightFlag,
    fit_flags,
    read_flags,
    with_flags,
)
from bnclassify.errors import DefinitionError
from bnclassify.tabular.files.safe_writing import unprotect

if TYPE_CHECKING:
    from bnclassify.model import Model

DataOrModel = Annotated[str, Argument(metavar="DATA|MODEL", help="A table, or a model file.")]
ModelData = Annotated[str | None, Option("--data", metavar="DATA", help="The table for a model file.")]


@with_flags(keys=fit_flags, read=read_flags)
def fit_command(
    source: DataOrModel,
    keys: FlagValues,
    read: FlagValues,
    label: Label = None,
    positive: Positive = None,
    output: OptionalOutput = None,
    data: ModelData = None,
    as_json: Json = False,
) -> None:
    """Fit a model to a table, and save it."""
    from bnclassify.assessing.fit_account import Account
    from bnclassify.fitting import keyword_definition
    from bnclassify.formats.model_files import format_of, load_definition, model_of, writer_of
    from bnclassify.model import network_of

    if output is not None:
        writer_of(output)  # before the work, not after it
    keys = _with_label_estimator(keys, source, label) | ({} if positive is None else {"positive": positive})
    if format_of(source) is None:
        _require_table_and_label(source, data, label, is_optional=keys.get("structure") == "search")
        definition, data, label = keyword_definition(label=label, read=read, **keys), source, None
    else:
        definition = load_definition(source, has_data=data is not None, read=read, first_label=label, **keys)
        if keys and data is None and definition.data is None:
            raise DefinitionError(
                f"{source} names no `data`, so the flags could change nothing. Give --data."
            )
    account = Account(definition)
    model = model_of(definition, data, label, remark=account.note)
    account.close(network_of(model))
    losses = {"log_loss": account.log_loss, "baseline_log_loss": account.baseline_log_loss}
    _deliver(model, output, as_json, account.remarks, **losses)


@with_flags(read=read_flags)
def update_command(
    model: ModelPath,
    data: DataPath,
    read: FlagValues,
    output: OptionalOutput = None,
    strength: Annotated[
        float | None,
        Option(metavar="ROWS", help="Let each hand-written table learn, as a prior worth so many rows."),
    ] = None,
    em: Annotated[
        bool, Option("--em", help="Share the rows with gaps out again and again, until it settles.")
    ] = False,
    forget: Annotated[bool, Option("--forget", help="Take the rows away instead.")] = False,
    weight: WeightFlag = None,
    label: Label = None,
    as_json: Json = False,
) -> None:
    """Let a model learn from a table's rows."""
    from bnclassify.formats.model_files import load, writer_of
    from bnclassify.learning import updating

    if output is not None:
        writer_of(output)
    if forget and (em or strength is not None):
        raise DefinitionError("--strength and --em are for adding rows, so they do not go with --forget.")
    change = updating.forget if forget else partial(updating.update, strength=strength, em=em)
    changed = change(before := load(model, label=label), data, weight=weight, read=read)
    unprotect(model)  # the new model holds all that the old one did
    _deliver(changed, output, as_json, _moved_base(before, changed) or None)


@with_flags(read=read_flags)
def recalibrate_command(
    model: ModelPath,
    read: FlagValues,
    data: Annotated[
        str | None, Argument(metavar="[DATA]", help="Rows with labels, whose rate to give.")
    ] = None,
    rate: Annotated[
        float | None,
        Option(metavar="SHARE", help="The population's share of the positive label, such as 0.05."),
    ] = None,
    output: OptionalOutput = None,
    weight: WeightFlag = None,
    label: Label = None,
    as_json: Json = False,
) -> None:
    """Move a model's base rate to that of some rows, or to a given one."""
    from bnclassify.formats.model_files import load, writer_of
    from bnclassify.learning.base_rates import recalibrate
    from bnclassify.model import network_of
    from bnclassify.tabular.spelling.numbers import percent

    if output is not None:
        writer_of(output)
    before = load(model, label=label)
    after = recalibrate(before, data, rate=rate, weight=weight, read=read)
    positive = network_of(after).positive_name
    old, new = (percent(one.query(engine="compiled")[positive]) for one in (before, after))
    remarks = [
        f"With nothing known, {after.label} = {positive} has {new}, where it had {old}.",
        *_moved_base(before, after),
    ]
    unprotect(model)  # the new model holds all the weights that the old one did
    _deliver(after, output, as_json, remarks)


@with_flags(keys=fit_flags, read=read_flags)
def evaluate_command(
    source: DataOrModel,
    keys: FlagValues,
    read: FlagValues,
    table: Annotated[str | None, Argument(metavar="[DATA]", help="Rows to score the model on.")] = None,
    label: Label = None,
    folds: Annotated[
        int | None, Option(metavar="N", help="Cross-validate with N folds; 10 by default.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Shuffles the rows into folds.")] = 0,
    groups: Annotated[
        str | None, Option(metavar="COLUMN", help="Keep the rows that share its value in one fold.")
    ] = None,
    time: Annotated[
        str | None, Option(metavar="COLUMN", help="Score each period by a fit on the earlier ones only.")
    ] = None,
    by: By = None,
    positive: Positive = None,
    data: ModelData = None,
    plot: Annotated[str | None, Option(metavar="FILE", help="Draw the confusion and the curves.")] = None,
    as_json: Json = False,
) -> None:
    """Score a model on a table, or cross-validate a fit."""
    import bnclassify as bn
    from bnclassify.formats.model_files import format_of

    if table is not None and data is not None:
        raise DefinitionError("the table is given twice: as DATA and with --data.")
    table, keys = table or data, _with_label_estimator(keys, source, label)
    if format_of(source) is None:
        _require_table_and_label(source, table, label)
    if (
        table is not None
        and folds is None
        and groups is None
        and time is None
        and not keys.keys() - {"weight"}
    ):
        result = bn.evaluate(
            bn.load(source, label=label),
            table,
            by=by,
            weight=keys.get("weight"),
            read=read,
            positive=positive,
        )
    else:
        folds = 10 if folds is None else folds
        result = bn.cross_validate(
            source,
            label,
            folds=folds,
            seed=seed,
            data=table,
            groups=groups,
            time=time,
            by=by,
            positive=positive,
            read=read,
            **keys,
        )
    more = {"confusion": dict(result.confusion.iterrows()), "notes": result.notes}
    show(plain(result) | more if as_json else result, as_json)
    if plot is not None:
        bn.draw(result, plot)


def _moved_base(before: "Model", after: "Model") -> list[str]:
    from bnclassify.model import network_of
    from bnclassify.network.additive import has_card_terms
    from bnclassify.scorecards.card import Scorecard

    if not all(network_of(one).points and has_card_terms(network_of(one)) for one in (before, after)):
        return []
    was, now = (Scorecard.of(network_of(one)).base for one in (before, after))
    return [
        f"The base stays at {now} points." if now == was else f"The base is {now} points, where it was {was}."
    ]


def _with_label_estimator(keys: FlagValues, source: str, label: str | None) -> FlagValues:
    """The flags, with --label-estimator as a key of the label's node."""
    from bnclassify.formats.model_files import format_of, load_definition

    others = {key: value for key, value in keys.items() if key != "label_estimator"}
    if others == keys:
        return keys
    if label is None and format_of(source) is not None:
        label = load_definition(source, has_data=True).label
    if label is None:
        raise DefinitionError("--label-estimator is for the label, so name one with --label.")
    nodes = keys.get("nodes", {})
    return others | {"nodes": nodes | {label: nodes.get(label, {}) | {"estimator": keys["label_estimator"]}}}


def _require_table_and_label(
    source: str, data: str | None, label: str | None, *, is_optional: bool = False
) -> None:
    if data is not None:
        raise DefinitionError(
            f"{source} does not end like a model file, so it is the table and {data} is one too many."
        )
    if label is None and not is_optional:
        raise DefinitionError(f"name the column of {source} to predict, with --label.")


def _deliver(
    model: "Model", output: str | None, as_json: bool, remarks: list[str] | None = None, **more: object
) -> None:
    from bnclassify.formats.model_files import save
    from bnclassify.model import network_of
    from bnclassify.network.model_file.yaml_writer import write_yaml

    if output is None:
        if as_json:
            raise DefinitionError("a model is written as YAML, so --json needs a file for it: add -o.")
        say_exactly(write_yaml(network_of(model)).rstrip())
        for remark in remarks or ():
            complain(remark)
        return
    save(model, output)
    network = network_of(model)
    types = {name: network.nodes[name].type for name in model.features}
    if as_json:
        facts: dict[str, object] = {
            "output": output,
            "label": model.label,
            "features": model.features,
            "types": types,
        }
        if remarks is not None:
            facts |= {"remarks": remarks, **more}
        show(facts | {"estimator": network.method, "notes": network.notes, "size": model.size}, as_json)
    else:
        notes = network.notes if network.selection is None else [network.selection.summary]
        saved = f"Saved {output}: {repr(model)[1:-1].removeprefix('Model ')}."
        say("\n".join([*notes, saved, *(remarks or ())]))
