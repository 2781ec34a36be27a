// Indexes on tables, which only Hive 2 has.

include "exceptions.thrift"
include "storage.thrift"
include "tables.thrift"

namespace rs hive

struct Index {
  1: optional string indexName
  2: optional string indexHandlerClass
  3: optional string dbName
  4: optional string origTableName
  5: optional i32 createTime
  6: optional i32 lastAccessTime
  7: optional string indexTableName
  8: optional storage.StorageDescriptor sd
  9: optional map<string, string> parameters
  10: optional bool deferredRebuild
}

service Indexes {
  Index add_index(1: optional Index new_index, 2: optional tables.Table index_table)
    throws (1: exceptions.InvalidObjectException o1,
            2: exceptions.AlreadyExistsException o2,
            3: exceptions.MetaException o3)

  void alter_index(
      1: optional string dbname,
      2: optional string base_tbl_name,
      3: optional string idx_name,
      4: optional Index new_idx)
    throws (1: exceptions.InvalidOperationException o1, 2: exceptions.MetaException o2)

  bool drop_index_by_name(
      1: optional string db_name,
      2: optional string tbl_name,
      3: optional string index_name,
      4: optional bool deleteData)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  Index get_index_by_name(1: optional string db_name, 2: optional string tbl_name, 3: optional string index_name)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  list<string> get_index_names(
      1: optional string db_name,
      2: optional string tbl_name,
      3: optional i16 max_indexes = -1)
    throws (1: exceptions.MetaException o2)

  list<Index> get_indexes(1: optional string db_name, 2: optional string tbl_name, 3: optional i16 max_indexes = -1)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)
}
