"""The fit pipeline: preprocess, infer the topology, adjust, divide into sections, level and compact."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from trackfit_gui.fitting import heights, map_assembly, network_jobs
from trackfit_gui.fitting.check_points import attach_check_points
from trackfit_gui.fitting.network_input import split_networks
from trackfit_gui.fitting.pin_results import describe_unused_pins, raise_for_blunders
from trackfit_gui.fitting.preprocessing import preprocess_survey
from trackfit_gui.fitting.repeated_pins import merge_repeated_pins
from trackfit_gui.fitting.stable_names import keep_previous_names
from trackfit_gui.fitting.superseded_fixes import mark_superseded_fixes
from trackfit_gui.fitting.topology import build_topology, collect_evidence, derive_sections
from trackfit_gui.fitting.topology.graph import SectionSpan, Topology
from trackfit_gui.fitting.topology.prior import PriorTopology, add_unsurveyed_sections
from trackfit_gui.formats.height_conversion import unify_height_datums
from trackfit_gui.geometry.arrays import IntArray
from trackfit_gui.model import (
    Cant,
    Constraint,
    Method,
    Pin,
    PinStatus,
    Progress,
    Provenance,
    SectionFailure,
    SectionPlan,
    Settings,
    Survey,
    TrackFitError,
    TrackNetwork,
    WarningKind,
    WarningMessage,
)
from trackfit_gui.model.retired_intervals import SupersededFixes, describe_retired_intervals
from trackfit_gui.model.topology import Extent, TopologyEdit
from trackfit_gui.referencing.located_objects import describe_unlocated_objects
from trackfit_gui.track_map import TrackMap


def fit(
    survey: Survey,
    pins: Sequence[Pin] = (),
    *,
    network: TrackNetwork | None = None,
    extent: Extent | str | None = None,
    edits: Sequence[TopologyEdit] = (),
    constraints: Sequence[Constraint] = (),
    plans: Sequence[SectionPlan] = (),
    cant: Sequence[Cant] = (),
    superseded: Sequence[SupersededFixes] = (),
    progress: Progress | None = None,
    cache: dict[Any, Any] | None = None,
    previous: TrackMap | None = None,
    method: Method | str = Settings.method,
    setting_error_m: float | None = Settings.setting_error_m,
    loop_a_factor: float = Settings.loop_a_factor,
    radius_factor: float = Settings.radius_factor,
    as_published: bool = Settings.as_published,
    raw: bool = Settings.raw,
    tolerance_m: float = Settings.tolerance_m,
    height_tolerance_m: float = Settings.height_tolerance_m,
) -> TrackMap:
    """Fit the centre line. The parameters from `method` to `height_tolerance_m` are the fields of `Settings`.

    `extent` is the track to map: by default that which joins the pins or, without pins, all that was driven. `edits`
    are the user's decisions about the topology, and `constraints` those about the elements. An existing
    `network` supplies the sections and their connections instead, and the fit refines its geometry. The fixes in
    `superseded` affect only the topology.

    Sections that fail are named in the map's `failures`. `TrackFitError` is raised if all fail, or if a pin fails the
    blunder test under `Extent.PINS`. Given the same `cache` again, only the connected networks whose inputs have
    changed are adjusted. Sections keep the names and directions that they have in `previous`, an earlier fit.
    """
    settings = Settings(
        method=Method.from_name(method),
        setting_error_m=setting_error_m,
        loop_a_factor=loop_a_factor,
        radius_factor=radius_factor,
        as_published=as_published,
        raw=raw,
        tolerance_m=tolerance_m,
        height_tolerance_m=height_tolerance_m,
    )
    progress = progress or Progress()
    control, pin_warnings = select_control(pins)
    if extent is not None and extent not in Extent:
        raise TrackFitError(f"extent must be one of {', '.join(Extent)}, got {extent!r}")
    preprocessed = preprocess_survey(survey, raw=settings.raw, progress=progress.create_subtask(0, 0.04))
    topology = build_topology(
        survey,
        preprocessed,
        control,
        network=network,
        plans=plans,
        extent=Extent(extent) if extent else None,
        edits=edits,
        progress=progress.create_subtask(0.04, 0.1),
    )
    fix_status, preprocessing_warnings = preprocessed.status, preprocessed.warnings
    del preprocessed  # its coordinates take 24 bytes a fix
    return fit_topology(
        survey,
        pins,
        replace(topology, warnings=(*preprocessing_warnings, *topology.warnings, *pin_warnings)),
        fix_status,
        unassigned_pins=[pin for pin in pins if pin.divides and pin.is_check_point],
        settings=settings,
        constraints=constraints,
        cant=cant,
        superseded=superseded,
        progress=progress,
        cache=cache,
        previous=previous,
    )


def select_control(pins: Sequence[Pin]) -> tuple[tuple[Pin, ...], list[WarningMessage]]:
    """Return those of `pins` that can be nodes, with repeated observations merged, and a warning for each merge."""
    return merge_repeated_pins([pin for pin in pins if pin.divides and not pin.is_check_point])


def fit_topology(
    survey: Survey,
    all_pins: Sequence[Pin],
    topology: Topology,
    fix_status: Sequence[IntArray],
    *,
    unassigned_pins: Sequence[Pin],
    settings: Settings,
    constraints: Sequence[Constraint],
    cant: Sequence[Cant],
    superseded: Sequence[SupersededFixes],
    progress: Progress,
    cache: dict[Any, Any] | None = None,
    previous: TrackMap | None = None,
) -> TrackMap:
    """Run the stages of `fit` that follow the topology, which report the fractions of `progress` from 0.1.

    `fix_status` comes from preprocessing. Each of `unassigned_pins` belongs to the nearest track, and divides nothing.
    """
    objects, pins = [pin for pin in all_pins if not pin.divides], [pin for pin in all_pins if pin.divides]
    network = topology.network if isinstance(topology, PriorTopology) else None
    graph = mark_superseded_fixes(attach_check_points(topology.graph, unassigned_pins), survey, superseded)

    def name_sections(rejected_pins: set[str]) -> tuple[tuple[str, ...], tuple[SectionSpan, ...]]:
        derived = derive_sections(topology, rejected_pins)
        return (
            keep_previous_names(topology.graph, *derived, survey, previous)
            if previous and topology.fixed_sections is None
            else derived
        )

    _, spans = name_sections(set())
    if network:  # cant has no effect on a section that was not driven
        undriven_names = {section.name for section in network.sections} - {span.name for span in spans}
        cant = [row for row in cant if row.section not in undriven_names]
    _validate_cant(cant, spans, topology.failures)
    survey = unify_height_datums(survey)
    datum, warnings = heights.select_height_datum(survey)
    if cant and not any(survey_pass.antenna.height_m for survey_pass in survey.passes):
        message = "The cant table has no effect, because no pass has an antenna height."
        warnings += (WarningMessage(message, WarningKind.UNUSED_CANT),)

    networks = list(split_networks(graph, survey, datum, spans, cant))
    section_fraction = 0.9 if settings.method is Method.CS else 0.2 if settings.raw else 0.6
    requires_pins = topology.extent is Extent.PINS
    task = progress.create_subtask(0.1, section_fraction)
    network_fits = network_jobs.fit_networks(networks, spans, settings, cache, task, stop_at_blunder=requires_pins)
    misclosures = network_jobs.collect_pin_results(networks, network_fits)
    if requires_pins:
        raise_for_blunders(misclosures)
    node_names, spans = name_sections(
        {misclosure.pin for misclosure in misclosures if misclosure.status is PinStatus.REJECTED}
    )
    task = progress.create_subtask(section_fraction, section_fraction)
    constraint_results = network_jobs.apply_constraints(networks, network_fits, spans, constraints, task)
    task = progress.create_subtask(section_fraction, 0.95)
    fits, section_failures = network_jobs.fit_sections(networks, network_fits, spans, task)
    failures = (*topology.failures, *section_failures)
    if not fits:
        raise TrackFitError("; ".join(f"Section {failure.section}: {failure.reason}" for failure in failures))

    spans = tuple(span for span in spans if span.name in fits)
    node_pins = map_assembly.create_node_pins(graph, node_names, spans, fits)
    constrained_fits, vertical_results = network_jobs.apply_vertical_constraints(
        networks, network_fits, spans, node_pins, fits, constraints, progress
    )
    fits |= constrained_fits
    sections, datum = map_assembly.finish_sections(
        spans,
        collect_evidence(survey, topology, spans),
        node_pins,
        fits,
        settings,
        datum,
        progress.create_subtask(0.95, 1),
    )
    sources = tuple(
        dict.fromkeys(
            filter(None, [*(survey_pass.source for survey_pass in survey.passes), *(pin.source for pin in all_pins)])
        )
    )
    sources += network.sources if network else ()
    transformations = (*survey.transformations, *(pin.transformation for pin in pins if pin.transformation))
    transformations += network.provenance.transformations if network else ()
    pin_rank = {pin.name: rank for rank, pin in enumerate(pins)}
    track_map = TrackMap(
        sections=sections,
        pins=(*sorted(node_pins.values(), key=lambda pin: pin_rank.get(pin.name, len(pins))), *objects),
        height_datum=datum,
        provenance=Provenance(
            settings=settings,
            inputs=tuple(Path(source).name for source in sources),
            transformations=tuple(dict.fromkeys(transformations)),
        ),
        failures=failures,
        cant=tuple(cant),
        misclosures=tuple(sorted(misclosures, key=lambda misclosure: pin_rank.get(misclosure.pin, len(pins)))),
        adjustments=network_jobs.collect_statistics(networks, network_fits, spans),
        ambiguities=topology.ambiguities,
        constraint_results=network_jobs.sort_results(constraints, constraint_results + vertical_results),
        uses=map_assembly.combine_statuses(survey, fix_status, list(fits.values())),
        warnings=(
            *topology.warnings,
            *describe_unused_pins(topology.unvisited_pins, misclosures),
            *warnings,
        ),
        sources=sources,
        survey_passes=survey.passes,
    )
    if isinstance(topology, PriorTopology):
        track_map = add_unsurveyed_sections(track_map, topology, progress.create_subtask(1, 1))
    retired_warnings = describe_retired_intervals(track_map)
    return replace(
        track_map, warnings=(*track_map.warnings, *retired_warnings, *describe_unlocated_objects(track_map, progress))
    )


def _validate_cant(cant: Sequence[Cant], spans: Sequence[SectionSpan], failures: Sequence[SectionFailure]) -> None:
    names = [span.name for span in spans]
    if unknown_names := {row.section for row in cant} - set(names) - {failure.section for failure in failures}:
        raise TrackFitError(
            f"The cant table names the unknown section {min(unknown_names)}. The sections are {', '.join(names)}."
        )
