"""The selection and the cursor, which the map, the globe, the plots and the tables share."""

from dataclasses import dataclass

import numpy as np

from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray
from trackfit_gui.model import ChainageInterval, Pass, Pin, Section
from trackfit_gui.model.routes import RouteSection, list_parts
from trackfit_gui.project import Project
from trackfit_gui.project.fix_records import FixRecords


@dataclass(frozen=True, eq=False)
class SelectedFixes:
    """The non-empty `rows` of `records`. They stay valid across edits until a pass is added or removed."""

    records: FixRecords
    rows: IntArray

    @property
    def section_name(self) -> str:
        """The section that the first of the fixes was matched to, or ""."""
        section_index = self.records.section_index[self.rows[0]]
        return self.records.sections[section_index].name if section_index >= 0 else ""

    def compute_mask(self, records: FixRecords) -> BoolArray:
        """Return whether each row of `records` is selected."""
        mask = np.zeros(len(records), bool)
        mask[self.rows if records.has_same_rows(self.records) else []] = True
        return mask


@dataclass(frozen=True, kw_only=True)
class Selection:
    """A pass, pin or section, identified by name so that it stays valid across edits and fits. "" selects nothing."""

    pass_name: str = ""
    pin: str = ""
    section: str = ""
    interval: ChainageInterval | None = None  # a chainage range of `section`
    fixes: SelectedFixes | None = None
    focus_points: tuple[tuple[float, float], ...] = ()  # (lat, lon) pairs to zoom to, instead of the item's extent

    @classmethod
    def from_fix(cls, records: FixRecords, row: int) -> Selection:
        """Return the selection of the fix in `row` of `records`, and of its pass."""
        pass_name = records.pass_names[records.pass_index[row]]
        return cls(pass_name=pass_name, fixes=SelectedFixes(records, np.array([row])))

    def get_selected_item(self, project: Project) -> Pin | Section | Pass | None:
        """Return the selected item, or None if `project` has no item with that name."""
        sections = (*project.track_map.sections, *project.route_sections) if project.track_map else ()
        lookups = (
            (self.pin, project.displayed_pins),
            (self.section, sections),
            (self.pass_name, project.survey.passes),
        )
        return next((item for name, items in lookups for item in items if item.name == name), None)

    def get_section_ranges(self, project: Project) -> dict[str, tuple[float, float]]:
        """Return the selected chainage range of each section, by name. A route can cover several sections."""
        if not isinstance(item := Selection(section=self.section).get_selected_item(project), Section):
            return {}
        start_m, end_m = (
            (self.interval.start_m, self.interval.end_m) if self.interval else (0.0, item.vertices.length_m)
        )
        ranges_m, is_reversed = {}, item.is_reversed if isinstance(item, RouteSection) else (False,)
        for part, is_part_reversed in zip(list_parts(item), is_reversed, strict=True):
            length_m = part.vertices.length_m
            if start_m <= length_m and end_m >= 0:
                first_m, last_m = max(start_m, 0), min(end_m, length_m)
                ranges_m[part.name] = (length_m - last_m, length_m - first_m) if is_part_reversed else (first_m, last_m)
            start_m, end_m = start_m - length_m, end_m - length_m
        return ranges_m

    def get_extent_points(self, project: Project) -> tuple[FloatArray, FloatArray] | None:
        """Return the latitudes and longitudes that a zoom to the selection must contain, or None if there are none."""
        if self.focus_points:
            lat, lon = np.transpose(self.focus_points)
            return lat, lon
        if self.fixes:
            return self.fixes.records.lat[self.fixes.rows], self.fixes.records.lon[self.fixes.rows]
        item = self.get_selected_item(project)
        if isinstance(item, Section) and self.interval:
            return item.vertices.interpolate_positions(np.linspace(self.interval.start_m, self.interval.end_m))[:2]
        geometry = item.vertices if isinstance(item, Section) else item
        return None if geometry is None else (np.atleast_1d(geometry.lat), np.atleast_1d(geometry.lon))


@dataclass(frozen=True, kw_only=True)
class Cursor:
    """The position under the pointer. `chainage_m` and `offset_m` are valid only if `section` is set."""

    lat: float
    lon: float
    section: str = ""
    chainage_m: float = 0.0
    offset_m: float = 0.0
