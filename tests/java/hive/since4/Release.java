import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.metastore.HiveMetaStoreClient;
import org.apache.hadoop.hive.metastore.IMetaStoreClient;
import org.apache.hadoop.hive.metastore.api.AggrStats;
import org.apache.hadoop.hive.metastore.api.ColumnStatisticsObj;
import org.apache.hadoop.hive.metastore.conf.MetastoreConf;
import org.apache.thrift.TException;

/** The calls that Hive 4 changed, as it spells them. */
@SuppressWarnings("deprecation")
record Release(IMetaStoreClient client, String db) {
  static IMetaStoreClient connect(String uri) throws TException {
    Configuration conf = MetastoreConf.newMetastoreConf();
    conf.set("metastore.thrift.uris", uri);
    return new HiveMetaStoreClient(conf);
  }

  List<ColumnStatisticsObj> statistics(String table, List<String> columns) throws TException {
    return client.getTableColumnStatistics(db, table, columns, "hive");
  }

  Map<String, List<ColumnStatisticsObj>> statistics(String table, List<String> partitions, List<String> columns)
      throws TException {
    return client.getPartitionColumnStatistics(db, table, partitions, columns, "hive");
  }

  AggrStats aggregate(String table, List<String> partitions, List<String> columns) throws TException {
    return client.getAggrColStatsFor(db, table, columns, partitions, "hive");
  }

  void deleteStatistics(String table, String column) throws TException {
    client.deleteTableColumnStatistics(db, table, column, "hive");
  }

  void deleteStatistics(String table, String partition, String column) throws TException {
    client.deletePartitionColumnStatistics(db, table, partition, column, "hive");
  }
}
