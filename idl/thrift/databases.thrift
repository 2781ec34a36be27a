// Databases: the namespaces that hold tables and functions.

include "common.thrift"
include "exceptions.thrift"
include "privileges.thrift"

namespace rs hive

enum DatabaseType {
  NATIVE = 1
  REMOTE = 2
}

struct Database {
  1: optional string name
  2: optional string description
  3: optional string locationUri
  4: optional map<string, string> parameters
  5: optional privileges.PrincipalPrivilegeSet privileges
  6: optional string ownerName
  7: optional common.PrincipalType ownerType
  8: optional string catalogName
  9: optional i32 createTime
  10: optional string managedLocationUri
  11: optional DatabaseType type
  12: optional string connector_name
  13: optional string remote_dbname
}

struct AlterDatabaseRequest {
  1: required string oldDbName
  2: required Database newDb
}

struct CreateDatabaseRequest {
  1: required string databaseName
  2: optional string description
  3: optional string locationUri
  4: optional map<string, string> parameters
  5: optional privileges.PrincipalPrivilegeSet privileges
  6: optional string ownerName
  7: optional common.PrincipalType ownerType
  8: optional string catalogName
  9: optional i32 createTime
  10: optional string managedLocationUri
  11: optional DatabaseType type
  12: optional string dataConnectorName
  13: optional string remote_dbname
}

struct DropDatabaseRequest {
  1: required string name
  2: optional string catalogName
  3: required bool ignoreUnknownDb
  4: required bool deleteData
  5: required bool cascade
  6: optional bool softDelete
  7: optional i64 txnId
  8: optional bool deleteManagedDir = true
}

struct GetDatabaseRequest {
  1: optional string name
  2: optional string catalogName
  3: optional list<string> processorCapabilities
  4: optional string processorIdentifier
}

struct GetDatabaseObjectsRequest {
  1: optional string catalogName
  2: optional string pattern
}

struct GetDatabaseObjectsResponse {
  1: required list<Database> databases
}

service Databases {
  void alter_database(1: optional string dbname, 2: optional Database db)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  void alter_database_req(1: optional AlterDatabaseRequest alterDbReq)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  void create_database(1: optional Database database)
    throws (1: exceptions.AlreadyExistsException o1,
            2: exceptions.InvalidObjectException o2,
            3: exceptions.MetaException o3)

  void create_database_req(1: optional CreateDatabaseRequest createDatabaseRequest)
    throws (1: exceptions.AlreadyExistsException o1,
            2: exceptions.InvalidObjectException o2,
            3: exceptions.MetaException o3)

  void drop_database(1: optional string name, 2: optional bool deleteData, 3: optional bool cascade)
    throws (1: exceptions.NoSuchObjectException o1,
            2: exceptions.InvalidOperationException o2,
            3: exceptions.MetaException o3)

  void drop_database_req(1: optional DropDatabaseRequest req)
    throws (1: exceptions.NoSuchObjectException o1,
            2: exceptions.InvalidOperationException o2,
            3: exceptions.MetaException o3)

  list<string> get_all_databases()
    throws (1: exceptions.MetaException o1)

  Database get_database(1: optional string name)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  Database get_database_req(1: optional GetDatabaseRequest request)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  list<string> get_databases(1: optional string pattern)
    throws (1: exceptions.MetaException o1)

  GetDatabaseObjectsResponse get_databases_req(1: optional GetDatabaseObjectsRequest request)
    throws (1: exceptions.MetaException o1)
}
