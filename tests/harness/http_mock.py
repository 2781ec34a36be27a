"""An HTTP server on loopback that records its requests, and answers as a test says or as the server behind it does."""

import ssl
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self
from urllib.parse import parse_qsl, unquote, urlsplit

from harness.system import LOOPBACK


@dataclass
class Request:
    """The names of `headers` are in lower case."""

    method: str
    target: str
    headers: dict[str, str]
    body: bytes

    @property
    def path(self) -> str:
        return unquote(urlsplit(self.target).path)

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))

    @property
    def form(self) -> dict[str, str]:
        return dict(parse_qsl(self.body.decode()))


@dataclass
class Answer:
    """With the status 0, the connection is closed instead."""

    status: int = 200
    body: bytes | str = b""
    headers: dict[str, str] = field(default_factory=dict)


def forward(request: Request, port: int) -> Answer:
    """Headers pass unchanged, `Host` too, so signatures stay valid."""
    with closing(HTTPConnection(LOOPBACK, port, timeout=60)) as onward:
        onward.request(request.method, request.target, request.body or None, request.headers)
        response = onward.getresponse()
        headers = {name.lower(): value for name, value in response.getheaders()}
        for name in ("connection", "transfer-encoding"):
            headers.pop(name, None)
        return Answer(response.status, response.read(), headers)


class HttpMock:
    """`answer` may be replaced while it runs."""

    def __init__(self, answer: Callable[[Request], Answer], tls: ssl.SSLContext | None = None) -> None:
        self.answer = answer
        self.requests: list[Request] = []
        serve = self._serve

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def handle(self) -> None:
                with suppress(OSError):
                    super().handle()

            def do_GET(self) -> None:
                serve(self)

            do_HEAD = do_PUT = do_POST = do_DELETE = do_GET

        self._server = ThreadingHTTPServer((LOOPBACK, 0), Handler)
        self._server.socket.listen(128)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port: int = self._server.server_address[1]
        self.url = f"{'https' if tls else 'http'}://{LOOPBACK}:{self.port}"

    def _serve(self, connection: BaseHTTPRequestHandler) -> None:
        headers = {name.lower(): value for name, value in connection.headers.items()}
        body = connection.rfile.read(int(headers.get("content-length", 0)))
        request = Request(connection.command, connection.path, headers, body)
        self.requests.append(request)
        answer = self.answer(request)
        if not answer.status:
            connection.close_connection = True
            return
        content = answer.body.encode() if isinstance(answer.body, str) else answer.body
        connection.send_response_only(answer.status)
        for name, value in {"content-length": str(len(content)), **answer.headers}.items():
            connection.send_header(name, value)
        connection.end_headers()
        connection.wfile.write(b"" if request.method == "HEAD" else content)

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()
