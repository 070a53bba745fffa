"""The command line. Each command imports what it needs when it runs, so that --help is quick."""

import atexit
import gc
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Annotated, NoReturn

import typer

import bnclassify
from bnclassify.cli import (
    ask_commands,
    decide_commands,
    explain_commands,
    fit_commands,
    ship_commands,
    sign_off_commands,
)
from bnclassify.cli.console import complain, prepare_streams, show_warning
from bnclassify.cli.progress_bars import showing_progress
from bnclassify.errors import DataWarning, Error
from bnclassify.tabular.files.safe_writing import protecting_inputs

COMMANDS: dict[str, Callable[..., None]] = {
    "query": ask_commands.query_command,
    "fit": fit_commands.fit_command,
    "diagnose": decide_commands.diagnose_command,
    "decide": decide_commands.decide_command,
    "independent": ask_commands.independent_command,
    "predict": ask_commands.predict_command,
    "verify": ask_commands.verify_command,
    "draw": ship_commands.draw_command,
    "describe": ask_commands.describe_command,
    "scorecard": explain_commands.scorecard_command,
    "evaluate": fit_commands.evaluate_command,
    "compare": sign_off_commands.compare_command,
    "report": sign_off_commands.report_command,
    "monitor": sign_off_commands.monitor_command,
    "update": fit_commands.update_command,
    "recalibrate": fit_commands.recalibrate_command,
    "sample": ship_commands.sample_command,
    "explain": explain_commands.explain_command,
    "explore": explain_commands.explore_command,
    "convert": ship_commands.convert_command,
    "sql": ship_commands.sql_command,
}


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"bnclassify {bnclassify.__version__}")
        raise typer.Exit


def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Bayesian network classifiers that you can read, check and ship."""


def _app_with(names: Iterable[str]) -> typer.Typer:
    built = typer.Typer(
        add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    built.callback(context_settings={"help_option_names": ["-h", "--help"]})(_program)
    for name in names:
        built.command(name)(COMMANDS[name])
    return built


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run a command. Exit with 0 on success, 1 when verification fails or a table has drifted, and 2 on bad input."""
    if arguments is None:
        arguments = sys.argv[1:]
        _collect_garbage_seldom()
    # Typer reads the signature of every command that it has, which takes longer than a query does.
    chosen = _app_with(arguments[:1] if arguments and arguments[0] in COMMANDS else COMMANDS)
    prepare_streams()
    try:
        with warnings.catch_warnings(), showing_progress(), protecting_inputs():
            warnings.simplefilter("always", DataWarning)
            warnings.showwarning = show_warning
            # On Windows Typer would expand 'part-*.csv', which is one table, into several arguments.
            chosen(arguments, prog_name="bnclassify", windows_expand_args=False)
    except Error as error:
        _fail(str(error))
    except MemoryError:
        _fail("there is not enough memory for this. Try fewer rows or a smaller model.")
    except OSError as error:
        with suppress(OSError):  # or Python tries the write again as it exits
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            _fail(f"Cannot use {error.filename or 'standard output'}: {error.strerror or error}.")
    sys.exit(0)


def _collect_garbage_seldom() -> None:
    """Make garbage collection rare. Imports leave no garbage, and the search takes a fifth of a short command."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _fail(message: str) -> NoReturn:
    complain(f"error: {message}")
    sys.exit(2)
