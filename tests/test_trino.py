"""Trino's Hive connector on its default settings."""

import itertools
import json

import pytest

from harness.engines import data_folders, thrift_calls
from harness.thrift import Client
from harness.trino import TrinoError, trino_server

pytestmark = [pytest.mark.trino, pytest.mark.parametrize("backend", ["sqlite"], indirect=True)]

_database_numbers = itertools.count(1)


@pytest.fixture(scope="module")
def sql(skep, tmp_path_factory):
    """Runs a statement and returns its rows, sorted."""
    with trino_server(tmp_path_factory.mktemp("trino"), skep.thrift_uri) as trino:
        yield lambda statement, session="": sorted(trino.sql(statement, session), key=repr)


@pytest.fixture
def db(sql):
    name = f"trino_{next(_database_numbers)}"
    sql(f"CREATE SCHEMA {name}")
    return name


@pytest.fixture
def home(skep, db):
    """The folder of `db`."""
    return skep.warehouse / f"{db}.db"


@pytest.fixture
def stats(sql):
    """A table's row count, and for each column its distinct values, share of nulls, lowest and highest value."""

    def show(table):
        rows = {name: figures for name, _, *figures in sql(f"SHOW STATS FOR {table}")}
        count = rows.pop(None)[2]
        return count, {name: (distinct, nulls, low, high) for name, (distinct, nulls, _, low, high) in rows.items()}

    return show


def test_insert_overwrite_delete_and_drop(sql, db, home):
    sql(f"CREATE TABLE {db}.frames (id int, yard varchar) WITH (partitioned_by = ARRAY['yard'])")
    sql(f"INSERT INTO {db}.frames VALUES (1, 'east'), (2, 'a/b=c'), (3, NULL)")
    sql(f"INSERT INTO {db}.frames VALUES (4, 'east')")
    assert sql(f"SELECT * FROM {db}.frames") == [(1, "east"), (2, "a/b=c"), (3, None), (4, "east")]
    assert data_folders(home / "frames") == ["yard=__HIVE_DEFAULT_PARTITION__", "yard=a%2Fb%3Dc", "yard=east"]

    sql(f"INSERT INTO {db}.frames VALUES (5, 'east')", "hive.insert_existing_partitions_behavior=OVERWRITE")
    sql(f"DELETE FROM {db}.frames WHERE yard = 'a/b=c'")
    assert sql(f"SELECT * FROM {db}.frames") == [(3, None), (5, "east")]
    assert sql(f'SELECT * FROM {db}."frames$partitions"') == [("east",), (None,)]
    assert data_folders(home / "frames") == ["yard=__HIVE_DEFAULT_PARTITION__", "yard=east"]

    sql(f"DROP TABLE {db}.frames")
    assert sql(f"SHOW TABLES FROM {db}") == list(home.iterdir()) == []
    sql(f"DROP SCHEMA {db}")
    assert (db,) not in sql("SHOW SCHEMAS")
    assert not home.exists()


def test_a_database_at_a_chosen_path_keeps_it_and_its_tables_stay_managed(sql, skep):
    path = skep.warehouse / "teams" / "chosen"
    sql(f"CREATE SCHEMA chosen WITH (location = 'file:{path}')")
    sql("CREATE TABLE chosen.frames (id int)")
    sql("INSERT INTO chosen.frames VALUES 1, 2")
    assert sql("SELECT * FROM chosen.frames") == [(1,), (2,)]
    assert data_folders(path) == ["frames"]
    assert f"location = 'file:{path}'" in sql("SHOW CREATE SCHEMA chosen")[0][0]
    with Client(skep.thrift_port) as client:
        assert client.get_table("chosen", "frames").tableType == "MANAGED_TABLE"


@pytest.fixture(scope="module")
def visits(sql, skep):
    """Besides four good partitions, it has one that fails any query that does not prune it."""
    sql("CREATE SCHEMA visits")
    sql("""
        CREATE TABLE visits.log WITH (partitioned_by = ARRAY['yard', 'box', 'day']) AS SELECT * FROM (VALUES
            (1, 'north', 9, DATE '2024-01-31'), (2, 'north', 10, DATE '2024-02-01'),
            (3, 'North', 100, DATE '2024-02-29'), (4, 'a.*: b', 9, DATE '2023-12-31'),
            (5, 'spoilt', 0, DATE '2000-01-01')
        ) AS v(id, yard, box, day)
    """)
    (skep.warehouse / "visits.db/log/yard=spoilt/box=0/day=2000-01-01/junk").write_text("This is not ORC. " * 10)
    with pytest.raises(TrinoError, match="junk"):
        sql("SELECT id FROM visits.log")
    return "visits.log"


@pytest.mark.parametrize(
    ("condition", "ids"),
    [
        ("yard = 'north'", [1, 2]),
        ("yard = 'a.*: b'", [4]),
        ("yard = 'south'", []),
        ("box = 9", [1, 4]),
        ("box > 9", [2, 3]),
        ("day = DATE '2024-02-29'", [3]),
        ("yard = 'north' AND day >= DATE '2024-02-01'", [2]),
    ],
)
def test_pruning(sql, skep, visits, condition, ids):
    with thrift_calls(skep) as calls:
        assert sql(f"SELECT id FROM {visits} WHERE {condition}") == [(each,) for each in ids]
    assert calls["get_partition_names_ps", "ok"] > 0
    assert calls["get_partition_names_ps", "error"] == 0


@pytest.mark.parametrize("layout", ["", "WITH (partitioned_by = ARRAY['yard'])"], ids=["plain", "partitioned"])
def test_analyze_twice_with_a_timestamp_column(sql, db, stats, layout):
    table = f"{db}.frames"
    sql(f"""
        CREATE TABLE {table} (
            grams int, seen timestamp, day date, price decimal(9, 2), share double, capped boolean, note varchar,
            yard varchar
        ) {layout}
    """)
    sql(f"""
        INSERT INTO {table} VALUES
            (10, TIMESTAMP '2024-01-31 08:00:00', DATE '2024-01-31', -1.25, 0.5, true, 'a', 'east'),
            (20, NULL, DATE '2024-01-31', 2.50, 0.5, true, NULL, 'east')
    """)
    sql(f"""
        INSERT INTO {table} VALUES
            (30, TIMESTAMP '2024-02-29 09:30:00', DATE '2024-02-29', 2.50, 1.5, false, NULL, 'east'),
            (40, TIMESTAMP '2024-02-29 09:30:00', NULL, 2.50, 2.5, false, 'b', 'east')
    """)
    count, columns = stats(table)
    assert (count, columns["grams"][2:]) == (4, ("10", "40"))

    for _ in range(2):
        assert sql(f"ANALYZE {table}") == [(4,)]
        count, columns = stats(table)
        assert count == 4
        assert columns == {
            "grams": (4, 0, "10", "40"),
            "seen": (2, 0.25, None, None),
            "day": (2, 0.25, "2024-01-31", "2024-02-29"),
            "price": (2, 0, "-1.25", "2.5"),
            "share": (3, 0, "0.5", "2.5"),
            "capped": (2, 0, None, None),
            "note": (2, 0.5, None, None),
            "yard": (1, 0, None, None),
        }

    sql(f"CALL system.drop_stats('{db}', 'frames')")
    count, columns = stats(table)
    assert (count, columns["grams"]) == (None, (None, None, None, None))


def test_an_avro_table_follows_its_schema_url(sql, db, home, tmp_path):
    def publish(*fields):
        (tmp_path / "frame.avsc").write_text(json.dumps({"type": "record", "name": "frame", "fields": fields}))

    fields = [{"name": "id", "type": "long"}, {"name": "tags", "type": {"type": "array", "items": "string"}}]
    publish(*fields)
    sql(f"""
        CREATE TABLE {db}.frames (ignored int, yard varchar)
        WITH (format = 'AVRO', avro_schema_url = 'file://{tmp_path}/frame.avsc', partitioned_by = ARRAY['yard'])
    """)
    described = [row[:2] for row in sql(f"DESCRIBE {db}.frames")]
    assert described == [("id", "bigint"), ("tags", "array(varchar)"), ("yard", "varchar")]
    sql(f"INSERT INTO {db}.frames VALUES (1, ARRAY['a', 'b'], 'east')")
    assert sql(f"SELECT * FROM {db}.frames") == [(1, ["a", "b"], "east")]
    assert data_folders(home) == ["frames/yard=east"]

    publish(*fields, {"name": "grams", "type": "int", "default": 7})
    assert sql(f"SELECT * FROM {db}.frames") == [(1, ["a", "b"], 7, "east")]


def test_a_csv_table(sql, db):
    sql(f"CREATE TABLE {db}.frames (id varchar, note varchar) WITH (format = 'CSV')")
    sql(f"INSERT INTO {db}.frames VALUES ('1', 'a,b')")
    assert sql(f"SELECT id, note FROM {db}.frames") == [("1", "a,b")]


def test_a_rename_moves_the_files_and_keeps_the_statistics(sql, skep, db, home, stats):
    sql(f"CREATE TABLE {db}.old WITH (partitioned_by = ARRAY['yard']) AS SELECT 1 AS id, 'east' AS yard")
    sql(f"ALTER TABLE {db}.old RENAME TO {db}.new")
    assert data_folders(home) == ["new/yard=east"]

    sql(f"CREATE SCHEMA {db}_other")
    moved = f"{db}_other.moved"
    sql(f"ALTER TABLE {db}.new RENAME TO {moved}")
    assert stats(moved)[1]["id"] == (1, 0, "1", "1")
    sql(f"INSERT INTO {moved} VALUES (2, 'east'), (3, 'west')")
    assert sql(f"SELECT * FROM {moved}") == [(1, "east"), (2, "east"), (3, "west")]
    assert data_folders(skep.warehouse / f"{db}_other.db") == ["moved/yard=east", "moved/yard=west"]
    assert sql(f"SHOW TABLES FROM {db}") == list(home.iterdir()) == []


def test_columns_and_comments(sql, db):
    table = f"{db}.frames"
    sql(f"CREATE TABLE {table} AS SELECT 1 AS id, 10 AS grams")
    sql(f"ALTER TABLE {table} ADD COLUMN note varchar")
    sql(f"INSERT INTO {table} VALUES (2, 20, 'two')")
    sql(f"ALTER TABLE {table} RENAME COLUMN grams TO weight")
    sql(f"COMMENT ON COLUMN {table}.weight IS 'Gewicht in Gramm'")
    assert sql(f"SELECT id, weight, note FROM {table}") == [(1, 10, None), (2, 20, "two")]
    sql(f"ALTER TABLE {table} DROP COLUMN note")
    assert sql(f"DESCRIBE {table}") == [("id", "integer", "", ""), ("weight", "integer", "", "Gewicht in Gramm")]


def test_views(sql, db, home):
    sql(f"CREATE TABLE {db}.frames AS SELECT * FROM (VALUES (1, 10), (2, 20)) AS v(id, grams)")
    sql(f"CREATE VIEW {db}.heavy AS SELECT id FROM {db}.frames WHERE grams > 15")
    assert sql(f"SELECT * FROM {db}.heavy") == [(2,)]
    sql(f"CREATE OR REPLACE VIEW {db}.heavy AS SELECT id FROM {db}.frames WHERE grams < 15")
    sql(f"ALTER VIEW {db}.heavy RENAME TO {db}.light")
    assert sql(f"SELECT * FROM {db}.light") == [(1,)]
    listing = f"SELECT table_name, table_type FROM information_schema.tables WHERE table_schema = '{db}'"
    assert sql(listing) == [("frames", "BASE TABLE"), ("light", "VIEW")]
    assert [folder.name for folder in home.iterdir()] == ["frames"]

    sql(f"DROP VIEW {db}.light")
    assert sql(listing) == [("frames", "BASE TABLE")]


def test_drop_schema_cascade_leaves_external_files(sql, db, home, tmp_path):
    (tmp_path / "yard=east").mkdir()
    (tmp_path / "yard=east" / "rows").write_text("1\n2\n")
    sql(f"""
        CREATE TABLE {db}.outside (id int, yard varchar)
        WITH (format = 'TEXTFILE', external_location = 'file:{tmp_path}', partitioned_by = ARRAY['yard'])
    """)
    sql(f"CALL system.sync_partition_metadata('{db}', 'outside', 'FULL')")
    sql(f"CREATE TABLE {db}.managed AS SELECT * FROM {db}.outside")
    assert sql(f"SELECT * FROM {db}.managed") == [(1, "east"), (2, "east")]
    assert data_folders(home) == ["managed"]

    sql(f"DROP SCHEMA {db} CASCADE")
    assert (db,) not in sql("SHOW SCHEMAS")
    assert not home.exists()
    assert (tmp_path / "yard=east" / "rows").read_text() == "1\n2\n"
