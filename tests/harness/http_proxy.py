"""An HTTP proxy between two loopback ports that fails chosen requests, before or after they take effect."""

import threading
from contextlib import closing, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self

from harness.system import LOOPBACK

_FRAMING = ("connection", "content-length", "transfer-encoding")


@dataclass(eq=False)
class Failure:
    """What happens to the next `times` requests with one of `methods`. With no `status` their connection is closed."""

    methods: tuple[str, ...]
    delivered: bool
    status: int | None
    times: int = 1
    struck: int = 0
    done: threading.Event = field(default_factory=threading.Event)


class HttpProxy:
    """Headers pass unchanged, `Host` too, so signatures stay valid. Requests must have a length."""

    def __init__(self, target_port: int) -> None:
        self._failure: Failure | None = None
        self._guard = threading.Lock()
        relay = self._relay

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def handle(self) -> None:
                with (
                    suppress(OSError, HTTPException),
                    closing(HTTPConnection(LOOPBACK, target_port, 60)) as self.onward,
                ):
                    super().handle()

            def do_GET(self) -> None:
                relay(self, self.onward)

            do_HEAD = do_PUT = do_POST = do_DELETE = do_GET

            def log_message(self, *_: object, **__: object) -> None:
                pass

        self._server = ThreadingHTTPServer((LOOPBACK, 0), Handler)
        self._server.socket.listen(128)
        self.port: int = self._server.server_address[1]

    def inflict(self, failure: Failure, timeout: float) -> bool:
        """Keeps a failure up until it is spent, or for `timeout` seconds. Tells whether it met a request."""
        self._failure = failure
        failure.done.wait(timeout)
        with self._guard:
            self._failure = None
            return failure.struck > 0

    def _take_failure(self, method: str) -> Failure | None:
        with self._guard:
            failure = self._failure
            if not failure or method not in failure.methods or failure.done.is_set():
                return None
            failure.struck += 1
            if failure.struck == failure.times:
                failure.done.set()
            return failure

    def _relay(self, request: BaseHTTPRequestHandler, onward: HTTPConnection) -> None:
        length = int(request.headers.get("Content-Length", 0))
        body = request.rfile.read(length)
        if len(body) < length:
            raise ConnectionResetError("the client left in the middle of a request")
        failure = self._take_failure(request.command)
        if not failure or failure.delivered:
            onward.request(request.command, request.path, body or None, dict(request.headers))
            response = onward.getresponse()
            content = response.read()
        if failure and not failure.status:
            request.close_connection = True
        elif failure and failure.status:
            _answer(request, failure.status, [("Content-Length", "0")], b"")
        else:
            size = response.getheader("Content-Length", "0") if request.command == "HEAD" else str(len(content))
            headers = [(name, value) for name, value in response.getheaders() if name.lower() not in _FRAMING]
            _answer(request, response.status, [*headers, ("Content-Length", size)], content)

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()


def _answer(request: BaseHTTPRequestHandler, status: int, headers: list[tuple[str, str]], content: bytes) -> None:
    request.send_response_only(status)
    for name, value in headers:
        request.send_header(name, value)
    request.end_headers()
    request.wfile.write(content)
