"""Time topology inference and fitting at two network sizes. The time per section should be constant."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import trackfit_gui
from benchmarks.timing import Measurement, measure_duration_s
from trackfit_gui.fitting.preprocessing import preprocess_survey
from trackfit_gui.fitting.topology import build_topology, derive_sections
from trackfit_gui.geometry.plane import Plane
from trackfit_gui.model import Pass, Pin, Survey

# A station has five sections: its approach, and two tracks that are each divided by a pin at the midpoint.
STATION_SECTION_COUNT = 5
STATION_SPACING_M = 2000
PASS_COUNT = 4
FIX_SPACING_M = 8.0
NOISE_SIGMA_M = 0.5


def simulate_network(section_count: int) -> tuple[Survey, list[Pin]]:
    """Simulate a curved line of stations. Half of the passes use the main track, and half use every passing loop."""
    plane, rng = Plane(lat=50.0, lon=10.0), np.random.default_rng(section_count)
    chainage_m = np.arange(section_count // STATION_SECTION_COUNT * STATION_SPACING_M + 1)
    tangents = np.exp(1j * (np.pi / 2 + 0.4 * np.sin(chainage_m / 900)))
    main_track = np.cumsum(tangents) - 0.5j * chainage_m[-1]
    station_chainage_m = chainage_m % STATION_SPACING_M
    ramp = np.clip(np.minimum(station_chainage_m - 1000, STATION_SPACING_M - station_chainage_m) / 90, 0, 1)
    loop_track = main_track + 4.5j * tangents * ramp**2 * (3 - 2 * ramp)

    def to_lat_lon(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return plane.to_lat_lon(np.column_stack([points.real, points.imag]))

    passes = []
    for pass_index in range(PASS_COUNT):
        direction = -1 if pass_index % 2 else 1
        fix_chainage_m = np.arange(rng.uniform(0, FIX_SPACING_M), chainage_m[-1], FIX_SPACING_M)[::direction]
        fixes = np.interp(fix_chainage_m, chainage_m, main_track if pass_index < PASS_COUNT / 2 else loop_track)
        lat, lon = to_lat_lon(fixes + NOISE_SIGMA_M * rng.normal(size=(len(fixes), 2)) @ [1, 1j])
        passes.append(Pass(name=f"pass {pass_index}", lat=lat, lon=lon))
    pin_points = [main_track[0]]
    for start in range(0, chainage_m[-1], STATION_SPACING_M):
        end = start + STATION_SPACING_M
        pin_points += [main_track[start + 1000], main_track[start + 1500], loop_track[start + 1500], main_track[end]]
    lat, lon = to_lat_lon(np.array(pin_points))
    return Survey(tuple(passes)), [Pin(name=f"P{i}", lat=lat[i], lon=lon[i]) for i in range(len(pin_points))]


def _measure_inference_overhead(survey: Survey, pins: list[Pin]) -> Measurement:
    """Time a fit that infers the topology, against one that is given the first one's map as its network."""
    track_map = trackfit_gui.fit(survey, pins)
    return Measurement(
        name="infer and fit a network",
        input_size=f"{len(track_map.sections)} sections, {survey.fixes:,} fixes",
        duration_s=measure_duration_s(partial(trackfit_gui.fit, survey, pins)),
        baseline="a fit that is given the network",
        baseline_duration_s=measure_duration_s(partial(trackfit_gui.fit, survey, pins, network=track_map)),
    )


def run_benchmarks(scale: float) -> Iterator[Measurement]:
    section_count = max(round(10 * scale), 1) * STATION_SECTION_COUNT
    small_network, large_network = simulate_network(section_count), simulate_network(10 * section_count)
    large_survey = large_network[0]
    input_size = f"{10 * section_count} sections, {large_survey.fixes:,} fixes"
    for name, use_pins in (("infer a network, no pins", False), ("infer a network, all pins", True)):
        small_call, large_call = (
            partial(build_topology, survey, preprocess_survey(survey), pins if use_pins else ())
            for survey, pins in (small_network, large_network)
        )
        duration_s = measure_duration_s(large_call)
        yield Measurement(
            name=name,
            input_size=input_size,
            duration_s=duration_s,
            baseline=f"{section_count} sections",
            baseline_duration_s=measure_duration_s(small_call),
            note=f"{large_survey.fixes / duration_s:,.0f} fixes/s, {len(derive_sections(large_call())[1])} sections",
        )
    yield _measure_inference_overhead(*small_network)
    for name, method in (("fit a network, MPMopt", "mpmopt"), ("fit a network, CS", "cs")):
        yield Measurement(
            name=name,
            input_size=input_size,
            duration_s=measure_duration_s(partial(trackfit_gui.fit, *large_network, method=method)),
            baseline=f"{section_count} sections",
            baseline_duration_s=measure_duration_s(partial(trackfit_gui.fit, *small_network, method=method)),
        )
