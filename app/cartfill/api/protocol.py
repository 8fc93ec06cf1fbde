"""uvicorn's fast HTTP protocol, with a limit on headers and without upgrades."""

import sys
from typing import Any

from httptools import HttpRequestParser
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

LARGEST_HEAD = 65_536
_FAULT = b'{"field":null,"detail":"the URL and headers are over 65,536 bytes"}'
_TOO_LARGE = (
    b"HTTP/1.1 431 Request Header Fields Too Large\r\ncontent-type: application/json\r\n"
    b"connection: close\r\ncontent-length: %d\r\n\r\n%s" % (len(_FAULT), _FAULT)
)


class Protocol(HttpToolsProtocol):
    _chunk = b""
    _head_bytes: int | None = None
    """Counted while a request's head is unfinished."""

    def data_received(self, data: bytes) -> None:
        self._chunk, was_in_head = data, self._head_bytes is not None
        super().data_received(data)
        # The chunk in which a head starts may also hold the body before it.
        if was_in_head and self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > LARGEST_HEAD:
                self._refuse()

    def on_message_begin(self) -> None:
        self._head_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        is_short = not self._head_bytes and len(self._chunk) < LARGEST_HEAD // 2
        self._head_bytes = None
        if not is_short and len(self._head()) > LARGEST_HEAD:
            self._refuse()
            raise ValueError("headers too large")
        super().on_headers_complete()

    def send_400_response(self, msg: str) -> None:
        if not self.transport.is_closing():
            super().send_400_response(msg)

    def _should_upgrade(self) -> bool:
        return True

    def handle_websocket_upgrade(self) -> None:
        """Parse the request again without its offer, such as curl's of HTTP/2.

        httptools takes the body of any such request for the start of the other protocol.
        """
        stopped: Any = sys.exception()
        if self.scope["method"] == "CONNECT":
            return self.send_400_response("CONNECT is not supported.")
        self.parser = HttpRequestParser(self)
        return self.data_received(self._head(without=b"upgrade") + self._chunk[stopped.args[0] :])

    def _head(self, without: bytes = b"") -> bytes:
        lines = [b"%s: %s\r\n" % header for header in self.headers if header[0] != without]
        method = self.scope.get("method", "").encode()
        return b"%s %s HTTP/1.1\r\n%s\r\n" % (method, self.url, b"".join(lines))

    def _refuse(self) -> None:
        self.transport.write(_TOO_LARGE)
        self.transport.close()
