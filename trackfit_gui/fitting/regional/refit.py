"""The steps of a regional refit, in order."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from trackfit_gui.fitting.pipeline import fit_topology, select_control
from trackfit_gui.fitting.preprocessing import PreprocessedSurvey, preprocess_survey
from trackfit_gui.fitting.regional.merging import merge_region
from trackfit_gui.fitting.regional.region import Region
from trackfit_gui.fitting.regional.topology import build_regional_topology
from trackfit_gui.model import Constraint, Pin, PinStatus, Progress, Settings, Survey, TrackNetwork
from trackfit_gui.model.retired_intervals import SupersededFixes
from trackfit_gui.model.topology import TopologyEdit
from trackfit_gui.track_map import TrackMap


def refit_region(
    stored: TrackMap,
    region: Region,
    survey: Survey,
    pins: Sequence[Pin],
    *,
    network: TrackNetwork | None,
    edits: Sequence[TopologyEdit],
    constraints: Sequence[Constraint],
    superseded: Sequence[SupersededFixes],
    settings: Settings,
    progress: Progress,
) -> TrackMap | None:
    """Return `stored` with `region` fitted to `survey`, whose first passes are those that `stored` was fitted to.

    Return None if a section fails, or a pin or a tie newly fails its test. The change then reaches beyond `region`.
    """
    first_new_index, names = len(stored.uses), {section.name for section in region.network.sections}
    old_indices = [section.fit.matches.pass_index for section in region.network.sections if section.fit]
    pass_indices = np.union1d(np.concatenate(old_indices), range(first_new_index, len(survey.passes))).tolist()
    preprocessed = _preprocess_passes(survey, pass_indices, stored, settings, progress.create_subtask(0, 0.07))
    control, _ = select_control(pins)
    topology = build_regional_topology(
        region, survey, preprocessed, first_new_index, control, network, progress.create_subtask(0.07, 0.1)
    )
    # The tested pins that are no nodes: check points, rejected pins, and pins within a section of a prior network.
    tested_names = {result.pin for result in stored.misclosures} - {pin.name for pin in stored.pins}
    tested = [pin for pin in (*control, *(pin for pin in pins if pin.is_check_point)) if pin.name in tested_names]
    pin_sections = stored.locate(lat=[pin.lat for pin in tested], lon=[pin.lon for pin in tested]).section
    fitted = fit_topology(
        survey,
        pins,
        replace(topology, edits=tuple(edits), ambiguities=stored.ambiguities),
        preprocessed.status,
        unassigned_pins=[pin for pin, name in zip(tested, pin_sections, strict=True) if name in region.names],
        settings=settings,
        constraints=[constraint for constraint in constraints if constraint.section in names],
        cant=[row for row in stored.cant if row.section in names],
        superseded=superseded,
        progress=progress,
    )
    rejected, stored_rejected = (
        {result.pin for result in source.misclosures if result.status is PinStatus.REJECTED}
        for source in (fitted, stored)
    )
    return None if fitted.failures or rejected - stored_rejected else merge_region(stored, region, fitted)


def _preprocess_passes(
    survey: Survey, pass_indices: list[int], stored: TrackNetwork, settings: Settings, progress: Progress
) -> PreprocessedSurvey:
    """Preprocess only the passes `pass_indices` of `survey`. The others keep the status that `stored` gives them."""
    subset = replace(survey, passes=tuple(survey.passes[index] for index in pass_indices))
    preprocessed = preprocess_survey(subset, raw=settings.raw, progress=progress)
    status = dict(enumerate(usage.status for usage in stored.uses)) | dict(
        zip(pass_indices, preprocessed.status, strict=True)
    )
    trips = tuple(replace(trip, pass_index=pass_indices[trip.pass_index]) for trip in preprocessed.trips)
    return replace(preprocessed, trips=trips, status=tuple(status.values()))
