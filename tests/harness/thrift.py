"""A client for every method in idl/thrift, over Apache's Python implementation of the binary protocol.

Structs are dicts, and enum values are their names. Only the fields that are given are sent, with no defaults, so a
test can tell null from empty:

    with Client(port) as client:
        client.create_database({"name": "sales"})
        client.get_database("sales").locationUri
"""

import socket
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Self

from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.Thrift import TMessageType, TType
from thrift.transport.TTransport import TMemoryBuffer

from harness.idl import Field, our_idl, split_type
from harness.system import LOOPBACK

UNKNOWN_METHOD = 1
PROTOCOL_ERROR = 7

_SCALARS = {
    "bool": (TType.BOOL, "Bool"),
    "i8": (TType.BYTE, "Byte"),
    "i16": (TType.I16, "I16"),
    "i32": (TType.I32, "I32"),
    "i64": (TType.I64, "I64"),
    "double": (TType.DOUBLE, "Double"),
    "string": (TType.STRING, "String"),
    "binary": (TType.STRING, "Binary"),
}
_CONTAINERS = {"list": TType.LIST, "set": TType.SET, "map": TType.MAP}
_APPLICATION_EXCEPTION = [Field(1, "message", "string"), Field(2, "type", "i32")]


class Struct(dict[str, Any]):
    """The fields that were on the wire, also as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"no field {name} in {self}")
        return self[name]


class ThriftError(Exception):
    """`kind` is a declared exception's name, or `TApplicationException` with its type in `code`."""

    def __init__(self, kind: str, message: str, code: int | None = None) -> None:
        super().__init__(f"{kind}: {message}")
        self.kind = kind
        self.message = message
        self.code = code


def _wire_type(type_: str) -> int:
    outer = split_type(type_)[0]
    if outer in _SCALARS:
        return int(_SCALARS[outer][0])
    return int(_CONTAINERS.get(outer, TType.I32 if outer in our_idl().enums else TType.STRUCT))


def _write(out: Any, type_: str, value: Any) -> None:
    outer, *inner = split_type(type_)
    if outer in _SCALARS:
        getattr(out, "write" + _SCALARS[outer][1])(value)
    elif outer == "map":
        out.writeMapBegin(*map(_wire_type, inner), len(value))
        for key, item in value.items():
            _write(out, inner[0], key)
            _write(out, inner[1], item)
    elif outer in _CONTAINERS:
        out.writeListBegin(_wire_type(inner[0]), len(value))
        for item in value:
            _write(out, inner[0], item)
    elif outer in our_idl().enums:
        out.writeI32(our_idl().enums[outer][value] if isinstance(value, str) else value)
    else:
        _write_struct(out, our_idl().structs[outer], value)


def _write_struct(out: Any, fields: Sequence[Field], values: Mapping[str, Any]) -> None:
    by_name = {field.name: field for field in fields}
    for name, value in values.items():
        if value is not None:
            out.writeFieldBegin(name, _wire_type(by_name[name].type), by_name[name].id)
            _write(out, by_name[name].type, value)
    out.writeFieldStop()


def _read(source: Any, type_: str) -> Any:
    outer, *inner = split_type(type_)
    if outer in _SCALARS:
        return getattr(source, "read" + _SCALARS[outer][1])()
    if outer in _CONTAINERS:
        *found, count = source.readMapBegin() if outer == "map" else source.readListBegin()
        assert found == [_wire_type(each) for each in inner], f"a {type_} holds the wire types {found}"
        if outer != "map":
            return [_read(source, inner[0]) for _ in range(count)]
        entries = [(_read(source, inner[0]), _read(source, inner[1])) for _ in range(count)]
        return {tuple(key) if isinstance(key, list) else key: item for key, item in entries}
    if outer in our_idl().enums:
        number = source.readI32()
        return next((name for name, value in our_idl().enums[outer].items() if value == number), number)
    return _read_struct(source, our_idl().structs[outer])


def _read_struct(source: Any, fields: Sequence[Field]) -> Struct:
    """Stricter than real clients: a field that is unknown, repeated, mistyped or required and missing fails."""
    by_id = {field.id: field for field in fields}
    struct = Struct()
    while (header := source.readFieldBegin())[1] != TType.STOP:
        field = by_id.pop(header[2])
        assert header[1] == _wire_type(field.type), f"{field} came as wire type {header[1]}"
        struct[field.name] = _read(source, field.type)
    assert not any(field.required for field in by_id.values()), f"a required field is missing from {struct}"
    return struct


def encode_call(method: str, *arguments: Any, sequence: int = 0) -> bytes:
    """A whole unframed message. A method that the IDL lacks has no arguments."""
    idl = our_idl()
    fields = idl.arguments.get(method, [])
    oneway = method in idl.arguments and method not in idl.results
    buffer = TMemoryBuffer()
    out = TBinaryProtocol(buffer)
    out.writeMessageBegin(method, TMessageType.ONEWAY if oneway else TMessageType.CALL, sequence)
    _write_struct(out, fields, {fields[index].name: value for index, value in enumerate(arguments)})
    return bytes(buffer.getvalue())


def frame(message: bytes) -> bytes:
    return len(message).to_bytes(4) + message


class Client:
    """One connection. A method of the IDL is a method of the client, with its arguments in order."""

    def __init__(self, port: int, framed: bool = False, timeout: float = 60) -> None:
        self.socket = socket.create_connection((LOOPBACK, port), timeout)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._input = self.socket.makefile("rb")
        self._framed = framed
        self._sequence = 0

    def __getattr__(self, method: str) -> Callable[..., Any]:
        if method not in our_idl().arguments:
            raise AttributeError(method)
        return partial(self.call, method)

    def call(self, method: str, *arguments: Any) -> Any:
        self._sequence += 1
        message = encode_call(method, *arguments, sequence=self._sequence)
        self.socket.sendall(frame(message) if self._framed else message)
        return self.receive(method, self._sequence) if message[3] == TMessageType.CALL else None

    def receive(self, method: str | None = None, sequence: int = 0) -> Any:
        """Reads one reply. Given a method, checks that it answers that call."""
        transport = TMemoryBuffer(self.readAll(int.from_bytes(self.readAll(4)))) if self._framed else self
        source = TBinaryProtocol(transport, strictRead=True, string_length_limit=None)
        name, kind, number = source.readMessageBegin()
        assert method is None or (name, number) == (method, sequence), f"the reply is to {name}, number {number}"
        if kind == TMessageType.EXCEPTION:
            error = _read_struct(source, _APPLICATION_EXCEPTION)
            raise ThriftError("TApplicationException", error.get("message", ""), error.type)
        assert kind == TMessageType.REPLY
        fields = our_idl().results[name]
        result = _read_struct(source, fields)
        for field in fields:
            if field.id != 0 and field.name in result:
                raise ThriftError(field.type, result[field.name].get("message", ""))
        return result.get("success")

    def readAll(self, size: int) -> bytes:
        """What Apache's protocol needs of a transport."""
        data = self._input.read(size)
        if len(data) < size:
            raise ConnectionResetError("the server closed the connection")
        return data

    def close(self) -> None:
        self._input.close()
        self.socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
