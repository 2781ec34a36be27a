package org.apache.hadoop.hive.metastore.client;

import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.metastore.conf.MetastoreConf;
import org.apache.hadoop.hive.metastore.minihms.AbstractMetaStoreService;

/** Comes before its namesake in Hive's tests jar, so that the tests use a server that is already running. */
public final class MetaStoreFactoryForTests {
  private MetaStoreFactoryForTests() {}

  public static List<Object[]> getMetaStores() {
    String home = System.getProperty("user.home");
    Configuration conf = MetastoreConf.newMetastoreConf();
    conf.set("metastore.thrift.uris", System.getProperty("skep.thrift"));
    conf.set("metastore.warehouse.dir", "file:" + home + "/warehouse");
    conf.set("metastore.warehouse.external.dir", "file:" + home + "/external");
    conf.set("metastore.batch.retrieve.max", "2");
    conf.set("metastore.batch.retrieve.table.partition.max", "2");
    conf.set("metastore.limit.partition.request", "100");
    return List.<Object[]>of(new Object[] {"Remote", new AbstractMetaStoreService(conf) {}});
  }
}
