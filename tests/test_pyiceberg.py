"""PyIceberg on one table through both protocols."""

import re
import subprocess
import sys

import pyarrow as pa
import pytest
from pyiceberg.exceptions import CommitFailedException, NoSuchTableError
from pyiceberg.types import DoubleType, LongType

from harness.catalogs import hive_catalog, rest_catalog
from harness.system import ROOT

SCHEMA = pa.schema([("id", pa.int32()), ("name", pa.string()), ("note", pa.string())])


@pytest.fixture(params=["rest first", "thrift first"])
def doors(request, rest, hive):
    return (rest, hive) if request.param == "rest first" else (hive, rest)


def append(table, *rows):
    table.append(pa.Table.from_pylist(list(rows), schema=table.schema().as_arrow()))


def rows(table, **scan):
    return sorted(table.scan(**scan).to_arrow().to_pylist(), key=lambda row: row["id"])


def test_create_append_evolve_and_read_through_alternate_doors(doors, namespace):
    one, other = doors
    name = (namespace, "bees")
    first_rows = [{"id": 1, "name": "queen", "note": "größte"}, {"id": 2, "name": "drone", "note": None}]

    one.create_table(name, SCHEMA)
    append(other.load_table(name), *first_rows)
    first_snapshot = one.load_table(name).current_snapshot().snapshot_id
    with one.load_table(name).update_schema() as change:
        change.update_column("id", LongType())
        change.rename_column("name", "caste")
        change.delete_column("note")
        change.add_column("grams", DoubleType())
    append(other.load_table(name), {"id": 2**40, "caste": "worker", "grams": 0.1})

    for catalog in doors:
        table = catalog.load_table(name)
        assert rows(table) == [
            {"id": 1, "caste": "queen", "grams": None},
            {"id": 2, "caste": "drone", "grams": None},
            {"id": 2**40, "caste": "worker", "grams": 0.1},
        ]
        assert rows(table, snapshot_id=first_snapshot) == first_rows
    assert one.load_table(name).metadata_location == other.load_table(name).metadata_location


def test_partitioned_overwrite_and_tag(doors, namespace):
    one, other = doors
    name = (namespace, "bees")
    with one.create_table_transaction(name, SCHEMA) as creation, creation.update_spec() as spec:
        spec.add_identity("name")
    old = [{"id": 1, "name": "queen", "note": "old"}, {"id": 2, "name": "drone", "note": "old"}]
    new_queen = {"id": 3, "name": "queen", "note": "new"}

    append(other.load_table(name), *old)
    table = one.load_table(name)
    table.manage_snapshots().create_tag(table.current_snapshot().snapshot_id, "spring").commit()
    other.load_table(name).overwrite(pa.Table.from_pylist([new_queen], SCHEMA), overwrite_filter="name = 'queen'")

    for catalog in doors:
        table = catalog.load_table(name)
        assert rows(table) == [old[1], new_queen]
        assert len(list(table.scan(row_filter="name = 'queen'").plan_files())) == 1
        assert rows(table, snapshot_id=table.snapshot_by_name("spring").snapshot_id) == old


def test_a_schema_change_from_a_stale_table_is_refused(doors, namespace):
    one, other = doors
    name = (namespace, "bees")
    stale = one.create_table(name, SCHEMA)
    other.load_table(name).update_schema().add_column("won", LongType()).commit()

    with pytest.raises(CommitFailedException):
        stale.update_schema().add_column("lost", LongType()).commit()

    for catalog in doors:
        assert catalog.load_table(name).schema().column_names == ["id", "name", "note", "won"]


def test_rename_and_drop_show_through_the_other_door(doors, namespace):
    one, other = doors
    old, new = (namespace, "old"), (namespace, "new")
    row = {"id": 1, "name": "queen", "note": None}
    append(one.create_table(old, SCHEMA), row)

    other.rename_table(old, new)
    assert one.list_tables(namespace) == [new]
    assert rows(one.load_table(new)) == [row]
    with pytest.raises(NoSuchTableError):
        one.load_table(old)

    one.drop_table(new)
    assert other.list_tables(namespace) == []
    with pytest.raises(NoSuchTableError):
        other.load_table(new)


def test_namespaces_show_through_the_other_door(doors, namespace):
    one, other = doors
    name = f"{namespace}_sibling"
    one.create_namespace(name, {"comment": "the apiary", "keeper": "ops"})
    assert (name,) in other.list_namespaces()
    assert other.load_namespace_properties(name).items() >= {"comment": "the apiary", "keeper": "ops"}.items()

    other.update_namespace_properties(name, updates={"keeper": "dev"})
    assert one.load_namespace_properties(name).items() >= {"comment": "the apiary", "keeper": "dev"}.items()

    other.drop_namespace(name)
    assert (name,) not in one.list_namespaces()


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_the_readme_example(new_skep, tmp_path):
    server = new_skep()
    example = re.search(r"^```python\n(.*?)^```", (ROOT / "README.md").read_text(), re.MULTILINE | re.DOTALL)[1]
    for default, ours in (("http://127.0.0.1:9001", server.rest_uri), ("thrift://127.0.0.1:9083", server.thrift_uri)):
        assert default in example
        example = example.replace(default, ours)

    done = subprocess.run([sys.executable, "-c", example], capture_output=True, text=True, cwd=tmp_path, timeout=120)

    assert done.returncode == 0, done.stderr
    rest, hive = rest_catalog(server), hive_catalog(server)
    [name] = [table for namespace in rest.list_namespaces() for table in rest.list_tables(namespace)]
    written = rest.load_table(name).scan().to_arrow()
    assert written.num_rows > 0
    assert hive.load_table(name).scan().to_arrow() == written
    printed = done.stdout.splitlines()
    assert printed
    assert all(f"# {line}\n" in example for line in printed), f"the example's comments do not show {printed}"
