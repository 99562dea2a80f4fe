"""The `trackfit precompile` command."""

from trackfit_gui.cli import options
from trackfit_gui.cli.output import print_json, print_lines, show_progress
from trackfit_gui.project.compile_process import compile_in_parallel
lazy from trackfit_gui.project.precompilation import precompile_kernels


def run_precompile(as_json: options.Json = False) -> None:
    """Compile and cache the numerical kernels for this computer, so that later commands start without compiling."""
    with show_progress() as progress, compile_in_parallel():
        has_compiled = precompile_kernels(progress)
    if as_json:
        print_json({"compiled": has_compiled})
    else:
        print_lines("The kernels are compiled." if has_compiled else "There is nothing to compile.")
