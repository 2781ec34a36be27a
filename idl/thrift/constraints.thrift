// Keys and other constraints on the columns of a table.

include "exceptions.thrift"

namespace rs hive

struct SQLCheckConstraint {
  1: optional string catName
  2: optional string table_db
  3: optional string table_name
  4: optional string column_name
  5: optional string check_expression
  6: optional string dc_name
  7: optional bool enable_cstr
  8: optional bool validate_cstr
  9: optional bool rely_cstr
}

struct AddCheckConstraintRequest {
  1: required list<SQLCheckConstraint> checkConstraintCols
}

struct SQLDefaultConstraint {
  1: optional string catName
  2: optional string table_db
  3: optional string table_name
  4: optional string column_name
  5: optional string default_value
  6: optional string dc_name
  7: optional bool enable_cstr
  8: optional bool validate_cstr
  9: optional bool rely_cstr
}

struct AddDefaultConstraintRequest {
  1: required list<SQLDefaultConstraint> defaultConstraintCols
}

struct SQLForeignKey {
  1: optional string pktable_db
  2: optional string pktable_name
  3: optional string pkcolumn_name
  4: optional string fktable_db
  5: optional string fktable_name
  6: optional string fkcolumn_name
  7: optional i32 key_seq
  8: optional i32 update_rule
  9: optional i32 delete_rule
  10: optional string fk_name
  11: optional string pk_name
  12: optional bool enable_cstr
  13: optional bool validate_cstr
  14: optional bool rely_cstr
  15: optional string catName
}

struct AddForeignKeyRequest {
  1: required list<SQLForeignKey> foreignKeyCols
}

struct SQLNotNullConstraint {
  1: optional string catName
  2: optional string table_db
  3: optional string table_name
  4: optional string column_name
  5: optional string nn_name
  6: optional bool enable_cstr
  7: optional bool validate_cstr
  8: optional bool rely_cstr
}

struct AddNotNullConstraintRequest {
  1: required list<SQLNotNullConstraint> notNullConstraintCols
}

struct SQLPrimaryKey {
  1: optional string table_db
  2: optional string table_name
  3: optional string column_name
  4: optional i32 key_seq
  5: optional string pk_name
  6: optional bool enable_cstr
  7: optional bool validate_cstr
  8: optional bool rely_cstr
  9: optional string catName
}

struct AddPrimaryKeyRequest {
  1: required list<SQLPrimaryKey> primaryKeyCols
}

struct SQLUniqueConstraint {
  1: optional string catName
  2: optional string table_db
  3: optional string table_name
  4: optional string column_name
  5: optional i32 key_seq
  6: optional string uk_name
  7: optional bool enable_cstr
  8: optional bool validate_cstr
  9: optional bool rely_cstr
}

struct AddUniqueConstraintRequest {
  1: required list<SQLUniqueConstraint> uniqueConstraintCols
}

struct DropConstraintRequest {
  1: required string dbname
  2: required string tablename
  3: required string constraintname
  4: optional string catName
}

// Only Hive 4.0 has validWriteIdList and tableId.
struct AllTableConstraintsRequest {
  1: required string dbName
  2: required string tblName
  3: required string catName
  4: optional string validWriteIdList
  5: optional i64 tableId = -1
}

struct SQLAllTableConstraints {
  1: optional list<SQLPrimaryKey> primaryKeys
  2: optional list<SQLForeignKey> foreignKeys
  3: optional list<SQLUniqueConstraint> uniqueConstraints
  4: optional list<SQLNotNullConstraint> notNullConstraints
  5: optional list<SQLDefaultConstraint> defaultConstraints
  6: optional list<SQLCheckConstraint> checkConstraints
}

struct AllTableConstraintsResponse {
  1: required SQLAllTableConstraints allTableConstraints
}

// Only Hive 4.0 has validWriteIdList and tableId.
struct CheckConstraintsRequest {
  1: required string catName
  2: required string db_name
  3: required string tbl_name
  4: optional string validWriteIdList
  5: optional i64 tableId = -1
}

struct CheckConstraintsResponse {
  1: required list<SQLCheckConstraint> checkConstraints
}

// Only Hive 4.0 has validWriteIdList and tableId.
struct DefaultConstraintsRequest {
  1: required string catName
  2: required string db_name
  3: required string tbl_name
  4: optional string validWriteIdList
  5: optional i64 tableId = -1
}

struct DefaultConstraintsResponse {
  1: required list<SQLDefaultConstraint> defaultConstraints
}

// Only Hive 4.0 has validWriteIdList and tableId.
struct ForeignKeysRequest {
  1: optional string parent_db_name
  2: optional string parent_tbl_name
  3: optional string foreign_db_name
  4: optional string foreign_tbl_name
  5: optional string catName
  6: optional string validWriteIdList
  7: optional i64 tableId = -1
}

struct ForeignKeysResponse {
  1: required list<SQLForeignKey> foreignKeys
}

// Only Hive 4.0 has validWriteIdList and tableId.
struct NotNullConstraintsRequest {
  1: required string catName
  2: required string db_name
  3: required string tbl_name
  4: optional string validWriteIdList
  5: optional i64 tableId = -1
}

struct NotNullConstraintsResponse {
  1: required list<SQLNotNullConstraint> notNullConstraints
}

// Only Hive 4.0 has validWriteIdList and tableId.
struct PrimaryKeysRequest {
  1: required string db_name
  2: required string tbl_name
  3: optional string catName
  4: optional string validWriteIdList
  5: optional i64 tableId = -1
}

struct PrimaryKeysResponse {
  1: required list<SQLPrimaryKey> primaryKeys
}

// Only Hive 4.0 has validWriteIdList and tableId.
struct UniqueConstraintsRequest {
  1: required string catName
  2: required string db_name
  3: required string tbl_name
  4: optional string validWriteIdList
  5: optional i64 tableId = -1
}

struct UniqueConstraintsResponse {
  1: required list<SQLUniqueConstraint> uniqueConstraints
}

service Constraints {
  void add_check_constraint(1: optional AddCheckConstraintRequest req)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  void add_default_constraint(1: optional AddDefaultConstraintRequest req)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  void add_foreign_key(1: optional AddForeignKeyRequest req)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  void add_not_null_constraint(1: optional AddNotNullConstraintRequest req)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  void add_primary_key(1: optional AddPrimaryKeyRequest req)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  void add_unique_constraint(1: optional AddUniqueConstraintRequest req)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  void drop_constraint(1: optional DropConstraintRequest req)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o3)

  AllTableConstraintsResponse get_all_table_constraints(1: optional AllTableConstraintsRequest request)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  CheckConstraintsResponse get_check_constraints(1: optional CheckConstraintsRequest request)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  DefaultConstraintsResponse get_default_constraints(1: optional DefaultConstraintsRequest request)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  ForeignKeysResponse get_foreign_keys(1: optional ForeignKeysRequest request)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  NotNullConstraintsResponse get_not_null_constraints(1: optional NotNullConstraintsRequest request)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  PrimaryKeysResponse get_primary_keys(1: optional PrimaryKeysRequest request)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  UniqueConstraintsResponse get_unique_constraints(1: optional UniqueConstraintsRequest request)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)
}
