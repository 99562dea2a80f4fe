"""Fixes that an update has retired, because later passes show that their track was moved."""

from collections.abc import Sequence
from dataclasses import replace

from trackfit_gui.fitting.topology.graph import TrackGraph
from trackfit_gui.model import FixStatus, Survey
from trackfit_gui.model.retired_intervals import SupersededFixes


def mark_superseded_fixes(graph: TrackGraph, survey: Survey, superseded: Sequence[SupersededFixes]) -> TrackGraph:
    """Return `graph` with the fixes in `superseded` marked `SUPERSEDED`, if one of their later passes is enabled."""
    if not superseded:
        return graph
    fixes, status = graph.fixes, graph.fixes.status.copy()
    index_by_name = {item.name: index for index, item in enumerate(survey.passes) if not item.excluded.all()}
    for entry in superseded:
        if (index := index_by_name.get(entry.pass_name)) is not None and index_by_name.keys() & entry.later_passes:
            first, stop = fixes.pass_index.searchsorted([index, index + 1])
            rows = slice(*first + fixes.fix_index[first:stop].searchsorted([entry.start_index, entry.stop_index]))
            status[rows][status[rows] == FixStatus.USED] = FixStatus.SUPERSEDED
    return replace(graph, fixes=replace(fixes, status=status))
