import java.util.List;
import java.util.Map;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStoreClient;
import org.apache.hadoop.hive.metastore.IMetaStoreClient;
import org.apache.hadoop.hive.metastore.api.AggrStats;
import org.apache.hadoop.hive.metastore.api.ColumnStatisticsObj;
import org.apache.thrift.TException;

/** The calls that Hive 4 changed, as Hive 2 and 3 spell them. */
record Release(IMetaStoreClient client, String db) {
  static IMetaStoreClient connect(String uri) throws TException {
    HiveConf conf = new HiveConf();
    conf.set("hive.metastore.uris", uri);
    return new HiveMetaStoreClient(conf);
  }

  List<ColumnStatisticsObj> statistics(String table, List<String> columns) throws TException {
    return client.getTableColumnStatistics(db, table, columns);
  }

  Map<String, List<ColumnStatisticsObj>> statistics(String table, List<String> partitions, List<String> columns)
      throws TException {
    return client.getPartitionColumnStatistics(db, table, partitions, columns);
  }

  AggrStats aggregate(String table, List<String> partitions, List<String> columns) throws TException {
    return client.getAggrColStatsFor(db, table, columns, partitions);
  }

  void deleteStatistics(String table, String column) throws TException {
    client.deleteTableColumnStatistics(db, table, column);
  }

  void deleteStatistics(String table, String partition, String column) throws TException {
    client.deletePartitionColumnStatistics(db, table, partition, column);
  }
}
