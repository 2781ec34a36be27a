"""Clients that record their exchanges with a server, for the load client to replay."""

import json
import socket
from collections.abc import Iterable
from http.client import HTTPResponse
from pathlib import Path
from typing import Any

from harness.system import LOOPBACK
from harness.thrift import Client, encode_call

Exchange = tuple[bytes, bytes]


class ThriftRecorder(Client):
    _received: bytearray

    def record(self, method: str, *arguments: Any) -> tuple[Any, Exchange]:
        """Returns the decoded result, for the caller to check, and the bytes."""
        request = encode_call(method, *arguments)
        self._received = bytearray()
        self.socket.sendall(request)
        result = self.receive(method)
        return result, (request, bytes(self._received))

    def readAll(self, size: int) -> bytes:
        data = super().readAll(size)
        self._received += data
        return data


def record_get(port: int, path: str) -> tuple[Any, Exchange]:
    """Returns the decoded JSON, for the caller to check, and the bytes."""
    request = f"GET {path} HTTP/1.1\r\nHost: {LOOPBACK}:{port}\r\nAccept: application/json\r\n\r\n".encode()
    with socket.create_connection((LOOPBACK, port), timeout=60) as connection, HTTPResponse(connection) as response:
        connection.sendall(request)
        response.begin()
        body = response.read()
    assert response.status == 200, body
    return json.loads(body), (request, body)


def write_script(file: Path, exchanges: Iterable[Exchange]) -> Path:
    file.write_bytes(b"".join(len(item).to_bytes(4) + item for exchange in exchanges for item in exchange))
    return file
