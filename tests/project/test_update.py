import json
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import trackfit_gui as tf
from tests.networks import sample_loop, to_lat_lon
from tests.verification.traffic import EAST_M, create_slew, simulate_survey, write_logs
from trackfit_gui.cli.app import app
from trackfit_gui.model import FixStatus
from trackfit_gui.model.retired_intervals import list_retired_intervals
from trackfit_gui.project import Project, adopt, concerns, edits, fit_project

SLEW = create_slew(1300, 1700, 1.0)


def create_pins(**east_m):
    return tuple(
        tf.Pin(name=name, sigma_m=0.02, **{axis: values[0] for axis, values in to_lat_lon(point).items()})
        for name, point in east_m.items()
    )


def create_fitted_project(routes, pins):
    project = Project(survey=simulate_survey(routes, sigma_m=0.1), pins=pins)
    return adopt(project, fit_project(project))


def simulate_next_year(routes):
    return simulate_survey(routes, sigma_m=0.1, seed=1, first_day=365)


def measure_offsets(project, points):
    return project.current_map().locate(**to_lat_lon(points)).offset_m


@pytest.fixture(scope="module")
def project():
    return create_fitted_project([EAST_M] * 4, create_pins(A=100, B=2900))


def test_update_retires_older_passes_only_where_track_moved(project):
    update = tf.update_project(project, simulate_next_year([SLEW] * 4))
    (interval,) = update.retired
    assert (interval.section, interval.passes) == ("A-B", ("day0", "day1", "day2", "day3"))
    assert (interval.start_m, interval.end_m) == pytest.approx((1200, 1600), abs=300)
    assert measure_offsets(update.project, [600, 1500 - 1j, 2400]) == pytest.approx(np.zeros(3), abs=0.25)
    assert 0.5 < np.mean(update.project.track_map.uses[0].status == FixStatus.USED) < 0.9
    (issue,) = (issue for issue in concerns(update.project) if issue.kind == "passes retired")
    assert (issue.section, issue.interval.start_m) == ("A-B", interval.start_m)
    assert max(difference.offset_m for difference in update.comparison.differences) == pytest.approx(0.9, abs=0.25)


def test_change_that_only_verify_detects_stays_retired_until_its_passes_are_removed(tmp_path):
    undated = Project(
        survey=simulate_survey([EAST_M] * 4, sigma_m=0.1, has_times=False), pins=create_pins(A=100, B=2900)
    )
    project = adopt(undated, fit_project(undated))
    survey = simulate_survey([SLEW] * 4, sigma_m=0.1, seed=1, first_day=365, has_times=False)
    (change,) = tf.verify(project.current_map(), survey).changes
    assert not list_retired_intervals(fit_project(edits.add_passes(project, survey)).track_map)
    update = tf.update_project(project, survey)
    (interval,) = update.retired
    assert interval.start_m < change.start_m < change.end_m < interval.end_m
    assert measure_offsets(update.project, [600, 1500 - 1j, 2400]) == pytest.approx(np.zeros(3), abs=0.25)

    tf.save_project(update.project, tmp_path / "line.trackfit")
    reopened = tf.open_project(tmp_path / "line.trackfit")
    assert list_retired_intervals(fit_project(reopened).track_map)[0].passes == interval.passes
    disabled = edits.switch_passes(reopened, update.added_passes, enabled=False)
    assert not list_retired_intervals(fit_project(disabled).track_map)
    assert edits.remove_passes(reopened, update.added_passes).superseded == ()


def test_update_of_unchanged_track_retires_nothing(project):
    update = tf.update_project(project, simulate_next_year([EAST_M] * 4))
    assert (len(update.added_passes), update.retired, update.messages) == (4, (), [])
    assert tf.update_project(update.project, simulate_next_year([EAST_M] * 4)).added_passes == ()


def test_pin_on_moved_track_no_longer_constrains_the_map():
    first, middle, last = create_pins(A=100, M=1500, B=2900)
    with pytest.raises(tf.TrackFitError, match="Pin M fails"):
        tf.update_project(create_fitted_project([EAST_M] * 4, (first, middle, last)), simulate_next_year([SLEW] * 4))
    project = create_fitted_project([EAST_M] * 4, (first, replace(middle, sigma_m=0.3), last))
    update = tf.update_project(project, simulate_next_year([SLEW] * 4))
    assert update.retired_pins == ("M",)
    assert [section.name for section in update.project.track_map.sections] == ["A-M", "M-B"]
    assert measure_offsets(update.project, [900, 1500 - 1j, 2100]) == pytest.approx(np.zeros(3), abs=0.25)


def test_parallel_sections_keep_their_names_when_traffic_changes():
    loop = sample_loop(EAST_M)
    project = create_fitted_project([EAST_M] * 3 + [loop] * 2, create_pins(A=100, S1=1000, S2=2000, B=2900))
    update = tf.update_project(project, simulate_next_year([loop] * 5))
    points = to_lat_lon([500, 1500, 1500 + 4j, 2500])
    before, after = (state.current_map().locate(**points) for state in (project, update.project))
    assert len(set(before.section)) == 4
    assert after.section.tolist() == before.section.tolist()
    assert after.chainage_m == pytest.approx(before.chainage_m, abs=1)


def test_refit_keeps_direction_when_pins_are_reordered(project):
    track_map = fit_project(replace(project, pins=project.pins[::-1])).track_map
    assert [(section.name, section.start_pin) for section in track_map.sections] == [("A-B", "A")]


def test_update_requires_fitted_passes(project):
    with pytest.raises(tf.TrackFitError, match="fitted to passes"):
        tf.update_project(Project.from_map(project.track_map), project.survey)


def test_update_command_saves_in_place_unless_dry_run(project, tmp_path):
    tf.save_project(project, path := tmp_path / "line.trackfit")
    write_logs(simulate_next_year([SLEW] * 4), tmp_path / "logs")
    original, arguments = path.read_bytes(), ["update", str(path), str(tmp_path / "logs")]
    summary = json.loads(CliRunner().invoke(app, [*arguments, "--dry-run", "--json"]).stdout)
    assert (summary["saved"], summary["retired"][0]["section"], path.read_bytes()) == (False, "A-B", original)
    assert "the track was moved" in CliRunner().invoke(app, arguments).stdout
    assert measure_offsets(tf.open_project(path), 1500 - 1j) == pytest.approx([0], abs=0.25)


def test_located_objects_do_not_affect_the_fit(project, tmp_path):
    rows = [f"{pin.name},{pin.lat},{pin.lon},no" for pin in create_pins(Balise=1000 - 2j, Depot=900j)]
    (tmp_path / "objects.csv").write_text("\n".join(["name,lat,lon,divides", *rows]))
    track_map = tf.fit(project.survey, (*project.pins, *tf.read_pins(tmp_path / "objects.csv")))
    np.testing.assert_array_equal(track_map.sections[0].vertices.lat, project.track_map.sections[0].vertices.lat)
    assert [pin.name for pin in track_map.pins] == ["A", "B", "Balise", "Depot"]
    assert [warning.subject for warning in track_map.warnings if "Object" in warning] == ["Depot"]
