"""The HTTP requests of the background map."""

from PySide6.QtCore import QUrl
from PySide6.QtNetwork import QNetworkAccessManager, QNetworkReply, QNetworkRequest

from trackfit_gui.model import TrackFitError
from trackfit_gui.version import __version__

TIMEOUT_MS = 20_000
USER_AGENT = f"TrackFit/{__version__} (desktop program for railway surveyors)"
_SIZE_ERROR_PROPERTY = "size_error"


def start_download(network: QNetworkAccessManager, url: str, max_bytes: int) -> QNetworkReply:
    """Request `url`, from the cache of `network` if possible. The reply is aborted if it exceeds `max_bytes`."""
    request = QNetworkRequest(QUrl(url))
    request.setHeader(QNetworkRequest.KnownHeaders.UserAgentHeader, USER_AGENT)
    request.setAttribute(
        QNetworkRequest.Attribute.CacheLoadControlAttribute, QNetworkRequest.CacheLoadControl.PreferCache
    )
    request.setTransferTimeout(TIMEOUT_MS)
    reply = network.get(request)

    def enforce_size_limit(received_bytes: int, total_bytes: int) -> None:
        if max(received_bytes, total_bytes) > max_bytes:
            reply.setProperty(_SIZE_ERROR_PROPERTY, f"The response exceeds the limit of {max_bytes >> 20} MB.")
            reply.abort()

    reply.downloadProgress.connect(enforce_size_limit)
    return reply


def read_reply(reply: QNetworkReply) -> bytes:
    """Return the body of the finished `reply`. Raise `TrackFitError` if the download failed."""
    if reply.property(_SIZE_ERROR_PROPERTY) or reply.error() != QNetworkReply.NetworkError.NoError:
        raise TrackFitError(reply.property(_SIZE_ERROR_PROPERTY) or reply.errorString())
    return bytes(reply.readAll().data())
