"""Storage formats, functions, constraints, catalogs and connectors."""

import json

import pytest

from harness.hive import columns, refused, table
from harness.hive_tables import changing_nothing, partition, partitioned
from harness.thrift import Client, ThriftError

pytest_plugins = ["harness.hive_fixtures"]

AVRO = "org.apache.hadoop.hive.serde2.avro.AvroSerDe"
AVRO_TYPES = [
    ("long", "bigint"),
    (["null", "string"], "string"),
    ({"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}, "decimal(9,2)"),
    ({"type": "int", "logicalType": "date"}, "date"),
    ({"type": "map", "values": {"type": "array", "items": "double"}}, "map<string,array<double>>"),
    ({"type": "record", "name": "inner", "fields": [{"name": "x", "type": "boolean"}]}, "struct<x:boolean>"),
]
AVRO_FIELDS = [{"name": f"f{number}", "type": avro} for number, (avro, _) in enumerate(AVRO_TYPES)]
AVRO_SCHEMA = json.dumps({"type": "record", "name": "row", "fields": AVRO_FIELDS})


def with_serde(db, library, parameters):
    row = partitioned(db, "t", "n int", parameters=parameters)
    row["sd"]["serdeInfo"] = {"serializationLib": library}
    return row


def declarations(fields):
    return [f"{each.name} {each.type}" for each in fields]


def function(db, name):
    row = {"dbName": db, "functionName": name, "className": "org.example.Udf", "functionType": "JAVA"}
    return {**row, "ownerType": "USER", "resourceUris": [{"resourceType": "JAR", "uri": "file:/lib/udf.jar"}]}


def key(db, name, column="a"):
    return {"table_db": db, "table_name": name, "column_name": column, "key_seq": 1}


def primary_keys(client, db, name):
    return client.get_primary_keys({"db_name": db, "tbl_name": name}).primaryKeys


@pytest.mark.parametrize("source", ["literal", "url"])
def test_an_avro_tables_columns_come_from_its_schema(client, db, tmp_path, source):
    (tmp_path / "row.avsc").write_text(AVRO_SCHEMA)
    value = AVRO_SCHEMA if source == "literal" else f"file://{tmp_path}/row.avsc"
    client.create_table(with_serde(db, AVRO, {f"avro.schema.{source}": value}))
    expected = [f"f{number} {hive}" for number, (_, hive) in enumerate(AVRO_TYPES)]
    assert declarations(client.get_fields(db, "t")) == expected
    assert declarations(client.get_schema(db, "t")) == [*expected, "n int"]


def test_an_avro_schema_file_is_read_anew_and_never_quoted(client, db, tmp_path):
    file = tmp_path / "row.avsc"
    client.create_table(with_serde(db, AVRO, {"avro.schema.url": str(file)}))
    with refused("Meta", "row.avsc"):
        client.get_fields(db, "t")
    file.write_text('"private words"')
    with pytest.raises(ThriftError, match=r"MetaException.*row\.avsc") as caught:
        client.get_fields(db, "t")
    assert "private" not in str(caught.value)
    file.write_text(AVRO_SCHEMA)
    assert len(client.get_fields(db, "t")) == len(AVRO_FIELDS)


def test_a_csv_tables_columns_are_strings(client, db):
    client.create_table(with_serde(db, "org.apache.hadoop.hive.serde2.OpenCSVSerde", {}))
    assert declarations(client.get_schema(db, "t")) == ["a string", "b string", "n int"]
    assert declarations(client.get_table(db, "t").sd.cols) == ["a int", "b string"]


def test_buckets_sort_and_skew_survive_a_rename_and_a_restart(new_skep):
    skew = {"skewedColNames": ["b", "a"], "skewedColValues": [["z", "1"], ["y", "2"]]}
    storage = {
        "inputFormat": "org.example.In",
        "outputFormat": "org.example.Out",
        "serdeInfo": {"name": "s", "serializationLib": "org.example.SerDe", "parameters": {"field.delim": "\0"}},
        "compressed": True,
        "numBuckets": 8,
        "bucketCols": ["b", "a"],
        "sortCols": [{"col": "b", "order": 0}, {"col": "a", "order": 1}],
        "skewedInfo": {**skew, "skewedColValueLocationMaps": {("z", "1"): "file:/skewed/b=z/a=1"}},
        "storedAsSubDirectories": True,
        "parameters": {"k": "v"},
    }
    server, sd = new_skep(), {**storage, "cols": columns("a int", "b string")}
    with Client(server.thrift_port) as client:
        client.create_table(partitioned("default", "t", "n int", sd=sd))
        client.append_partition("default", "t", ["1"])
        client.add_partition(partition("default", "t", 2, sd={**sd, "numBuckets": 2}))
        client.alter_table("default", "t", {**client.get_table("default", "t"), "tableName": "u"})
    with Client(server.restart().thrift_port) as client:
        rows = [client.get_table("default", "u"), *client.get_partitions("default", "u", -1)]
    assert [{name: row.sd[name] for name in storage} for row in rows] == [
        storage,
        storage,
        {**storage, "numBuckets": 2},
    ]


def test_a_refused_function_call_changes_nothing(skep, client, db):
    for name in "fg":
        client.create_function(function(db, name))
    before = client.get_all_functions()
    with changing_nothing(skep, client, db):
        with refused("AlreadyExists"):
            client.create_function(function(db, "F"))
        with refused("NoSuchObject"):
            client.create_function(function("missing", "h"))
        with refused("Meta"):
            client.alter_function(db, "f", function(db, "g"))
        # Spark looks for these words.
        with refused("NoSuchObject", "h does not exist"):
            client.get_function(db, "h")
        with refused("InvalidOperation"):
            client.drop_database(db, True, False)
    assert client.get_all_functions() == before


def test_functions_end_with_their_database(client, db):
    client.create_function(function(db, "f"))
    client.drop_database(db, True, True)
    client.create_database({"name": db})
    assert client.get_functions(db, "*") == []


def test_a_table_with_a_bad_constraint_is_not_created(skep, client, db):
    with changing_nothing(skep, client, db), refused("InvalidObject", "missing"):
        client.create_table_with_constraints(table(db, "t"), [key(db, "t")], [], [key(db, "t", "missing")], [], [], [])
    client.create_table(table(db, "t"))
    assert primary_keys(client, db, "t") == []


def test_constraints_without_names_get_different_ones(client, db):
    client.create_table_with_constraints(table(db, "t"), [key(db, "t")], [], [key(db, "t", "b")], [], [], [])
    found = client.get_all_table_constraints({"catName": "hive", "dbName": db, "tblName": "t"}).allTableConstraints
    assert found.primaryKeys[0].pk_name != found.uniqueConstraints[0].uk_name
    client.drop_constraint({"dbname": db, "tablename": "t", "constraintname": found.primaryKeys[0].pk_name})
    assert primary_keys(client, db, "t") == []


def test_a_foreign_key_follows_its_parents_rename_and_ends_with_it(client, db):
    def parents():
        found = client.get_foreign_keys({"foreign_db_name": db, "foreign_tbl_name": "child"}).foreignKeys
        return [each.pktable_name for each in found]

    reference = {"pktable_db": db, "pktable_name": "parent", "pkcolumn_name": "a", "key_seq": 1}
    reference |= {"fktable_db": db, "fktable_name": "child", "fkcolumn_name": "a"}
    client.create_table_req({"table": table(db, "parent"), "primaryKeys": [key(db, "parent")]})
    client.create_table_req({"table": table(db, "child"), "foreignKeys": [reference]})
    client.alter_table(db, "parent", {**client.get_table(db, "parent"), "tableName": "renamed"})
    assert parents() == ["renamed"]
    client.drop_table(db, "renamed", True)
    assert parents() == []


def test_a_foreign_key_names_only_a_primary_key_that_it_refers_to(client, db):
    def referred():
        return (
            client.get_foreign_keys({"parent_db_name": db, "parent_tbl_name": "parent"}).foreignKeys[0].get("pk_name")
        )

    reference = {"pktable_db": db, "pktable_name": "parent", "pkcolumn_name": "a", "key_seq": 1}
    reference |= {"fktable_db": db, "fktable_name": "child", "fkcolumn_name": "a"}
    client.create_table_req({"table": table(db, "parent"), "primaryKeys": [{**key(db, "parent"), "pk_name": "k1"}]})
    client.create_table_req({"table": table(db, "child"), "foreignKeys": [reference]})
    assert referred() == "k1"
    client.drop_constraint({"dbname": db, "tablename": "parent", "constraintname": "k1"})
    client.add_primary_key({"primaryKeyCols": [{**key(db, "parent", "b"), "pk_name": "k2"}]})
    assert referred() is None


def test_catalogs_keep_equal_names_apart(client, db, tmp_path):
    catalog, other = f"cat_{db}", f"@cat_{db}#{db}"
    client.create_catalog({"catalog": {"name": catalog, "locationUri": str(tmp_path)}})
    client.create_database({"name": db, "catalogName": catalog})
    client.create_table(partitioned(db, "t", "n int"))
    client.create_table(partitioned(db, "t", "n int", catName=catalog))
    client.add_partition(partition(db, "t", 1, catName=catalog))
    assert [client.get_partition_names(name, "t", -1) for name in (db, other)] == [[], ["n=1"]]
    assert (tmp_path / f"{db}.db/t/n=1").is_dir()
    with refused("InvalidOperation"):
        client.drop_catalog({"name": catalog})
    client.drop_database(other, True, True)
    client.drop_catalog({"name": catalog})
    assert client.get_all_tables(db) == ["t"] and catalog not in client.get_catalogs().names


def test_a_remote_database_is_refused(client, db):
    client.create_dataconnector_req({"connector": {"name": db, "type": "postgres", "url": "jdbc:example:"}})
    with refused("InvalidObject"):
        client.create_database({"name": f"{db}_far", "type": "REMOTE", "connector_name": db, "remote_dbname": "x"})
    assert f"{db}_far" not in client.get_all_databases()
