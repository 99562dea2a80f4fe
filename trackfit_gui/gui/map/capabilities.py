"""The layers in the capabilities document of a WMS (1.1.1 or 1.3.0) or WMTS (1.0.0) server, as tile sources."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

lazy from lxml import etree

from trackfit_gui.gui.map.mercator import WORLD_WIDTH
from trackfit_gui.gui.map.tile_source import MAX_ZOOM, TILE_SIZE_PX, TileSource, check_http_url
from trackfit_gui.model import TrackFitError

WEB_MERCATOR_CODES = ("3857", "900913", "102100")  # the EPSG code, and two aliases that older servers use
IMAGE_FORMATS = ("image/png", "image/jpeg")  # in order of preference: only PNG has transparency
WMTS_PIXEL_SIZE_M = 0.00028  # defines the scale denominator of a tile matrix
MAX_PYRAMID_ERROR = 1e-5  # relative; servers round the scale and the origin of the standard pyramid
XLINK_HREF = "{http://www.w3.org/1999/xlink}href"


class ServiceLayer(NamedTuple):
    name: str
    title: str
    source: TileSource


def build_capabilities_url(service: str, url: str) -> str:
    """Return the URL of the capabilities of `service`, "WMS" or "WMTS", at `url`, which may already be that URL."""
    check_http_url(url)
    try:
        is_document = urlsplit(url).path.lower().endswith(".xml")
    except ValueError as error:
        raise TrackFitError(f"The URL “{url}” is invalid: {error}.") from error
    return url if is_document else _set_query(url, {"SERVICE": service, "REQUEST": "GetCapabilities"})


def parse_capabilities(document: bytes) -> list[ServiceLayer]:
    """Return the layers of `document` that are available in Web Mercator. Raise `TrackFitError` if there are none."""
    try:
        root = _parse_xml(document)
        if (root_name := etree.QName(root).localname) in ("WMS_Capabilities", "WMT_MS_Capabilities"):
            layers = list(_iter_wms_layers(root))
        elif root_name == "Capabilities":
            layers = list(_iter_wmts_layers(root))
        else:
            reason = find_service_exception(document) or f"Its root element is {root_name}."
            raise TrackFitError(f"The response is not a WMS or WMTS capabilities document. {reason}")
    except (etree.XMLSyntaxError, ValueError) as error:
        raise TrackFitError(f"The response is not a valid capabilities document: {error}") from error
    if not layers:
        raise TrackFitError("The server has no PNG or JPEG layer in the standard Web Mercator grid (EPSG:3857).")
    return layers


def find_service_exception(document: bytes) -> str:
    """Return the message of the OGC exception report `document`, or "" if it is something else."""
    try:
        elements = _parse_xml(document).iter("{*}ServiceException", "{*}ExceptionText")
    except etree.XMLSyntaxError:
        return ""
    return " ".join(word for element in elements for word in (element.text or "").split())[:300]


def _iter_wms_layers(root: Any) -> Iterator[ServiceLayer]:
    version, request = root.get("version", "1.3.0"), "Capability/Request/GetMap"
    resources = _find_all(root, f"{request}/DCPType/HTTP/Get/OnlineResource")
    formats = _list_texts(root, f"{request}/Format")
    image_format = next((name for name in IMAGE_FORMATS if name in formats), None)
    if not (resources and image_format):
        return
    crs_key = "CRS" if version.startswith("1.3") else "SRS"
    for layer in root.iter("{*}Layer"):
        lineage = [layer, *layer.iterancestors("{*}Layer")]  # a layer inherits coordinate systems and attribution
        systems = (name for element in lineage for text in _list_texts(element, crs_key) for name in text.split())
        if (name := _get_text(layer, "Name")) and (crs := next(filter(_is_web_mercator, systems), None)):
            parameters = {"SERVICE": "WMS", "VERSION": version, "REQUEST": "GetMap", "LAYERS": name, "STYLES": ""}
            parameters |= {crs_key: crs, "BBOX": "{bbox}", "WIDTH": TILE_SIZE_PX, "HEIGHT": TILE_SIZE_PX}
            parameters |= {"FORMAT": image_format, "TRANSPARENT": str(image_format == "image/png").upper()}
            attributions = (_get_text(element, "Attribution/Title") for element in lineage)
            source = TileSource(
                url=_set_query(resources[0].get(XLINK_HREF, ""), parameters),
                attribution=next(filter(None, attributions), _get_text(root, "Service/Title")),
            )
            yield ServiceLayer(name, _get_text(layer, "Title") or name, source)


def _iter_wmts_layers(root: Any) -> Iterator[ServiceLayer]:
    levels_by_set = {
        _get_text(matrix_set, "Identifier"): dict(_iter_standard_levels(matrix_set))
        for matrix_set in _find_all(root, "Contents/TileMatrixSet")
        if _is_web_mercator(_get_text(matrix_set, "SupportedCRS"))
    }
    attribution = _get_text(root, "ServiceProvider/ProviderName") or _get_text(root, "ServiceIdentification/Title")
    for layer in _find_all(root, "Contents/Layer"):
        set_names = _list_texts(layer, "TileMatrixSetLink/TileMatrixSet")
        set_name = max(set_names, key=lambda name: len(levels_by_set.get(name, ())), default="")
        if (levels := levels_by_set.get(set_name)) and (url := _build_wmts_template(root, layer, set_name)):
            name = _get_text(layer, "Identifier")
            source = TileSource(url=url, attribution=attribution, levels=levels)
            yield ServiceLayer(name, _get_text(layer, "Title") or name, source)


def _iter_standard_levels(matrix_set: Any) -> Iterator[tuple[int, str]]:
    """Yield the zoom level and the quoted identifier of each matrix of `matrix_set` that is in the standard pyramid."""
    for matrix in _find_all(matrix_set, "TileMatrix"):
        width_px, height_px, scale = (
            float(_get_text(matrix, name)) for name in ("TileWidth", "TileHeight", "ScaleDenominator")
        )
        west, north = map(float, _get_text(matrix, "TopLeftCorner").split())
        for zoom in range(MAX_ZOOM + 1):
            widths = (width_px * scale * WMTS_PIXEL_SIZE_M * 2**zoom, -2 * west, 2 * north)
            is_standard = all(math.isclose(width, WORLD_WIDTH, rel_tol=MAX_PYRAMID_ERROR) for width in widths)
            if is_standard and width_px == height_px:
                yield zoom, quote(_get_text(matrix, "Identifier"), safe=":")


def _build_wmts_template(root: Any, layer: Any, set_name: str) -> str:
    """Return the RESTful or else the key-value URL template of `layer`, in its default style, or "" if it has none."""
    styles = sorted(_find_all(layer, "Style"), key=lambda style: style.get("isDefault") != "true")
    values = {
        _get_text(dimension, "Identifier"): _get_text(dimension, "Default") or _get_text(dimension, "Value")
        for dimension in _find_all(layer, "Dimension")
    }
    values |= {"Layer": _get_text(layer, "Identifier"), "Style": _get_text(styles[0], "Identifier") if styles else ""}
    values |= {"TileMatrixSet": set_name, "TileMatrix": "{z}", "TileRow": "{y}", "TileCol": "{x}"}
    resources = _find_all(layer, "ResourceURL[@resourceType='tile']")
    if resources := [resource for resource in resources if resource.get("format", "").startswith(IMAGE_FORMATS)]:
        quoted = {name.lower(): quote(value, safe="{}:") for name, value in values.items()}
        return re.sub(
            r"\{(\w+)\}", lambda match: quoted.get(match[1].lower(), match[0]), resources[0].get("template", "")
        )
    formats = [name for name in _list_texts(layer, "Format") if name.startswith(IMAGE_FORMATS)]
    for endpoint in _find_all(root, "OperationsMetadata/Operation[@name='GetTile']/DCP/HTTP/Get"):
        if formats and "KVP" in (_list_texts(endpoint, "Constraint/AllowedValues/Value") or ["KVP"]):
            parameters = {"Service": "WMTS", "Request": "GetTile", "Version": "1.0.0", "Format": formats[0], **values}
            return _set_query(endpoint.get(XLINK_HREF, ""), {name.upper(): value for name, value in parameters.items()})
    return ""


def _is_web_mercator(crs_name: str) -> bool:
    return crs_name.replace("/", ":").rpartition(":")[2] in WEB_MERCATOR_CODES


def _set_query(url: str, parameters: Mapping[str, object]) -> str:
    """Return `url` with `parameters`, whose upper-case names replace those in any case. Other parameters are kept."""
    parts = urlsplit(url)
    kept = [pair for pair in parse_qsl(parts.query, keep_blank_values=True) if pair[0].upper() not in parameters]
    return parts._replace(query=urlencode([*kept, *parameters.items()], safe="{}:/,", quote_via=quote)).geturl()


def _parse_xml(document: bytes) -> Any:
    return etree.fromstring(document, etree.XMLParser(resolve_entities=False, no_network=True))


def _find_all(element: Any, path: str) -> list[Any]:
    """Return the elements at `path`, in any namespace."""
    return element.findall("/".join(f"{{*}}{step}" for step in path.split("/")))


def _list_texts(element: Any, path: str) -> list[str]:
    return [(child.text or "").strip() for child in _find_all(element, path)]


def _get_text(element: Any, path: str) -> str:
    return next(iter(_list_texts(element, path)), "")
