// Stored procedures and their packages, from Hive 4 on.

include "exceptions.thrift"

namespace rs hive

struct AddPackageRequest {
  1: optional string catName
  2: optional string dbName
  3: optional string packageName
  4: optional string ownerName
  5: optional string header
  6: optional string body
}

struct StoredProcedure {
  1: optional string name
  2: optional string dbName
  3: optional string catName
  4: optional string ownerName
  5: optional string source
}

struct DropPackageRequest {
  1: required string catName
  2: required string dbName
  3: required string packageName
}

struct StoredProcedureRequest {
  1: required string catName
  2: required string dbName
  3: required string procName
}

struct GetPackageRequest {
  1: required string catName
  2: required string dbName
  3: required string packageName
}

struct Package {
  1: optional string catName
  2: optional string dbName
  3: optional string packageName
  4: optional string ownerName
  5: optional string header
  6: optional string body
}

struct ListPackageRequest {
  1: required string catName
  2: optional string dbName
}

struct ListStoredProcedureRequest {
  1: required string catName
  2: optional string dbName
}

service Procedures {
  void add_package(1: optional AddPackageRequest request)
    throws (1: exceptions.MetaException o1)

  void create_stored_procedure(1: optional StoredProcedure proc)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  void drop_package(1: optional DropPackageRequest request)
    throws (1: exceptions.MetaException o1)

  void drop_stored_procedure(1: optional StoredProcedureRequest request)
    throws (1: exceptions.MetaException o1)

  Package find_package(1: optional GetPackageRequest request)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  list<string> get_all_packages(1: optional ListPackageRequest request)
    throws (1: exceptions.MetaException o1)

  list<string> get_all_stored_procedures(1: optional ListStoredProcedureRequest request)
    throws (1: exceptions.MetaException o1)

  StoredProcedure get_stored_procedure(1: optional StoredProcedureRequest request)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)
}
