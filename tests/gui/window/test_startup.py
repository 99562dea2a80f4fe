"""The modules that are imported at start-up."""

import subprocess
import sys

import pytest

DEFERRED_MODULES = {
    "ezdxf",
    "lxml",
    "numba",
    "pyogrio",
    "pyproj",
    "PySide6.QtNetwork",
    "rasterio",
    "scipy",
    "shapely",
    "trackfit_gui.gui.dialogs.export",
    "trackfit_gui.gui.importing",
    "trackfit_gui.gui.panels.locate",
    "trackfit_gui.gui.plots.curvature",
}


@pytest.mark.parametrize("close_delay_ms", [0, 500])
def test_window_opens_and_closes_without_importing_deferred_modules(tmp_path, monkeypatch, close_delay_ms):
    monkeypatch.setenv("TRACKFIT_HOME", str(tmp_path))
    script = f"""
import sys
from PySide6.QtCore import QTimer
from trackfit_gui.gui.app import create_application, run_application
QTimer.singleShot({close_delay_ms}, create_application().closeAllWindows)
print(run_application([]), *{DEFERRED_MODULES} & set(sys.modules))
"""
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120, check=True)
    assert (process.stdout.strip(), "Traceback" in process.stderr) == ("0", False)
