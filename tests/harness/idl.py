"""The declarations in idl/thrift, read without the server's own parser."""

import re
from dataclasses import dataclass, field
from functools import cache

from harness.system import ROOT

_DECLARATION = re.compile(r"^(struct|union|exception|enum|service) (\w+) \{(.*?)\}", re.DOTALL | re.MULTILINE)
_TYPE = r"\w+(?:<[\w<>, ]+>)?"
_FIELD = re.compile(rf"(-?\d+): (?:(required|optional) )?({_TYPE}) (\w+)(?: = (\[.*?\]|[^\s,]+))?")
_METHOD = re.compile(rf"(oneway )?({_TYPE}) (\w+)\(([^)]*)\)(?:\s+throws \(([^)]*)\))?")


@dataclass(frozen=True)
class Field:
    id: int
    name: str
    type: str
    required: bool = False
    default: str = ""


@dataclass
class Idl:
    """`structs` has unions and exceptions too, as `kinds` tells. A oneway method has arguments and no result."""

    enums: dict[str, dict[str, int]] = field(default_factory=dict)
    kinds: dict[str, str] = field(default_factory=dict)
    structs: dict[str, list[Field]] = field(default_factory=dict)
    arguments: dict[str, list[Field]] = field(default_factory=dict)
    results: dict[str, list[Field]] = field(default_factory=dict)


def _fields(text: str) -> list[Field]:
    fields = [
        Field(int(number), name, type_, presence == "required", default)
        for number, presence, type_, name, default in _FIELD.findall(text)
    ]
    assert len(fields) == len(re.findall(r"\d:", text)), f"a field was not understood in: {text}"
    return fields


@cache
def our_idl() -> Idl:
    files = sorted((ROOT / "idl" / "thrift").glob("*.thrift"))
    text = re.sub(r"//.*", "", "\n".join(file.read_text() for file in files))
    text = re.sub(rf"\b(?:{'|'.join(file.stem for file in files)})\.", "", text)
    idl = Idl()
    for kind, name, body in _DECLARATION.findall(text):
        if kind == "enum":
            idl.enums[name] = {label: int(number) for label, number in re.findall(r"(\w+) = (-?\d+)", body)}
        elif kind == "service":
            for oneway, returned, method, arguments, throws in _METHOD.findall(body):
                idl.arguments[method] = _fields(arguments)
                if not oneway:
                    success = [] if returned == "void" else [Field(0, "success", returned)]
                    idl.results[method] = success + _fields(throws)
        else:
            idl.kinds[name] = kind
            idl.structs[name] = _fields(body)
    return idl


@cache
def split_type(type_: str) -> tuple[str, ...]:
    """`("map", "list<string>", "i64")` for `map<list<string>, i64>`, and `("i64",)` for `i64`."""
    outer, _, inner = type_.partition("<")
    inner = inner[:-1]
    for comma in re.finditer(", ", inner):
        key = inner[: comma.start()]
        if key.count("<") == key.count(">"):
            return outer, key, inner[comma.end() :]
    return (outer, inner) if inner else (outer,)
