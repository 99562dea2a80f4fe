import ast
import importlib.util
import runpy
from pathlib import Path

import pytest

SCRIPT_PATH = Path(__file__).parents[2] / "packaging" / "bootstrap.py"


@pytest.fixture
def bootstrap(tmp_path, monkeypatch):
    """The script, loaded from an empty checkout. Its subprocess calls are appended to `commands`, not executed."""
    path = tmp_path / "packaging" / "bootstrap.py"
    for directory in ("packaging", "resources", ".venv"):
        (tmp_path / directory).mkdir()
    path.write_bytes(SCRIPT_PATH.read_bytes())
    (tmp_path / "pyproject.toml").touch()
    spec = importlib.util.spec_from_file_location("bootstrap", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.commands = []

    def record_command(command, **_):
        module.commands.append(" ".join(map(str, command)))
        return 0

    monkeypatch.setattr("subprocess.call", record_command)
    module.can_run_command = module.can_load_library = lambda _: True
    return module


def count_installations(bootstrap, subcommand):
    bootstrap.commands.clear()
    assert bootstrap.main([subcommand]) == 0
    return sum("pip install" in command for command in bootstrap.commands)


def test_unsupported_python_gets_version_error(monkeypatch):
    ast.parse(SCRIPT_PATH.read_text("utf-8"), feature_version=(3, 6))
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match=r"requires Python 3\.15 or later"):
        patch.setattr("sys.version_info", (3, 14, 0))
        runpy.run_path(str(SCRIPT_PATH))


def test_installation_repeats_only_after_change(bootstrap, tmp_path):
    subcommands = "run", "run", "test", "test", "run"
    assert [count_installations(bootstrap, subcommand) for subcommand in subcommands] == [1, 0, 1, 0, 0]
    for changed_path in ("pyproject.toml", "resources/new.svg"):
        (tmp_path / changed_path).write_text("changed")
        assert [count_installations(bootstrap, "test") for _ in range(2)] == [1, 0]


@pytest.mark.parametrize(("has_display", "subcommand", "suffix"), [(True, "open", "--fit"), (False, "fit", "map.csv")])
def test_sample_is_fitted_with_and_without_display(bootstrap, has_display, subcommand, suffix):
    bootstrap.has_display = lambda: has_display
    bootstrap.main(["run"])
    assert f"trackfit_gui {subcommand} " in bootstrap.commands[-1]
    assert bootstrap.commands[-1].endswith(suffix)


def test_kernels_are_compiled_between_installation_and_first_fit(bootstrap):
    bootstrap.main(["run", "fit", "logs"])
    assert "pip install" in bootstrap.commands[-3] and bootstrap.commands[-2].endswith("trackfit_gui precompile")


def test_extra_arguments_are_forwarded_to_trackfit(bootstrap):
    bootstrap.main(["run", "info", "log.gpx", "--json"])
    assert bootstrap.commands[-1].endswith("trackfit_gui info log.gpx --json")


def test_missing_packages_are_installed_with_sudo_or_reported(bootstrap, monkeypatch):
    monkeypatch.setattr("shutil.which", str)
    monkeypatch.setattr("os.geteuid", lambda: 1000, raising=False)
    bootstrap.require_debian_packages(["libegl1"])
    assert bootstrap.commands[-1].endswith("install --no-install-recommends libegl1")
    bootstrap.can_run_command = lambda _: False
    with pytest.raises(SystemExit, match="sudo apt-get install libegl1"):
        bootstrap.require_debian_packages(["libegl1"])
