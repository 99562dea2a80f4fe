"""Warnings about driven track that an existing network lacks, and about passes that could not be used."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from trackfit_gui.fitting.topology.graph import MatchedFixes
from trackfit_gui.fitting.topology.prior.trip_matching import MatchedTrips
from trackfit_gui.geometry.arrays import find_true_runs
from trackfit_gui.geometry.ecef import from_ecef
from trackfit_gui.model import FixStatus, Survey, TrackNetwork, WarningKind, WarningMessage
from trackfit_gui.model.locations import MatchState
from trackfit_gui.referencing.trajectory import compute_lengths

# A shorter run off the network is an overrun of one of its ends, or multipath.
MIN_LENGTH_M = 100.0
# Runs whose ends are within this distance are reported as the same track. It also bounds the step across a crossover.
MAX_SAME_TRACK_M = 250.0
MAX_NAMED_PASS_COUNT = 5


@dataclass(frozen=True, eq=False)
class _Excursion:
    """The rows from `first` to `last` of one trip, between the sections in `neighbours`."""

    first: int
    last: int
    length_m: float
    neighbours: tuple[int, ...]
    pass_indices: set[int]


def describe_unmapped_track(survey: Survey, trips: MatchedTrips, network: TrackNetwork) -> Iterator[WarningMessage]:
    """Yield a warning for each track or connection that `trips` took and `network` lacks."""
    groups: dict[frozenset[int], list[_Excursion]] = {}
    for excursion in _find_excursions(trips):
        group, ends = (
            groups.setdefault(frozenset(excursion.neighbours), []),
            trips.ecef[[excursion.first, excursion.last]],
        )
        for other in group:
            distance_m = compute_lengths(trips.ecef[[other.first, other.last], None] - ends)
            if distance_m.min(axis=1).max() < MAX_SAME_TRACK_M:
                other.pass_indices.update(excursion.pass_indices)
                break
        else:
            group.append(excursion)
    for excursion in (excursion for group in groups.values() for excursion in group):
        names = [survey.passes[index].name for index in sorted(excursion.pass_indices)]
        more = f" and {len(names) - MAX_NAMED_PASS_COUNT} more" * (len(names) > MAX_NAMED_PASS_COUNT)
        start, end = (
            f"{lat:.6f}, {lon:.6f}"
            for lat, lon in zip(*from_ecef(trips.ecef[[excursion.first, excursion.last]]), strict=True)
        )
        sections = " and ".join(dict.fromkeys(network.sections[index].name for index in excursion.neighbours))
        yield WarningMessage(
            f"The network lacks about {excursion.length_m:,.0f} m of driven track from {start} to {end}"
            f"{f', which joins {sections}' if sections else ''}. "
            f"Passes: {', '.join(names[:MAX_NAMED_PASS_COUNT])}{more}.",
            WarningKind.UNMAPPED_TRACK,
            names[0],
        )


def _find_excursions(trips: MatchedTrips) -> Iterator[_Excursion]:
    """Yield the runs of satellite fixes off the map, and the steps between two sections that no route connects."""
    result, rows = trips.result, np.flatnonzero(trips.is_satellite_fix)
    trip_index, state = trips.trip_index[rows], result.state[rows]
    is_step = np.diff(trip_index) == 0
    step_m = compute_lengths(np.diff(trips.ecef[rows], axis=0))
    part_index = np.searchsorted(result.route.first_fix[~result.route.is_connected], rows, "right")
    is_break = (np.diff(part_index) > 0) & (step_m < MAX_SAME_TRACK_M)
    is_off_map = state == MatchState.OFF_MAP
    for steps in find_true_runs(is_step & (is_off_map[:-1] | is_off_map[1:] | is_break)):
        first, last = rows[steps.start], rows[steps.stop]
        neighbours = tuple(edge for edge in result.edge_index[[first, last]].tolist() if edge >= 0)
        length_m = float(step_m[steps].sum())
        if length_m >= MIN_LENGTH_M or (len(set(neighbours)) == 2 and is_break[steps].any()):
            yield _Excursion(first, last, length_m, neighbours, {int(trips.pass_index[first])})


def describe_unused_passes(survey: Survey, trips: MatchedTrips, fixes: MatchedFixes) -> Iterator[WarningMessage]:
    """Yield a warning for each pass that is on no section, or that is mostly between two tracks."""
    used_counts, ambiguous_counts = (
        np.bincount(fixes.pass_index[fixes.status == status], minlength=len(survey.passes))
        for status in (FixStatus.USED, FixStatus.OTHER_TRACK)
    )
    for index in np.unique(trips.pass_index).tolist():
        name = survey.passes[index].name
        if ambiguous_counts[index] > used_counts[index]:
            text = f"Pass {name} matches two tracks for {ambiguous_counts[index]:,} fixes, which were left out."
            yield WarningMessage(text, WarningKind.UNUSED_PASS, name)
        elif not used_counts[index]:
            yield WarningMessage(f"Pass {name} runs along no section, and was left out.", WarningKind.UNUSED_PASS, name)
