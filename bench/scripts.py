"""Requests and their replies, in the files that the load client replays."""

import io
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from harness.system import LOOPBACK
from harness.thrift import Client

Exchange = tuple[bytes, bytes]
"""With an empty reply, any success will do."""


def write_script(file: Path, exchanges: Iterable[Exchange]) -> Path:
    with file.open("wb") as out:
        out.writelines(len(item).to_bytes(4) + item for exchange in exchanges for item in exchange)
    return file


def write_requests(file: Path, requests: Iterable[bytes]) -> Path:
    return write_script(file, ((request, b"") for request in requests))


def read_replies(file: Path) -> list[bytes]:
    items = []
    with file.open("rb") as source:
        while length := source.read(4):
            items.append(source.read(int.from_bytes(length)))
    return items[1::2]


class _Recording(Client):
    def __init__(self, reply: bytes) -> None:
        self._input, self._framed = io.BufferedReader(io.BytesIO(reply)), False


def decode(reply: bytes) -> Any:
    """The result in a Thrift reply."""
    return _Recording(reply).receive()


def http_request(path: str, body: object = None) -> bytes:
    """A GET, or with a body a POST."""
    head = f"{path} HTTP/1.1\r\nHost: {LOOPBACK}\r\nAccept: application/json\r\n"
    if body is None:
        return f"GET {head}\r\n".encode()
    content = json.dumps(body)
    return f"POST {head}Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n{content}".encode()
