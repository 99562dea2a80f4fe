"""Compare fitted lines with the simulated track, and perturb simulated surveys."""

from dataclasses import replace

import numpy as np
import shapely

import trackfit_gui as tf
from trackfit_gui.simulation.survey import make_curve, make_straight

SAMPLE_COUNT = 300
BEND = make_straight(600) + make_curve(600, 600, 100) + make_straight(800)


def compute_errors_m(section, track):
    """Return the distance from `track` at `SAMPLE_COUNT` evenly spaced points of the fitted line of `section`."""
    line = section.fit.line
    lat, lon, _ = line.interpolate_positions(np.linspace(0, line.length_m, SAMPLE_COUNT))
    return shapely.distance(shapely.points(track.plane.to_xy(lat=lat, lon=lon)), shapely.LineString(track.xy))


def sample_sigmas_m(section):
    """Return `sigma_m` at the points that `compute_errors_m` samples."""
    line = section.fit.line
    return np.interp(np.linspace(0, line.length_m, SAMPLE_COUNT), line.chainage_m, line.sigma_m)


def compute_lateral_shifts_m(track, chainage_m, offset_m):
    """Return the (east, north) vectors that move points at `chainage_m` to the right of `track` by `offset_m`."""
    tangents = track.interpolate_xy(chainage_m + 0.5) - track.interpolate_xy(chainage_m - 0.5)
    return tangents[:, ::-1] * [1, -1] * np.reshape(offset_m, (-1, 1))


def shift_passes(simulation, compute_shift_m):
    """Return the survey with each pass translated by the (east, north) `compute_shift_m(pass_index, chainage_m)`."""
    plane, passes = simulation.track.plane, []
    for pass_index, (survey_pass, chainage_m) in enumerate(
        zip(simulation.survey.passes, simulation.chainage_m, strict=True)
    ):
        xy = plane.to_xy(lat=survey_pass.lat, lon=survey_pass.lon)
        lat, lon = plane.to_lat_lon(xy + compute_shift_m(pass_index, chainage_m))
        passes.append(replace(survey_pass, lat=lat, lon=lon))
    return replace(simulation.survey, passes=tuple(passes))


def replace_pass_fields(survey, **fields):
    """Return `survey` with `fields` replaced in every pass."""
    return replace(survey, passes=tuple(replace(survey_pass, **fields) for survey_pass in survey.passes))


def fit_section(survey, pins, **options):
    """Return the only section of the map that `survey` and `pins` give."""
    (section,) = tf.fit(survey, pins, **options).sections
    return section


def compute_coverage(section, track):
    """Return the fraction of the length of `section` whose 95% band contains `track`."""
    return np.mean(compute_errors_m(section, track) < 1.96 * sample_sigmas_m(section) + 0.001)


def move_pin(simulation, name, chainage_m, offset_m, **pin_fields):
    """Return a pin that lies `offset_m` to the right of the track of `simulation` at `chainage_m`."""
    track, chainages_m = simulation.track, np.array([float(chainage_m)])
    (lat,), (lon,) = track.plane.to_lat_lon(
        track.interpolate_xy(chainages_m) + compute_lateral_shifts_m(track, chainages_m, offset_m)
    )
    return tf.Pin(name=name, lat=lat, lon=lon, **pin_fields)
