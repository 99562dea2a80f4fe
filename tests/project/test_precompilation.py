import subprocess
import sys

import pytest
from typer.testing import CliRunner

from trackfit_gui.cli.app import app
from trackfit_gui.fitting.cs.least_squares import minimise_cost
from trackfit_gui.fitting.pipeline import fit
from trackfit_gui.geometry import kalman
from trackfit_gui.project import compile_process
from trackfit_gui.project.precompilation import compile_final_stages
from trackfit_gui.project.sample import line_sample, write_sample


def test_commands_compile_nothing_after_precompile(tmp_path):
    outputs = [CliRunner().invoke(app, ["precompile"]) for _ in range(2)]
    assert (outputs[0].exit_code, outputs[1].stdout) == (0, "There is nothing to compile.\n")
    write_sample(tmp_path / "sample", station=True)
    command = [sys.executable, "-m", "trackfit_gui", "fit", tmp_path / "sample/passes"]
    process = subprocess.run([*command, "--pins", tmp_path / "sample/pins.csv"], capture_output=True, text=True)
    assert process.returncode == 0 and "Compiling" not in process.stderr


def test_final_stages_are_compiled_with_the_signatures_of_a_fit():
    fit(*line_sample())
    kernels = minimise_cost, kalman.run_filter, kalman.propagate_states
    expected_signatures = [kernel.signatures for kernel in kernels]
    compile_final_stages()
    assert [kernel.signatures for kernel in kernels] == expected_signatures


@pytest.fixture
def started_processes(monkeypatch):
    processes, start_process = [], subprocess.Popen

    def record_process(*arguments, **options):
        processes.append(start_process(*arguments, **options))
        return processes[-1]

    monkeypatch.setattr("subprocess.Popen", record_process)
    return processes


def test_compile_process_ends_with_its_context(started_processes):
    with compile_process.run_compile_process("all"):
        assert started_processes[0].poll() is None
    assert started_processes[0].poll() is not None


def test_compile_process_exits_when_the_parent_closes_its_pipe(started_processes, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    with compile_process.run_compile_process("all"):
        started_processes[0].stdin.close()
        assert started_processes[0].wait(60) == 0 and not list(tmp_path.rglob("*.stamp"))
