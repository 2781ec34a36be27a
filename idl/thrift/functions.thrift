// User-defined functions.

include "common.thrift"
include "exceptions.thrift"

namespace rs hive

enum FunctionType {
  JAVA = 1
}

enum ResourceType {
  JAR = 1
  FILE = 2
  ARCHIVE = 3
}

struct ResourceUri {
  1: optional ResourceType resourceType
  2: optional string uri
}

struct Function {
  1: optional string functionName
  2: optional string dbName
  3: optional string className
  4: optional string ownerName
  5: optional common.PrincipalType ownerType
  6: optional i32 createTime
  7: optional FunctionType functionType
  8: optional list<ResourceUri> resourceUris
  9: optional string catName
}

struct GetAllFunctionsResponse {
  1: optional list<Function> functions
}

struct GetFunctionsRequest {
  1: required string dbName
  2: optional string catalogName
  3: optional string pattern
  4: optional bool returnNames = true
}

struct GetFunctionsResponse {
  1: optional list<string> function_names
  2: optional list<Function> functions
}

service Functions {
  void alter_function(1: optional string dbName, 2: optional string funcName, 3: optional Function newFunc)
    throws (1: exceptions.InvalidOperationException o1, 2: exceptions.MetaException o2)

  void create_function(1: optional Function func)
    throws (1: exceptions.AlreadyExistsException o1,
            2: exceptions.InvalidObjectException o2,
            3: exceptions.MetaException o3,
            4: exceptions.NoSuchObjectException o4)

  void drop_function(1: optional string dbName, 2: optional string funcName)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o3)

  GetAllFunctionsResponse get_all_functions()
    throws (1: exceptions.MetaException o1)

  Function get_function(1: optional string dbName, 2: optional string funcName)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  list<string> get_functions(1: optional string dbName, 2: optional string pattern)
    throws (1: exceptions.MetaException o1)

  GetFunctionsResponse get_functions_req(1: optional GetFunctionsRequest request)
    throws (1: exceptions.MetaException o1)
}
