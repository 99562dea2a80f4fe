"""The command-line interface: it converts arguments to calls, and results to text or JSON."""

import atexit
import gc
import io
import os
import sys

lazy from trackfit_gui.cli.app import app as typer_app
lazy from trackfit_gui.cli.launch import try_open_window

# The imports of a command create about half a million long-lived objects, which collections would scan repeatedly.
GC_THRESHOLD = 500_000


def main() -> None:
    """Run the command in `sys.argv`, and exit with its status."""
    # The kernels compile a sixth faster than at the default level of 3, and run equally fast.
    os.environ.setdefault("NUMBA_OPT", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A pin name that the console's code page cannot encode must not raise `UnicodeEncodeError`.
            stream.reconfigure(errors="backslashreplace")
    try_open_window(sys.argv[1:])
    if sys.argv[1:2] != ["open"]:  # the window schedules its own collections
        gc.set_threshold(GC_THRESHOLD)
        atexit.register(gc.freeze)  # skips the full collections at exit
    typer_app(prog_name="trackfit")
