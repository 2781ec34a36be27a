"""Spark with Hive support and its built-in Hive 2.3 client, on Hive tables."""

import itertools
import json
import zipfile
from datetime import date
from decimal import Decimal

import pytest
from pyspark.errors import AnalysisException

from harness.engines import data_folders, thrift_calls
from harness.spark import local_spark

pytestmark = [pytest.mark.spark, pytest.mark.parametrize("backend", ["postgres"], indirect=True)]

_database_numbers = itertools.count(1)


@pytest.fixture(scope="module")
def spark(skep, tmp_path_factory):
    folder = tmp_path_factory.mktemp("spark")
    settings = {
        "spark.hadoop.hive.exec.dynamic.partition.mode": "nonstrict",
        "spark.hadoop.hive.exec.scratchdir": str(folder / "scratch"),
        "spark.hadoop.hive.metastore.uris": skep.thrift_uri,
        "spark.sql.catalogImplementation": "hive",
        "spark.sql.sources.partitionOverwriteMode": "dynamic",
        "spark.sql.warehouse.dir": str(skep.warehouse),
    }
    with local_spark(folder, settings) as session:
        yield session


@pytest.fixture(scope="module")
def sql(spark):
    """Runs a statement and returns its rows, sorted."""
    return lambda statement: sorted((tuple(row) for row in spark.sql(statement).collect()), key=repr)


@pytest.fixture
def db(sql):
    """A new database, which is the current one."""
    name = f"spark_{next(_database_numbers)}"
    sql(f"CREATE DATABASE {name}")
    sql(f"USE {name}")
    return name


@pytest.fixture
def home(skep, db):
    """The folder of `db`."""
    return skep.warehouse / f"{db}.db"


@pytest.fixture
def partitions(sql):
    return lambda table: [name for (name,) in sql(f"SHOW PARTITIONS {table}")]


@pytest.fixture
def describe(sql):
    return lambda subject: {key: value for key, value, *_ in sql(f"DESCRIBE EXTENDED {subject}")}


@pytest.mark.parametrize(
    "storage", ["STORED AS PARQUET", "STORED AS ORC", "STORED AS AVRO", "STORED AS TEXTFILE", "USING parquet"]
)
def test_dynamic_insert_and_overwrite(sql, home, partitions, storage):
    sql(f"CREATE TABLE frames (id int, note string, yard string) {storage} PARTITIONED BY (yard)")
    sql("INSERT INTO frames VALUES (1, 'één', 'east'), (2, 'two', 'a/b=c'), (3, 'three', NULL)")
    sql("INSERT INTO frames PARTITION (yard = 'east') VALUES (4, NULL)")
    # Spark reads these two formats through Hive's SerDes, and there it leaves the null partition's name as it is.
    null = "__HIVE_DEFAULT_PARTITION__" if storage.endswith(("AVRO", "TEXTFILE")) else None
    untouched = [(2, "two", "a/b=c"), (3, "three", null)]
    assert sql("SELECT * FROM frames") == [(1, "één", "east"), *untouched, (4, None, "east")]

    sql("INSERT OVERWRITE frames VALUES (5, 'five', 'east'), (6, 'six', 'west')")
    assert sql("SELECT * FROM frames") == [*untouched, (5, "five", "east"), (6, "six", "west")]
    names = ["yard=__HIVE_DEFAULT_PARTITION__", "yard=a%2Fb%3Dc", "yard=east", "yard=west"]
    assert partitions("frames") == data_folders(home / "frames") == names

    sql("DROP TABLE frames")
    assert sql("SHOW TABLES") == []
    assert not (home / "frames").exists()


@pytest.fixture(scope="module")
def visits(sql):
    """Two tables, with one row in each of five partitions. Spark prunes the two kinds in different ways."""
    sql("CREATE DATABASE visits")
    for name, storage in (("serde", "STORED AS TEXTFILE"), ("source", "USING parquet")):
        sql(f"CREATE TABLE visits.{name} (id int) {storage} PARTITIONED BY (yard string, box int, day date)")
        sql(f"""
            INSERT INTO visits.{name} VALUES
                (1, 'north', 9, DATE '2024-01-31'), (2, 'northeast', 10, DATE '2024-02-01'),
                (3, 'North', 100, DATE '2023-12-31'), (4, "o'er east", -2, DATE '2024-02-29'), (5, NULL, NULL, NULL)
        """)
    return ["visits.serde", "visits.source"]


@pytest.mark.parametrize(
    ("condition", "ids"),
    [
        ("yard = 'north'", [1]),
        ('yard = "o\'er east"', [4]),
        ("yard > 'north'", [2, 4]),
        ("yard IN ('North', 'northeast', 'south')", [2, 3]),
        ("yard LIKE 'north%'", [1, 2]),
        ("yard LIKE '%east'", [2, 4]),
        ("yard LIKE '%ort%'", [1, 2, 3]),
        ("box > 9", [2, 3]),
        ("box BETWEEN -2 AND 9", [1, 4]),
        ("box != 10", [1, 3, 4]),
        ("box NOT IN (9, 100)", [2, 4]),
        ("day = DATE '2024-02-29'", [4]),
        ("day < DATE '2024-02-01'", [1, 3]),
        ("yard = 'North' OR (box >= 10 AND day > '2024-01-01')", [2, 3]),
        ("box = 7", []),
    ],
)
def test_the_server_prunes(spark, sql, skep, visits, condition, ids):
    # Spark filters again what it is sent, so right rows alone would not show that the server left anything out.
    fetched = spark._jvm.org.apache.spark.metrics.source.HiveCatalogMetrics.METRIC_PARTITIONS_FETCHED()
    for table in visits:
        before = fetched.getCount()
        with thrift_calls(skep) as calls:
            assert sql(f"SELECT id FROM {table} WHERE {condition}") == [(each,) for each in ids]
        assert calls["get_partitions_by_filter", "error"] == 0
        assert calls["get_partitions_by_filter", "ok"] > 0
        assert fetched.getCount() - before == len(ids) * calls["get_partitions_by_filter", "ok"]


def test_msck_repair(sql, db, partitions, tmp_path):
    for folder, text in (("yard=east/box=1", "1\n2\n"), ("yard=a%3Ab/box=2", "3\n")):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "rows").write_text(text)
    sql(f"""
        CREATE EXTERNAL TABLE found (id int) STORED AS TEXTFILE PARTITIONED BY (yard string, box int)
        LOCATION '{tmp_path}'
    """)
    assert sql("SELECT * FROM found") == []

    for _ in range(2):
        sql("MSCK REPAIR TABLE found")
        assert sql("SELECT * FROM found") == [(1, "east", 1), (2, "east", 1), (3, "a:b", 2)]

    (tmp_path / "yard=east/box=1").rename(tmp_path / "yard=east/box=7")
    sql("MSCK REPAIR TABLE found SYNC PARTITIONS")
    assert partitions("found") == ["yard=a%3Ab/box=2", "yard=east/box=7"]
    assert sql("SELECT * FROM found") == [(1, "east", 7), (2, "east", 7), (3, "a:b", 2)]


@pytest.mark.parametrize("storage", ["STORED AS TEXTFILE", "USING csv"])
def test_add_rename_and_drop_partitions(sql, home, partitions, tmp_path, storage):
    (tmp_path / "rows").write_text("3\n")
    sql(f"CREATE TABLE frames (id int) {storage} PARTITIONED BY (yard string, box int)")
    sql("INSERT INTO frames VALUES (1, 'east', 1), (2, 'east', 2)")
    sql(f"""
        ALTER TABLE frames ADD PARTITION (yard = 'far', box = 3) LOCATION '{tmp_path}' PARTITION (yard = 'new', box = 4)
    """)
    assert (home / "frames/yard=new/box=4").is_dir()
    sql("ALTER TABLE frames ADD IF NOT EXISTS PARTITION (yard = 'east', box = 1)")
    with pytest.raises(AnalysisException, match="PARTITIONS_ALREADY_EXIST"):
        sql("ALTER TABLE frames ADD PARTITION (yard = 'never', box = 5) PARTITION (yard = 'east', box = 1)")
    assert partitions("frames") == ["yard=east/box=1", "yard=east/box=2", "yard=far/box=3", "yard=new/box=4"]
    assert partitions("frames PARTITION (box = 2)") == ["yard=east/box=2"]

    sql("ALTER TABLE frames PARTITION (yard = 'east', box = 2) RENAME TO PARTITION (yard = 'west', box = 9)")
    assert sql("SELECT * FROM frames") == [(1, "east", 1), (2, "west", 9), (3, "far", 3)]
    assert data_folders(home / "frames") == ["yard=east/box=1", "yard=west/box=9"]

    sql("ALTER TABLE frames DROP PARTITION (yard = 'east'), PARTITION (yard = 'new', box = 4)")
    assert partitions("frames") == ["yard=far/box=3", "yard=west/box=9"]
    assert sql("SELECT * FROM frames") == [(2, "west", 9), (3, "far", 3)]
    assert [folder.name for folder in (home / "frames").glob("yard=*")] == ["yard=west"]


def test_analyze(sql, home, describe):
    sql("CREATE TABLE frames (grams int, note string) STORED AS PARQUET PARTITIONED BY (yard string)")
    sql("INSERT INTO frames VALUES (10, 'ab', 'east'), (30, NULL, 'east'), (30, 'abcd', 'west')")
    sql("ANALYZE TABLE frames PARTITION (yard) COMPUTE STATISTICS")
    assert describe("frames PARTITION (yard = 'east')")["Partition Statistics"].endswith(" bytes, 2 rows")

    sql("ANALYZE TABLE frames COMPUTE STATISTICS")
    size = sum(file.stat().st_size for file in (home / "frames").glob("*/part-*"))
    assert describe("frames")["Statistics"] == f"{size} bytes, 3 rows"

    sql("ANALYZE TABLE frames COMPUTE STATISTICS FOR COLUMNS grams, note")
    grams, note = describe("frames grams"), describe("frames note")
    assert [grams[key] for key in ("min", "max", "num_nulls", "distinct_count")] == ["10", "30", "0", "2"]
    assert [note[key] for key in ("max_col_len", "num_nulls")] == ["4", "1"]


def test_spark_reads_the_size_that_the_server_measured(sql, db, describe):
    sql("CREATE TABLE frames STORED AS TEXTFILE AS SELECT 12345 AS id")
    assert describe("frames")["Statistics"] == "6 bytes"
    sql("INSERT INTO frames VALUES (678)")
    assert describe("frames")["Statistics"] == "10 bytes"


def test_truncate(sql, home, partitions):
    sql("CREATE TABLE frames (id int) STORED AS ORC PARTITIONED BY (yard string)")
    sql("INSERT INTO frames VALUES (1, 'east'), (2, 'west')")
    sql("TRUNCATE TABLE frames PARTITION (yard = 'east')")
    assert sql("SELECT * FROM frames") == [(2, "west")]
    sql("TRUNCATE TABLE frames")
    assert sql("SELECT * FROM frames") == data_folders(home / "frames") == []
    assert partitions("frames") == ["yard=east", "yard=west"]


@pytest.mark.parametrize("storage", ["STORED AS ORC", "USING parquet"])
def test_a_rename_moves_a_managed_table(sql, home, storage):
    sql(f"CREATE TABLE before (id int) {storage} PARTITIONED BY (yard string)")
    sql("INSERT INTO before VALUES (1, 'east'), (2, 'west')")
    sql("ALTER TABLE before RENAME TO after")
    sql("INSERT INTO after VALUES (3, 'east')")
    assert sql("SELECT * FROM after") == [(1, "east"), (2, "west"), (3, "east")]
    assert data_folders(home) == ["after/yard=east", "after/yard=west"]
    with pytest.raises(AnalysisException, match="TABLE_OR_VIEW_NOT_FOUND"):
        sql("SELECT * FROM before")


def test_external_files_stay(sql, db, tmp_path):
    sql(f"CREATE EXTERNAL TABLE before (id int) STORED AS PARQUET PARTITIONED BY (yard string) LOCATION '{tmp_path}'")
    sql("INSERT INTO before VALUES (1, 'east'), (2, 'west')")
    sql("ALTER TABLE before RENAME TO after")
    sql("ALTER TABLE after DROP PARTITION (yard = 'east')")
    assert sql("SELECT * FROM after") == [(2, "west")]
    sql("DROP TABLE after")
    assert sql("SHOW TABLES") == []
    assert sql(f"SELECT * FROM parquet.`{tmp_path}`") == [(1, "east"), (2, "west")]


def test_types_buckets_and_an_added_column(sql, db, describe):
    sql("""
        CREATE TABLE frames (Id int, price decimal(9, 2), day date, tags map<string, array<int>>, yard string)
        USING parquet PARTITIONED BY (yard) CLUSTERED BY (Id) SORTED BY (day) INTO 2 BUCKETS
    """)
    sql("INSERT INTO frames VALUES (1, 2.50, DATE '2024-02-29', map('a', array(1, 2)), 'east')")
    sql("ALTER TABLE frames ADD COLUMNS (note string COMMENT 'Added later')")
    assert sql("SELECT * FROM frames") == [(1, Decimal("2.50"), date(2024, 2, 29), {"a": [1, 2]}, None, "east")]
    details = describe("frames")
    assert [details[key] for key in ("Num Buckets", "Bucket Columns", "Sort Columns")] == ["2", "[`Id`]", "[`day`]"]


@pytest.mark.parametrize("source", ["literal", "url"])
def test_an_avro_schema_gives_the_columns(sql, db, tmp_path, source):
    fields = [{"name": "id", "type": "long"}, {"name": "note", "type": ["null", "string"]}]
    schema = json.dumps({"type": "record", "name": "frame", "fields": fields})
    (tmp_path / "frame.avsc").write_text(schema)
    value = schema if source == "literal" else f"file://{tmp_path}/frame.avsc"
    sql(f"CREATE TABLE frames STORED AS AVRO TBLPROPERTIES ('avro.schema.{source}' = '{value}')")
    sql("INSERT INTO frames VALUES (1, 'one'), (2, NULL)")
    assert [row[:2] for row in sql("DESCRIBE frames")] == [("id", "bigint"), ("note", "string")]
    assert sql("SELECT * FROM frames") == [(1, "one"), (2, None)]


def test_a_csv_serde_table_has_string_columns(sql, db):
    sql("CREATE TABLE frames (id int, note string) ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.OpenCSVSerde'")
    sql("INSERT INTO frames VALUES ('1', 'a,b')")
    assert sql("SELECT * FROM frames") == [("1", "a,b")]


def test_views(sql, db, home):
    sql("CREATE TABLE frames STORED AS PARQUET AS SELECT * FROM VALUES (1, 10), (2, 20) AS v(id, grams)")
    sql("CREATE VIEW heavy AS SELECT id FROM frames WHERE grams > 15")
    assert sql("SELECT * FROM heavy") == [(2,)]
    sql("ALTER VIEW heavy AS SELECT id, 'légère' AS kind FROM frames WHERE grams < 15")
    sql("ALTER VIEW heavy RENAME TO light")
    assert sql("SELECT * FROM light") == [(1, "légère")]
    assert sql("SHOW VIEWS") == [(db, "light", False)]
    assert sql("SHOW TABLES LIKE 'fr*|li*'") == [(db, "frames", False), (db, "light", False)]
    assert [folder.name for folder in home.iterdir()] == ["frames"]

    sql("DROP VIEW light")
    assert sql("SHOW VIEWS") == []
    assert sql("SELECT * FROM frames") == [(1, 10), (2, 20)]


def test_permanent_functions(spark, sql, db, tmp_path):
    def shout():
        """A new session has to ask the metastore."""
        return spark.newSession().sql(f"SELECT {db}.shout('Bee')").first()[0]

    generic = "org.apache.hadoop.hive.ql.udf.generic"
    jar = tmp_path / "shout.jar"
    with zipfile.ZipFile(jar, "w") as archive:
        archive.writestr("README", "The class is one of Hive's own.")
    sql(f"CREATE FUNCTION shout AS '{generic}.GenericUDFUpper' USING JAR '{jar}'")
    assert sql("LIST JARS") == []
    assert shout() == "BEE"
    assert [uri.rpartition("/")[2] for (uri,) in sql("LIST JARS")] == [jar.name]
    assert sql("SHOW USER FUNCTIONS") == [(f"spark_catalog.{db}.shout",)]

    sql(f"CREATE OR REPLACE FUNCTION shout AS '{generic}.GenericUDFLower'")
    assert shout() == "bee"

    sql("DROP FUNCTION shout")
    assert sql("SHOW USER FUNCTIONS") == []
    with pytest.raises(AnalysisException, match="UNRESOLVED_ROUTINE"):
        shout()


def test_drop_database_cascade(sql, db, home, tmp_path):
    sql("CREATE TABLE managed STORED AS ORC PARTITIONED BY (yard) AS SELECT 1 AS id, 'east' AS yard")
    sql(f"CREATE TABLE outside USING parquet LOCATION '{tmp_path}' AS SELECT 2 AS id")
    sql("CREATE VIEW every AS SELECT id FROM managed UNION ALL SELECT id FROM outside")
    sql("CREATE FUNCTION shout AS 'org.apache.hadoop.hive.ql.udf.generic.GenericUDFUpper'")
    with pytest.raises(AnalysisException, match="SCHEMA_NOT_EMPTY"):
        sql(f"DROP DATABASE {db}")
    assert sql("SELECT * FROM every") == [(1,), (2,)]

    sql("USE default")
    sql(f"DROP DATABASE {db} CASCADE")
    assert (db,) not in sql("SHOW DATABASES")
    assert not home.exists()
    assert sql(f"SELECT * FROM parquet.`{tmp_path}`") == [(2,)]

    sql(f"CREATE DATABASE {db}")
    assert sql(f"SHOW TABLES IN {db}") == sql(f"SHOW USER FUNCTIONS IN {db}") == []
