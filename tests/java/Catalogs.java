import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.hive.HiveCatalog;
import org.apache.iceberg.hive.HiveClientPool;
import org.apache.iceberg.rest.RESTCatalog;
import org.apache.thrift.TException;

/** Clients of the server that the system properties skep.rest, skep.thrift and skep.warehouse describe. */
final class Catalogs {
  private Catalogs() {}

  private static String setting(String name) {
    return Objects.requireNonNull(System.getProperty(name), name);
  }

  static RESTCatalog rest() {
    RESTCatalog catalog = new RESTCatalog();
    catalog.setConf(new Configuration());
    catalog.initialize("rest", Map.of("uri", setting("skep.rest")));
    return catalog;
  }

  /** Commits take table locks, unless the system property skep.locks is false. */
  static HiveCatalog hive(String name, Map<String, String> properties) {
    Map<String, String> all = new HashMap<>(properties);
    all.put("uri", setting("skep.thrift"));
    all.put("warehouse", setting("skep.warehouse"));
    Configuration configuration = new Configuration();
    configuration.set("iceberg.engine.hive.lock-enabled", System.getProperty("skep.locks", "true"));
    HiveCatalog catalog = new HiveCatalog();
    catalog.setConf(configuration);
    catalog.initialize(name, all);
    return catalog;
  }

  /** Hive's own client. */
  static HiveClientPool metastore() {
    Configuration configuration = new Configuration();
    configuration.set("hive.metastore.uris", setting("skep.thrift"));
    return new HiveClientPool(1, configuration);
  }

  /** Leaves only an empty default database. */
  static void dropEverything() throws TException, InterruptedException {
    try (HiveClientPool pool = metastore()) {
      pool.run(client -> {
        for (String database : client.getAllDatabases()) {
          for (String table : client.getAllTables(database)) {
            client.dropTable(database, table, false, false);
          }
          if (!database.equals("default")) {
            client.dropDatabase(database, true, false, false);
          }
        }
        return null;
      });
    }
  }
}
