"""Compilation of all kernels ahead of their first use, by running each feature once on the samples."""

import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import binding as llvm

from trackfit_gui.geometry.kernel_cache import BUNDLED_CACHE_DIRECTORY, KernelCache
from trackfit_gui.model import Line, Method, Progress
lazy from trackfit_gui.fitting.compact import compact_line
lazy from trackfit_gui.fitting.cs import least_squares
lazy from trackfit_gui.fitting.pipeline import fit
lazy from trackfit_gui.geometry import kalman
lazy from trackfit_gui.project.sample import line_sample, make_junction_sample
lazy from trackfit_gui.referencing.comparison import compare
lazy from trackfit_gui.regression import regress
lazy from trackfit_gui.verification.verifier import verify

STAMP_FILE_NAME = "precompiled.stamp"
PACKAGE_DIRECTORY = Path(__file__).parent.parent


def precompile_kernels(progress: Progress) -> bool:
    """Fill the kernel cache, starting with the default fit. Return False if compilation was skipped.

    It is skipped if an earlier call completed for this version, or if no cache directory is writable.
    """
    try:
        stamp_path, stamp = Path(KernelCache(precompile_kernels, 0).cache_path, STAMP_FILE_NAME), _compute_stamp()
    except RuntimeError:
        return False
    if BUNDLED_CACHE_DIRECTORY.is_dir() or (stamp_path.is_file() and stamp_path.read_bytes() == stamp):
        return False
    _run_workloads(progress)
    with suppress(OSError):
        stamp_path.write_bytes(stamp)
    return True


def compile_final_stages() -> None:
    """Compile the kernels of element selection and compaction, which are half of a fit's, without the earlier stages.

    Only the types of the arguments matter. They must be those of a real fit.
    """
    vector, matrix, index_matrix = np.ones(1), np.ones((1, kalman.INTEGRATOR_STATE_COUNT)), np.zeros((1, 3), int)
    model = kalman.TransitionModel(index_matrix[:0, :2].copy(), vector[:0], matrix, matrix)
    observations = kalman.Observations(index_matrix[0, :1], index_matrix, matrix, vector, vector)
    filtered = kalman.FilterResult(matrix, vector, vector, matrix, matrix[None].copy(), matrix)
    problem = least_squares.Problem(1.0, vector, vector, matrix, model, observations, filtered, 1.0, 1.0, True)
    kernel: Any = least_squares.minimise_cost
    kernel.compile(tuple(map(numba.typeof, (problem, vector, vector > 0, 1.0))))
    curve = Line(lat=50 + 1e-5 * np.arange(50) ** 1.5, lon=np.linspace(0, 0.005, 50))
    compact_line(curve, tolerance_m=0.1, height_tolerance_m=0.1)
    kalman.run_smoother(model, observations)


def _compute_stamp() -> bytes:
    """Return a value that changes with the package's source files, numba and the processor."""
    files = sorted((str(path), path.stat().st_mtime_ns) for path in PACKAGE_DIRECTORY.rglob("*.py"))
    processor = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
    return f"{numba.__version__} {processor} {zlib.crc32(ascii(files).encode()):08x}".encode()


def _run_workloads(progress: Progress) -> None:
    survey, pins = line_sample()
    line_map = fit(survey, pins, progress=progress.create_subtask(0, 0.5))
    junction_survey, _ = make_junction_sample()
    junction_map = fit(junction_survey, progress=progress.create_subtask(0.5, 0.6))
    first_pass = survey.passes[0]
    workloads: list[Callable[[Progress], object]] = [
        lambda task: junction_map.locate_survey(junction_survey, progress=task),
        lambda task: fit(survey, pins, network=line_map, progress=task),
        *(
            lambda task, method=method: fit(survey, pins, method=method, progress=task)
            for method in (Method.MPMOPT, Method.DCOPT, Method.ALLOPT)
        ),
        lambda task: fit(survey, pins, method=Method.DCOPT, as_published=True, progress=task),
        lambda task: line_map.locate(lat=first_pass.lat, lon=first_pass.lon, progress=task),
        lambda task: compare(line_map, survey, progress=task),
        lambda task: verify(line_map, line_sample(next_year=True)[0], progress=task),
        lambda task: regress(first_pass, progress=task),
        lambda task: regress(first_pass, degree=2, progress=task),
    ]
    workload_progress = progress.create_subtask(0.6, 1)
    for index, run_workload in enumerate(workloads):
        run_workload(workload_progress.create_subtask(index / len(workloads), (index + 1) / len(workloads)))
