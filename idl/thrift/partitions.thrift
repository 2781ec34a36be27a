// Partitions, and the methods that add, change and drop them.

include "common.thrift"
include "exceptions.thrift"
include "privileges.thrift"
include "statistics.thrift"
include "storage.thrift"

namespace rs hive

struct Partition {
  1: optional list<string> values
  2: optional string dbName
  3: optional string tableName
  4: optional i32 createTime
  5: optional i32 lastAccessTime
  6: optional storage.StorageDescriptor sd
  7: optional map<string, string> parameters
  8: optional privileges.PrincipalPrivilegeSet privileges
  9: optional string catName
  10: optional i64 writeId = -1
  11: optional bool isStatsCompliant
  12: optional statistics.ColumnStatistics colStats
  13: optional common.FileMetadata fileMetadata
}

struct PartitionWithoutSD {
  1: optional list<string> values
  2: optional i32 createTime
  3: optional i32 lastAccessTime
  4: optional string relativePath
  5: optional map<string, string> parameters
  6: optional privileges.PrincipalPrivilegeSet privileges
}

struct PartitionSpecWithSharedSD {
  1: optional list<PartitionWithoutSD> partitions
  2: optional storage.StorageDescriptor sd
}

struct PartitionListComposingSpec {
  1: optional list<Partition> partitions
}

struct PartitionSpec {
  1: optional string dbName
  2: optional string tableName
  3: optional string rootPath
  4: optional PartitionSpecWithSharedSD sharedSDPartitionSpec
  5: optional PartitionListComposingSpec partitionList
  6: optional string catName
  7: optional i64 writeId = -1
  8: optional bool isStatsCompliant
}

struct AddPartitionsRequest {
  1: required string dbName
  2: required string tblName
  3: required list<Partition> parts
  4: required bool ifNotExists
  5: optional bool needResult = true
  6: optional string catName
  7: optional string validWriteIdList
  8: optional bool skipColumnSchemaForPartition
  9: optional list<common.FieldSchema> partitionColSchema
  10: optional common.EnvironmentContext environmentContext
}

struct AddPartitionsResult {
  1: optional list<Partition> partitions
  2: optional bool isStatsCompliant
  3: optional list<common.FieldSchema> partitionColSchema
}

struct AlterPartitionsRequest {
  1: optional string catName
  2: required string dbName
  3: required string tableName
  4: required list<Partition> partitions
  5: optional common.EnvironmentContext environmentContext
  6: optional i64 writeId = -1
  7: optional string validWriteIdList
  8: optional bool skipColumnSchemaForPartition
  9: optional list<common.FieldSchema> partitionColSchema
}

struct AlterPartitionsResponse {}

struct AppendPartitionsRequest {
  1: optional string catalogName
  2: required string dbName
  3: required string tableName
  4: optional string name
  5: optional list<string> partVals
  6: optional common.EnvironmentContext environmentContext
}

struct DropPartitionRequest {
  1: optional string catName
  2: required string dbName
  3: required string tblName
  4: optional string partName
  5: optional list<string> partVals
  6: optional bool deleteData
  7: optional common.EnvironmentContext environmentContext
}

struct DropPartitionsExpr {
  1: required binary expr
  2: optional i32 partArchiveLevel
}

union RequestPartsSpec {
  1: list<string> names
  2: list<DropPartitionsExpr> exprs
}

struct DropPartitionsRequest {
  1: required string dbName
  2: required string tblName
  3: required RequestPartsSpec parts
  4: optional bool deleteData
  5: optional bool ifExists = true
  6: optional bool ignoreProtection
  7: optional common.EnvironmentContext environmentContext
  8: optional bool needResult = true
  9: optional string catName
  10: optional bool skipColumnSchemaForPartition
}

struct DropPartitionsResult {
  1: optional list<Partition> partitions
}

struct RenamePartitionRequest {
  1: optional string catName
  2: required string dbName
  3: required string tableName
  4: required list<string> partVals
  5: required Partition newPart
  6: optional string validWriteIdList
  7: optional i64 txnId
  8: optional bool clonePart
}

struct RenamePartitionResponse {}

service Partitions {
  Partition add_partition(1: optional Partition new_part)
    throws (1: exceptions.InvalidObjectException o1,
            2: exceptions.AlreadyExistsException o2,
            3: exceptions.MetaException o3)

  Partition add_partition_with_environment_context(
      1: optional Partition new_part,
      2: optional common.EnvironmentContext environment_context)
    throws (1: exceptions.InvalidObjectException o1,
            2: exceptions.AlreadyExistsException o2,
            3: exceptions.MetaException o3)

  i32 add_partitions(1: optional list<Partition> new_parts)
    throws (1: exceptions.InvalidObjectException o1,
            2: exceptions.AlreadyExistsException o2,
            3: exceptions.MetaException o3)

  i32 add_partitions_pspec(1: optional list<PartitionSpec> new_parts)
    throws (1: exceptions.InvalidObjectException o1,
            2: exceptions.AlreadyExistsException o2,
            3: exceptions.MetaException o3)

  AddPartitionsResult add_partitions_req(1: optional AddPartitionsRequest request)
    throws (1: exceptions.InvalidObjectException o1,
            2: exceptions.AlreadyExistsException o2,
            3: exceptions.MetaException o3)

  void alter_partition(1: optional string db_name, 2: optional string tbl_name, 3: optional Partition new_part)
    throws (1: exceptions.InvalidOperationException o1, 2: exceptions.MetaException o2)

  void alter_partition_with_environment_context(
      1: optional string db_name,
      2: optional string tbl_name,
      3: optional Partition new_part,
      4: optional common.EnvironmentContext environment_context)
    throws (1: exceptions.InvalidOperationException o1, 2: exceptions.MetaException o2)

  void alter_partitions(1: optional string db_name, 2: optional string tbl_name, 3: optional list<Partition> new_parts)
    throws (1: exceptions.InvalidOperationException o1, 2: exceptions.MetaException o2)

  AlterPartitionsResponse alter_partitions_req(1: optional AlterPartitionsRequest req)
    throws (1: exceptions.InvalidOperationException o1, 2: exceptions.MetaException o2)

  void alter_partitions_with_environment_context(
      1: optional string db_name,
      2: optional string tbl_name,
      3: optional list<Partition> new_parts,
      4: optional common.EnvironmentContext environment_context)
    throws (1: exceptions.InvalidOperationException o1, 2: exceptions.MetaException o2)

  Partition append_partition(
      1: optional string db_name,
      2: optional string tbl_name,
      3: optional list<string> part_vals)
    throws (1: exceptions.InvalidObjectException o1,
            2: exceptions.AlreadyExistsException o2,
            3: exceptions.MetaException o3)

  Partition append_partition_by_name(
      1: optional string db_name,
      2: optional string tbl_name,
      3: optional string part_name)
    throws (1: exceptions.InvalidObjectException o1,
            2: exceptions.AlreadyExistsException o2,
            3: exceptions.MetaException o3)

  Partition append_partition_by_name_with_environment_context(
      1: optional string db_name,
      2: optional string tbl_name,
      3: optional string part_name,
      4: optional common.EnvironmentContext environment_context)
    throws (1: exceptions.InvalidObjectException o1,
            2: exceptions.AlreadyExistsException o2,
            3: exceptions.MetaException o3)

  Partition append_partition_req(1: optional AppendPartitionsRequest appendPartitionsReq)
    throws (1: exceptions.InvalidObjectException o1,
            2: exceptions.AlreadyExistsException o2,
            3: exceptions.MetaException o3)

  Partition append_partition_with_environment_context(
      1: optional string db_name,
      2: optional string tbl_name,
      3: optional list<string> part_vals,
      4: optional common.EnvironmentContext environment_context)
    throws (1: exceptions.InvalidObjectException o1,
            2: exceptions.AlreadyExistsException o2,
            3: exceptions.MetaException o3)

  bool drop_partition(
      1: optional string db_name,
      2: optional string tbl_name,
      3: optional list<string> part_vals,
      4: optional bool deleteData)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  bool drop_partition_by_name(
      1: optional string db_name,
      2: optional string tbl_name,
      3: optional string part_name,
      4: optional bool deleteData)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  bool drop_partition_by_name_with_environment_context(
      1: optional string db_name,
      2: optional string tbl_name,
      3: optional string part_name,
      4: optional bool deleteData,
      5: optional common.EnvironmentContext environment_context)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  bool drop_partition_req(1: optional DropPartitionRequest dropPartitionReq)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  bool drop_partition_with_environment_context(
      1: optional string db_name,
      2: optional string tbl_name,
      3: optional list<string> part_vals,
      4: optional bool deleteData,
      5: optional common.EnvironmentContext environment_context)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  DropPartitionsResult drop_partitions_req(1: optional DropPartitionsRequest req)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  Partition exchange_partition(
      1: optional map<string, string> partitionSpecs,
      2: optional string source_db,
      3: optional string source_table_name,
      4: optional string dest_db,
      5: optional string dest_table_name)
    throws (1: exceptions.MetaException o1,
            2: exceptions.NoSuchObjectException o2,
            3: exceptions.InvalidObjectException o3,
            4: exceptions.InvalidInputException o4)

  list<Partition> exchange_partitions(
      1: optional map<string, string> partitionSpecs,
      2: optional string source_db,
      3: optional string source_table_name,
      4: optional string dest_db,
      5: optional string dest_table_name)
    throws (1: exceptions.MetaException o1,
            2: exceptions.NoSuchObjectException o2,
            3: exceptions.InvalidObjectException o3,
            4: exceptions.InvalidInputException o4)

  void rename_partition(
      1: optional string db_name,
      2: optional string tbl_name,
      3: optional list<string> part_vals,
      4: optional Partition new_part)
    throws (1: exceptions.InvalidOperationException o1, 2: exceptions.MetaException o2)

  RenamePartitionResponse rename_partition_req(1: optional RenamePartitionRequest req)
    throws (1: exceptions.InvalidOperationException o1, 2: exceptions.MetaException o2)
}
