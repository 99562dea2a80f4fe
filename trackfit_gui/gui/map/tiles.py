"""The tile background. This module, and with it QtNetwork, is imported only when the user enables a background."""

import math
from collections import OrderedDict
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QPointF, QRectF, Signal
from PySide6.QtGui import QPainter, QPixmap
from PySide6.QtNetwork import QNetworkAccessManager, QNetworkDiskCache, QNetworkReply

from trackfit_gui.gui.drawing.view_transform import ViewTransform
from trackfit_gui.gui.map.capabilities import find_service_exception
from trackfit_gui.gui.map.downloads import read_reply, start_download
from trackfit_gui.gui.map.mercator import WORLD_WIDTH
from trackfit_gui.gui.map.tile_source import TILE_SIZE_PX, TileKey, TileSource
from trackfit_gui.model import TrackFitError

MAX_CACHED_TILE_COUNT = 400  # about 100 MB of memory, which covers several screens at a device pixel ratio of 2
MAX_DISK_CACHE_BYTES = 500 * 2**20
MAX_TILE_BYTES = 5 * 2**20  # a 512-pixel imagery tile is smaller than 1 MB


class TileLayer(QObject):
    """A layer that downloads and draws the tiles of `source`, with an LRU memory cache and a disk cache."""

    request_finished = Signal()
    failed = Signal(str)

    def __init__(self, source: TileSource, cache_directory: Path, parent: QObject) -> None:
        super().__init__(parent)
        self.source = source
        self._pixmaps: OrderedDict[TileKey, QPixmap] = OrderedDict()  # a null pixmap records a failed request
        self._pending_replies: dict[TileKey, QNetworkReply] = {}
        self._network = QNetworkAccessManager(self)
        disk_cache = QNetworkDiskCache(self)
        disk_cache.setCacheDirectory(str(cache_directory))
        disk_cache.setMaximumCacheSize(MAX_DISK_CACHE_BYTES)
        self._network.setCache(disk_cache)

    @property
    def has_pending_requests(self) -> bool:
        return bool(self._pending_replies)

    def draw_tiles(self, painter: QPainter, transform: ViewTransform) -> None:
        """Draw the cached tiles in the viewport of `transform`, and request the missing ones."""
        zoom = self.source.select_zoom(max(round(math.log2(WORLD_WIDTH * transform.x_scale / TILE_SIZE_PX)), 0))
        if zoom is None:
            self._update_requests(set())
            return
        tile_size, half_world = WORLD_WIDTH / 2**zoom, WORLD_WIDTH / 2
        tile_size_px = tile_size * transform.x_scale
        (west, north), (east, south) = transform.from_px(0, 0), transform.from_px(transform.width, transform.height)
        columns = range(math.floor((west + half_world) / tile_size), math.floor((east + half_world) / tile_size) + 1)
        first_row, last_row = int((half_world - north) / tile_size), int((half_world - south) / tile_size)
        visible_keys = set()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)  # antialiased edges show gaps between tiles
        for column in columns:
            for row in range(max(first_row, 0), min(last_row + 1, 2**zoom)):
                key = (zoom, column % 2**zoom, row)
                visible_keys.add(key)
                left, top = map(float, transform.to_px(column * tile_size - half_world, half_world - row * tile_size))
                self._draw_tile(painter, key, QRectF(left, top, tile_size_px, tile_size_px))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._update_requests(visible_keys)

    def close_layer(self) -> None:
        """Abort all pending requests, and schedule this object for deletion."""
        self._update_requests(set())
        self.deleteLater()

    def _draw_tile(self, painter: QPainter, key: TileKey, target: QRectF) -> None:
        """Draw the tile `key` into `target`. If it is not cached, upscale its nearest cached ancestor."""
        zoom, column, row = key
        for levels_up in range(zoom + 1):
            ancestor_key = (zoom - levels_up, column >> levels_up, row >> levels_up)
            if (pixmap := self._pixmaps.get(ancestor_key)) is not None and not pixmap.isNull():
                self._pixmaps.move_to_end(ancestor_key)
                size_px = pixmap.width() / 2**levels_up
                top_left = QPointF(column % 2**levels_up, row % 2**levels_up) * size_px
                painter.drawPixmap(target, pixmap, QRectF(top_left.x(), top_left.y(), size_px, size_px))
                return

    def _update_requests(self, visible_keys: set[TileKey]) -> None:
        """Request the uncached tiles in `visible_keys`, and abort all other pending requests."""
        for key in self._pending_replies.keys() - visible_keys:
            self._pending_replies.pop(key).abort()
        for key in visible_keys - self._pending_replies.keys() - self._pixmaps.keys():
            reply = self._pending_replies[key] = start_download(
                self._network, self.source.format_url(key), MAX_TILE_BYTES
            )
            reply.finished.connect(partial(self._handle_reply, key, reply))

    def _handle_reply(self, key: TileKey, reply: QNetworkReply) -> None:
        reply.deleteLater()
        if self._pending_replies.pop(key, None) is None:
            return
        pixmap = self._pixmaps[key] = QPixmap()
        tile_name = "/".join(map(str, key))
        try:
            content = read_reply(reply)
        except TrackFitError as error:
            self.failed.emit(f"Background tile {tile_name} failed to download: {error}")
        else:
            if not pixmap.loadFromData(content):
                self._network.cache().remove(reply.url())
                self.failed.emit(f"Background tile {tile_name} is not a valid image. {find_service_exception(content)}")
        if len(self._pixmaps) > MAX_CACHED_TILE_COUNT:
            self._pixmaps.popitem(last=False)
        self.request_finished.emit()
