import java.util.HashMap;
import java.util.Map;
import org.apache.iceberg.catalog.CatalogTests;
import org.apache.iceberg.hive.HiveCatalog;
import org.junit.jupiter.api.BeforeEach;

/** Iceberg's tests of a catalog's tables, through HiveCatalog. */
class TablesOverThrift extends CatalogTests<HiveCatalog> {
  private final HiveCatalog catalog = initCatalog("hive", Map.of());

  @BeforeEach
  void dropEverything() throws Exception {
    Catalogs.dropEverything();
  }

  @Override
  protected HiveCatalog catalog() {
    return catalog;
  }

  @Override
  protected final HiveCatalog initCatalog(String name, Map<String, String> extra) {
    // The inherited tests look for these.
    Map<String, String> properties = new HashMap<>(Map.of(
        "table-default.default-key1", "catalog-default-key1",
        "table-default.default-key2", "catalog-default-key2",
        "table-default.override-key3", "catalog-default-key3",
        "table-override.override-key3", "catalog-override-key3",
        "table-override.override-key4", "catalog-override-key4"));
    properties.putAll(extra);
    return Catalogs.hive(name, properties);
  }

  @Override
  protected boolean requiresNamespaceCreate() {
    return true;
  }
}
