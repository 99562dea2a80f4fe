"""Reader for cant tables with the columns `section`, `chainage_m` and `cant_mm`."""

from trackfit_gui.formats.readers import read_contents
from trackfit_gui.formats.source import PathLike, Source
from trackfit_gui.formats.tables.headers import parse_unit
from trackfit_gui.formats.tables.layout import Layout, find_header_layout
from trackfit_gui.formats.tables.records import Record, iter_records
from trackfit_gui.formats.tables.table import RowBatch
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.model import Cant

# Installed cant does not exceed about 200 mm on any railway.
MAX_CANT_MM = 300
# A table whose maximum cant is below this value is in metres, inches or degrees, not millimetres.
MIN_PEAK_CANT_MM = 10


def read_cant(path: PathLike) -> tuple[Cant, ...]:
    """Return the rows of the cant table at `path`, sorted by section and chainage.

    The sign of the cant is discarded, because the sign of the curvature determines which rail is higher.
    """
    return Source.from_path(path, is_strict=True).run_reader(_parse_cant)


def _parse_cant(source: Source) -> tuple[Cant, ...]:
    cant_by_location: dict[tuple[str, float], Cant] = {}
    for table in read_contents(source).tables:
        layout = find_header_layout(source, table, {"section", "chainage", "cant"}.issubset)
        for row in iter_records(layout, _parse_columns) if layout else ():
            unit = parse_unit(row.layout.get_header("cant"))
            cant = _parse_row(row)
            if cant_by_location.setdefault((cant.section, cant.chainage_m), cant) != cant:
                raise row.make_error(
                    f"the cant at chainage {cant.chainage_m:g} m of section {cant.section} "
                    "conflicts with an earlier row"
                )
    if not cant_by_location:
        raise source.make_error("The file has no rows with the columns section, chainage_m and cant_mm.")
    peak_cant_mm = max(cant.cant_mm for cant in cant_by_location.values())
    if not unit and 0 < peak_cant_mm < MIN_PEAK_CANT_MM:
        raise source.make_error(
            f"The maximum cant of {peak_cant_mm:g} mm is below {MIN_PEAK_CANT_MM} mm. "
            "Specify the unit in the column header: cant_mm, cant_m or cant_in."
        )
    return tuple(cant_by_location[location] for location in sorted(cant_by_location))


def _parse_columns(layout: Layout, batch: RowBatch) -> dict[str, FloatArray]:
    chainage_m = layout.parse_lengths(batch, "chainage")
    chainage_m[layout.find_overflow_rows(batch)] = float("nan")
    return {"chainage": chainage_m, "cant": layout.parse_lengths(batch, "cant", "mm")}


def _parse_row(row: Record) -> Cant:
    cant = Cant(
        section=row.get_text("section"),
        chainage_m=row.get_required_number("chainage"),
        cant_mm=abs(row.get_required_number("cant")),
    )
    if not cant.section:
        raise row.make_error("the section is missing")
    if cant.cant_mm > MAX_CANT_MM:
        raise row.make_error(f"cant {cant.cant_mm:g} mm exceeds the maximum of {MAX_CANT_MM} mm")
    return cant
