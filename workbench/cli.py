"""The `irwb` command. Each subcommand lives in `workbench.commands` and is imported on use."""

import atexit
import difflib
import gc
import importlib
import pkgutil
import re
import sys
from pathlib import Path
from typing import Any

import click

from ir.errors import Fault, PassError, Unsupported, WorkbenchError
from workbench import commands
from workbench.status import Status

_DEFAULT_COMMAND = "tui"
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_STATUS_OF_ERROR = {Fault: Status.WRONG, PassError: Status.WRONG, Unsupported: Status.UNCHECKED}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = pkgutil.iter_modules(commands.__path__)
        return sorted(module.name for module in modules if not module.name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or args[0] not in (*self.list_commands(ctx), "-h", "--help", "--version"):
            if args and re.fullmatch("[a-z]{2,12}", args[0]) and not Path(args[0]).exists():
                for close in difflib.get_close_matches(args[0], self.list_commands(ctx), n=1):
                    ctx.fail(f"no command or file is named {args[0]!r}; did you mean {close!r}?")
            args = [_DEFAULT_COMMAND, *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        """A command returns its `Status`, or None when all is well."""
        collect_garbage_rarely()
        try:
            status = super().invoke(ctx)
        except WorkbenchError as error:
            place = error.source or "irwb"
            click.echo(f"{place}: error: {error.cause}", err=True)
            status = _STATUS_OF_ERROR.get(type(error), Status.BAD_INPUT)
        except MemoryError:
            click.echo("irwb: error: there is not enough memory for this", err=True)
            status = Status.UNCHECKED
        except KeyboardInterrupt:
            status = Status.INTERRUPTED
        sys.exit(int(status or Status.FINE))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="ir-workbench", prog_name="irwb")
def main() -> None:
    """Step through MLIR passes: what changed, why, is it still right, and is it faster?

    `irwb FILE [-p PIPELINE]` opens the terminal UI.
    """


def collect_garbage_rarely() -> None:
    # Op graphs are large and live long. Searching them for garbage, at Python's default rate
    # and again at exit, would take a third of the time on a large module.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
