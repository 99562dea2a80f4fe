"""Window start-up and top-level error handling. This module does not import the argument parser."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

lazy from trackfit_gui.cli.output import print_diagnostic
lazy from trackfit_gui.gui import app as gui_app
lazy from trackfit_gui.model import Cancelled, TrackFitError

INTERRUPT_EXIT_STATUS = 130  # 128 + SIGINT, by shell convention


def try_open_window(arguments: Sequence[str]) -> None:
    """Run the window and exit if `arguments` is empty or `open FILE... [--pins FILE]`. Otherwise return.

    This fast path exists because importing the argument parser adds about 20% to the window's start-up time.
    """
    command, *paths = arguments or ["open"]
    pins_paths = []
    if paths[-2:-1] == ["--pins"]:
        paths, pins_paths = paths[:-2], paths[-1:]
    # Options require the parser, as do wildcards, `~` and environment variables, which it expands on Windows.
    requires_parser = any(re.search(r"^[-~]|[*?\[%$]", path) for path in paths + pins_paths)
    if command == "open" and not requires_parser and "_TRACKFIT_COMPLETE" not in os.environ:
        try:
            open_window([*map(Path, paths)], Path(pins_paths[0]) if pins_paths else None)
        except (Exception, KeyboardInterrupt) as error:
            exit_with_error(error)


def open_window(paths: list[Path], pins_path: Path | None, **options: Any) -> NoReturn:
    """Run the window with `paths` and `pins_path` loaded, and exit with its status."""
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise TrackFitError("There is no display for the window. `trackfit --help` lists the console commands")
    try:
        run_window = gui_app.run_application  # resolves the lazy import, which loads Qt
    except ImportError as error:
        raise TrackFitError(f"The window cannot start: {error}. See docs/install.md for its dependencies") from error
    sys.exit(run_window(paths, pins_path, **options))


def exit_with_error(error: BaseException) -> NoReturn:
    """Print one message for `error` and exit. With `TRACKFIT_DEBUG` set, re-raise an internal error instead."""
    if isinstance(error, Cancelled | KeyboardInterrupt):
        print_diagnostic("Cancelled.")
        sys.exit(INTERRUPT_EXIT_STATUS)
    if isinstance(error, TrackFitError | OSError):
        print_diagnostic(f"Error: {error}")
    elif isinstance(error, MemoryError):
        print_diagnostic("Error: out of memory.")
    elif os.environ.get("TRACKFIT_DEBUG"):
        raise error
    else:
        print_diagnostic(f"Internal error: {type(error).__name__}: {error}. Set TRACKFIT_DEBUG=1 for a traceback.")
    sys.exit(1)
