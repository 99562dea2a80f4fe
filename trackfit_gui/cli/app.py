"""The command table. Command modules are imported lazily, so `trackfit --help` loads none of them."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, override

import typer
from typer.core import TyperGroup

from trackfit_gui.cli.launch import exit_with_error, open_window
from trackfit_gui.version import __version__
lazy from trackfit_gui.cli.compare import run_compare
lazy from trackfit_gui.cli.export import run_export
lazy from trackfit_gui.cli.fit import run_fit
lazy from trackfit_gui.cli.info import run_info
lazy from trackfit_gui.cli.locate import run_locate
lazy from trackfit_gui.cli.open import run_open
lazy from trackfit_gui.cli.pin import run_pin
lazy from trackfit_gui.cli.precompile import run_precompile
lazy from trackfit_gui.cli.regress import run_regress
lazy from trackfit_gui.cli.routes import run_routes
lazy from trackfit_gui.cli.sample import run_sample
lazy from trackfit_gui.cli.setout import run_setout
lazy from trackfit_gui.cli.transformations import run_transformations
lazy from trackfit_gui.cli.update import run_update
lazy from trackfit_gui.cli.verify import run_verify


class CommandEntry(NamedTuple):
    get_callback: Callable[[], Callable[..., None]]  # a lambda, because reading a lazy name imports its module
    summary: str


COMMANDS = {
    "open": CommandEntry(lambda: run_open, "Open logs, a project or a map in the window."),
    "info": CommandEntry(lambda: run_info, "Summarize the passes, times, heights and fix quality of logs."),
    "fit": CommandEntry(lambda: run_fit, "Fit a track map to logs and pins, or to a project."),
    "export": CommandEntry(lambda: run_export, "Write a map or a project in another format."),
    "routes": CommandEntry(lambda: run_routes, "List named routes with their kilometres, or add them to a project."),
    "setout": CommandEntry(lambda: run_setout, "Write a setting-out table, with the slew and lift to a design."),
    "locate": CommandEntry(lambda: run_locate, "Convert fixes to section, chainage and offset, or the reverse."),
    "compare": CommandEntry(lambda: run_compare, "List where a map differs from an older map or a reference line."),
    "verify": CommandEntry(lambda: run_verify, "Test new logs against a map, and list where the track has changed."),
    "update": CommandEntry(lambda: run_update, "Add new logs to a project, refit it and save it."),
    "regress": CommandEntry(lambda: run_regress, "Fit a geodesic to a log, or to points on a sphere."),
    "pin": CommandEntry(lambda: run_pin, "Average a static log, or a halt within a pass, into a pin."),
    "transformations": CommandEntry(lambda: run_transformations, "List the datum transformations for a survey."),
    "sample": CommandEntry(lambda: run_sample, "Write a simulated sample survey."),
    "precompile": CommandEntry(lambda: run_precompile, "Compile the numerical kernels ahead of the first fit."),
}


class LazyCommandGroup(TyperGroup):
    """Builds only the requested entry of `COMMANDS`, and converts its exceptions to an error message."""

    @override
    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    @override
    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            return None
        command_app = typer.Typer(add_completion=False, rich_markup_mode=None)
        command_app.command(cmd_name)(COMMANDS[cmd_name].get_callback())
        return typer.main.get_command(command_app)

    @override
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, entry.summary) for name, entry in COMMANDS.items()])

    @override
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except typer.Exit, typer.Abort, typer.TyperException, BrokenPipeError:
            raise
        except (Exception, KeyboardInterrupt) as error:
            exit_with_error(error)


app = typer.Typer(
    cls=LazyCommandGroup,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        typer.echo(f"TrackFit {__version__}")
        raise typer.Exit


@app.callback(invoke_without_command=True)
def run_default_command(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Railway centre lines from GPS runs and a few surveyed points. With no command, the window opens."""
    if context.invoked_subcommand is None:
        open_window([], None)
