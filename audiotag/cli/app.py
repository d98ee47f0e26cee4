"""The `audiotag` command: its subcommands, and how errors and interruptions end it."""

import gc
import importlib
import io
import logging
import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from audiotag import __version__
from audiotag.cli import config, output
from audiotag.errors import AudiotagError, UsageError, describe, log

COMMANDS = (
    "tag",
    "undo",
    "runs",
    "train",
    "evaluate",
    "taggers",
    "match",
    "extract",
    "pull",
    "plugins",
    "cache",
)
GC_THRESHOLD = 20_000
"""Imports make many objects and no garbage, so Python's own 700 only slows start-up."""
QUIET_FLAGS = ("--quiet", "-q")
EXIT_FAILED, EXIT_USAGE, EXIT_INTERRUPTED = 1, 2, 130


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"audiotag {__version__}")
        raise typer.Exit


def _root(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
    quiet: Annotated[bool, typer.Option(*QUIET_FLAGS, help="Only warnings and errors on stderr.")] = False,
) -> None:
    """Listens to music: writes genres and moods into your files, and finds what a track samples."""
    log.setLevel(logging.WARNING if quiet else logging.INFO)
    if name := context.invoked_subcommand:
        context.default_map = {name: config.defaults_for(context, name, COMMANDS)}


def _with_bare_flags(parameters: list[Any]) -> list[Any]:
    """Typer would show `--write-tags <bool>`, but `--write-tags false` writes."""
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


def build_app(names: tuple[str, ...] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        name="audiotag",
        cls=_Group,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    for name in names:
        app.command(name, cls=_Command)(importlib.import_module(f"audiotag.cli.{name}").command)
    return app


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warning = record.levelno >= logging.WARNING
        output.message(("warning: " if warning else "") + record.getMessage(), "yellow" if warning else "")


def _split_quiet(arguments: list[str]) -> tuple[list[str], list[str]]:
    """The flags that ask for quiet, which people put anywhere, and the other arguments."""
    end = arguments.index("--") if "--" in arguments else len(arguments)
    others = [each for each in arguments[:end] if each not in QUIET_FLAGS]
    return [each for each in arguments[:end] if each in QUIET_FLAGS], others + arguments[end:]


def main() -> None:
    gc.set_threshold(GC_THRESHOLD)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    log.addHandler(_Messages())
    log.propagate = False
    quiet, sys.argv[1:] = _split_quiet(sys.argv[1:])
    named = tuple(name for name in COMMANDS if sys.argv[1:2] == [name])
    sys.argv[1:1] = quiet  # not passed as `args`, which would leave wildcards unexpanded on Windows
    try:
        build_app(named or COMMANDS)(prog_name="audiotag")
    except KeyboardInterrupt:
        sys.exit(EXIT_INTERRUPTED)
    except Exception as error:
        if os.environ.get("AUDIOTAG_DEBUG"):
            raise
        if isinstance(error, AudiotagError):
            output.error(error)
        elif isinstance(error, OSError):
            output.error(f"{error.filename}: {describe(error)}" if error.filename else describe(error))
        else:
            output.error(f"{describe(error)} (this is a bug; AUDIOTAG_DEBUG=1 shows where)")
        sys.exit(EXIT_USAGE if isinstance(error, UsageError) else EXIT_FAILED)
    finally:
        gc.freeze()  # spares the interpreter's last collections
