from dataclasses import replace

import pytest

from benchmarks.synthetic_map import build_synthetic_map
from trackfit_gui.model import Line, Pin, Provenance, Section, SectionFailure, Settings
from trackfit_gui.track_map import TrackMap

SPECIAL_NAMES = (
    *("=1+1", "#4", "-x", "@home", "'quoted", "007", "1-2", "1e5", "TRUE", "3 Mar", "42", "nan", "Total"),
    *('a,b;"c"', "two\n#lines\r\n", " padded ", "tab\there", "100%25", "a | b: c", "Zürich 東京 🚆"),
    *("<script>alert(1)</script>", "]]>&amp;", r"\P^J%%d"),
)


@pytest.fixture(scope="session")
def line_map():
    """Return a map of two fitted sections in Switzerland, with heights, sigma and elements."""
    track_map = build_synthetic_map(section_count=2, length_m=3000)
    first_pin = replace(track_map.pins[0], kind="switch", km=12.345, sigma_m=0.02, height_m=480.0)
    last_pin = replace(track_map.pins[2], kind="signal", offset_m=2.5, surveyed=False)
    provenance = replace(track_map.provenance, transformations=('LV95 by "shift", accurate to 1 m; no more',))
    return replace(track_map, pins=(first_pin, track_map.pins[1], last_pin), provenance=provenance)


@pytest.fixture(scope="session")
def incomplete_map(line_map):
    return replace(line_map, failures=(SectionFailure(section="P3-P4", reason="no pass runs there, at all"),))


@pytest.fixture(scope="session")
def special_names_map():
    """Return a map whose names require escaping. Each section has the name of its start pin."""
    track_map = build_synthetic_map(section_count=len(SPECIAL_NAMES), length_m=100, fix_count=200)
    names = (*SPECIAL_NAMES, "end")
    sections = tuple(
        replace(section, name=start, start_pin=start, end_pin=end)
        for section, start, end in zip(track_map.sections, names, names[1:], strict=False)
    )
    pins = tuple(replace(pin, name=name, kind=name) for pin, name in zip(track_map.pins, names, strict=True))
    provenance = Provenance(settings=Settings(), inputs=SPECIAL_NAMES)
    return replace(track_map, sections=sections, pins=pins, provenance=provenance, warnings=SPECIAL_NAMES)


@pytest.fixture(scope="session")
def create_map():
    """Return a factory that builds a map from lines. Each keyword consists of the two pin names, such as `AB`."""

    def create_track_map(**lines: Line) -> TrackMap:
        sections = tuple(
            Section(name=name, start_pin=name[0], end_pin=name[1], vertices=line) for name, line in lines.items()
        )
        positions = {
            name[index]: (line.lat[index], line.lon[index]) for name, line in lines.items() for index in (0, -1)
        }
        pins = tuple(Pin(name=name, lat=lat, lon=lon) for name, (lat, lon) in positions.items())
        return TrackMap(sections=sections, pins=pins)

    return create_track_map
