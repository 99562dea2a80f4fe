"""Parsing of WMS and WMTS capabilities. No request is sent."""

import random
from contextlib import suppress
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.gui.map.service_documents import make_wms_capabilities, make_wmts_capabilities
from trackfit_gui.gui.map.capabilities import parse_capabilities
from trackfit_gui.model import TrackFitError

BASE_URL = "http://127.0.0.1"


def parse_query(layer, key):
    return dict(parse_qsl(urlsplit(layer.source.format_url(key)).query, keep_blank_values=True))


def test_wms_1_1_request_uses_srs_and_keeps_server_parameters():
    (layer,) = parse_capabilities(make_wms_capabilities(BASE_URL, "1.1.1").encode())
    assert parse_query(layer, (1, 1, 0)) == {
        "map": "a.map",
        "SERVICE": "WMS",
        "VERSION": "1.1.1",
        "REQUEST": "GetMap",
        "LAYERS": "ortho & dop",
        "STYLES": "",
        "SRS": "EPSG:3857",
        "BBOX": "0.0000,0.0000,20037508.3428,20037508.3428",
        "WIDTH": "256",
        "HEIGHT": "256",
        "FORMAT": "image/png",
        "TRANSPARENT": "TRUE",
    }


@pytest.mark.parametrize("tile_size_px", [256, 512])
def test_wmts_key_value_request_names_matrix_of_zoom_level(tile_size_px):
    (layer,) = parse_capabilities(
        make_wmts_capabilities(BASE_URL, is_restful=False, tile_size_px=tile_size_px).encode()
    )
    query = parse_query(layer, (9, 3, 4))
    assert [query[name] for name in ("TILEMATRIX", "TILECOL", "TILEROW", "TIME")] == ["level:9", "3", "4", "2026"]
    assert [layer.source.select_zoom(zoom) for zoom in (6, 7, 12, 22)] == [None, 8, 12, 18]


def test_wmts_with_other_origin_is_refused():
    with pytest.raises(TrackFitError, match="standard Web Mercator grid"):
        parse_capabilities(make_wmts_capabilities(BASE_URL, top_left="600000 6200000").encode())


@pytest.mark.parametrize("make_capabilities", [make_wms_capabilities, make_wmts_capabilities])
def test_damaged_document_gives_layers_or_clear_error(make_capabilities):
    document, rng, parsed_count = make_capabilities(BASE_URL).encode(), random.Random(0), 0
    for _ in range(200):
        start = rng.randrange(len(document))
        with suppress(TrackFitError):
            parsed_count += len(parse_capabilities(document[:start] + document[start + rng.randint(1, 12) :]))
    assert 0 < parsed_count < 200
