import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.IMetaStoreClient;
import org.apache.hadoop.hive.metastore.RetryingMetaStoreClient;
import org.apache.hadoop.hive.metastore.api.Database;

/**
 * Usage: RetryingClient URI STOP_FILE. Creates and reads databases through Hive's retrying client, with its default
 * settings, until the file exists. Prints how many it made. Any exception ends it.
 */
public final class RetryingClient {
  private static final int MOST = 100_000;

  private RetryingClient() {}

  public static void main(String[] arguments) throws Exception {
    HiveConf conf = new HiveConf();
    conf.set("hive.metastore.uris", arguments[0]);
    IMetaStoreClient client = RetryingMetaStoreClient.getProxy(conf, false);
    int made = 0;
    while (made < MOST && !Files.exists(Path.of(arguments[1]))) {
      String name = "java_" + ++made;
      client.createDatabase(new Database(name, null, null, new HashMap<>()));
      client.getDatabase(name);
      Thread.sleep(10);
    }
    client.close();
    System.out.println(made);
  }
}
