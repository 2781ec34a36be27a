// Tables and views: their life cycle, listings and columns.

include "common.thrift"
include "constraints.thrift"
include "exceptions.thrift"
include "privileges.thrift"
include "statistics.thrift"
include "storage.thrift"

namespace rs hive

enum GetTablesExtRequestFields {
  ACCESS_TYPE = 1
  PROCESSOR_CAPABILITIES = 2
  ALL = 2147483647
}

struct Schema {
  1: optional list<common.FieldSchema> fieldSchemas
  2: optional map<string, string> properties
}

struct SourceTable {
  1: required Table table
  2: required i64 insertedCount
  3: required i64 updatedCount
  4: required i64 deletedCount
}

struct CreationMetadata {
  1: required string catName
  2: required string dbName
  3: required string tblName
  4: required set<string> tablesUsed
  5: optional string validTxnList
  6: optional i64 materializationTime
  7: optional list<SourceTable> sourceTables
}

// Hive 2.3 has the catalog name at id 16, where it is skipped. TableHive2 reads it.
struct Table {
  1: optional string tableName
  2: optional string dbName
  3: optional string owner
  4: optional i32 createTime
  5: optional i32 lastAccessTime
  6: optional i32 retention
  7: optional storage.StorageDescriptor sd
  8: optional list<common.FieldSchema> partitionKeys
  9: optional map<string, string> parameters
  10: optional string viewOriginalText
  11: optional string viewExpandedText
  12: optional string tableType
  13: optional privileges.PrincipalPrivilegeSet privileges
  14: optional bool temporary
  15: optional bool rewriteEnabled
  16: optional CreationMetadata creationMetadata
  17: optional string catName
  18: optional common.PrincipalType ownerType = common.PrincipalType.USER
  19: optional i64 writeId = -1
  20: optional bool isStatsCompliant
  21: optional statistics.ColumnStatistics colStats
  22: optional i8 accessType
  23: optional list<string> requiredReadCapabilities
  24: optional list<string> requiredWriteCapabilities
  25: optional i64 id
  26: optional common.FileMetadata fileMetadata
  27: optional common.ObjectDictionary dictionary
  28: optional i64 txnId
}

// Table as Hive 2.3 has it.
struct TableHive2 {
  1: optional string tableName
  2: optional string dbName
  3: optional string owner
  4: optional i32 createTime
  5: optional i32 lastAccessTime
  6: optional i32 retention
  7: optional storage.StorageDescriptor sd
  8: optional list<common.FieldSchema> partitionKeys
  9: optional map<string, string> parameters
  10: optional string viewOriginalText
  11: optional string viewExpandedText
  12: optional string tableType
  13: optional privileges.PrincipalPrivilegeSet privileges
  14: optional bool temporary
  15: optional bool rewriteEnabled
  16: optional string catName
}

struct AlterTableRequest {
  1: optional string catName
  2: required string dbName
  3: required string tableName
  4: required Table table
  5: optional common.EnvironmentContext environmentContext
  6: optional i64 writeId = -1
  7: optional string validWriteIdList
  8: optional list<string> processorCapabilities
  9: optional string processorIdentifier
  10: optional string expectedParameterKey
  11: optional string expectedParameterValue
}

struct AlterTableResponse {}

struct CreateTableRequest {
  1: required Table table
  2: optional common.EnvironmentContext envContext
  3: optional list<constraints.SQLPrimaryKey> primaryKeys
  4: optional list<constraints.SQLForeignKey> foreignKeys
  5: optional list<constraints.SQLUniqueConstraint> uniqueConstraints
  6: optional list<constraints.SQLNotNullConstraint> notNullConstraints
  7: optional list<constraints.SQLDefaultConstraint> defaultConstraints
  8: optional list<constraints.SQLCheckConstraint> checkConstraints
  9: optional list<string> processorCapabilities
  10: optional string processorIdentifier
}

struct DropTableRequest {
  1: optional string catalogName
  2: required string dbName
  3: required string tableName
  4: optional bool deleteData
  5: optional common.EnvironmentContext envContext
  6: optional bool dropPartitions
}

struct GetFieldsRequest {
  1: optional string catName
  2: required string dbName
  3: required string tblName
  4: optional common.EnvironmentContext envContext
  5: optional string validWriteIdList
  6: optional i64 id = -1
}

struct GetFieldsResponse {
  1: required list<common.FieldSchema> fields
}

struct GetSchemaRequest {
  1: optional string catName
  2: required string dbName
  3: required string tblName
  4: optional common.EnvironmentContext envContext
  5: optional string validWriteIdList
  6: optional i64 id = -1
}

struct GetSchemaResponse {
  1: required list<common.FieldSchema> fields
}

struct TableMeta {
  1: required string dbName
  2: required string tableName
  3: required string tableType
  4: optional string comments
  5: optional string catName
  6: optional string ownerName
  7: optional common.PrincipalType ownerType
}

struct GetTablesRequest {
  1: required string dbName
  2: optional list<string> tblNames
  3: optional common.ClientCapabilities capabilities
  4: optional string catName
  5: optional list<string> processorCapabilities
  6: optional string processorIdentifier
  7: optional common.GetProjectionsSpec projectionSpec
  8: optional string tablesPattern
}

struct GetTablesResult {
  1: required list<Table> tables
}

struct GetTableRequest {
  1: required string dbName
  2: required string tblName
  3: optional common.ClientCapabilities capabilities
  4: optional string catName
  6: optional string validWriteIdList
  7: optional bool getColumnStats
  8: optional list<string> processorCapabilities
  9: optional string processorIdentifier
  10: optional string engine = "hive"
  11: optional i64 id = -1
}

struct GetTableResult {
  1: required Table table
  2: optional bool isStatsCompliant
}

struct GetTablesExtRequest {
  1: required string catalog
  2: required string database
  3: required string tableNamePattern
  4: required i32 requestedFields
  5: optional i32 limit
  6: optional list<string> processorCapabilities
  7: optional string processorIdentifier
}

struct ExtendedTableInfo {
  1: required string tblName
  2: optional i32 accessType
  3: optional list<string> requiredReadCapabilities
  4: optional list<string> requiredWriteCapabilities
}

struct TruncateTableRequest {
  1: required string dbName
  2: required string tableName
  3: optional list<string> partNames
  4: optional i64 writeId = -1
  5: optional string validWriteIdList
  6: optional common.EnvironmentContext environmentContext
}

struct TruncateTableResponse {}

service Tables {
  void alter_table(1: optional string dbname, 2: optional string tbl_name, 3: optional Table new_tbl)
    throws (1: exceptions.InvalidOperationException o1, 2: exceptions.MetaException o2)

  AlterTableResponse alter_table_req(1: optional AlterTableRequest req)
    throws (1: exceptions.InvalidOperationException o1, 2: exceptions.MetaException o2)

  void alter_table_with_cascade(
      1: optional string dbname,
      2: optional string tbl_name,
      3: optional Table new_tbl,
      4: optional bool cascade)
    throws (1: exceptions.InvalidOperationException o1, 2: exceptions.MetaException o2)

  void alter_table_with_environment_context(
      1: optional string dbname,
      2: optional string tbl_name,
      3: optional Table new_tbl,
      4: optional common.EnvironmentContext environment_context)
    throws (1: exceptions.InvalidOperationException o1, 2: exceptions.MetaException o2)

  void create_table(1: optional Table tbl)
    throws (1: exceptions.AlreadyExistsException o1,
            2: exceptions.InvalidObjectException o2,
            3: exceptions.MetaException o3,
            4: exceptions.NoSuchObjectException o4)

  void create_table_req(1: optional CreateTableRequest request)
    throws (1: exceptions.AlreadyExistsException o1,
            2: exceptions.InvalidObjectException o2,
            3: exceptions.MetaException o3,
            4: exceptions.NoSuchObjectException o4)

  void create_table_with_constraints(
      1: optional Table tbl,
      2: optional list<constraints.SQLPrimaryKey> primaryKeys,
      3: optional list<constraints.SQLForeignKey> foreignKeys,
      4: optional list<constraints.SQLUniqueConstraint> uniqueConstraints,
      5: optional list<constraints.SQLNotNullConstraint> notNullConstraints,
      6: optional list<constraints.SQLDefaultConstraint> defaultConstraints,
      7: optional list<constraints.SQLCheckConstraint> checkConstraints)
    throws (1: exceptions.AlreadyExistsException o1,
            2: exceptions.InvalidObjectException o2,
            3: exceptions.MetaException o3,
            4: exceptions.NoSuchObjectException o4)

  void create_table_with_environment_context(
      1: optional Table tbl,
      2: optional common.EnvironmentContext environment_context)
    throws (1: exceptions.AlreadyExistsException o1,
            2: exceptions.InvalidObjectException o2,
            3: exceptions.MetaException o3,
            4: exceptions.NoSuchObjectException o4)

  void drop_table(1: optional string dbname, 2: optional string name, 3: optional bool deleteData)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o3)

  void drop_table_req(1: optional DropTableRequest dropTableReq)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o3)

  void drop_table_with_environment_context(
      1: optional string dbname,
      2: optional string name,
      3: optional bool deleteData,
      4: optional common.EnvironmentContext environment_context)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o3)

  list<string> get_all_tables(1: optional string db_name)
    throws (1: exceptions.MetaException o1)

  list<common.FieldSchema> get_fields(1: optional string db_name, 2: optional string table_name)
    throws (1: exceptions.MetaException o1, 2: exceptions.UnknownTableException o2, 3: exceptions.UnknownDBException o3)

  GetFieldsResponse get_fields_req(1: optional GetFieldsRequest req)
    throws (1: exceptions.MetaException o1, 2: exceptions.UnknownTableException o2, 3: exceptions.UnknownDBException o3)

  list<common.FieldSchema> get_fields_with_environment_context(
      1: optional string db_name,
      2: optional string table_name,
      3: optional common.EnvironmentContext environment_context)
    throws (1: exceptions.MetaException o1, 2: exceptions.UnknownTableException o2, 3: exceptions.UnknownDBException o3)

  list<common.FieldSchema> get_schema(1: optional string db_name, 2: optional string table_name)
    throws (1: exceptions.MetaException o1, 2: exceptions.UnknownTableException o2, 3: exceptions.UnknownDBException o3)

  GetSchemaResponse get_schema_req(1: optional GetSchemaRequest req)
    throws (1: exceptions.MetaException o1, 2: exceptions.UnknownTableException o2, 3: exceptions.UnknownDBException o3)

  list<common.FieldSchema> get_schema_with_environment_context(
      1: optional string db_name,
      2: optional string table_name,
      3: optional common.EnvironmentContext environment_context)
    throws (1: exceptions.MetaException o1, 2: exceptions.UnknownTableException o2, 3: exceptions.UnknownDBException o3)

  // Gone from Hive 4.0.1 on.
  Table get_table(1: optional string dbname, 2: optional string tbl_name)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  list<TableMeta> get_table_meta(
      1: optional string db_patterns,
      2: optional string tbl_patterns,
      3: optional list<string> tbl_types)
    throws (1: exceptions.MetaException o1)

  list<string> get_table_names_by_filter(
      1: optional string dbname,
      2: optional string filter,
      3: optional i16 max_tables = -1)
    throws (1: exceptions.MetaException o1,
            2: exceptions.InvalidOperationException o2,
            3: exceptions.UnknownDBException o3)

  // Gone from Hive 4.0.1 on. Only Hive 2.3 declares the exceptions.
  list<Table> get_table_objects_by_name(1: optional string dbname, 2: optional list<string> tbl_names)
    throws (1: exceptions.MetaException o1,
            2: exceptions.InvalidOperationException o2,
            3: exceptions.UnknownDBException o3)

  GetTablesResult get_table_objects_by_name_req(1: optional GetTablesRequest req)
    throws (1: exceptions.MetaException o1,
            2: exceptions.InvalidOperationException o2,
            3: exceptions.UnknownDBException o3)

  GetTableResult get_table_req(1: optional GetTableRequest req)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  list<string> get_tables(1: optional string db_name, 2: optional string pattern)
    throws (1: exceptions.MetaException o1)

  list<string> get_tables_by_type(1: optional string db_name, 2: optional string pattern, 3: optional string tableType)
    throws (1: exceptions.MetaException o1)

  list<ExtendedTableInfo> get_tables_ext(1: optional GetTablesExtRequest req)
    throws (1: exceptions.MetaException o1)

  Table translate_table_dryrun(1: optional CreateTableRequest request)
    throws (1: exceptions.AlreadyExistsException o1,
            2: exceptions.InvalidObjectException o2,
            3: exceptions.MetaException o3,
            4: exceptions.NoSuchObjectException o4)

  void truncate_table(1: optional string dbName, 2: optional string tableName, 3: optional list<string> partNames)
    throws (1: exceptions.MetaException o1)

  TruncateTableResponse truncate_table_req(1: optional TruncateTableRequest req)
    throws (1: exceptions.MetaException o1)
}
