"""The topology stage, from trips and pins to a `Topology`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from trackfit_gui.fitting.preprocessing import PreprocessedSurvey
from trackfit_gui.fitting.topology.assembly import (
    OVERRUN_M,
    AssembledChain,
    assemble_chain,
    build_nodes,
    concatenate_fixes,
    match_other_tracks,
)
from trackfit_gui.fitting.topology.chains import Chain, Links, extend_chains, follow_links, link_ends
from trackfit_gui.fitting.topology.crossings import add_crossings
from trackfit_gui.fitting.topology.edges import select_edges_between_pins
from trackfit_gui.fitting.topology.edits import EditLines
from trackfit_gui.fitting.topology.findings import collect_ambiguities, describe_separate_parts, describe_unused_passes
from trackfit_gui.fitting.topology.graph import Node, SectionSpan, Topology, TrackGraph
from trackfit_gui.fitting.topology.network import InferredNetwork, infer_network
from trackfit_gui.fitting.topology.pin_checks import describe_unvisited_pins, validate_pins
from trackfit_gui.fitting.topology.plans import chain_paths, find_in_chain, find_plan_paths, validate_plans
from trackfit_gui.fitting.topology.prior import build_prior_topology
from trackfit_gui.fitting.topology.sections import number_duplicates
from trackfit_gui.fitting.topology.traces import Trace, build_trace
from trackfit_gui.model import (
    Pin,
    Progress,
    SectionFailure,
    SectionPlan,
    Survey,
    TrackFitError,
    TrackNetwork,
    WarningKind,
    WarningMessage,
)
from trackfit_gui.model.topology import Extent, TopologyEdit


def build_topology(
    survey: Survey,
    preprocessed: PreprocessedSurvey,
    pins: Sequence[Pin],
    *,
    network: TrackNetwork | None = None,
    plans: Sequence[SectionPlan] = (),
    extent: Extent | str | None = None,
    edits: Sequence[TopologyEdit] = (),
    progress: Progress | None = None,
) -> Topology:
    """Infer the tracks that the passes ran on, and place the pins and the fixes on them.

    Args:
        survey: The passes.
        preprocessed: Their trips.
        pins: The control points, without check points.
        network: An existing network. If given, it supplies the topology, and nothing is inferred.
        plans: The user's sections. If there are any, they are the only sections, whatever `extent` is.
        extent: The track to map. The default is `Extent.PINS` if there are pins, and else `Extent.ALL`.
        edits: The user's decisions, in the order in which they were made.
        progress: Receives the completed fraction, and can cancel.

    Raises:
        TrackFitError: If the pins or the plans are invalid, if no pass visits a required pin, or if no track results.
    """
    progress = progress or Progress()
    if network is not None:
        if plans or edits or extent is Extent.PINS:
            conflict = "planned sections" if plans else "topology edits" if edits else "extent 'pins'"
            raise TrackFitError(f"An existing network defines the sections, so it cannot be combined with {conflict}")
        validate_pins(pins, Extent.ALL)
        return build_prior_topology(survey, preprocessed, pins, network, progress)
    extent = Extent.PINS if plans else Extent(extent or (Extent.PINS if pins else Extent.ALL))
    validate_pins(pins, extent)
    validate_plans(plans, pins, survey)
    traces = []
    for trip in preprocessed.trips:
        progress.check_cancelled()
        if trace := build_trace(trip, survey.passes[trip.pass_index]):
            traces.append(trace)
    if not survey.passes or not any(map(len, survey.passes)):
        raise TrackFitError("There are no passes to fit")
    if not traces:
        is_excluded = all(survey_pass.excluded.all() for survey_pass in survey.passes)
        raise TrackFitError(
            f"The passes show no track: {'every fix is excluded' if is_excluded else 'none of them moves'}"
        )
    lines = EditLines(edits)
    if plans:
        topology = _build_planned_topology(survey, traces, pins, plans, lines, progress)
    else:
        topology = _build_inferred_topology(survey, traces, pins, extent, lines, progress)
    unused = describe_unused_passes(topology.graph, survey, {trace.trip.pass_index for trace in traces})
    return replace(topology, warnings=(*topology.warnings, *unused), edits=tuple(edits))


def _build_inferred_topology(
    survey: Survey, traces: list[Trace], pins: Sequence[Pin], extent: Extent, edits: EditLines, progress: Progress
) -> Topology:
    network = infer_network(survey, traces, pins, extent, edits, progress)
    graph, mapped = network.graph, network.edge_indices
    if extent is Extent.PINS:
        _require_visits(network)
        mapped = select_edges_between_pins(graph, mapped)
    if not mapped:
        names = f"pins {pins[0].name} and {pins[1].name}" if len(pins) == 2 else "any two of the pins"
        raise TrackFitError(f"No pass runs between {names}" if extent is Extent.PINS else "Every section was deleted")
    links: Links = {}
    link_ends(graph, mapped, links)
    pin_nodes = sorted(graph.node_pins, key=lambda node: not pins[graph.node_pins[node]].surveyed)
    chains = extend_chains(graph, follow_links(graph, mapped, links, pin_nodes), network.edge_indices, OVERRUN_M)
    assembled = _assemble_chains(network, chains, mapped, 0, progress)
    unmapped = set(range(len(graph.edges))) - {end // 2 for chain in chains for end in chain}
    other_rows = np.sort(np.concatenate([np.empty(0, np.intp), *(network.edge_rows[index] for index in unmapped)]))
    others = match_other_tracks(graph.track_set, network.table, other_rows, assembled, 0)
    track_graph = TrackGraph(
        alignments=tuple(chain.alignment for chain in assembled),
        nodes=_sort_nodes(build_nodes(graph, assembled, pins, 0, mark_ends=extent is Extent.ALL), pins),
        fixes=concatenate_fixes([chain.fixes for chain in assembled] + others),
    )
    track_graph, ambiguities = add_crossings(track_graph, survey, edits, only_pinned=extent is Extent.PINS)
    if network.marginal_tracks:
        ambiguities += collect_ambiguities(network.marginal_tracks, graph, mapped, network.find_passes(), survey, edits)
    mapped_names = {node.pin.name for node in track_graph.nodes if node.pin}
    left_out = tuple(pin for pin in pins if pin.name not in mapped_names)
    topology = Topology(
        graph=track_graph, extent=extent, warnings=tuple(network.warnings), ambiguities=tuple(ambiguities)
    )
    if extent is Extent.ALL:
        return replace(topology, unvisited_pins=left_out)
    failures = (
        SectionFailure(section=pin.name, reason=f"No pass runs between pin {pin.name} and another pin")
        for pin in left_out
    )
    return replace(
        topology, failures=tuple(failures), warnings=(*network.warnings, *describe_separate_parts(track_graph))
    )


def _build_planned_topology(
    survey: Survey,
    traces: list[Trace],
    pins: Sequence[Pin],
    plans: Sequence[SectionPlan],
    edits: EditLines,
    progress: Progress,
) -> Topology:
    """Infer a network from each distinct set of passes that `plans` name, and join those networks at their pins."""
    all_names = frozenset(survey_pass.name for survey_pass in survey.passes)
    groups = defaultdict(list)
    for index, plan in enumerate(plans):
        groups[frozenset(plan.passes) or all_names].append(index)
    assembled: list[AssembledChain] = []
    nodes, warnings, priorities = list[Node](), list[WarningMessage](), []
    positions: dict[int, tuple[int, float, float]] = {}
    for pass_names, plan_indices in groups.items():
        own_traces = [trace for trace in traces if survey.passes[trace.trip.pass_index].name in pass_names]
        pairs = [(plans[index].start_pin, plans[index].end_pin) for index in plan_indices]
        own_pins = [pin for pin in pins if any(pin.name in pair for pair in pairs)]
        if not own_traces:
            continue
        network = infer_network(survey, own_traces, own_pins, Extent.PINS, edits, progress)
        if pass_names == all_names:
            _require_visits(network)
        graph, edge_passes = network.graph, network.find_passes()
        pin_nodes = {own_pins[index].name: node for node, index in graph.node_pins.items()}
        pass_counts = {index: len(edge_passes[index]) for index in network.edge_indices}
        paths = find_plan_paths(
            graph, pass_counts, [(pin_nodes.get(start), pin_nodes.get(end)) for start, end in pairs]
        )
        chains = chain_paths(graph, [path for path in paths if path])
        mapped, first_index = {end // 2 for chain in chains for end in chain}, len(assembled)
        assembled += _assemble_chains(
            network, extend_chains(graph, chains, network.edge_indices, OVERRUN_M), mapped, first_index, progress
        )
        for plan_index, path in zip(plan_indices, paths, strict=True):
            for index, chain in enumerate(chains if path else (), first_index):
                if path and (ranks := find_in_chain(path, chain)):
                    stops = assembled[index].stops
                    positions.setdefault(plan_index, (index, stops[ranks[0]][1], stops[ranks[1]][1]))
        # Priority for a fix matched to two alignments: inside a section first, then listed in `plan.passes`.
        for item in assembled[first_index:]:
            fixes = item.fixes
            is_inside = (fixes.chainage_m >= item.stops[0][1]) & (fixes.chainage_m <= item.stops[-1][1])
            fix_fraction = np.bincount(fixes.pass_index)[fixes.pass_index] / (len(network.table.status) + 1)
            priorities.append(4.0 * is_inside + 2 * (pass_names != all_names) + fix_fraction)
        nodes += build_nodes(graph, assembled[first_index:], own_pins, first_index, mark_ends=False)
        warnings += network.warnings

    names = number_duplicates(plan.label for plan in plans)
    failures = tuple(
        SectionFailure(
            section=names[index],
            reason=f"{'None of its passes runs' if plan.passes else 'No pass runs'} on a track of its own between pins "
            f"{plan.start_pin} and {plan.end_pin}",
        )
        for index, plan in enumerate(plans)
        if index not in positions
    )
    if not positions:
        raise TrackFitError(" ".join(f"Section {failure.section}: {failure.reason}." for failure in failures))
    track_graph = TrackGraph(
        alignments=tuple(chain.alignment for chain in assembled),
        nodes=_sort_nodes(nodes, pins),
        fixes=concatenate_fixes([chain.fixes for chain in assembled], priorities),
    )
    node_index = {node.pin.name: index for index, node in enumerate(track_graph.nodes) if node.pin}
    sections = tuple(
        SectionSpan(
            name=names[index], alignment_index=alignment_index, start_node=node_index[plans[index].start_pin],
            end_node=node_index[plans[index].end_pin], start_m=start_m, end_m=end_m,
        )
        for index, (alignment_index, start_m, end_m) in sorted(positions.items())
    )  # fmt: skip
    planned = {name for plan in plans for name in (plan.start_pin, plan.end_pin)}
    warnings += [
        WarningMessage(f"Pin {pin.name} ends none of the planned sections.", WarningKind.UNUSED_PIN, pin.name)
        for pin in pins
        if pin.name not in planned
    ]
    return Topology(
        graph=track_graph, extent=Extent.PINS, failures=failures, warnings=tuple(warnings), fixed_sections=sections
    )


def _require_visits(network: InferredNetwork) -> None:
    if network.distant_pins:
        curves = [track.curve for track in network.graph.track_set.tracks]
        raise TrackFitError(describe_unvisited_pins(network.distant_pins, curves))


def _assemble_chains(
    network: InferredNetwork, chains: list[Chain], mapped: set[int], first_index: int, progress: Progress
) -> list[AssembledChain]:
    assembled = []
    for index, chain in enumerate(chains, first_index):
        progress.check_cancelled()
        assembled.append(assemble_chain(network.graph, chain, mapped, network.table, network.edge_rows, index))
    return assembled


def _sort_nodes(nodes: list[Node], pins: Sequence[Pin]) -> tuple[Node, ...]:
    """Return `nodes` with those that have pins first, in the order of `pins`. Nodes with the same pin are merged."""
    pinned: dict[str, Node] = {}
    for node in nodes:
        if node.pin:
            earlier = pinned[node.pin.name].incidences if node.pin.name in pinned else ()
            pinned[node.pin.name] = replace(node, incidences=earlier + node.incidences)
    return (*(pinned[pin.name] for pin in pins if pin.name in pinned), *(node for node in nodes if not node.pin))
