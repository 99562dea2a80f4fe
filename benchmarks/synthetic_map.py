"""Build a map directly from a simulated track, without fitting, to time and test the exports."""

import numpy as np

from trackfit_gui.geometry.plane import Plane
from trackfit_gui.model import (
    FixMatches,
    FixStatus,
    HeightDatum,
    Line,
    Method,
    Misclosure,
    PassFit,
    PassUsage,
    Pin,
    Provenance,
    Section,
    SectionFit,
    Settings,
    StopReason,
)
from trackfit_gui.simulation.survey import DEFAULT_PLANE, Design, Track, generate_design
from trackfit_gui.track_map import TrackMap

PASS_COUNT = 4
# Strides over the points of the true line, which are 1 m apart.
LINE_STRIDE = 4
VERTEX_STRIDE = 40


def build_synthetic_map(
    design: Design | None = None,
    *,
    section_count: int = 1,
    length_m: float = 2000.0,
    fix_count: int = 1000,
    origin: Plane = DEFAULT_PLANE,
    azimuth_deg: float = 70.0,
) -> TrackMap:
    """Return `section_count` consecutive sections, each with `design` or a random design of `length_m`.

    The `fix_count` simulated matches are divided equally among the sections.
    """
    built_sections: list[Section] = []
    for index in range(section_count):
        track = Track(design or generate_design(length_m, seed=index), origin, azimuth_deg)
        built_sections.append(_build_section(track, index, fix_count // section_count))
        origin = Plane(lat=float(built_sections[-1].vertices.lat[-1]), lon=float(built_sections[-1].vertices.lon[-1]))
    end_points = [(built_sections[0].start_pin, built_sections[0].vertices, 0)]
    end_points += [(section.end_pin, section.vertices, -1) for section in built_sections]
    pins = tuple(Pin(name=name, lat=float(line.lat[i]), lon=float(line.lon[i])) for name, line, i in end_points)
    status = np.concatenate([section.fit.matches.status for section in built_sections])
    return TrackMap(
        sections=tuple(built_sections),
        pins=pins,
        height_datum=HeightDatum.ELLIPSOID,
        provenance=Provenance(settings=Settings(), inputs=(*(f"pass{i}.gpx" for i in range(PASS_COUNT)), "pins.csv")),
        misclosures=tuple(Misclosure(pin=pin.name, distance_m=0.25) for pin in pins),
        uses=tuple(PassUsage(name=f"pass{i}", status=status[i::PASS_COUNT]) for i in range(PASS_COUNT)),
    )


def _build_section(track: Track, index: int, fix_count: int) -> Section:
    rng, true_line = np.random.default_rng(index), track.line
    sigma_m = 0.1 * np.sin(np.pi * track.chainage_m / track.length_m) ** 2

    def subsample_line(stride: int) -> Line:
        i = np.append(np.arange(0, len(true_line) - 1, stride), -1)
        return Line(lat=true_line.lat[i], lon=true_line.lon[i], height_m=true_line.height_m[i], sigma_m=sigma_m[i])

    offset_m = 0.5 * rng.standard_t(5, fix_count)
    matches = FixMatches(
        pass_index=np.arange(fix_count) % PASS_COUNT,
        fix_index=np.arange(fix_count) // PASS_COUNT,
        chainage_m=rng.uniform(0, track.length_m, fix_count),
        offset_m=offset_m,
        status=np.where(np.abs(offset_m) > 2, FixStatus.OUTLIER, FixStatus.USED),
    )
    fit = SectionFit(
        method=Method.CS,
        line=subsample_line(LINE_STRIDE),
        ad_m=float(np.abs(offset_m).mean()),
        largest_m=2.0,
        seconds=0.0,
        stop=StopReason.CONVERGED,
        setting_error_m=None,
        matches=matches,
        passes=tuple(
            PassFit(name=f"pass{i}", used=fix_count // PASS_COUNT, offset_m=0, scatter_m=0.6) for i in range(PASS_COUNT)
        ),
        elements=track.elements,
    )
    start_pin, end_pin = f"P{index + 1}", f"P{index + 2}"
    return Section(
        name=f"{start_pin}-{end_pin}",
        start_pin=start_pin,
        end_pin=end_pin,
        vertices=subsample_line(VERTEX_STRIDE),
        fit=fit,
    )
