import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import org.apache.hadoop.hive.metastore.IMetaStoreClient;
import org.apache.hadoop.hive.metastore.TableType;
import org.apache.hadoop.hive.metastore.api.ColumnStatistics;
import org.apache.hadoop.hive.metastore.api.ColumnStatisticsData;
import org.apache.hadoop.hive.metastore.api.ColumnStatisticsDesc;
import org.apache.hadoop.hive.metastore.api.ColumnStatisticsObj;
import org.apache.hadoop.hive.metastore.api.Database;
import org.apache.hadoop.hive.metastore.api.EnvironmentContext;
import org.apache.hadoop.hive.metastore.api.FieldSchema;
import org.apache.hadoop.hive.metastore.api.FireEventRequest;
import org.apache.hadoop.hive.metastore.api.FireEventRequestData;
import org.apache.hadoop.hive.metastore.api.InsertEventRequestData;
import org.apache.hadoop.hive.metastore.api.LongColumnStatsData;
import org.apache.hadoop.hive.metastore.api.Partition;
import org.apache.hadoop.hive.metastore.api.SerDeInfo;
import org.apache.hadoop.hive.metastore.api.SetPartitionsStatsRequest;
import org.apache.hadoop.hive.metastore.api.StorageDescriptor;
import org.apache.hadoop.hive.metastore.api.Table;
import org.apache.thrift.TException;

/** Usage: Workflow URI DATABASE OUTPUT. Takes a database through its life, and writes what each step saw. */
@SuppressWarnings("deprecation") // each release must still run the calls that programs were written with
public final class Workflow {
  private static final short ALL = -1;
  private static final List<String> ID = List.of("id");

  private final Map<String, Object> seen = new LinkedHashMap<>();
  private final IMetaStoreClient client;
  private final Release release;
  private final String db;

  private Workflow(IMetaStoreClient client, String db) {
    this.client = client;
    this.release = new Release(client, db);
    this.db = db;
  }

  public static void main(String[] arguments) throws Exception {
    var workflow = new Workflow(Release.connect(arguments[0]), arguments[1]);
    workflow.databases();
    workflow.tables();
    workflow.addPartitions();
    workflow.readPartitions();
    workflow.tableStatistics();
    workflow.partitionStatistics();
    workflow.events();
    workflow.alters();
    workflow.drops();
    workflow.client.close();
    Json.write(arguments[2], workflow.seen);
  }

  private void databases() throws Exception {
    Database database = new Database(db, "продажи", null, new HashMap<>());
    client.createDatabase(database);
    refused("create the database again", () -> client.createDatabase(database));
    Database stored = client.getDatabase(db);
    stored.putToParameters("team", "東京");
    client.alterDatabase(db, stored);
    seen.put("database", client.getDatabase(db));
    seen.put("databases", client.getAllDatabases());
    seen.put("databases by pattern", client.getDatabases("sal*"));
  }

  private void tables() throws Exception {
    client.createTable(table("orders", column("day", "date"), column("region", "string")));
    client.createTable(table("items"));
    refused("create a table again", () -> client.createTable(table("items")));
    refused("get a missing table", () -> client.getTable(db, "missing"));
    seen.put("table", client.getTable(db, "orders"));
    seen.put("exists", List.of(client.tableExists(db, "items"), client.tableExists(db, "missing")));
    // Hive 4 lists tables in no order.
    seen.put("tables", new TreeSet<>(client.getAllTables(db)));
    seen.put("tables by pattern", client.getTables(db, "ord*"));
    seen.put("tables by type", new TreeSet<>(client.getTables(db, "*", TableType.MANAGED_TABLE)));
    seen.put("tables by name", client.getTableObjectsByName(db, List.of("items", "missing")));
    seen.put("schema", client.getSchema(db, "orders"));
  }

  private void addPartitions() throws Exception {
    client.add_partition(partition("2024-01-09", "eu"));
    var two = Arrays.asList(partition("2024-01-10", "eu"), partition("2024-01-10", "a/b"));
    seen.put("added", client.add_partitions(two));
    var oneIsNew = Arrays.asList(partition("2024-01-09", "eu"), partition("2024-02-01", "日本"));
    refused("add a partition again", () -> client.add_partitions(oneIsNew));
    seen.put("added if absent", client.add_partitions(oneIsNew, true, true));
    seen.put("appended", client.appendPartition(db, "orders", List.of("2024-03-01", "us")));
  }

  private void readPartitions() throws Exception {
    seen.put("names", client.listPartitionNames(db, "orders", ALL));
    seen.put("names by values", client.listPartitionNames(db, "orders", List.of("", "eu"), ALL));
    seen.put("first two", client.listPartitions(db, "orders", (short) 2));
    seen.put("by values", client.listPartitions(db, "orders", List.of("2024-01-10"), ALL));
    seen.put("by names", client.getPartitionsByNames(db, "orders", List.of("day=2024-01-10/region=a%2Fb", "day=x")));
    String filter = "day > \"2024-01-09\" and region != \"eu\"";
    seen.put("by filter", client.listPartitionsByFilter(db, "orders", filter, ALL));
    seen.put("count by filter", client.getNumPartitionsByFilter(db, "orders", filter));
    seen.put("by name", client.getPartition(db, "orders", "day=2024-02-01/region=日本"));
    seen.put("with privileges", client.getPartitionWithAuthInfo(db, "orders", List.of("2024-01-09", "eu"), "ann", ID));
    refused("get a missing partition", () -> client.getPartition(db, "orders", List.of("1999-01-01", "eu")));
    refused("a broken filter", () -> client.listPartitionsByFilter(db, "orders", "day >", ALL));
  }

  private void tableStatistics() throws Exception {
    client.updateTableColumnStatistics(statistics("items", null, 1, 50));
    seen.put("table statistics", release.statistics("items", ID));
    release.deleteStatistics("items", "id");
    seen.put("deleted table statistics", release.statistics("items", ID));
  }

  private void partitionStatistics() throws Exception {
    List<String> names = List.of("day=2024-01-09/region=eu", "day=2024-01-10/region=eu");
    client.updatePartitionColumnStatistics(statistics("orders", names.get(0), 1, 10));
    var second = new ArrayList<>(List.of(statistics("orders", names.get(1), 5, 90)));
    client.setPartitionColumnStatistics(new SetPartitionsStatsRequest(second));
    seen.put("partition statistics", release.statistics("orders", names, ID));
    seen.put("aggregate", release.aggregate("orders", names, ID));
    release.deleteStatistics("orders", names.get(0), "id");
    seen.put("partitions that keep statistics", release.statistics("orders", names, ID).keySet());
  }

  private void events() throws Exception {
    long before = client.getCurrentNotificationEventId().getEventId();
    var insert = new InsertEventRequestData();
    insert.setFilesAdded(List.of("file:/data/one", "file:/data/two"));
    insert.setFilesAddedChecksum(List.of("c1", "c2"));
    var request = new FireEventRequest(true, FireEventRequestData.insertData(insert));
    request.setDbName(db);
    request.setTableName("orders");
    request.setPartitionVals(List.of("2024-01-09", "eu"));
    client.fireListenerEvent(request);
    seen.put("events", client.getNextNotification(before, 10, null).getEvents());
  }

  private void alters() throws Exception {
    Partition partition = client.getPartition(db, "orders", List.of("2024-03-01", "us"));
    Files.writeString(folder(partition.getSd()).resolve("rows"), "12345");
    partition.putToParameters("checked", "yes");
    client.alter_partitions(db, "orders", List.of(partition), new EnvironmentContext(new HashMap<>()));
    partition = client.getPartition(db, "orders", List.of("2024-03-01", "us"));
    partition.setValues(List.of("2024-03-02", "us"));
    client.renamePartition(db, "orders", List.of("2024-03-01", "us"), partition);

    Table table = client.getTable(db, "orders");
    table.getSd().addToCols(column("price", "decimal(9,2)"));
    var cascade = new EnvironmentContext(new HashMap<>(Map.of("CASCADE", "true")));
    client.alter_table_with_environmentContext(db, "orders", table, cascade);
    table = client.getTable(db, "orders");
    table.setTableName("sold");
    client.alter_table(db, "orders", table);
    partition = client.getPartition(db, "sold", List.of("2024-03-02", "us"));
    seen.put("altered partition", partition);
    seen.put("moved file", Files.readString(folder(partition.getSd()).resolve("rows")));
  }

  private void drops() throws Exception {
    Path table = folder(client.getTable(db, "sold").getSd());
    client.dropPartition(db, "sold", List.of("2024-03-02", "us"), true);
    client.dropPartition(db, "sold", "day=2024-01-10/region=a%2Fb", true);
    seen.put("names after drops", client.listPartitionNames(db, "sold", ALL));
    try (var days = Files.list(table)) {
      seen.put("folders after drops", days.map(day -> day.getFileName().toString()).sorted().toList());
    }
    client.dropTable(db, "sold", true, false);
    seen.put("the table's folder is left", Files.exists(table));
    seen.put("tables after a drop", client.getAllTables(db));
    refused("drop a database with a table", () -> client.dropDatabase(db, true, false, false));
    client.dropDatabase(db, true, false, true);
    refused("get a dropped database", () -> client.getDatabase(db));
  }

  private interface Call {
    void run() throws TException;
  }

  private void refused(String step, Call call) {
    try {
      call.run();
      seen.put(step, "no exception");
    } catch (TException e) {
      seen.put(step, e.getClass().getSimpleName());
    }
  }

  private static Path folder(StorageDescriptor storage) {
    return Path.of(storage.getLocation().substring("file:".length()));
  }

  private static FieldSchema column(String name, String type) {
    return new FieldSchema(name, type, null);
  }

  private static StorageDescriptor storage() {
    var storage = new StorageDescriptor();
    storage.setCols(new ArrayList<>(List.of(column("id", "bigint"), new FieldSchema("note", "string", "注記"))));
    storage.setInputFormat("org.apache.hadoop.mapred.TextInputFormat");
    storage.setOutputFormat("org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat");
    storage.setSerdeInfo(new SerDeInfo(null, "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe", new HashMap<>()));
    return storage;
  }

  private Table table(String name, FieldSchema... keys) {
    return new Table(name, db, "ann", 0, 0, 0, storage(), List.of(keys), new HashMap<>(), null, null, "MANAGED_TABLE");
  }

  private Partition partition(String... values) {
    return new Partition(List.of(values), db, "orders", 0, 0, storage(), new HashMap<>());
  }

  private ColumnStatistics statistics(String table, String partition, long low, long high) {
    var data = new LongColumnStatsData(2, high - low);
    data.setLowValue(low);
    data.setHighValue(high);
    var subject = new ColumnStatisticsDesc(partition == null, db, table);
    subject.setPartName(partition);
    var statistics = new ColumnStatistics();
    statistics.setStatsDesc(subject);
    statistics.addToStatsObj(new ColumnStatisticsObj("id", "bigint", ColumnStatisticsData.longStats(data)));
    return statistics;
  }
}
