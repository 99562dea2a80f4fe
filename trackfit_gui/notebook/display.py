"""The HTML summary and the plot of a map."""

import html
import math
from typing import Any

import numpy as np
lazy from matplotlib import pyplot
lazy from matplotlib.collections import LineCollection

from trackfit_gui.geometry.ellipsoid import wrap_degrees
from trackfit_gui.model import TrackNetwork
from trackfit_gui.model.densification import densify_line
from trackfit_gui.notebook.features import summarize_section

MAX_ROW_COUNT = 20  # about one screen
MAX_LABEL_COUNT = 40  # more pin names would obscure the track


def format_map_html(track_map: TrackNetwork, title: str) -> str:
    """Return `title`, the failures and warnings of `track_map`, and a table of its first sections."""
    rows = [summarize_section(section) for section in track_map.sections[:MAX_ROW_COUNT]]
    notes = [f"Missing section {failure.section}: {failure.reason}" for failure in track_map.failures]
    notes += track_map.warnings
    if len(notes) > MAX_ROW_COUNT:
        notes[MAX_ROW_COUNT:] = [f"{len(notes) - MAX_ROW_COUNT} more warnings are not shown."]
    if len(rows) < len(track_map.sections):
        notes.append(f"The table shows the first {len(rows)} sections.")
    header = "".join(f"<th>{name}</th>" for name in rows[0]) if rows else ""
    body = "".join(
        "<tr>" + "".join(f"<td>{_format_cell(value)}</td>" for value in row.values()) + "</tr>" for row in rows
    )
    paragraphs = "".join(f"<p>{html.escape(note)}</p>" for note in notes)
    # Jupyter typesets text between dollar signs unless it has one of these classes.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><b>{html.escape(title)}</b>{paragraphs}'
        f"<table><thead><tr>{header}</tr></thead><tbody>{body}</tbody></table></div>"
    )


def _format_cell(value: object) -> str:
    return "" if value is None else f"{value:,.3f}" if isinstance(value, float) else html.escape(str(value))


def plot_map(track_map: TrackNetwork, ax: Any) -> Any:
    """Draw `track_map` in longitude and latitude, so that GeoDataFrames can share the axes. See `TrackMap.plot`."""
    ax = ax or pyplot.subplots(layout="constrained")[1]
    first_line = track_map.sections[0].vertices

    def unwrap_longitude(lon: Any) -> Any:
        return first_line.lon[0] + wrap_degrees(lon - first_line.lon[0])

    segments, sigma_m = [], []
    for section in track_map.sections:
        line = densify_line(section.vertices)
        points = np.column_stack([unwrap_longitude(line.lon), line.lat])
        segments.append(np.stack([points[:-1], points[1:]], axis=1))
        midpoints_m = (line.chainage_m[:-1] + line.chainage_m[1:]) / 2
        sigma_m.append(np.interp(midpoints_m, section.vertices.chainage_m, section.vertices.sigma_m))
    collection = LineCollection(
        list(np.concatenate(segments)), array=np.concatenate(sigma_m), linewidths=2, capstyle="round"
    )
    collection.set_cmap(pyplot.get_cmap("viridis").with_extremes(bad="grey"))
    ax.add_collection(collection)
    if np.isfinite(np.concatenate(sigma_m)).any():
        ax.figure.colorbar(collection, ax=ax, label="sigma (m)")
    pin_points = [(float(unwrap_longitude(pin.lon)), pin.lat) for pin in track_map.pins]
    ax.plot(*np.reshape(pin_points, (-1, 2)).T, "ko", markersize=3)
    if len(pin_points) <= MAX_LABEL_COUNT:
        for pin, point in zip(track_map.pins, pin_points, strict=True):
            ax.annotate(pin.name, point, xytext=(4, 4), textcoords="offset points", parse_math=False)
    ax.set_aspect(1 / math.cos(math.radians(first_line.lat[0])), adjustable="datalim")
    ax.set(xlabel="longitude (°)", ylabel="latitude (°)")
    ax.ticklabel_format(useOffset=False)
    return ax
