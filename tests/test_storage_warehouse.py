"""The whole product with its warehouse on each remote store. Other code than Skep's writes and checks the files."""

import itertools
from contextlib import ExitStack

import pyarrow
import pytest

from harness import rest_api
from harness.azurite import ACCOUNT, KEY, Azurite
from harness.gcs import Gcs
from harness.hadoop import Hadoop, client_jars
from harness.hdfs import Hdfs
from harness.hive import alter, columns, eventually, external, refused, table, with_parameters
from harness.hive_tables import partition, partitioned
from harness.lake import lake_in
from harness.minio import Minio
from harness.rest_api import Api
from harness.server import Skep
from harness.thrift import Client

STORES = {"s3": Minio, "mount": Minio, "azure": Azurite, "gcs": Gcs, "hdfs": Hdfs}
# Each value, with Hive's name for its directory.
DIRECTORIES = {
    "10:00": "p=10%3A00",
    "10%3A00": "p=10%253A00",
    "a=b#c?d": "p=a%3Db%23c%3Fd",
    "a/b": "p=a%2Fb",
    "two words+&<>": "p=two words+&<>",
    "пчела蜂🐝": "p=пчела蜂🐝",
}
ODD_FILE = "part #1?x=%20 é"
PURGE = {"properties": {"ifPurge": "TRUE"}}

_database_numbers = itertools.count(1)


@pytest.fixture(
    scope="module", params=[pytest.param(kind, marks=[] if kind == "s3" else pytest.mark.storage) for kind in STORES]
)
def lake(request, tmp_path_factory):
    mount = "ofs://ozone/volume/bucket" if request.param == "mount" else None
    with STORES[request.param]() as store, lake_in(store, tmp_path_factory.mktemp("skep"), mount=mount) as started:
        yield started


@pytest.fixture
def client(lake):
    with Client(lake.skep.thrift_port) as connection:
        yield connection


@pytest.fixture
def db(client):
    name = f"db_{next(_database_numbers)}"
    client.create_database({"name": name})
    return name


@pytest.fixture
def home(lake, db):
    """The directory of `db`."""
    return f"{lake.root}/warehouse/{db}.db"


@pytest.fixture
def filled(lake, client, db, home):
    """The files of a table `t`, which has one in a partition for each of the awkward values."""
    client.create_table(partitioned(db, "t", "p string"))
    client.add_partitions([partition(db, "t", value) for value in DIRECTORIES])
    files = sorted(f"{directory}/{ODD_FILE}" for directory in DIRECTORIES.values())
    for file in files:
        lake.put(f"{home}/t/{file}", file.encode())
    return files


def locations(client, db, name):
    return {row["values"][0]: row.sd.location for row in client.get_partitions(db, name, -1)}


def test_databases_tables_and_partitions_get_directories(lake, client, db, home):
    assert client.get_database(db).locationUri == home and lake.is_directory(home)
    client.create_table(partitioned(db, "t", "p string"))
    assert client.get_table(db, "t").sd.location == f"{home}/t" and lake.is_directory(f"{home}/t")
    client.add_partitions([partition(db, "t", value) for value in DIRECTORIES])
    expected = {value: f"{home}/t/{directory}" for value, directory in DIRECTORIES.items()}
    assert locations(client, db, "t") == expected
    assert all(map(lake.is_directory, expected.values())) and lake.files(home) == []

    client.drop_database(db, True, True)
    assert not lake.is_directory(home)


def test_statistics_count_data_files(lake, client, db, home):
    for name, size in [(ODD_FILE, 3), ("deep/part-1", 4), ("_SUCCESS", 10), (".staging/part-2", 10), ("empty/", 0)]:
        lake.put(f"{home}/t/p=10%3A00/{name}", b"x" * size)
    lake.put(f"{home}/t/p=10%3A00x/neighbour")
    client.create_table(partitioned(db, "t", "p string"))
    client.add_partition(partition(db, "t", "10:00"))
    parameters = client.get_partition(db, "t", ["10:00"]).parameters
    assert (parameters["numFiles"], parameters["totalSize"]) == ("2", "7")


def test_renaming_a_table_moves_its_files(lake, client, db, home, filled):
    client.add_partition(partition(db, "t", "empty"))
    lake.put(f"{home}/t_2/neighbour")
    client.alter_table(db, "t", {**client.get_table(db, "t"), "tableName": "u"})
    assert client.get_table(db, "u").sd.location == f"{home}/u"
    expected = {value: f"{home}/u/{directory}" for value, directory in {**DIRECTORIES, "empty": "p=empty"}.items()}
    assert locations(client, db, "u") == expected
    assert lake.files(home) == ["t_2/neighbour", *(f"u/{file}" for file in filled)]
    assert [lake.read(f"{home}/u/{file}").decode() for file in filled] == filled
    assert lake.is_directory(f"{home}/u/p=empty") and not lake.is_directory(f"{home}/t")


def test_a_rename_onto_files_is_refused(lake, client, db, home, filled):
    lake.put(f"{home}/u/earlier")
    with refused("InvalidOperation", "exists"):
        client.alter_table(db, "t", {**client.get_table(db, "t"), "tableName": "u"})
    assert client.get_all_tables(db) == ["t"]
    assert lake.files(home) == [*(f"t/{file}" for file in filled), "u/earlier"]


def test_renaming_a_partition_moves_its_files(lake, client, db, home, filled):
    client.rename_partition(db, "t", ["10:00"], {**client.get_partition(db, "t", ["10:00"]), "values": ["# é"]})
    assert locations(client, db, "t")["# é"] == f"{home}/t/p=%23 é"
    assert lake.files(f"{home}/t") == sorted(file.replace("p=10%3A00", "p=%23 é") for file in filled)
    assert not lake.is_directory(f"{home}/t/p=10%3A00")


def test_an_exchange_moves_a_partition(lake, client, db, home, filled):
    client.create_table(partitioned(db, "u", "p string"))
    client.exchange_partition({"p": "a=b#c?d"}, db, "t", db, "u")
    moved = f"{DIRECTORIES['a=b#c?d']}/{ODD_FILE}"
    assert locations(client, db, "u") == {"a=b#c?d": f"{home}/u/{DIRECTORIES['a=b#c?d']}"}
    assert lake.files(home) == [*(f"t/{file}" for file in filled if file != moved), f"u/{moved}"]
    assert lake.read(f"{home}/u/{moved}").decode() == moved


def test_truncating_leaves_empty_directories(lake, client, db, home, filled):
    client.truncate_table(db, "t", ["p=10%3A00"])
    assert lake.files(f"{home}/t") == [file for file in filled if not file.startswith("p=10%3A00/")]
    client.truncate_table(db, "t", None)
    assert lake.files(home) == []
    assert all(lake.is_directory(f"{home}/t/{directory}") for directory in DIRECTORIES.values())


def test_a_drop_deletes_exactly_its_own_files(lake, client, db, home, filled):
    client.create_table(external(db, "guest", f"{home}/t/inner/guest"))
    others = ["t-neighbour/part-0", "t/inner/guest/part-0", "t2"]
    for name in [*others, "t/inner/guest-not/part-0", "t/_hidden", "t/empty/"]:
        lake.put(f"{home}/{name}")

    before = lake.files(home)
    client.drop_partition(db, "t", ["10:00"], True)
    assert lake.files(home) == [file for file in before if not file.startswith("t/p=10%3A00/")] != before
    assert not lake.is_directory(f"{home}/t/p=10%3A00")

    client.drop_table(db, "t", True)
    assert lake.files(home) == others and not lake.is_directory(f"{home}/t/empty")
    client.drop_table(db, "guest", True)
    assert lake.files(home) == others


def test_dropping_the_last_table_leaves_the_database_and_the_warehouse(lake, client, db, home):
    lake.put(f"{lake.root}/warehouse/{db}-note")
    for location in (None, home, f"{lake.root}/warehouse"):
        client.create_table(table(db, "t", location))
        client.drop_table(db, "t", True)
        assert lake.is_directory(home) and not lake.is_directory(f"{home}/t"), location
    client.create_database({"name": "rooted", "locationUri": f"{lake.root}/"})
    client.drop_database("rooted", True, True)
    assert lake.read(f"{lake.root}/warehouse/{db}-note") == b"rows"


def test_a_drop_goes_to_the_trash_unless_purged(lake, tmp_path):
    with lake_in(lake.store, tmp_path, {"hive.trash": "ROOT/.Trash"}) as own, Client(own.skep.thrift_port) as client:
        for content, context in [(b"first", {}), (b"second", {}), (b"purged", PURGE)]:
            client.create_table(table("default", "t"))
            own.put(f"{own.root}/warehouse/t/{ODD_FILE}", content)
            client.drop_table_with_environment_context("default", "t", True, context)
            assert not own.is_directory(f"{own.root}/warehouse/t")
        trash = f"{own.root}/.Trash/Current"
        kept = {own.read(f"{trash}/{file}"): file for file in own.files(trash)}
        assert kept.keys() == {b"first", b"second"} and kept[b"first"].endswith(f"warehouse/t/{ODD_FILE}")


def test_an_iceberg_table_is_created_written_and_purged(lake, db, home):
    catalog = lake.rest_catalog()
    rows = pyarrow.table({"p": list(DIRECTORIES)})
    created = catalog.create_table((db, "t"), rows.schema)
    assert created.location() == f"{home}/t"
    created.append(rows)
    with created.update_spec() as spec:
        spec.add_identity("p")
    created.append(rows)

    lake.skep.restart()  # so that the metadata comes from the store
    loaded = catalog.load_table((db, "t"))
    assert sorted(loaded.scan().to_arrow()["p"].to_pylist()) == sorted([*DIRECTORIES] * 2)
    assert lake.read_json(loaded.metadata_location)["current-snapshot-id"] == loaded.metadata.current_snapshot_id
    suffixes = [file.rpartition(".")[2] for file in lake.files(f"{home}/t")]
    assert sorted(suffixes) == ["avro"] * 4 + ["json"] * 4 + ["parquet"] * (1 + len(DIRECTORIES))

    lake.put(f"{home}/t/data/unreachable")
    catalog.purge_table((db, "t"))
    eventually(lambda: lake.files(home) == ["t/data/unreachable"])


def test_a_missing_metadata_file_is_told_from_a_present_one(lake, db, home):
    api = Api(lake.skep, db)
    file = api.create("t")["metadata-location"]
    lake.put(copy := f"{home}/copy #1/metadata/v1.metadata.json", lake.read(file))
    rest_api.done(api.send("DELETE", api.table("t")))
    assert "v2.metadata.json" in rest_api.refused(api.register("u", copy.replace("v1.", "v2.")), 404)
    assert rest_api.ok(api.register("u", copy))["metadata-location"] == copy


@pytest.mark.parametrize(
    ("kind", "spellings"),
    [
        (Minio, ["s3://{}", "s3a://{}", "s3n://{}"]),
        pytest.param(
            Azurite,
            [
                f"{scheme}{s}://{{}}@{ACCOUNT}.{host}.core.windows.net"
                for scheme, host in [("abfs", "dfs"), ("wasb", "blob")]
                for s in ("", "s")
            ],
            marks=pytest.mark.storage,
        ),
    ],
    ids=["s3", "azure"],
)
def test_each_spelling_is_kept_and_names_the_same_place(tmp_path, kind, spellings):
    with kind() as store, lake_in(store, tmp_path) as lake, Client(lake.skep.thrift_port) as client:
        for number, (outer, inner) in enumerate(itertools.permutations(spellings, 2)):
            places = [f"{outer}/{number}".format(lake.bucket), f"{inner}/{number}/guest".format(lake.bucket)]
            client.create_table(table("default", "t", places[0]))
            client.create_table(external("default", "guest", places[1]))
            assert [client.get_table("default", name).sd.location for name in ("t", "guest")] == places
            for name in ("own", "guest/kept"):
                lake.put(f"{lake.root}/{number}/{name}")
            client.drop_table("default", "t", True)
            assert lake.files(f"{lake.root}/{number}") == ["guest/kept"], places
            client.drop_table("default", "guest", True)


@pytest.fixture(scope="module")
def local_only(tmp_path_factory):
    with Skep(tmp_path_factory.mktemp("skep")) as server, Client(server.thrift_port) as client:
        yield server, client


@pytest.mark.parametrize(
    ("root", "remedy"),
    [
        ("s3a://bucket", "storage.s3"),
        ("gs://bucket", "storage.gcs"),
        ("abfss://container@account.dfs.core.windows.net", "storage.azure"),
        ("hdfs://cluster", "storage.hdfs"),
        ("ofs://ozone/volume", "storage.mounts"),
    ],
)
def test_a_store_that_is_not_configured_blocks_only_work_on_files(local_only, root, remedy):
    server, client = local_only
    client.create_table({**external("default", "t", f"{root}/t"), "partitionKeys": columns("p string")})
    client.add_partitions([partition("default", "t", "a:b"), partition("default", "t", 2, location=f"{root}/two")])
    alter(client, with_parameters(client.get_table("default", "t"), note="altered"))
    client.alter_table("default", "t", {**client.get_table("default", "t"), "tableName": "u"})
    assert locations(client, "default", "u") == {"a:b": f"{root}/t/p=a%3Ab", "2": f"{root}/two"}
    client.drop_partition("default", "u", ["2"], True)
    client.drop_table("default", "u", True)

    client.create_table(table("default", "managed", f"{root}/managed"))
    with refused("Meta", remedy):
        client.truncate_table("default", "managed", None)
    with refused("Meta", remedy):
        client.drop_table("default", "managed", True)
    client.drop_table("default", "managed", False)
    request = {"name": "iceberg", "schema": rest_api.SCHEMA, "location": f"{root}/iceberg"}
    assert remedy in rest_api.refused(Api(server).send("POST", "namespaces/default/tables", request), 400)
    assert client.get_all_tables("default") == []


def hadoop_for(scheme, lake, folder):
    """Hadoop's connector, and its spelling of the bucket."""
    if scheme == "s3a":
        settings = {**lake.store.hadoop_settings(), "fs.s3a.directory.marker.retention": "keep"}
        return Hadoop(folder, client_jars("aws"), settings), lake.root
    host = f"{ACCOUNT}.blob.localhost"  # Azurite takes the account from the first label
    authority = f"{host}:{lake.store.port}"
    settings = {
        f"fs.azure.account.key.{authority}": KEY,
        "fs.azure.account.hns.enabled": "false",
        "fs.azure.always.use.https": "false",
    }
    return Hadoop(folder, client_jars("azure"), settings, hosts=[host]), f"{scheme}://{lake.bucket}@{authority}"


@pytest.mark.storage
@pytest.mark.parametrize("scheme", ["s3a", "wasb", "abfs"])
def test_hadoop_and_skep_agree_on_directories(tmp_path, scheme):
    with ExitStack() as stack:
        store = stack.enter_context(Minio() if scheme == "s3a" else Azurite())
        lake = stack.enter_context(lake_in(store, tmp_path))
        client = stack.enter_context(Client(lake.skep.thrift_port))
        hadoop, root = hadoop_for(scheme, lake, tmp_path)
        stack.enter_context(hadoop)
        home = f"{root}/warehouse/d.db"

        client.create_database({"name": "d"})
        assert hadoop.kind(home) == "directory" and hadoop.tree(home) == []
        client.create_table(partitioned("d", "t", "p string"))
        client.add_partitions([partition("d", "t", value) for value in DIRECTORIES])
        made = ["", *(f"{directory}/" for directory in DIRECTORIES.values())]
        assert hadoop.tree(home) == sorted(f"t/{each}" for each in made)

        written = ["p=10%3A00/part-0", "p=10%3A00/empty/", "p=10%3A00/empty/deeper/"]
        for each in written:
            hadoop.put(f"{home}/t/{each}")
        client.alter_table("d", "t", {**client.get_table("d", "t"), "tableName": "u"})
        assert hadoop.tree(home) == sorted(f"u/{each}" for each in made + written)

        client.truncate_table("d", "u", None)
        assert hadoop.tree(home) == sorted(f"u/{each}" for each in made)
        hadoop.put(f"{home}/u/_temporary/0/")
        client.drop_table("d", "u", True)
        assert hadoop.tree(home) == []
        assert store.keys(lake.bucket, "warehouse/d.db/") == ["warehouse/d.db/"]
