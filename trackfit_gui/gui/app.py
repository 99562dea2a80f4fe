"""Application start-up."""

import os
import signal
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from trackfit_gui.gui.icons import load_application_icon
from trackfit_gui.gui.jobs import format_error
from trackfit_gui.gui.preferences import Preferences
from trackfit_gui.gui.runtime import configure_interpreter
from trackfit_gui.gui.theme import DEFAULT_THEME, apply_theme
from trackfit_gui.gui.window import MainWindow
from trackfit_gui.project.compile_process import run_compile_process
from trackfit_gui.project.loading import LoadRequest
from trackfit_gui.version import __version__

type StrPath = str | os.PathLike[str]


def create_application() -> QApplication:
    """Create the `QApplication` unless one exists, and set its name, style, icon and theme."""
    app = QApplication.instance()
    if not isinstance(app, QApplication):
        app = QApplication(sys.argv[:1])
    app.setApplicationName("TrackFit")
    app.setApplicationVersion(__version__)
    app.setDesktopFileName("trackfit")
    app.setStyle("Fusion")  # the only style that honours a custom palette on every platform
    app.setWindowIcon(load_application_icon())
    _apply_saved_theme()
    return app


def run_application(
    paths: Iterable[StrPath],
    pins: StrPath | None = None,
    *,
    fit: bool = False,
    crs: str | None = None,
    columns: Sequence[str] | None = None,
    pins_crs: str | None = None,
    pins_columns: Sequence[str] | None = None,
) -> int:
    """Show the main window, run the event loop, and return the exit status.

    `paths` are logs, a project or a map, and `pins` is a pins file. The coordinate systems and column roles are
    passed to the readers. With `fit`, a fit starts when loading completes.
    """
    app = create_application()
    app.styleHints().colorSchemeChanged.connect(_apply_saved_theme)
    window = MainWindow()

    def report_exception(_type: type[BaseException], error: BaseException, _traceback: TracebackType | None) -> None:
        if isinstance(error, Exception):
            active_window = app.activeWindow()
            session = active_window.session if isinstance(active_window, MainWindow) else window.session
            session.error_reported.emit(format_error(error))

    sys.excepthook = report_exception
    signal.signal(signal.SIGINT, lambda *_: QTimer.singleShot(0, app.closeAllWindows))
    window.show()
    app.processEvents()
    configure_interpreter(app)
    pin_paths = (Path(pins),) if pins else ()
    request = LoadRequest(
        paths=tuple(map(Path, paths)),
        pins=pin_paths,
        crs=crs,
        columns=columns,
        pins_crs=pins_crs,
        pins_columns=pins_columns,
    )
    with run_compile_process("all"):
        # Qt exits the event loop only if the last window closes while the loop runs, and it may be closed already.
        windows = {window, load_startup_files(window, request, fit=fit)} if window.isVisible() else set()
        return QApplication.exec() if any(map(MainWindow.isVisible, windows)) else 0


def load_startup_files(window: MainWindow, request: LoadRequest, *, fit: bool = False) -> MainWindow:
    """Offer autosave recovery in `window`, then load `request`. Return the window that holds the requested files.

    A recovered project is never merged with other files: they open in a second window.
    """
    target_window = window
    if recovery := window.save_controller.offer_recovery():
        if {path.resolve() for path in (*request.paths, *request.pins)} <= {recovery.project_path}:
            return window
        target_window = MainWindow()
        target_window.show()
        window.raise_()
        window.activateWindow()
        window.session.show_status("The files from the command line were opened in a second window")
    target_window.open_controller.load_files(request, on_loaded=target_window.fit_controller.start_fit if fit else None)
    return target_window


def _apply_saved_theme() -> None:
    apply_theme(Preferences().get_text("theme", DEFAULT_THEME))
