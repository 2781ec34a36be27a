// Freshness and rebuilds of materialized views.

include "exceptions.thrift"
include "locks.thrift"
include "tables.thrift"

namespace rs hive

struct Materialization {
  1: required bool sourceTablesUpdateDeleteModified
  2: optional bool sourceTablesCompacted
}

service MaterializedViews {
  list<tables.Table> get_all_materialized_view_objects_for_rewriting()
    throws (1: exceptions.MetaException o1)

  locks.LockResponse get_lock_materialization_rebuild(
      1: optional string dbName,
      2: optional string tableName,
      3: optional i64 txnId)

  Materialization get_materialization_invalidation_info(
      1: optional tables.CreationMetadata creation_metadata,
      2: optional string validTxnList)
    throws (1: exceptions.MetaException o1,
            2: exceptions.InvalidOperationException o2,
            3: exceptions.UnknownDBException o3)

  list<string> get_materialized_views_for_rewriting(1: optional string db_name)
    throws (1: exceptions.MetaException o1)

  bool heartbeat_lock_materialization_rebuild(
      1: optional string dbName,
      2: optional string tableName,
      3: optional i64 txnId)

  void update_creation_metadata(
      1: optional string catName,
      2: optional string dbname,
      3: optional string tbl_name,
      4: optional tables.CreationMetadata creation_metadata)
    throws (1: exceptions.MetaException o1,
            2: exceptions.InvalidOperationException o2,
            3: exceptions.UnknownDBException o3)
}
