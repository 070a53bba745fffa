"""The command line. Each command imports what it needs when it runs, so that --help is quick."""

import os
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Annotated, NoReturn

import typer

import bnclassify
from bnclassify.cli import asking, explaining, learning, shipping
from bnclassify.cli.printing import complain, prepare_streams, show_warning
from bnclassify.cli.progress_bars import showing_progress
from bnclassify.errors import DataWarning, Error

COMMANDS: dict[str, Callable[..., None]] = {
    "query": asking.query,
    "fit": learning.fit,
    "predict": asking.predict,
    "verify": asking.verify,
    "draw": shipping.draw,
    "describe": asking.describe,
    "evaluate": learning.evaluate,
    "update": learning.update,
    "sample": shipping.sample,
    "explain": explaining.explain,
    "explore": explaining.explore,
    "convert": shipping.convert,
    "sql": shipping.sql,
}

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)
for _name, _command in COMMANDS.items():
    app.command(_name)(_command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"bnclassify {bnclassify.__version__}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Bayesian network classifiers that you can read, check and ship."""


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Exit with 0 on success, 1 when verification fails, and 2 on bad input."""
    prepare_streams()
    try:
        with warnings.catch_warnings(), showing_progress():
            warnings.simplefilter("always", DataWarning)
            warnings.showwarning = show_warning
            app(arguments, prog_name="bnclassify")
    except Error as error:
        complain(f"error: {error}")
        sys.exit(2)
    except BrokenPipeError:
        os.dup2(
            os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno()
        )  # or Python complains again as it exits
    sys.exit(0)
