"""Spark with Iceberg's runtime, on one table through both catalog types."""

import pytest
import requests
from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession

from harness.java import classpath_of, jars
from harness.spark import ICEBERG_EXTENSIONS, ICEBERG_RUNTIME, iceberg_catalogs, local_spark

pytestmark = pytest.mark.spark


@pytest.fixture(scope="module")
def spark_context(tmp_path_factory):
    settings = {
        "spark.driver.extraClassPath": classpath_of(jars(ICEBERG_RUNTIME)),
        "spark.sql.extensions": ICEBERG_EXTENSIONS,
    }
    with local_spark(tmp_path_factory.mktemp("spark"), settings) as session:
        yield session.sparkContext


@pytest.fixture
def sql(spark_context, skep):
    """Runs a statement and returns its rows. The catalogs `rest` and `hive` are the server's two ports."""
    session = SparkSession(spark_context).newSession()
    for key, value in iceberg_catalogs(skep).items():
        session.conf.set(key, value)
    return lambda statement: [tuple(row) for row in session.sql(statement).collect()]


@pytest.mark.parametrize("catalogs", [("rest", "hive"), ("hive", "rest")], ids="-then-".join)
def test_create_insert_merge_time_travel_and_drop(sql, namespace, catalogs):
    tables = one, other = [f"{catalog}.{namespace}.frames" for catalog in catalogs]

    def merge(table, changes):
        sql(f"""
            MERGE INTO {table} t USING (SELECT * FROM VALUES {changes} AS v(id, grams)) s ON t.id = s.id
            WHEN MATCHED AND s.grams = 0 THEN DELETE
            WHEN MATCHED THEN UPDATE SET grams = s.grams
            WHEN NOT MATCHED THEN INSERT *
        """)

    sql(f"CREATE TABLE {one} (id bigint, grams int) USING iceberg PARTITIONED BY (bucket(2, id))")
    sql(f"INSERT INTO {other} VALUES (1, 10), (2, 20)")
    sql(f"INSERT INTO {one} VALUES (3, 30)")
    merge(other, "(1, 11), (2, 0), (4, 40)")
    sql(f"ALTER TABLE {other} SET TBLPROPERTIES ('write.merge.mode' = 'merge-on-read')")
    merge(one, "(3, 33), (4, 0), (5, 50)")

    history = [
        [(1, 10), (2, 20)],
        [(1, 10), (2, 20), (3, 30)],
        [(1, 11), (3, 30), (4, 40)],
        [(1, 11), (3, 33), (5, 50)],
    ]
    for table in tables:
        assert sorted(sql(f"SELECT * FROM {table}")) == history[-1]
        log = sql(f"SELECT snapshot_id, string(made_current_at) FROM {table}.history ORDER BY made_current_at")
        assert [sorted(sql(f"SELECT * FROM {table} VERSION AS OF {snapshot}")) for snapshot, _ in log] == history
        assert sorted(sql(f"SELECT * FROM {table} TIMESTAMP AS OF '{log[1][1]}'")) == history[1]

    sql(f"DROP TABLE {other}")
    for catalog, table in zip(catalogs, tables, strict=True):
        assert sql(f"SHOW TABLES IN {catalog}.{namespace}") == []
        with pytest.raises(AnalysisException, match="TABLE_OR_VIEW_NOT_FOUND"):
            sql(f"SELECT * FROM {table}")


def test_create_and_drop_a_view_over_rest(sql, skep, namespace):
    def load_view():
        return requests.get(f"{skep.rest_uri}/v1/namespaces/{namespace}/views/heavy", timeout=30).status_code

    sql(f"CREATE TABLE rest.{namespace}.frames USING iceberg AS SELECT * FROM VALUES (1, 10), (2, 20) AS v(id, grams)")
    sql(f"CREATE VIEW rest.{namespace}.heavy AS SELECT id FROM rest.{namespace}.frames WHERE grams > 15")
    assert load_view() == 200
    for catalog in ("rest", "hive"):
        assert sql(f"SELECT * FROM {catalog}.{namespace}.heavy") == [(2,)]

    sql(f"DROP VIEW rest.{namespace}.heavy")
    assert load_view() == 404
    for catalog in ("rest", "hive"):
        assert sql(f"SHOW VIEWS IN {catalog}.{namespace}") == []
    assert sorted(sql(f"SELECT * FROM rest.{namespace}.frames")) == [(1, 10), (2, 20)]
