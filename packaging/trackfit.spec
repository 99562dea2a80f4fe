# Builds the stand-alone application for the host platform:  pyinstaller --noconfirm packaging/trackfit.spec
# ruff: noqa: F821 (PyInstaller defines the names that this file does not import)

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, collect_submodules
from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

PACKAGING_DIRECTORY = Path(SPECPATH)
ROOT_DIRECTORY = PACKAGING_DIRECTORY.parent
VERSION = runpy.run_path(ROOT_DIRECTORY / "trackfit_gui" / "version.py")["__version__"]
ICON_PATH = ROOT_DIRECTORY / "resources" / "trackfit.svg"
REPORT_DIRECTORY = "trackfit_gui/formats/maps/report"

# Optional imports of TrackFit's dependencies, which TrackFit does not use.
EXCLUDED_MODULES = [
    *("IPython", "OpenGL", "mypy", "pyarrow", "pytest", "tkinter"),
    "readline",  # licensed under the GPL
]


def write_native_icon():
    """Convert the icon for Windows or macOS, and return its path. Return None on systems that use the desktop entry."""
    suffix = {"win32": "ico", "darwin": "icns"}.get(sys.platform)
    if not suffix:
        return None
    reader, path = QImageReader(str(ICON_PATH)), str(Path(workpath, f"trackfit.{suffix}"))
    reader.setScaledSize(QSize(256, 256))
    return path if reader.read().save(path) else None


def compile_kernels():
    """Compile all kernels for any processor of this architecture, as launcher.py selects. Return the cache files."""
    cache_directory = Path(workpath, "kernels")
    shutil.rmtree(cache_directory, ignore_errors=True)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache_directory), "NUMBA_CPU_NAME": "generic"}
    subprocess.run([sys.executable, "-m", "trackfit_gui", "precompile"], cwd=ROOT_DIRECTORY, env=environment, check=True)
    return list(cache_directory.rglob("*.nb[ic]"))


# PyInstaller follows `lazy import` like any other import statement, but cannot follow an import by computed name.
# Listing every module of the package makes the build independent of how they are imported.
source_by_module = {
    ".".join(path.relative_to(ROOT_DIRECTORY).with_suffix("").parts).removesuffix(".__init__"): path.read_text("utf-8")
    for path in (ROOT_DIRECTORY / "trackfit_gui").rglob("*.py")
}
# A kernel's cache entry is tied to a checksum of its source file, which a module in the PYZ archive does not have.
collection_modes = {name: "py" for name, source in source_by_module.items() if "@compile_kernel" in source}

analysis = Analysis(
    [str(PACKAGING_DIRECTORY / "launcher.py")],
    pathex=[str(ROOT_DIRECTORY)],
    hiddenimports=[
        *source_by_module,
        *collect_submodules("pyogrio", filter=lambda name: ".tests" not in name),
        # Its extension modules import the others. `rio` is its command line.
        *collect_submodules("rasterio", filter=lambda name: ".rio" not in name),
        # rasterio uses attrs, which imports its submodules by computed name.
        *collect_submodules("attr"),
        *collect_submodules("attrs"),
    ],
    # IfcOpenShell loads each schema as a plug-in, from the directory that its own library was loaded from. That is the
    # top level where PyInstaller links libraries there. Its geometry plug-ins are not used.
    binaries=[
        (path, directory)
        for path, _ in collect_dynamic_libs("ifcopenshell", search_patterns=["*parse_schema*"])
        for directory in ("ifcopenshell", ".")
    ],
    datas=[
        (str(ROOT_DIRECTORY / "resources"), "trackfit_resources"),
        (str(ROOT_DIRECTORY / REPORT_DIRECTORY / "template.typ"), REPORT_DIRECTORY),
        *((str(path), "trackfit_gui/geometry/compiled_kernels") for path in compile_kernels()),
        *collect_data_files("pyogrio", excludes=["tests"]),
        *collect_data_files("rasterio", includes=["gdal_data", "proj_data"]),
    ],
    excludes=EXCLUDED_MODULES,
    module_collection_mode=collection_modes,
)
archive, icon = PYZ(analysis.pure), write_native_icon()
executables = [
    EXE(archive, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=icon)
    for name, console in (("trackfit", True), ("trackfit-window", False))
]

licence_directory = Path(workpath, "licences")
module_names = [name for name, _, _ in analysis.pure] + [Path(name).parts[0] for name, _, _ in analysis.binaries]
runpy.run_path(PACKAGING_DIRECTORY / "licences.py")["write_licences"](
    licence_directory, module_names, [path for _, path, kind in analysis.binaries if kind == "BINARY"]
)
licence_tree = Tree(str(licence_directory), prefix="licences")

application = COLLECT(*executables, analysis.binaries, analysis.datas, licence_tree, name="TrackFit")
BUNDLE(
    application, name="TrackFit.app", icon=icon, version=VERSION, info_plist={"CFBundleExecutable": "trackfit-window"}
)
shutil.copytree(licence_directory, Path(application.name, "licences"))
for path in (ICON_PATH, PACKAGING_DIRECTORY / "trackfit.desktop"):
    shutil.copy(path, application.name)
