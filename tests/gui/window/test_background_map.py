"""The background map, tested against a tile server on the loopback interface."""

import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import override
from urllib.parse import parse_qsl, urlsplit

import pytest
from PySide6.QtCore import QBuffer, QPoint
from PySide6.QtGui import QColor, QImage
from PySide6.QtNetwork import QNetworkProxy

from tests.gui.map.service_documents import make_wms_capabilities, make_wmts_capabilities
from tests.gui.window.driver import wait_until


class TileRequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers["User-Agent"]))
        is_capabilities = "capabilities" in self.path.lower()
        body = self.server.capabilities.encode() if is_capabilities else self.server.tile_bytes
        self.send_response(self.server.status_code)
        self.send_header("Cache-Control", "max-age=86400")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    @override
    def log_message(self, *_):
        pass


@pytest.fixture
def server(qapp):
    """A server that responds to every request with a green tile."""
    image, png_buffer = QImage(256, 256, QImage.Format.Format_RGB32), QBuffer()
    image.fill(QColor("lime"))
    image.save(png_buffer, "PNG")
    QNetworkProxy.setApplicationProxy(QNetworkProxy(QNetworkProxy.ProxyType.NoProxy))
    with ThreadingHTTPServer(("127.0.0.1", 0), TileRequestHandler) as server:
        server.requests, server.tile_bytes, server.status_code = [], png_buffer.data().data(), 200
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def enable_background(driver, server):
    def fill_dialog(dialog):
        url_field, base_url = driver.find_widget("url", dialog), f"http://127.0.0.1:{server.server_port}"
        driver.enter_text(url_field, base_url + "/tiles.png")
        driver.click_button("Show", dialog)
        assert "{z}" in dialog.error_label.text()
        driver.enter_text(url_field, base_url + "/{z}/{x}/{y}.png")
        driver.enter_text(driver.find_widget("attribution", dialog), "Test tiles")
        driver.click_button("Show", dialog)

    driver.expect_dialogs(fill_dialog)
    driver.trigger_action("background")


def is_map_green(driver):
    image = driver.map_view.grab().toImage()
    sample_points = (QPoint(x, y) for x in range(70, image.width(), 100) for y in range(45, image.height(), 100))
    return sum(colour.green() < colour.red() + 50 for colour in map(image.pixelColor, sample_points)) < 3


def test_tiles_are_downloaded_only_when_enabled_and_cached_on_disk(driver, open_window, line_project, server):
    driver.load_project(line_project)
    assert driver.map_view.tiles is None
    enable_background(driver, server)
    driver.wait_until_idle(lambda: is_map_green(driver) and not driver.map_view.tiles.has_pending_requests)
    assert all(user_agent.startswith("TrackFit/") for _, user_agent in server.requests)
    tile_keys = [tuple(map(int, re.findall(r"\d+", path))) for path, _ in server.requests]
    assert (14, 8623, 5759) in tile_keys  # the tile of pin Mill Lane, from the published XYZ formula
    assert len(tile_keys) == len(set(tile_keys)) < 30

    second_driver = open_window()
    second_driver.load_project(line_project)
    assert not is_map_green(second_driver)
    enable_background(second_driver, server)
    second_driver.wait_until_idle(
        lambda: is_map_green(second_driver) and not second_driver.map_view.tiles.has_pending_requests
    )
    assert len(server.requests) == len(tile_keys)
    second_driver.trigger_action("background")
    assert not is_map_green(second_driver)


def test_http_error_is_reported_and_not_retried(driver, line_project, server):
    server.status_code = 403
    driver.load_project(line_project)
    enable_background(driver, server)
    status_bar, tile_layer = driver.window.statusBar(), driver.map_view.tiles
    driver.wait_until_idle(
        lambda: "failed to download" in status_bar.currentMessage() and not tile_layer.has_pending_requests
    )
    driver.map_view.grab()
    assert not tile_layer.has_pending_requests


def list_layers(driver, dialog, server, service):
    """Request the layers of `service` in `dialog`, and return their titles."""
    driver.find_widget("service", dialog).setCurrentText(service)
    driver.enter_text(driver.find_widget("url", dialog), f"http://127.0.0.1:{server.server_port}/ows?key=1")
    assert not server.requests
    driver.click_button("List layers", dialog)
    combo = driver.find_widget("service_layer", dialog)
    wait_until(lambda: combo.count() or dialog.error_label.text())
    return [combo.itemText(index) for index in range(combo.count())]


def enable_service(driver, server, service, make_capabilities):
    def select_layer(dialog):
        assert list_layers(driver, dialog, server, service) == ["Aerial <b>2026</b>"]
        driver.click_button("Show", dialog)

    server.capabilities = make_capabilities(f"http://127.0.0.1:{server.server_port}")
    driver.expect_dialogs(select_layer)
    driver.trigger_action("background")


def test_wms_layer_is_requested_by_bounding_box(driver, line_project, server):
    driver.load_project(line_project)
    enable_service(driver, server, "WMS", make_wms_capabilities)
    driver.wait_until_idle(lambda: is_map_green(driver) and not driver.map_view.tiles.has_pending_requests)
    capabilities_query, *queries = (dict(parse_qsl(urlsplit(path).query)) for path, _ in server.requests)
    assert capabilities_query == {"key": "1", "SERVICE": "WMS", "REQUEST": "GetCapabilities"}
    assert {(query["LAYERS"], query["CRS"]) for query in queries} == {("ortho & dop", "EPSG:3857")}
    # The bounds of the XYZ tile 14/8623/5759.
    expected_bbox = pytest.approx([1054219.494, 5948635.289, 1056665.479, 5951081.274], abs=1e-3)
    assert expected_bbox in [list(map(float, query["BBOX"].split(","))) for query in queries]
    assert driver.map_view.tiles.source.attribution == "Survey office"


def test_wmts_layer_is_requested_by_matrix_row_and_column(driver, line_project, server):
    driver.load_project(line_project)
    enable_service(driver, server, "WMTS", make_wmts_capabilities)
    driver.wait_until_idle(lambda: is_map_green(driver) and not driver.map_view.tiles.has_pending_requests)
    assert "/ortho/normal/2026/web/level:14/5759/8623.png" in [path for path, _ in server.requests]


def test_service_exception_of_tile_is_reported(driver, line_project, server):
    server.tile_bytes = (
        b"<ServiceExceptionReport><ServiceException>No licence</ServiceException></ServiceExceptionReport>"
    )
    driver.load_project(line_project)
    enable_service(driver, server, "WMS", make_wms_capabilities)
    driver.wait_until_idle(lambda: "No licence" in driver.window.statusBar().currentMessage())


@pytest.mark.parametrize(("status_code", "expected_error"), [(200, "root element is html"), (404, "Not Found")])
def test_invalid_service_is_reported_in_dialog(driver, server, status_code, expected_error):
    def request_layers(dialog):
        assert list_layers(driver, dialog, server, "WMS") == []
        assert expected_error in dialog.error_label.text()
        driver.click_button("Show", dialog)
        assert "select a layer" in dialog.error_label.text()
        dialog.reject()

    server.capabilities, server.status_code = "<html/>", status_code
    driver.expect_dialogs(request_layers)
    driver.trigger_action("background")
    assert not driver.find_action("background").isChecked()
