"""The dialog that selects an XYZ, WMS or WMTS server. The background map is always off at start-up."""

from dataclasses import replace
from functools import partial

from PySide6.QtNetwork import QNetworkAccessManager, QNetworkReply
from PySide6.QtWidgets import QComboBox, QDialogButtonBox, QLineEdit, QSpinBox

from trackfit_gui.gui.actions import Actions
from trackfit_gui.gui.jobs import JobRunner, format_error
from trackfit_gui.gui.map.capabilities import ServiceLayer, build_capabilities_url, parse_capabilities
from trackfit_gui.gui.map.downloads import read_reply, start_download
from trackfit_gui.gui.map.tile_source import MAX_ZOOM, TileSource, list_zoom_levels
from trackfit_gui.gui.map.tiles import TileLayer
from trackfit_gui.gui.widgets.fields import configure_widget, create_button, create_hbox
from trackfit_gui.gui.widgets.form_dialog import FormDialog
from trackfit_gui.model import TrackFitError

DESCRIPTION = (
    "The visible tiles are downloaded from this server and cached on this computer. The requests disclose the viewed "
    "area to the server. Comply with its terms of use."
)
OPENSTREETMAP = TileSource(
    url="https://tile.openstreetmap.org/{z}/{x}/{y}.png",
    attribution="© OpenStreetMap contributors",
    levels=list_zoom_levels(19),
)
XYZ = "XYZ"
URL_PLACEHOLDERS = {
    XYZ: "https://…/{z}/{x}/{y}.png",
    "WMS": "https://…/wms",
    "WMTS": "https://…/wmts or https://…/WMTSCapabilities.xml",
}
MAX_CAPABILITIES_BYTES = 50 * 2**20  # a national service with thousands of layers returns about 10 MB
_SERVICE_KEY = "tiles/service"
_MAX_ZOOM_KEY = "tiles/deepest"  # the key in existing `window.ini` files


class BackgroundDialog(FormDialog):
    """The fields of a background map. Each service has its own saved server, which is contacted only on request."""

    def __init__(self, actions: Actions) -> None:
        super().__init__(actions.window, "Background map", DESCRIPTION, "Show")
        self.setMinimumWidth(560)
        self._preferences, self._jobs, self._network = actions.preferences, JobRunner(self), QNetworkAccessManager(self)
        self._layers: list[ServiceLayer] = []
        self._reply: QNetworkReply | None = None
        self._service_combo = configure_widget(QComboBox(), "service")
        self._service_combo.addItems(list(URL_PLACEHOLDERS))
        self._service_combo.setCurrentText(self._preferences.get_text(_SERVICE_KEY, XYZ))
        self._url_field = configure_widget(QLineEdit(), "url")
        self._layer_combo = configure_widget(QComboBox(minimumContentsLength=20), "service_layer")
        self._layer_combo.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self._layer_row = create_hbox(self._layer_combo, create_button("List layers", self._request_layers))
        self._layer_row.setStretch(0, 1)
        self._attribution_field = configure_widget(
            QLineEdit(placeholderText="Shown in the corner of the map"), "attribution"
        )
        zoom_tooltip = "The highest zoom level that the server provides. Beyond it, tiles are upscaled."
        self._zoom_field = configure_widget(QSpinBox(minimum=0, maximum=MAX_ZOOM), "max_zoom", zoom_tooltip)
        saved_zoom = self._preferences.get_text(_MAX_ZOOM_KEY)
        self._zoom_field.setValue(
            min(int(saved_zoom), MAX_ZOOM) if saved_zoom.isdecimal() else max(OPENSTREETMAP.levels)
        )
        self.form.addRow("Service", self._service_combo)
        self.form.addRow("URL", self._url_field)
        self.form.addRow("Layer", self._layer_row)
        self.form.addRow("Attribution", self._attribution_field)
        self.form.addRow("Maximum zoom", self._zoom_field)
        preset_button = create_button("Use OpenStreetMap", self._select_openstreetmap)
        self.button_box.addButton(preset_button, QDialogButtonBox.ButtonRole.ResetRole)
        self._service_combo.currentIndexChanged.connect(self._restore_fields)
        self._url_field.textChanged.connect(self._clear_layers)
        self._layer_combo.currentIndexChanged.connect(self._update_attribution)
        self.finished.connect(self._abort_request)
        self._restore_fields()

    def build_source(self) -> TileSource:
        """Return the source that the fields describe. Raise `TrackFitError` if they are incomplete or invalid."""
        url, attribution = self._url_field.text().strip(), self._attribution_field.text().strip()
        if self._service == XYZ:
            source = TileSource(url=url, attribution=attribution, levels=list_zoom_levels(self._zoom_field.value()))
        elif self._layer:
            source = replace(self._layer.source, attribution=attribution)
        else:
            raise TrackFitError("Enter the URL, click “List layers”, and select a layer.")
        if not attribution:
            raise TrackFitError("The attribution is empty. Enter the attribution that the tile provider requires.")
        return source

    def store_fields(self) -> None:
        for key, value in {
            _SERVICE_KEY: self._service,
            _MAX_ZOOM_KEY: str(self._zoom_field.value()),
            self._get_key("url"): self._url_field.text().strip(),
            self._get_key("attribution"): self._attribution_field.text().strip(),
            self._get_key("layer"): self._layer.name if self._layer else "",
        }.items():
            self._preferences.set_value(key, value)

    @property
    def _service(self) -> str:
        return self._service_combo.currentText()

    @property
    def _layer(self) -> ServiceLayer | None:
        index = self._layer_combo.currentIndex()
        return self._layers[index] if 0 <= index < len(self._layers) else None

    def _get_key(self, field_name: str) -> str:
        return f"{'tiles' if self._service == XYZ else self._service.lower()}/{field_name}"

    def _restore_fields(self) -> None:
        self._clear_layers()
        self._url_field.setPlaceholderText(URL_PLACEHOLDERS[self._service])
        self._url_field.setText(self._preferences.get_text(self._get_key("url")))
        self._attribution_field.setText(self._preferences.get_text(self._get_key("attribution")))
        self.form.setRowVisible(self._layer_row, self._service != XYZ)
        self.form.setRowVisible(self._zoom_field, self._service == XYZ)

    def _select_openstreetmap(self) -> None:
        self._service_combo.setCurrentText(XYZ)
        self._url_field.setText(OPENSTREETMAP.url)
        self._attribution_field.setText(OPENSTREETMAP.attribution)
        self._zoom_field.setValue(max(OPENSTREETMAP.levels))

    def _abort_request(self) -> None:
        self._jobs.cancel_jobs("parse")
        reply, self._reply = self._reply, None
        if reply:
            reply.abort()

    def _clear_layers(self) -> None:
        self._abort_request()
        self._layers = []
        self._layer_combo.clear()
        self._layer_combo.setPlaceholderText("")
        self.set_error("")

    def _request_layers(self) -> None:
        self._clear_layers()
        with self.catch_errors():
            url = build_capabilities_url(self._service, self._url_field.text().strip())
            self._reply = start_download(self._network, url, MAX_CAPABILITIES_BYTES)
            self._reply.finished.connect(partial(self._parse_reply, self._reply))
            self._layer_combo.setPlaceholderText("Loading…")

    def _parse_reply(self, reply: QNetworkReply) -> None:
        if reply is self._reply:
            try:
                document = read_reply(reply)
            except TrackFitError as error:
                self._show_request_error(error)
            else:
                self._jobs.start_job(
                    "parse",
                    lambda _: parse_capabilities(document),
                    self._show_layers,
                    on_error=self._show_request_error,
                )

    def _show_request_error(self, error: Exception) -> None:
        self._clear_layers()
        self.set_error(f"The layers cannot be listed. {format_error(error)}")

    def _show_layers(self, layers: list[ServiceLayer]) -> None:
        self._layers, saved_name = layers, self._preferences.get_text(self._get_key("layer"))
        self._layer_combo.addItems([layer.title for layer in layers])
        self._layer_combo.setCurrentIndex(next((i for i, layer in enumerate(layers) if layer.name == saved_name), 0))

    def _update_attribution(self) -> None:
        if self._layer and self._layer.source.attribution:
            self._attribution_field.setText(self._layer.source.attribution)


def prompt_tile_layer(actions: Actions) -> TileLayer | None:
    """Prompt for a tile server, store it in the preferences, and return its layer. Return None on cancellation."""
    dialog = BackgroundDialog(actions)
    if not dialog.run_modal(dialog.build_source):
        return None
    dialog.store_fields()
    tile_layer = TileLayer(dialog.build_source(), actions.preferences.tile_cache_directory, actions)
    tile_layer.failed.connect(actions.session.status_reported)
    return tile_layer
