import java.util.Map;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.hive.HiveCatalog;
import org.apache.iceberg.view.ViewCatalogTests;
import org.junit.jupiter.api.BeforeEach;

/** Iceberg's tests of a catalog's views, through HiveCatalog. */
class ViewsOverThrift extends ViewCatalogTests<HiveCatalog> {
  // The inherited tests look for these properties.
  private final HiveCatalog catalog = Catalogs.hive("hive", Map.of(
      "view-default.key1", "catalog-default-key1",
      "view-default.key2", "catalog-default-key2",
      "view-default.key3", "catalog-default-key3",
      "view-override.key3", "catalog-override-key3",
      "view-override.key4", "catalog-override-key4"));

  @BeforeEach
  void dropEverything() throws Exception {
    Catalogs.dropEverything();
  }

  @Override
  protected HiveCatalog catalog() {
    return catalog;
  }

  @Override
  protected Catalog tableCatalog() {
    return catalog;
  }

  @Override
  protected boolean requiresNamespaceCreate() {
    return true;
  }
}
