"""The result type of all readers, and operations on arrays of fixes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trackfit_gui.formats.source import Source
from trackfit_gui.formats.tables.table import Table
from trackfit_gui.model import HeightDatum

# Ten times a national survey; about 1 GB of memory.
MAX_FIX_COUNT = 20_000_000
MAX_RUN_COUNT = 100_000

# Arrays of equal length, keyed by the field names of `Pass`. Only "lat" and "lon" are required.
type FixArrays = dict[str, Any]


@dataclass(frozen=True)
class Run:
    """An unfiltered sequence of fixes from a file. An invalid fix has a NaN latitude or the quality `NO_FIX`."""

    fixes: FixArrays
    label: str = ""
    height_datum: HeightDatum = HeightDatum.UNKNOWN
    attributes: Mapping[str, object] = field(default_factory=dict)  # the feature attributes, for a line of a GIS layer
    min_time_s: float = 0.0  # the Unix time before which the receiver or the format did not exist


@dataclass(frozen=True, kw_only=True)
class Contents:
    """The parsed content of one input file."""

    runs: Sequence[Run] = field(default_factory=list)
    tables: Sequence[Table] = field(default_factory=list)  # rows or points: pins, or fixes if `runs` is empty
    outlines: Sequence[Run] = field(default_factory=list)  # polygon rings, used only by reference layers
    relations: Sequence[Mapping[str, object]] = field(default_factory=list)  # the properties of each netrelation
    located_objects: Sequence[Mapping[str, object]] = field(
        default_factory=list
    )  # the properties of each network object


def concatenate_fixes(source: Source, batches: Iterable[Mapping[str, NDArray[Any]]]) -> FixArrays:
    """Concatenate `batches`, which must have the same keys. Return an empty dict if there are no batches."""
    arrays_by_name: dict[str, list[NDArray[Any]]] = {}
    fix_count = 0
    for batch in batches:
        for name, values in batch.items():
            arrays_by_name.setdefault(name, []).append(values)
        fix_count += len(batch["lat"])
        if fix_count > MAX_FIX_COUNT:
            raise source.make_error(f"The file exceeds the limit of {MAX_FIX_COUNT:,} fixes.")
    fixes = {}
    for name in list(arrays_by_name):
        source.progress.check_cancelled()
        fixes[name] = np.concatenate(arrays_by_name.pop(name))
    return fixes


def select_fixes(fixes: FixArrays, index: Any) -> FixArrays:
    """Apply `index` (a mask, slice or index array) to every array in `fixes`."""
    return {name: values[index] for name, values in fixes.items()}


def drop_repeated_fixes(source: Source, fixes: FixArrays) -> FixArrays:
    """Return `fixes` without those that have the time and position of their predecessor."""
    if "time_s" not in fixes:
        return fixes
    is_repeated = np.all([np.diff(fixes[name], prepend=np.nan) == 0 for name in ("time_s", "lat", "lon")], axis=0)
    if not is_repeated.any():
        return fixes
    source.add_warning(f"Points skipped because they repeat the previous time and position: {is_repeated.sum():,}.")
    return select_fixes(fixes, ~is_repeated)


def report_corrupt_messages(source: Source, message_count: int) -> None:
    """Add a warning if `message_count`, the number of skipped receiver messages, is not zero."""
    if message_count:
        source.add_warning(f"Messages skipped for truncation or a checksum mismatch: {message_count:,}.")


def group_by_run(source: Source, fixes: FixArrays) -> list[tuple[int, FixArrays]]:
    """Remove the array "run" from `fixes`, and return each run index with its fixes, in ascending order."""
    run_indices = fixes.pop("run")
    if (run_indices[1:] < run_indices[:-1]).any():
        order = np.argsort(run_indices, kind="stable")
        run_indices, fixes = run_indices[order], select_fixes(fixes, order)
    starts = np.flatnonzero(np.diff(run_indices, prepend=-1)).tolist()
    check_run_count(source, len(starts))
    return [
        (int(run_indices[start]), select_fixes(fixes, slice(start, stop)))
        for start, stop in pairwise([*starts, len(run_indices)])
    ]


def check_run_count(source: Source, run_count: int) -> None:
    """Raise `TrackFitError` if `run_count` exceeds `MAX_RUN_COUNT`."""
    if run_count > MAX_RUN_COUNT:
        raise source.make_error(f"The file exceeds the limit of {MAX_RUN_COUNT:,} separate lines.")
