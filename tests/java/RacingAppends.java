import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.io.CloseableIterable;

/**
 * Appends to one table through RESTCatalog and HiveCatalog at once, and prints the files that it then has.
 *
 * <p>Arguments: NAMESPACE TABLE APPENDS, which is the number for each. Any failure ends the run.
 */
final class RacingAppends {
  private RacingAppends() {}

  private static Callable<Void> writer(Catalog catalog, TableIdentifier name, int appends, CyclicBarrier both) {
    return () -> {
      for (int i = 0; i < appends; i++) {
        Table table = catalog.loadTable(name);
        String path = catalog.name() + "-" + i + ".parquet";
        DataFile file = DataFiles.builder(table.spec()).withPath(path)
            .withFileSizeInBytes(1).withRecordCount(1).build();
        both.await(2, TimeUnit.MINUTES);
        table.newFastAppend().appendFile(file).set("writer", catalog.name()).commit();
      }
      return null;
    };
  }

  public static void main(String[] arguments) throws Exception {
    TableIdentifier name = TableIdentifier.of(arguments[0], arguments[1]);
    List<Catalog> catalogs = List.of(Catalogs.rest(), Catalogs.hive("hive", Map.of()));
    // Each append starts from the same state as its rival, so that every round is a conflict.
    CyclicBarrier both = new CyclicBarrier(catalogs.size());
    List<Callable<Void>> writers = new ArrayList<>();
    for (Catalog catalog : catalogs) {
      writers.add(writer(catalog, name, Integer.parseInt(arguments[2]), both));
    }
    ExecutorService pool = Executors.newCachedThreadPool();
    try {
      for (Future<Void> outcome : pool.invokeAll(writers)) {
        outcome.get();
      }
    } finally {
      pool.shutdown();
    }
    try (CloseableIterable<FileScanTask> tasks = catalogs.get(1).loadTable(name).newScan().planFiles()) {
      tasks.forEach(task -> System.out.println(task.file().location()));
    }
  }
}
