"""Builders and checks for tests that speak Thrift."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

from harness.thrift import Client, ThriftError

MODIFIED = "The table has been modified. The parameter value for key 'metadata_location' is"
# Hive's client, Spark and Iceberg reconnect and repeat a call whose error holds one of these.
_RETRY_WORDS = ("TTransportException", "TProtocolException", "TApplicationException", "JDO")

Fields = dict[str, Any]


def columns(*declarations: str) -> list[Fields]:
    """As in `columns("id int", "name string")`."""
    return [dict(zip(("name", "type"), each.split(" ", 1), strict=True)) for each in declarations]


def table(database: str, name: str, location: Path | str | None = None, **fields: Any) -> Fields:
    storage: Fields = {"cols": columns("a int", "b string"), "serdeInfo": {}, "location": location and str(location)}
    return {"dbName": database, "tableName": name, "sd": storage, **fields}


def external(database: str, name: str, location: Path | str | None = None, **parameters: str) -> Fields:
    return table(database, name, location, tableType="EXTERNAL_TABLE", parameters={"EXTERNAL": "TRUE", **parameters})


def with_parameters(row: Fields, **changes: str | None) -> Fields:
    """A copy of a table, where None removes a parameter."""
    merged = {**row["parameters"], **changes}
    return {**row, "parameters": {key: value for key, value in merged.items() if value is not None}}


def alter(client: Client, row: Fields, **context: str) -> None:
    client.alter_table_with_environment_context(row["dbName"], row["tableName"], row, {"properties": context})


def expecting(value: str, key: str = "metadata_location") -> dict[str, str]:
    """The context of a conditional alter."""
    return {"expected_parameter_key": key, "expected_parameter_value": value}


def component(database: str, name: str | None, kind: str = "EXCLUSIVE", partition: str | None = None) -> Fields:
    level = "PARTITION" if partition else "TABLE" if name else "DB"
    return {"type": kind, "level": level, "dbname": database, "tablename": name, "partitionname": partition}


def lock(client: Client, *components: Fields, **fields: Any) -> Any:
    return client.lock({"component": components, "user": "ann", "hostname": "host", **fields})


def state(client: Client, response: Any) -> str:
    return str(client.check_lock({"lockid": response.lockid}).state)


def unlock(client: Client, response: Any) -> None:
    client.unlock({"lockid": response.lockid})


def put_file(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("rows")
    return path


@contextmanager
def refused(kind: str, text: str = "") -> Iterator[None]:
    """Expects `{kind}Exception` with the text in its message."""
    with pytest.raises(ThriftError) as caught:
        yield
    error = caught.value
    assert error.kind == f"{kind}Exception" and error.message and text in error.message, error
    assert not any(word in error.message for word in _RETRY_WORDS), error


def eventually(condition: Callable[[], object], timeout: float = 30) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"still not so after {timeout} s"
        time.sleep(0.01)
