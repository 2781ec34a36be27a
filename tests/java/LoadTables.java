import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.rest.RESTCatalog;

/**
 * Loads tables over REST and prints the UUID of each.
 *
 * <p>Arguments: NAMESPACE TABLE...
 */
final class LoadTables {
  private LoadTables() {}

  public static void main(String[] arguments) throws Exception {
    try (RESTCatalog catalog = Catalogs.rest()) {
      for (int i = 1; i < arguments.length; i++) {
        System.out.println(catalog.loadTable(TableIdentifier.of(arguments[0], arguments[i])).uuid());
      }
    }
  }
}
