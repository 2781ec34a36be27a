"""One client's connections. Nothing here retries."""

import json
import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from typing import Any

from faults.cluster import Node
from harness.rest_api import Json
from harness.system import LOOPBACK
from harness.thrift import Client, ThriftError

_TIMEOUT_SECONDS = 10
_CHANCE_OF_MOVING = 0.3
_INTERNAL_ERROR = 6


class Trouble(Exception):
    """A fault may be the cause: there was no reply, or one that blames the server."""


class ServerError(Trouble):
    """A Thrift exception that blames the server, with its message."""


class Surprise(Exception):
    """No fault excuses this answer."""


@dataclass(frozen=True)
class Reply:
    status: int
    etag: str | None
    body: Json


class Session:
    """Stays with one server for a few calls, and leaves one that fails."""

    def __init__(self, nodes: list[Node], dice: random.Random) -> None:
        self._nodes, self._dice = nodes, dice
        self._node = dice.choice(nodes)
        self._http: dict[Node, HTTPConnection] = {}
        self._thrift: dict[Node, Client] = {}

    def rest(self, method: str, path: str, body: Json | None = None, headers: Mapping[str, str] | None = None) -> Reply:
        with self._calling() as node:
            if node not in self._http:
                self._http[node] = HTTPConnection(LOOPBACK, node.rest.port, _TIMEOUT_SECONDS)
            self._http[node].request(method, f"/v1/{path}", json.dumps(body).encode() if body else None, headers or {})
            response = self._http[node].getresponse()
            return Reply(response.status, response.getheader("ETag"), json.loads(response.read() or "{}"))

    def thrift(self, method: str, *arguments: Any) -> Any:
        with self._calling() as node:
            if node not in self._thrift:
                assert node.thrift, "a gateway has no Thrift port"
                self._thrift[node] = Client(node.thrift.port, timeout=_TIMEOUT_SECONDS)
            try:
                return self._thrift[node].call(method, *arguments)
            except ThriftError as error:
                blames_the_server = error.kind == "MetaException" or error.code == _INTERNAL_ERROR
                if blames_the_server and not error.message.startswith("Internal error"):
                    raise ServerError(error.message) from error
                raise

    @contextmanager
    def _calling(self) -> Iterator[Node]:
        if self._dice.random() < _CHANCE_OF_MOVING:
            self._node = self._dice.choice(self._nodes)
        node = self._node
        node.callers.add(self)
        try:
            yield node
        except (OSError, HTTPException) as error:
            self._disconnect(node)
            self._node = self._dice.choice([other for other in self._nodes if other is not node] or [node])
            raise Trouble(repr(error)) from error
        finally:
            node.callers.discard(self)

    def _disconnect(self, node: Node) -> None:
        for connection in (self._http.pop(node, None), self._thrift.pop(node, None)):
            if connection:
                connection.close()

    def close(self) -> None:
        for node in self._nodes:
            self._disconnect(node)
