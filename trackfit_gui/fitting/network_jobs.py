"""Adjustment, constraints and division into sections, applied to every connected network of a fit."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from trackfit_gui.fitting.heights import level_heights
from trackfit_gui.fitting.network_fit import NetworkFit
from trackfit_gui.fitting.network_input import NetworkInput
from trackfit_gui.fitting.parallel import run_jobs
from trackfit_gui.fitting.profile_constraints import ProfileSection, constrain_profiles
from trackfit_gui.fitting.topology.graph import SectionSpan
from trackfit_gui.fitting.vertical.elements import apply_levelling
from trackfit_gui.model import (
    Constraint,
    ConstraintResult,
    HeightDatum,
    Misclosure,
    Pin,
    Progress,
    SectionFailure,
    SectionFit,
    Settings,
    TrackFitError,
)
from trackfit_gui.model.adjustment_statistics import AdjustmentStatistics


def _group_sections(networks: Sequence[NetworkInput], spans: Sequence[SectionSpan]) -> list[tuple[int, SectionSpan]]:
    """Return the network of each of `spans`, and the span with indices into that network."""
    network_index = {
        alignment: index for index, network in enumerate(networks) for alignment in network.alignment_indices.tolist()
    }
    return [
        (network_index[span.alignment_index], networks[network_index[span.alignment_index]].localise_section(span))
        for span in spans
    ]


def fit_networks(
    networks: Sequence[NetworkInput],
    spans: Sequence[SectionSpan],
    settings: Settings,
    cache: dict[Any, Any] | None,
    progress: Progress,
    *,
    stop_at_blunder: bool,
) -> list[NetworkFit]:
    """Adjust each of `networks`, unless `cache` contains its result. The cache keeps the last fit with each method."""
    settings = replace(settings, tolerance_m=Settings.tolerance_m, height_tolerance_m=Settings.height_tolerance_m)
    previous, current = cache.get(settings.method, {}) if cache is not None else {}, {}
    spans_by_network: list[list[SectionSpan]] = [[] for _ in networks]
    for index, span in _group_sections(networks, spans):
        spans_by_network[index].append(span)

    def fit_network(index: int, task: Progress) -> NetworkFit:
        key = (networks[index].fingerprint, settings, stop_at_blunder) if cache is not None else index
        current[key] = previous.get(key) or NetworkFit(
            networks[index], spans_by_network[index], settings, task, stop_at_blunder=stop_at_blunder
        )
        return current[key]

    network_fits = run_jobs(fit_network, [len(network.fixes) for network in networks], progress)
    if cache is not None:
        cache[settings.method] = current
    return network_fits


def collect_pin_results(networks: Sequence[NetworkInput], network_fits: Sequence[NetworkFit]) -> list[Misclosure]:
    """Return the result of every tested pin, with its current name, which may differ from the name in a cached fit."""
    return [
        replace(result, pin=pin.name)
        for network, network_fit in zip(networks, network_fits, strict=True)
        for node, result in network_fit.pin_results.items()
        if (pin := network.nodes[node].pin)
    ]


def collect_statistics(
    networks: Sequence[NetworkInput], network_fits: Sequence[NetworkFit], spans: Sequence[SectionSpan]
) -> tuple[AdjustmentStatistics, ...]:
    """Return the statistics of each adjusted network that has any of `spans`."""
    section_names: dict[int, list[str]] = {}
    for index, span in _group_sections(networks, spans):
        section_names.setdefault(index, []).append(span.name)
    return tuple(
        replace(statistics, first_section=names[0], section_count=len(names))
        for index, names in section_names.items()
        if (statistics := network_fits[index].statistics)
    )


def fit_sections(
    networks: Sequence[NetworkInput],
    network_fits: Sequence[NetworkFit],
    spans: Sequence[SectionSpan],
    progress: Progress,
) -> tuple[dict[str, SectionFit], list[SectionFailure]]:
    """Return the sections that could be fitted, by name, and the failures of the others."""
    jobs = _group_sections(networks, spans)

    def fit_section(job_index: int, task: Progress) -> SectionFit | SectionFailure:
        index, span = jobs[job_index]
        try:
            return network_fits[index].fit_section(span, networks[index].passes, task)
        except TrackFitError as error:
            return SectionFailure(section=span.name, reason=str(error))

    results = run_jobs(fit_section, [network_fits[index].count_fixes(span) for index, span in jobs], progress)
    fits = {span.name: result for span, result in zip(spans, results, strict=True) if isinstance(result, SectionFit)}
    return fits, [result for result in results if isinstance(result, SectionFailure)]


def apply_constraints(
    networks: Sequence[NetworkInput],
    network_fits: Sequence[NetworkFit],
    spans: Sequence[SectionSpan],
    constraints: Sequence[Constraint],
    progress: Progress,
) -> list[ConstraintResult]:
    """Apply the horizontal `constraints` to their networks, and return the results of those that have a section."""
    spans_by_name = {span.name: (index, span) for index, span in _group_sections(networks, spans)}
    constraints_by_network: list[list[tuple[SectionSpan, Constraint]]] = [[] for _ in networks]
    for constraint in constraints:
        if constraint.section in spans_by_name and not constraint.kind.is_vertical:
            index, span = spans_by_name[constraint.section]
            constraints_by_network[index].append((span, constraint))
    pairs = zip(network_fits, constraints_by_network, strict=True)
    return [
        result for fit, network_constraints in pairs for result in fit.set_constraints(network_constraints, progress)
    ]


def apply_vertical_constraints(
    networks: Sequence[NetworkInput],
    network_fits: Sequence[NetworkFit],
    spans: Sequence[SectionSpan],
    node_pins: dict[int, Pin],
    fits: dict[str, SectionFit],
    constraints: Sequence[Constraint],
    progress: Progress,
) -> tuple[dict[str, SectionFit], list[ConstraintResult]]:
    """Return the fits that the vertical `constraints` change, and the results of those that have a section."""
    changed_fits, results = dict[str, SectionFit](), list[ConstraintResult]()
    if not (constraints := [constraint for constraint in constraints if constraint.kind.is_vertical]):
        return changed_fits, results
    ends = [(node_pins[span.start_node], node_pins[span.end_node], fits[span.name].line) for span in spans]
    sections: list[dict[str, ProfileSection]] = [{} for _ in networks]
    for (index, span), (start, end, _), line in zip(
        _group_sections(networks, spans), ends, level_heights(ends, HeightDatum.UNKNOWN)[0], strict=True
    ):
        fit = fits[span.name]
        sections[index][span.name] = ProfileSection(span, (start, end), fit, apply_levelling(fit, line))
    for network_fit, network_sections in zip(network_fits, sections, strict=True):
        network_constraints = [constraint for constraint in constraints if constraint.section in network_sections]
        constrained_fits, network_results = constrain_profiles(
            network_fit, network_sections, network_constraints, progress
        )
        changed_fits |= constrained_fits
        results += network_results
    return changed_fits, results


def sort_results(
    constraints: Sequence[Constraint], results: Iterable[ConstraintResult]
) -> tuple[ConstraintResult, ...]:
    """Return the result of each of `constraints`. One that is not among `results` has no section on the map."""
    conflicts = {result.constraint: result.conflict for result in results}
    return tuple(
        ConstraintResult(constraint=constraint, conflict=conflicts.get(constraint, "the map has no such section"))
        for constraint in constraints
    )
