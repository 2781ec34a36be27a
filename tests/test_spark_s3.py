"""Spark with its tables on MinIO, through S3A. Skep reaches the same bucket by itself."""

import itertools

import pytest

from harness.hadoop import connector_jars
from harness.hive import eventually
from harness.java import classpath_of, jars
from harness.lake import lake_in
from harness.minio import Minio
from harness.spark import ICEBERG_EXTENSIONS, ICEBERG_RUNTIME, iceberg_catalogs, local_spark

pytestmark = pytest.mark.spark

_database_numbers = itertools.count(1)


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    with Minio() as minio, lake_in(minio, tmp_path_factory.mktemp("skep")) as started:
        yield started


@pytest.fixture(scope="module")
def sql(lake, tmp_path_factory):
    """Runs a statement and returns its rows, sorted."""
    folder = tmp_path_factory.mktemp("spark")
    hadoop = {
        **lake.store.hadoop_settings(),
        "hadoop.tmp.dir": str(folder),
        "hive.exec.dynamic.partition.mode": "nonstrict",
        "hive.exec.scratchdir": str(folder / "scratch"),
        "hive.metastore.uris": lake.skep.thrift_uri,
    }
    settings = {
        **{f"spark.hadoop.{key}": value for key, value in hadoop.items()},
        **iceberg_catalogs(lake.skep),
        "spark.driver.extraClassPath": classpath_of([*jars(ICEBERG_RUNTIME), *connector_jars("aws")]),
        "spark.sql.catalog.rest.io-impl": "org.apache.iceberg.hadoop.HadoopFileIO",
        "spark.sql.catalogImplementation": "hive",
        "spark.sql.extensions": ICEBERG_EXTENSIONS,
        "spark.sql.warehouse.dir": f"{lake.root}/warehouse",
    }
    with local_spark(folder, settings) as session:
        yield lambda statement: sorted(tuple(row) for row in session.sql(statement).collect())


@pytest.fixture
def db(sql):
    name = f"spark_{next(_database_numbers)}"
    sql(f"CREATE DATABASE {name}")
    return name


@pytest.fixture
def home(lake, db):
    return f"{lake.root}/warehouse/{db}.db"


@pytest.fixture
def folders(lake, home):
    """The folder of each data file in the database."""
    return lambda: [file.rpartition("/")[0] for file in lake.files(home) if "/part-" in file or ".parquet" in file]


@pytest.mark.parametrize("storage", ["STORED AS TEXTFILE", "USING parquet"])
def test_a_hive_table(lake, sql, db, home, folders, storage):
    sql(f"CREATE TABLE {db}.frames (id int, yard string) {storage} PARTITIONED BY (yard)")
    assert lake.is_directory(f"{home}/frames")
    sql(f"INSERT INTO {db}.frames VALUES (1, '10:00'), (2, 'a=b #c')")
    sql(f"INSERT INTO {db}.frames PARTITION (yard = '蜂') VALUES (3)")
    assert sql(f"SELECT * FROM {db}.frames") == [(1, "10:00"), (2, "a=b #c"), (3, "蜂")]
    assert folders() == ["frames/yard=10%3A00", "frames/yard=a%3Db %23c", "frames/yard=蜂"]

    sql(f"ALTER TABLE {db}.frames RENAME TO {db}.combs")
    sql(f"ALTER TABLE {db}.combs PARTITION (yard = '10:00') RENAME TO PARTITION (yard = '11:00')")
    assert sql(f"SELECT * FROM {db}.combs") == [(1, "11:00"), (2, "a=b #c"), (3, "蜂")]
    assert folders() == ["combs/yard=11%3A00", "combs/yard=a%3Db %23c", "combs/yard=蜂"]
    assert not lake.is_directory(f"{home}/frames")

    sql(f"ALTER TABLE {db}.combs DROP PARTITION (yard = 'a=b #c')")
    assert sql(f"SELECT * FROM {db}.combs") == [(1, "11:00"), (3, "蜂")]
    assert folders() == ["combs/yard=11%3A00", "combs/yard=蜂"]

    sql(f"DROP TABLE {db}.combs")
    assert sql(f"SHOW TABLES IN {db}") == [] and lake.files(home) == []
    sql(f"DROP DATABASE {db}")
    assert not lake.is_directory(home)


@pytest.mark.parametrize("catalogs", [("rest", "hive"), ("hive", "rest")], ids="-then-".join)
def test_an_iceberg_table(lake, sql, db, home, folders, catalogs):
    one, other = (f"{catalog}.{db}.frames" for catalog in catalogs)
    sql(f"CREATE TABLE {one} (id int, yard string) USING iceberg PARTITIONED BY (yard)")
    sql(f"INSERT INTO {other} VALUES (1, '10:00'), (2, 'west')")
    sql(f"UPDATE {one} SET id = 3 WHERE yard = 'west'")
    assert sql(f"SELECT * FROM {one}") == sql(f"SELECT * FROM {other}") == [(1, "10:00"), (3, "west")]
    assert folders() == ["frames/data/yard=10%3A00", *["frames/data/yard=west"] * 2]
    log = [file for (file,) in sql(f"SELECT file FROM {one}.metadata_log_entries")]
    assert log == [f"{home}/{file}" for file in lake.files(home) if file.endswith(".metadata.json")] and len(log) == 3

    sql(f"ALTER TABLE {other} RENAME TO {db}.combs")
    renamed = one.replace("frames", "combs")
    assert sql(f"SELECT * FROM {renamed}") == [(1, "10:00"), (3, "west")]
    sql(f"DROP TABLE {renamed} PURGE")
    assert sql(f"SHOW TABLES IN {db}") == []
    eventually(lambda: lake.files(home) == [])
