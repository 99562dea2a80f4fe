"""Time saving, opening and editing a project."""

import os
import tempfile
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path

import numpy as np

from benchmarks.timing import Measurement, measure_duration_s
from trackfit_gui.project import History, Project, adopt, edits, fit_project, open_project, save_project
from trackfit_gui.simulation.survey import simulate_survey

FIX_COUNT = 1_000_000
PASS_COUNT = 10
LENGTH_M = 100_000


def run_benchmarks(scale: float) -> Iterator[Measurement]:
    spacing_m = PASS_COUNT * LENGTH_M / FIX_COUNT
    simulation = simulate_survey(length_m=LENGTH_M * scale, pass_count=PASS_COUNT, pin_count=5, spacing_m=spacing_m)
    project = Project(survey=simulation.survey, pins=simulation.pins)
    project, input_size = adopt(project, fit_project(project)), f"{simulation.survey.fixes:,} fixes"
    with tempfile.TemporaryDirectory() as temp_directory:
        yield from _measure_file_io(project, input_size, Path(temp_directory))
    yield from _measure_edits(project, input_size)


def _measure_file_io(project: Project, input_size: str, directory: Path) -> Iterator[Measurement]:
    project_path, npz_path = directory / "line.trackfit", directory / "line.npz"
    records = [*project.survey.passes, *(section.fit.matches for section in project.track_map.sections)]
    arrays = [value for record in records for value in vars(record).values() if isinstance(value, np.ndarray)]

    def save_npz() -> None:
        with npz_path.open("wb") as file:
            np.savez(file, *arrays)
            file.flush()
            os.fsync(file.fileno())

    def load_npz() -> None:
        with np.load(npz_path) as archive:
            dict(archive)

    duration_s = measure_duration_s(lambda: save_project(project, project_path))
    note = f"{project_path.stat().st_size / 1e6:.0f} MB"
    yield Measurement("save a project", input_size, duration_s, "numpy.savez", measure_duration_s(save_npz), note)
    duration_s = measure_duration_s(lambda: open_project(project_path))
    yield Measurement("open a project", input_size, duration_s, "numpy.load", measure_duration_s(load_npz))


def _measure_edits(project: Project, input_size: str) -> Iterator[Measurement]:
    history, section = History(project), project.track_map.sections[0]
    selection = {survey_pass.name: np.arange(len(survey_pass) // 10) for survey_pass in project.survey.passes}

    def exclude_fixes_and_undo() -> object:
        stale_sections = history.do("Exclude", edits.exclude_fixes(project, selection)).stale_sections
        return stale_sections, history.undo()

    duration_s, baseline_s = measure_duration_s(exclude_fixes_and_undo), measure_duration_s(lambda: deepcopy(project))
    yield Measurement("exclude a tenth of the fixes, and undo", input_size, duration_s, "copy.deepcopy", baseline_s)

    index, rng = len(section.vertices) // 2, np.random.default_rng(0)

    def move_middle_vertex() -> float:
        lat, lon = section.vertices.lat[index] + rng.normal(0, 1e-5), section.vertices.lon[index]
        return edits.move_vertex(project, section.name, index, lat=lat, lon=lon).track_map.sections[0].fit.ad_m

    yield Measurement("move a vertex, and recompute AD", input_size, measure_duration_s(move_middle_vertex))
