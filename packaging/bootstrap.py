"""Install TrackFit in a checkout, and run the application or its tests. Requires only the Python standard library.

    python packaging/bootstrap.py run [ARGUMENT...]     fit the sample, or run trackfit with the arguments
    python packaging/bootstrap.py test [ARGUMENT...]    run all tests, or run pytest with the arguments

The virtual environment is created in .venv, and is updated when pyproject.toml or resources/ changes.
"""

import ctypes
import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

# This file uses only Python 3.6 syntax, so that an unsupported interpreter reaches this check. The check precedes the
# function definitions, because Python 3.8 and earlier cannot evaluate their annotations.
MIN_PYTHON_VERSION = (3, 15)
if sys.version_info < MIN_PYTHON_VERSION:
    sys.exit(
        f"TrackFit requires Python {'.'.join(map(str, MIN_PYTHON_VERSION))} or later, not {sys.version.split()[0]}."
    )

ROOT_DIRECTORY = Path(__file__).resolve().parent.parent
VENV_DIRECTORY = ROOT_DIRECTORY / ".venv"
VENV_PYTHON = VENV_DIRECTORY / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
SAMPLE_DIRECTORY = ROOT_DIRECTORY / "sample" / "junction"

# The shared libraries that Qt loads on Linux, and the Debian package that provides each.
QT_LIBRARIES = {
    "libGL.so.1": "libgl1",
    "libEGL.so.1": "libegl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libfontconfig.so.1": "libfontconfig1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libgssapi_krb5.so.2": "libgssapi-krb5-2",
    "libxkbcommon.so.0": "libxkbcommon0",
}
QT_X11_LIBRARIES = {
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-xkb.so.1": "libxcb-xkb1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}


def main(arguments: list[str]) -> int:
    if not arguments or arguments[0] not in ("run", "test"):
        print(__doc__)
        return 0 if arguments in (["-h"], ["--help"]) else 2
    return run_application(arguments[1:]) if arguments[0] == "run" else run_tests(arguments[1:])


def run_application(arguments: list[str]) -> int:
    """Run trackfit with `arguments`, or fit the sample if there are none. Return the exit code."""
    use_gui = has_display() and arguments[:1] in ([], ["open"])
    if use_gui:
        require_qt_libraries()
    install_requirement(".[all]")
    command = [VENV_PYTHON, "-m", "trackfit_gui"]
    if arguments:
        return subprocess.call([*command, *arguments])
    if not SAMPLE_DIRECTORY.exists():
        run_or_exit(
            [*command, "sample", SAMPLE_DIRECTORY, "--junction"], f"Cannot write the sample to {SAMPLE_DIRECTORY}."
        )
    sample_arguments = [SAMPLE_DIRECTORY / "passes", "--pins", SAMPLE_DIRECTORY / "pins.csv"]
    if use_gui:
        return subprocess.call([*command, "open", *sample_arguments, "--fit"])
    print_status("No display is available. Fitting the sample on the command line.")
    return subprocess.call([*command, "fit", *sample_arguments, "-o", SAMPLE_DIRECTORY / "map.csv"])


def run_tests(arguments: list[str]) -> int:
    """Run pytest with `arguments`, or all tests in parallel if there are none. Return the exit code."""
    require_qt_libraries()
    install_requirement(".[all,test]")
    default_arguments = ["--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]
    return subprocess.call([VENV_PYTHON, "-m", "pytest", *(arguments or default_arguments)], cwd=ROOT_DIRECTORY)


def has_display() -> bool:
    if sys.platform in ("win32", "darwin"):
        return "SSH_CONNECTION" not in os.environ
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def install_requirement(requirement: str) -> None:
    """Install `requirement` in the virtual environment in editable mode, unless it is already up to date."""
    if not can_run_command([VENV_PYTHON, "-m", "pip", "--version"]):
        create_venv()
    record_path, fingerprint = VENV_DIRECTORY / "trackfit-installed.txt", compute_fingerprint()
    records = record_path.read_text("utf-8").splitlines() if record_path.exists() else []
    if f"{fingerprint} {requirement}" not in records:
        print_status("Installing TrackFit and its dependencies. The first installation takes a few minutes.")
        run_or_exit(
            [VENV_PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", requirement],
            f"Cannot install {requirement!r}. pip requires a connection to a package index.",
        )
        print_status("Compiling the numerical kernels.")
        run_or_exit([VENV_PYTHON, "-m", "trackfit_gui", "precompile"], "Cannot compile the numerical kernels.")
        records = [record for record in records if record.startswith(fingerprint)]
        record_path.write_text("\n".join([*records, f"{fingerprint} .[all]", f"{fingerprint} {requirement}"]), "utf-8")


def create_venv() -> None:
    """Create an empty virtual environment. Exit if `VENV_DIRECTORY` contains anything other than an environment."""
    if not importlib.util.find_spec("ensurepip"):
        require_debian_packages([f"python{sys.version_info[0]}.{sys.version_info[1]}-venv"])
    if VENV_DIRECTORY.exists() and any(VENV_DIRECTORY.iterdir()) and not (VENV_DIRECTORY / "pyvenv.cfg").exists():
        sys.exit(f"{VENV_DIRECTORY} is not a virtual environment. Rename or delete it, and run this script again.")
    print_status(f"Creating a virtual environment in {VENV_DIRECTORY}")
    run_or_exit(
        [sys.executable, "-m", "venv", "--clear", VENV_DIRECTORY],
        f"Cannot create a virtual environment in {VENV_DIRECTORY}.",
    )


def compute_fingerprint() -> str:
    """Hash the checkout's path and the files that pip copies. An editable installation does not copy the code."""
    digest = hashlib.sha256(os.fsencode(ROOT_DIRECTORY))
    for path in [ROOT_DIRECTORY / "pyproject.toml", *sorted((ROOT_DIRECTORY / "resources").rglob("*"))]:
        if path.is_file():
            digest.update(os.fsencode(path) + path.read_bytes())
    return digest.hexdigest()


def require_qt_libraries() -> None:
    if sys.platform == "linux":
        libraries = {**QT_LIBRARIES, **(QT_X11_LIBRARIES if has_display() else {})}
        missing_packages = [package for library, package in libraries.items() if not can_load_library(library)]
        if missing_packages:
            require_debian_packages(missing_packages)


def can_load_library(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def require_debian_packages(packages: list[str]) -> None:
    """Install `packages` if that requires no password. Otherwise, exit and print the installation command."""
    names = " ".join(packages)
    if not shutil.which("apt-get"):
        sys.exit(f"Install your distribution's equivalent of the Debian packages {names}, and run this script again.")
    sudo_prefix = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]
    if can_run_command([*sudo_prefix, "apt-get", "--version"]):
        print_status(f"Installing {names}")
        apt_command = [*sudo_prefix, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "--quiet", "--yes"]
        subprocess.call([*apt_command, "update"])
        if subprocess.call([*apt_command, "install", "--no-install-recommends", *packages]) == 0:
            return
    sys.exit(f"Install the missing system packages, and run this script again:\n\n    sudo apt-get install {names}")


def can_run_command(command: list) -> bool:
    """Run `command`, and return whether its exit code is 0."""
    try:
        return subprocess.run(command, capture_output=True).returncode == 0
    except OSError:
        return False


def run_or_exit(command: list, error_message: str) -> None:
    if subprocess.call(command, cwd=ROOT_DIRECTORY, stdout=sys.stderr):
        sys.exit(error_message)


def print_status(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
