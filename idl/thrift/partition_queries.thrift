// Reading partitions and their names: by value, name, filter or expression.

include "common.thrift"
include "exceptions.thrift"
include "partitions.thrift"

namespace rs hive

struct PartitionsRequest {
  1: optional string catName
  2: required string dbName
  3: required string tblName
  4: optional i16 maxParts = -1
  5: optional string validWriteIdList
  6: optional i64 id = -1
  7: optional bool skipColumnSchemaForPartition
  8: optional string includeParamKeyPattern
  9: optional string excludeParamKeyPattern
}

struct GetPartitionNamesPsRequest {
  1: optional string catName
  2: required string dbName
  3: required string tblName
  4: optional list<string> partValues
  5: optional i16 maxParts = -1
  6: optional string validWriteIdList
  7: optional i64 id = -1
}

struct GetPartitionNamesPsResponse {
  1: required list<string> names
}

struct PartitionsByExprRequest {
  1: required string dbName
  2: required string tblName
  3: required binary expr
  4: optional string defaultPartitionName
  5: optional i16 maxParts = -1
  6: optional string catName
  7: optional string order
  8: optional string validWriteIdList
  9: optional i64 id = -1
  10: optional bool skipColumnSchemaForPartition
  11: optional string includeParamKeyPattern
  12: optional string excludeParamKeyPattern
}

struct GetPartitionRequest {
  1: optional string catName
  2: required string dbName
  3: required string tblName
  4: required list<string> partVals
  5: optional string validWriteIdList
  6: optional i64 id = -1
}

struct GetPartitionResponse {
  1: required partitions.Partition partition
}

struct PartitionValuesRequest {
  1: required string dbName
  2: required string tblName
  3: required list<common.FieldSchema> partitionKeys
  4: optional bool applyDistinct = true
  5: optional string filter
  6: optional list<common.FieldSchema> partitionOrder
  7: optional bool ascending = true
  8: optional i64 maxParts = -1
  9: optional string catName
  10: optional string validWriteIdList
}

struct PartitionValuesRow {
  1: required list<string> row
}

struct PartitionValuesResponse {
  1: required list<PartitionValuesRow> partitionValues
}

struct PartitionsByExprResult {
  1: required list<partitions.Partition> partitions
  2: required bool hasUnknownPartitions
}

struct GetPartitionsByFilterRequest {
  1: optional string catName
  2: optional string dbName
  3: optional string tblName
  4: optional string filter
  5: optional i16 maxParts = -1
  6: optional bool skipColumnSchemaForPartition
  7: optional string includeParamKeyPattern
  8: optional string excludeParamKeyPattern
}

struct GetPartitionsByNamesRequest {
  1: required string db_name
  2: required string tbl_name
  3: optional list<string> names
  4: optional bool get_col_stats
  5: optional list<string> processorCapabilities
  6: optional string processorIdentifier
  7: optional string engine = "hive"
  8: optional string validWriteIdList
  9: optional bool getFileMetadata
  10: optional i64 id = -1
  11: optional bool skipColumnSchemaForPartition
  12: optional string includeParamKeyPattern
  13: optional string excludeParamKeyPattern
}

struct GetPartitionsByNamesResult {
  1: required list<partitions.Partition> partitions
  2: optional common.ObjectDictionary dictionary
}

struct GetPartitionsPsWithAuthRequest {
  1: optional string catName
  2: required string dbName
  3: required string tblName
  4: optional list<string> partVals
  5: optional i16 maxParts = -1
  6: optional string userName
  7: optional list<string> groupNames
  8: optional string validWriteIdList
  9: optional i64 id = -1
  10: optional bool skipColumnSchemaForPartition
  11: optional string includeParamKeyPattern
  12: optional string excludeParamKeyPattern
  13: optional list<string> partNames
}

struct GetPartitionsPsWithAuthResponse {
  1: required list<partitions.Partition> partitions
}

struct PartitionsResponse {
  1: required list<partitions.Partition> partitions
}

struct PartitionsSpecByExprResult {
  1: required list<partitions.PartitionSpec> partitionsSpec
  2: required bool hasUnknownPartitions
}

enum PartitionFilterMode {
  BY_NAMES = 0
  BY_VALUES = 1
  BY_EXPR = 2
}

struct GetPartitionsFilterSpec {
  7: optional PartitionFilterMode filterMode
  8: optional list<string> filters
}

struct GetPartitionsRequest {
  1: optional string catName
  2: optional string dbName
  3: optional string tblName
  4: optional bool withAuth
  5: optional string user
  6: optional list<string> groupNames
  7: optional common.GetProjectionsSpec projectionSpec
  8: optional GetPartitionsFilterSpec filterSpec
  9: optional list<string> processorCapabilities
  10: optional string processorIdentifier
  11: optional string validWriteIdList
}

struct GetPartitionsResponse {
  1: optional list<partitions.PartitionSpec> partitionSpec
}

service PartitionQueries {
  list<string> fetch_partition_names_req(1: optional PartitionsRequest partitionReq)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  i32 get_num_partitions_by_filter(1: optional string db_name, 2: optional string tbl_name, 3: optional string filter)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  list<partitions.PartitionSpec> get_part_specs_by_filter(
      1: optional string db_name,
      2: optional string tbl_name,
      3: optional string filter,
      4: optional i32 max_parts = -1)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  partitions.Partition get_partition(
      1: optional string db_name,
      2: optional string tbl_name,
      3: optional list<string> part_vals)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  partitions.Partition get_partition_by_name(
      1: optional string db_name,
      2: optional string tbl_name,
      3: optional string part_name)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  // Hive 2.3 declares only MetaException, at id 1.
  list<string> get_partition_names(
      1: optional string db_name,
      2: optional string tbl_name,
      3: optional i16 max_parts = -1)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  list<string> get_partition_names_ps(
      1: optional string db_name,
      2: optional string tbl_name,
      3: optional list<string> part_vals,
      4: optional i16 max_parts = -1)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  GetPartitionNamesPsResponse get_partition_names_ps_req(1: optional GetPartitionNamesPsRequest req)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  list<string> get_partition_names_req(1: optional PartitionsByExprRequest req)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  GetPartitionResponse get_partition_req(1: optional GetPartitionRequest req)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  PartitionValuesResponse get_partition_values(1: optional PartitionValuesRequest request)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  partitions.Partition get_partition_with_auth(
      1: optional string db_name,
      2: optional string tbl_name,
      3: optional list<string> part_vals,
      4: optional string user_name,
      5: optional list<string> group_names)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  list<partitions.Partition> get_partitions(
      1: optional string db_name,
      2: optional string tbl_name,
      3: optional i16 max_parts = -1)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  PartitionsByExprResult get_partitions_by_expr(1: optional PartitionsByExprRequest req)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  list<partitions.Partition> get_partitions_by_filter(
      1: optional string db_name,
      2: optional string tbl_name,
      3: optional string filter,
      4: optional i16 max_parts = -1)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  list<partitions.Partition> get_partitions_by_filter_req(1: optional GetPartitionsByFilterRequest req)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  list<partitions.Partition> get_partitions_by_names(
      1: optional string db_name,
      2: optional string tbl_name,
      3: optional list<string> names)
    throws (1: exceptions.MetaException o1,
            2: exceptions.NoSuchObjectException o2,
            3: exceptions.InvalidObjectException o3)

  GetPartitionsByNamesResult get_partitions_by_names_req(1: optional GetPartitionsByNamesRequest req)
    throws (1: exceptions.MetaException o1,
            2: exceptions.NoSuchObjectException o2,
            3: exceptions.InvalidObjectException o3)

  list<partitions.Partition> get_partitions_ps(
      1: optional string db_name,
      2: optional string tbl_name,
      3: optional list<string> part_vals,
      4: optional i16 max_parts = -1)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  list<partitions.Partition> get_partitions_ps_with_auth(
      1: optional string db_name,
      2: optional string tbl_name,
      3: optional list<string> part_vals,
      4: optional i16 max_parts = -1,
      5: optional string user_name,
      6: optional list<string> group_names)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  GetPartitionsPsWithAuthResponse get_partitions_ps_with_auth_req(1: optional GetPartitionsPsWithAuthRequest req)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  list<partitions.PartitionSpec> get_partitions_pspec(
      1: optional string db_name,
      2: optional string tbl_name,
      3: optional i32 max_parts = -1)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  PartitionsResponse get_partitions_req(1: optional PartitionsRequest req)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  PartitionsSpecByExprResult get_partitions_spec_by_expr(1: optional PartitionsByExprRequest req)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  list<partitions.Partition> get_partitions_with_auth(
      1: optional string db_name,
      2: optional string tbl_name,
      3: optional i16 max_parts = -1,
      4: optional string user_name,
      5: optional list<string> group_names)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  GetPartitionsResponse get_partitions_with_specs(1: optional GetPartitionsRequest request)
    throws (1: exceptions.MetaException o1)

  bool partition_name_has_valid_characters(1: optional list<string> part_vals, 2: optional bool throw_exception)
    throws (1: exceptions.MetaException o1)

  map<string, string> partition_name_to_spec(1: optional string part_name)
    throws (1: exceptions.MetaException o1)

  list<string> partition_name_to_vals(1: optional string part_name)
    throws (1: exceptions.MetaException o1)
}
