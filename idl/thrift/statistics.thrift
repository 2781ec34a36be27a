// Column statistics of tables and partitions.

include "exceptions.thrift"

namespace rs hive

struct SetPartitionsStatsResponse {
  1: required bool result
}

struct DeleteColumnStatisticsRequest {
  1: optional string cat_name
  2: required string db_name
  3: required string tbl_name
  4: optional list<string> part_names
  5: optional list<string> col_names
  6: optional string engine = "hive"
  7: optional bool tableLevel
}

struct PartitionsStatsRequest {
  1: required string dbName
  2: required string tblName
  3: required list<string> colNames
  4: required list<string> partNames
  5: optional string catName
  6: optional string validWriteIdList
  7: optional string engine = "hive"
}

struct BooleanColumnStatsData {
  1: required i64 numTrues
  2: required i64 numFalses
  3: required i64 numNulls
  4: optional binary bitVectors
}

struct LongColumnStatsData {
  1: optional i64 lowValue
  2: optional i64 highValue
  3: required i64 numNulls
  4: required i64 numDVs
  5: optional binary bitVectors
  6: optional binary histogram
}

struct DoubleColumnStatsData {
  1: optional double lowValue
  2: optional double highValue
  3: required i64 numNulls
  4: required i64 numDVs
  5: optional binary bitVectors
  6: optional binary histogram
}

struct StringColumnStatsData {
  1: required i64 maxColLen
  2: required double avgColLen
  3: required i64 numNulls
  4: required i64 numDVs
  5: optional binary bitVectors
}

// Here and in the other kinds of statistics, Hive 2.3 has bitVectors as a string, which is the same on the wire.
struct BinaryColumnStatsData {
  1: required i64 maxColLen
  2: required double avgColLen
  3: required i64 numNulls
  4: optional binary bitVectors
}

struct Decimal {
  1: required binary unscaled
  3: required i16 scale
}

struct DecimalColumnStatsData {
  1: optional Decimal lowValue
  2: optional Decimal highValue
  3: required i64 numNulls
  4: required i64 numDVs
  5: optional binary bitVectors
  6: optional binary histogram
}

struct Date {
  1: required i64 daysSinceEpoch
}

struct DateColumnStatsData {
  1: optional Date lowValue
  2: optional Date highValue
  3: required i64 numNulls
  4: required i64 numDVs
  5: optional binary bitVectors
  6: optional binary histogram
}

struct Timestamp {
  1: required i64 secondsSinceEpoch
}

struct TimestampColumnStatsData {
  1: optional Timestamp lowValue
  2: optional Timestamp highValue
  3: required i64 numNulls
  4: required i64 numDVs
  5: optional binary bitVectors
  6: optional binary histogram
}

union ColumnStatisticsData {
  1: BooleanColumnStatsData booleanStats
  2: LongColumnStatsData longStats
  3: DoubleColumnStatsData doubleStats
  4: StringColumnStatsData stringStats
  5: BinaryColumnStatsData binaryStats
  6: DecimalColumnStatsData decimalStats
  7: DateColumnStatsData dateStats
  8: TimestampColumnStatsData timestampStats
}

struct ColumnStatisticsObj {
  1: required string colName
  2: required string colType
  3: required ColumnStatisticsData statsData
}

struct AggrStats {
  1: required list<ColumnStatisticsObj> colStats
  2: required i64 partsFound
  3: optional bool isStatsCompliant
}

struct ColumnStatisticsDesc {
  1: required bool isTblLevel
  2: required string dbName
  3: required string tableName
  4: optional string partName
  5: optional i64 lastAnalyzed
  6: optional string catName
}

struct ColumnStatistics {
  1: required ColumnStatisticsDesc statsDesc
  2: required list<ColumnStatisticsObj> statsObj
  3: optional bool isStatsCompliant
  4: optional string engine = "hive"
}

struct PartitionsStatsResult {
  1: required map<string, list<ColumnStatisticsObj>> partStats
  2: optional bool isStatsCompliant
}

struct TableStatsRequest {
  1: required string dbName
  2: required string tblName
  3: required list<string> colNames
  4: optional string catName
  5: optional string validWriteIdList
  6: optional string engine = "hive"
  7: optional i64 id = -1
}

struct TableStatsResult {
  1: required list<ColumnStatisticsObj> tableStats
  2: optional bool isStatsCompliant
}

struct SetPartitionsStatsRequest {
  1: required list<ColumnStatistics> colStats
  2: optional bool needMerge
  3: optional i64 writeId = -1
  4: optional string validWriteIdList
  5: optional string engine = "hive"
}

service Statistics {
  bool delete_column_statistics_req(1: optional DeleteColumnStatisticsRequest req)
    throws (1: exceptions.NoSuchObjectException o1,
            2: exceptions.MetaException o2,
            3: exceptions.InvalidObjectException o3,
            4: exceptions.InvalidInputException o4)

  bool delete_partition_column_statistics(
      1: optional string db_name,
      2: optional string tbl_name,
      3: optional string part_name,
      4: optional string col_name,
      5: optional string engine)
    throws (1: exceptions.NoSuchObjectException o1,
            2: exceptions.MetaException o2,
            3: exceptions.InvalidObjectException o3,
            4: exceptions.InvalidInputException o4)

  bool delete_table_column_statistics(
      1: optional string db_name,
      2: optional string tbl_name,
      3: optional string col_name,
      4: optional string engine)
    throws (1: exceptions.NoSuchObjectException o1,
            2: exceptions.MetaException o2,
            3: exceptions.InvalidObjectException o3,
            4: exceptions.InvalidInputException o4)

  AggrStats get_aggr_stats_for(1: optional PartitionsStatsRequest request)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  ColumnStatistics get_partition_column_statistics(
      1: optional string db_name,
      2: optional string tbl_name,
      3: optional string part_name,
      4: optional string col_name)
    throws (1: exceptions.NoSuchObjectException o1,
            2: exceptions.MetaException o2,
            3: exceptions.InvalidInputException o3,
            4: exceptions.InvalidObjectException o4)

  PartitionsStatsResult get_partitions_statistics_req(1: optional PartitionsStatsRequest request)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  ColumnStatistics get_table_column_statistics(
      1: optional string db_name,
      2: optional string tbl_name,
      3: optional string col_name)
    throws (1: exceptions.NoSuchObjectException o1,
            2: exceptions.MetaException o2,
            3: exceptions.InvalidInputException o3,
            4: exceptions.InvalidObjectException o4)

  TableStatsResult get_table_statistics_req(1: optional TableStatsRequest request)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  bool set_aggr_stats_for(1: optional SetPartitionsStatsRequest request)
    throws (1: exceptions.NoSuchObjectException o1,
            2: exceptions.InvalidObjectException o2,
            3: exceptions.MetaException o3,
            4: exceptions.InvalidInputException o4)

  bool update_partition_column_statistics(1: optional ColumnStatistics stats_obj)
    throws (1: exceptions.NoSuchObjectException o1,
            2: exceptions.InvalidObjectException o2,
            3: exceptions.MetaException o3,
            4: exceptions.InvalidInputException o4)

  SetPartitionsStatsResponse update_partition_column_statistics_req(1: optional SetPartitionsStatsRequest req)
    throws (1: exceptions.NoSuchObjectException o1,
            2: exceptions.InvalidObjectException o2,
            3: exceptions.MetaException o3,
            4: exceptions.InvalidInputException o4)

  bool update_table_column_statistics(1: optional ColumnStatistics stats_obj)
    throws (1: exceptions.NoSuchObjectException o1,
            2: exceptions.InvalidObjectException o2,
            3: exceptions.MetaException o3,
            4: exceptions.InvalidInputException o4)

  SetPartitionsStatsResponse update_table_column_statistics_req(1: optional SetPartitionsStatsRequest req)
    throws (1: exceptions.NoSuchObjectException o1,
            2: exceptions.InvalidObjectException o2,
            3: exceptions.MetaException o3,
            4: exceptions.InvalidInputException o4)
}
