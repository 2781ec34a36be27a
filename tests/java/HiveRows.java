import static org.apache.iceberg.types.Types.NestedField.optional;
import static org.apache.iceberg.types.Types.NestedField.required;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.NullOrder;
import org.apache.iceberg.PartitionData;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SortOrder;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.catalog.ViewCatalog;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.hive.HiveClientPool;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.view.BaseView;
import org.apache.iceberg.view.View;
import org.apache.thrift.TSerializer;
import org.apache.thrift.protocol.TSimpleJSONProtocol;

/**
 * Takes the same steps through RESTCatalog and HiveCatalog, and records the metastore's row after each.
 *
 * <p>Argument: the JSON file to write, as {catalog: {step: {"row": ..., "facts": ...}}}. The facts are the values that
 * rightly differ between the two, as the catalog reports them. The system property skep.variants adds a step.
 */
final class HiveRows {
  private static final ObjectMapper JSON = new ObjectMapper();

  private static final Schema SCHEMA = new Schema(
      List.of(
          required(1, "id", Types.LongType.get(), "the key"),
          optional(2, "MixedCase", Types.StringType.get(), "a \"quoted\" doc, größer, 表"),
          optional(3, "flag", Types.BooleanType.get()),
          optional(4, "small", Types.IntegerType.get()),
          optional(5, "single", Types.FloatType.get()),
          optional(6, "wide", Types.DoubleType.get()),
          optional(7, "price", Types.DecimalType.of(12, 2)),
          optional(8, "day", Types.DateType.get()),
          optional(9, "clock", Types.TimeType.get()),
          optional(10, "local", Types.TimestampType.withoutZone()),
          optional(11, "instant", Types.TimestampType.withZone()),
          optional(12, "token", Types.UUIDType.get()),
          optional(13, "digest", Types.FixedType.ofLength(16)),
          optional(14, "blob", Types.BinaryType.get()),
          optional(15, "point", Types.StructType.of(
              required(18, "X", Types.DoubleType.get(), "a nested doc"),
              optional(19, "y", Types.DecimalType.of(38, 10)))),
          optional(16, "tags", Types.ListType.ofRequired(20, Types.StringType.get())),
          optional(17, "index", Types.MapType.ofOptional(
              21, 22, Types.StringType.get(), Types.ListType.ofOptional(23, Types.LongType.get())))),
      Set.of(1));

  private final Catalog catalog;
  private final ViewCatalog views;
  private final Namespace namespace;
  private final HiveClientPool metastore;
  private final ObjectNode steps = JSON.createObjectNode();

  private HiveRows(Catalog catalog, String namespace, HiveClientPool metastore) {
    this.catalog = catalog;
    this.views = (ViewCatalog) catalog;
    this.namespace = Namespace.of(namespace);
    this.metastore = metastore;
  }

  public static void main(String[] arguments) throws Exception {
    try (HiveClientPool metastore = Catalogs.metastore()) {
      ObjectNode both = JSON.createObjectNode();
      both.set("rest", new HiveRows(Catalogs.rest(), "by_rest", metastore).run());
      both.set("hive", new HiveRows(Catalogs.hive("hive", Map.of()), "by_hive", metastore).run());
      JSON.writeValue(Path.of(arguments[0]).toFile(), both);
    }
  }

  private ObjectNode run() throws Exception {
    ((SupportsNamespaces) catalog).createNamespace(namespace);
    changeTable();
    createOtherTables();
    changeView();
    return steps;
  }

  private TableIdentifier named(String name) {
    return TableIdentifier.of(namespace, name);
  }

  private void changeTable() throws Exception {
    TableIdentifier name = named("events");
    Table table = catalog.buildTable(name, SCHEMA)
        .withPartitionSpec(PartitionSpec.builderFor(SCHEMA).identity("small").bucket("id", 8).day("instant").build())
        .withSortOrder(SortOrder.builderFor(SCHEMA)
            .asc("id").desc(Expressions.truncate("MixedCase", 4), NullOrder.NULLS_FIRST).build())
        .withProperties(Map.of("comment", "what happened", "team", "ops", "hive.metastore.table.owner", "etl"))
        .create();
    recordTable("create", name);

    append(table, "first");
    recordTable("append", name);
    append(table, "second");
    recordTable("append again", name);
    table.updateProperties().set("tier", "gold").remove("team").commit();
    recordTable("set and remove properties", name);
    table.updateProperties().set("gc.enabled", "false").commit();
    recordTable("set gc.enabled", name);
    table.updateProperties().set("engine.hive.enabled", "true").commit();
    recordTable("set engine.hive.enabled", name);
    table.updateProperties().remove("engine.hive.enabled").commit();
    recordTable("remove engine.hive.enabled", name);
    table.updateSchema().deleteColumn("flag").moveFirst("price").commit();
    recordTable("drop and move columns", name);
    table.updateSchema().addColumn("note", Types.StringType.get(), "added").renameColumn("blob", "body").commit();
    recordTable("add and rename columns", name);
    table.updateSpec().removeField("small").commit();
    recordTable("change the partition spec", name);
    table.replaceSortOrder().commit();
    recordTable("remove the sort order", name);
    catalog.renameTable(name, named("renamed"));
    recordTable("rename", named("renamed"));
    catalog.buildTable(named("renamed"), SCHEMA.select("id", "day")).replaceTransaction().commitTransaction();
    recordTable("replace", named("renamed"));
    catalog.loadTable(named("renamed")).updateProperties().remove("gc.enabled").commit();
    recordTable("remove gc.enabled", named("renamed"));
  }

  private static void append(Table table, String file) {
    PartitionData nulls = new PartitionData(table.spec().partitionType());
    table.newAppend()
        .appendFile(DataFiles.builder(table.spec())
            .withPath(table.location() + "/data/" + file + ".parquet")
            .withPartition(nulls).withRecordCount(7).withFileSizeInBytes(1234).build())
        .commit();
  }

  private void createOtherTables() throws Exception {
    Schema narrow = SCHEMA.select("id", "day");
    catalog.createTable(named("plain"), narrow);
    recordTable("create with no options", named("plain"));

    catalog.buildTable(named("staged"), narrow).withProperty("format-version", "1").createTransaction()
        .commitTransaction();
    recordTable("create in a transaction", named("staged"));

    if (Boolean.getBoolean("skep.variants")) {
      catalog.buildTable(named("variants"), new Schema(optional(1, "value", Types.VariantType.get())))
          .withProperty("format-version", "3").create();
      recordTable("create with a variant", named("variants"));
    }

    List<Types.NestedField> columns = new ArrayList<>();
    for (int id = 1; id <= 700; id++) {
      columns.add(optional(id, "column_" + id, Types.StringType.get()));
    }
    catalog.createTable(named("wide"), new Schema(columns));
    recordTable("create with a schema too long for a parameter", named("wide"));
  }

  private void changeView() throws Exception {
    TableIdentifier name = named("recent");
    views.buildView(name).withSchema(SCHEMA.select("id", "MixedCase")).withDefaultNamespace(namespace)
        .withQuery("spark", "SELECT id, MixedCase FROM renamed").withQuery("trino", "SELECT 1, 'trino'")
        .withProperties(Map.of("comment", "the latest", "gc.enabled", "false", "team", "ops"))
        .create();
    recordView("create a view", name);
    views.buildView(name).withSchema(SCHEMA.select("day")).withDefaultNamespace(namespace)
        .withQuery("spark", "SELECT day FROM renamed").withQuery("trino", "SELECT 'trino'")
        .withQuery("hive", "SELECT `day` FROM renamed")
        .replace();
    recordView("replace a view", name);
    views.loadView(name).updateProperties().set("tier", "gold").remove("team").commit();
    recordView("set and remove a view's properties", name);
  }

  private void recordTable(String step, TableIdentifier name) throws Exception {
    Table table = catalog.loadTable(name);
    ObjectNode facts = record(step, name)
        .put("uuid", table.uuid().toString())
        .put("location", table.location())
        .put("metadata", ((HasTableOperations) table).operations().current().metadataFileLocation());
    if (table.currentSnapshot() != null) {
      facts.put("snapshot id", Long.toString(table.currentSnapshot().snapshotId()))
          .put("snapshot time", Long.toString(table.currentSnapshot().timestampMillis()));
    }
  }

  private void recordView(String step, TableIdentifier name) throws Exception {
    View view = views.loadView(name);
    record(step, name)
        .put("uuid", view.uuid().toString())
        .put("location", view.location())
        .put("metadata", ((BaseView) view).operations().current().metadataFileLocation());
  }

  /** Records the row, and returns the place for its facts. */
  private ObjectNode record(String step, TableIdentifier name) throws Exception {
    byte[] row = metastore.run(client ->
        new TSerializer(new TSimpleJSONProtocol.Factory()).serialize(client.getTable(namespace.level(0), name.name())));
    ObjectNode entry = steps.putObject(step);
    entry.set("row", JSON.readTree(row));
    return entry.putObject("facts").put("namespace", namespace.level(0));
  }
}
