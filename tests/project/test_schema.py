"""Compare the model with the JSON and array bytes of project files, which these tests parse without the schema."""

import json
import math
import zipfile
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from trackfit_gui.model import (
    ChainageInterval,
    ConstraintKind,
    CoordinateSystem,
    FixQuality,
    FixStatus,
    HeightDatum,
    Method,
    PinStatus,
    SectionFailure,
    SectionPlan,
    StopReason,
    TrackFitError,
    WarningKind,
    WarningMessage,
)
from trackfit_gui.model.layers import LayerTexts, Raster
from trackfit_gui.project import Project, edits, open_project, save_project
from trackfit_gui.project.schema import enums, migrations

DATA_DIRECTORY = Path(__file__).parent / "data"

# The model attribute for each (parent key, stored key) whose name differs from the stored key.
MODEL_ATTRIBUTES = {
    ("held", "at"): "position",
    ("held", "foot"): "anchor",
    ("held", "leeway_m"): "max_shift_m",
    ("matches", "use"): "status",
    ("matches", "seen_offset_m"): "corrected_offset_m",
    ("uses", "use"): "status",
}

STORED_ENUM_VALUES = {
    HeightDatum.UNKNOWN: "unknown",
    HeightDatum.ELLIPSOID: "ellipsoid",
    HeightDatum.SEA_LEVEL: "sea level",
    Method.CS: "cs",
    Method.MPMOPT: "mpmopt",
    Method.DCOPT: "dcopt",
    Method.ALLOPT: "allopt",
    StopReason.SETTING_ERROR_REACHED: "reached the setting error",
    StopReason.NOISE_FLOOR: (
        "the setting error is below the noise in the fixes, so more vertices would only follow the noise"
    ),
    StopReason.NO_IMPROVEMENT: "a new vertex lowered AD by less than 1%",
    StopReason.TOO_FEW_FIXES: "there are too few fixes for more vertices",
    StopReason.CONVERGED: "converged",
    StopReason.ITERATION_LIMIT: "iteration limit",
    ConstraintKind.RADIUS: "radius",
    ConstraintKind.TRANSITION_LENGTH: "transition_length",
    ConstraintKind.STRAIGHT: "straight",
    ConstraintKind.MERGE: "merge",
    ConstraintKind.SPLIT: "split",
    ConstraintKind.INSERT: "insert",
    ConstraintKind.DELETE: "delete",
    ConstraintKind.MIN_LENGTH: "min_length",
    ConstraintKind.POINT: "point",
    PinStatus.USED: "used",
    PinStatus.REJECTED: "rejected",
    PinStatus.CHECK_POINT: "check point",
    WarningKind.UNSPECIFIED: "unspecified",
    WarningKind.FILE_CONTENT: "file_content",
    WarningKind.SKIPPED_INPUT: "skipped_input",
    WarningKind.UNUSED_PIN: "unused_pin",
    WarningKind.REPEATED_PIN: "repeated_pin",
    WarningKind.TRACK_CHANGE: "track_change",
    WarningKind.UNUSED_PASS: "unused_pass",
    WarningKind.UNUSED_CANT: "unused_cant",
    WarningKind.TOPOLOGY: "topology",
    WarningKind.OTHER_TRACK: "other_track",
    WarningKind.UNMAPPED_TRACK: "unmapped_track",
    WarningKind.HEIGHT_DATUM: "height_datum",
    WarningKind.HEIGHT_TOLERANCE: "height_tolerance",
    WarningKind.MODIFIED_MAP: "modified_map",
    WarningKind.VERTEX_OVERRIDE: "vertex_override",
    WarningKind.UNMATCHED_OVERRIDE: "unmatched_override",
}


def read_document(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("project.json"), parse_constant=pytest.fail)


def write_document(path, document):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("project.json", json.dumps(document))


def assert_matches_file(project, path, *, require_all_fields=False):
    """Assert that each value in the file at `path` equals the corresponding value of `project`."""

    def compare_values(actual, stored, keys):
        if isinstance(actual, WarningMessage) and isinstance(stored, dict):
            assert stored == {"text": actual, "kind": STORED_ENUM_VALUES[actual.kind], "subject": actual.subject}, keys
        elif isinstance(stored, dict):
            attributes = {key: MODEL_ATTRIBUTES.get((keys[-1], key), key) for key in stored}
            if require_all_fields:
                assert set(attributes.values()) == {field.name for field in fields(actual) if field.compare}, keys
            for key, attribute in attributes.items():
                compare_values(getattr(actual, attribute), stored[key], (*keys, key))
        elif isinstance(actual, np.ndarray):
            member_name, start, value_count, repeat_count = stored
            member = np.frombuffer(archive.read(member_name), "<" + member_name.rpartition(".")[2])
            expected = np.repeat(member[start : start + value_count], repeat_count)
            np.testing.assert_array_equal(actual, expected, err_msg=str(keys), strict=True)
        elif isinstance(actual, frozenset):
            assert sorted(actual) == stored, keys
        elif isinstance(stored, list):
            assert isinstance(actual, tuple), keys
            for actual_item, stored_item in zip(actual, stored, strict=True):
                compare_values(actual_item, stored_item, keys)
        elif isinstance(actual, Enum):
            assert STORED_ENUM_VALUES[actual] == stored, keys
        elif isinstance(actual, float) and not math.isfinite(actual):
            assert str(actual) == stored, keys
        else:
            assert actual == stored, keys

    with zipfile.ZipFile(path) as archive:
        compare_values(project, read_document(path)["project"], ("project",))


def assign_distinct_values(value, counter):
    """Return `value` with each scalar field changed, so that a dropped or swapped field fails a comparison."""
    if is_dataclass(value):
        changes = {field.name: assign_distinct_values(getattr(value, field.name), counter) for field in fields(value)}
        return replace(value, **changes)
    match value:
        case tuple():
            return tuple(assign_distinct_values(item, counter) for item in value)
        case Enum():
            return list(type(value))[-1]
        case bool():
            return not value
        case WarningMessage():
            return WarningMessage(f"{value} {next(counter)}", WarningKind.OTHER_TRACK, f"subject {next(counter)}")
        case str():
            return f"{value} {next(counter)}"
        case float():
            return value + next(counter) * 1e-6
    return value


@pytest.fixture
def populated_project():
    """A version 1 project with a value in each optional field and collection."""
    project = open_project(DATA_DIRECTORY / "version_1_line.trackfit")
    survey = replace(project.survey, warnings=("warning",), transformations=("transformation",))
    system = CoordinateSystem(crs="EPSG:2056")
    survey = replace(survey, passes=tuple(replace(item, coordinate_system=system) for item in survey.passes))
    project = replace(project, selected_system=system)
    pins = tuple(replace(pin, height_m=480.0, offset_m=2.5, km=1.0, coordinate_system=system) for pin in project.pins)
    plans = (SectionPlan(start_pin="A", end_pin="B", name="Up", passes=("pass1",)),)
    settings = replace(project.settings, setting_error_m=0.3, raw=True, height_tolerance_m=math.inf)
    track_map = project.result.track_map
    (section,) = track_map.sections
    gaps, freeform = (ChainageInterval(start_m=1.0, end_m=2.0),), (ChainageInterval(start_m=3.0, end_m=4.0),)
    fit = replace(section.fit, setting_error_m=0.3, ad_m=math.nan, gaps=gaps, freeform=freeform)
    track_map = replace(
        track_map,
        sections=(replace(section, fit=fit), replace(section, fit=None)),
        provenance=replace(
            track_map.provenance,
            inputs=("input",),
            transformations=("transformation",),
            input_system=system,
            project_system=system,
        ),
        failures=(SectionFailure(section="A-B", reason="no pass"),),
        warnings=("warning",),
        sources=("source",),
    )
    result = replace(project.result, track_map=track_map)
    texts = LayerTexts(texts=("text",), lat=np.array([47.0]), lon=np.array([9.0]))
    raster = Raster(path="image.tif", value_range=(0.0, 255.0))
    layers = tuple(replace(layer, texts=texts, raster=raster, coordinate_system=system) for layer in project.layers)
    project = replace(project, layers=layers, survey=survey, pins=pins, plans=plans, settings=settings, result=result)
    return assign_distinct_values(project, count(1))


@pytest.fixture(params=["version_1_line.trackfit", "version_1_station.trackfit"])
def version_1_path(request):
    return DATA_DIRECTORY / request.param


def test_open_project_reads_every_version_1_field(version_1_path):
    project = open_project(version_1_path)
    assert_matches_file(project, version_1_path)
    assert not project.stale


def test_save_project_preserves_every_version_1_field(version_1_path, tmp_path):
    save_project(open_project(version_1_path), tmp_path / "copy.trackfit")
    assert_matches_file(open_project(tmp_path / "copy.trackfit"), version_1_path)


def test_version_1_warnings_are_migrated_to_typed_warnings(tmp_path):
    texts = ["Section A: B: fixes of pass2 ran on another track, and were left out.", "a.gpx: The file is truncated."]
    track_map = {"sections": [], "pins": [], "warnings": texts}
    survey = {"warnings": texts[1:]}
    content = {"survey": survey, "result": {"track_map": track_map, "inputs": {"survey": survey}}}
    write_document(tmp_path / "old.trackfit", {"format": "trackfit-project", "version": 1, "project": content})
    project = open_project(tmp_path / "old.trackfit")
    assert project.survey.warnings == project.result.inputs.survey.warnings == (texts[1],)
    assert [(warning, warning.kind, warning.subject) for warning in project.result.track_map.warnings] == [
        (texts[0], WarningKind.OTHER_TRACK, "A: B"),
        (texts[1], WarningKind.UNSPECIFIED, None),
    ]


def test_every_model_field_is_stored_and_restored(populated_project, tmp_path):
    path = tmp_path / "populated.trackfit"
    save_project(populated_project, path)
    assert_matches_file(populated_project, path, require_all_fields=True)
    assert_matches_file(open_project(path), path)


@pytest.mark.parametrize(
    ("enum_type", "table"),
    [
        (HeightDatum, enums.HEIGHT_DATUMS),
        (Method, enums.METHODS),
        (StopReason, enums.STOP_REASONS),
        (WarningKind, enums.WARNING_KINDS),
    ],
)
def test_every_enum_member_has_a_fixed_stored_value(enum_type, table):
    for member in enum_type:
        assert table.encode_member(member) == STORED_ENUM_VALUES[member]
        assert table.decode_member(STORED_ENUM_VALUES[member]) is member


def test_integer_codes_in_stored_arrays_are_fixed():
    statuses = (
        FixStatus.USED,
        FixStatus.MANUALLY_EXCLUDED,
        FixStatus.OUTSIDE_SECTIONS,
        FixStatus.HALT,
        FixStatus.OUTLIER,
        FixStatus.OTHER_TRACK,
        FixStatus.DUPLICATE,
        FixStatus.INTERPOLATED,
        FixStatus.NOT_ON_BOARD,
        FixStatus.SUPERSEDED,
    )
    assert statuses == tuple(range(len(FixStatus)))
    assert (FixQuality.UNKNOWN, FixQuality.SINGLE, FixQuality.DIFFERENTIAL) == (0, 1, 2)
    assert (FixQuality.RTK_FLOAT, FixQuality.RTK_FIXED, FixQuality.DEAD_RECKONING) == (3, 4, 5)


def test_save_project_accepts_numpy_scalars_paths_and_surrogates(tmp_path):
    project = open_project(DATA_DIRECTORY / "version_1_line.trackfit")
    project = edits.change_pin(project, "P2", km=np.float32(1.5), surveyed=np.False_, source=Path("\udce4.csv"))
    save_project(edits.change_pin(project, "P2", kind="nan", sigma_m=np.float64(0.25)), tmp_path / "line.trackfit")
    pin = open_project(tmp_path / "line.trackfit").pins[1]
    assert (pin.km, pin.surveyed, pin.source, pin.kind, pin.sigma_m) == (1.5, False, "\udce4.csv", "nan", 0.25)


def test_omitted_keys_take_their_defaults(tmp_path):
    write_document(tmp_path / "empty.trackfit", {"format": "trackfit-project", "version": 1, "project": {}})
    project = open_project(tmp_path / "empty.trackfit")
    assert (project.survey.passes, project.settings.tolerance_m, project.result) == ((), 0.1, None)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"settings": {"tolerance": 1}}, "unknown field `tolerance`"),
        ({"settings": {"method": "spline"}}, "invalid enum value 'spline'"),
        ({"pins": [{"name": "A", "lat": "north", "lon": 9}]}, r"pins\[0\]\.lat"),
        ({"pins": [{"name": "A", "lat": 47}]}, "missing required field `lon`"),
    ],
)
def test_open_project_names_the_invalid_key(tmp_path, content, cause):
    write_document(tmp_path / "invalid.trackfit", {"format": "trackfit-project", "version": 1, "project": content})
    with pytest.raises(TrackFitError, match=cause):
        open_project(tmp_path / "invalid.trackfit")


def test_open_project_applies_migrations_in_version_order(tmp_path, monkeypatch):
    path, version = tmp_path / "old.trackfit", migrations.FORMAT_VERSION
    save_project(Project(required_m=1.0), path)
    monkeypatch.setattr(migrations, "FORMAT_VERSION", version + 3)
    monkeypatch.setitem(migrations.MIGRATIONS, version + 2, lambda content: {"required_m": content["accuracy_m"] * 2})
    monkeypatch.setitem(migrations.MIGRATIONS, version, lambda content: {"accuracy_m": content["required_m"] + 1})
    assert open_project(path).required_m == 4.0
