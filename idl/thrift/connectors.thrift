// Data connectors: outside systems that remote databases mirror, from Hive 4 on.

include "common.thrift"
include "exceptions.thrift"

namespace rs hive

struct DataConnector {
  1: optional string name
  2: optional string type
  3: optional string url
  4: optional string description
  5: optional map<string, string> parameters
  6: optional string ownerName
  7: optional common.PrincipalType ownerType
  8: optional i32 createTime
}

struct AlterDataConnectorRequest {
  1: required string connectorName
  2: required DataConnector newConnector
}

struct CreateDataConnectorRequest {
  1: required DataConnector connector
}

struct DropDataConnectorRequest {
  1: required string connectorName
  2: optional bool ifNotExists
  3: optional bool checkReferences
}

struct GetDataConnectorRequest {
  1: required string connectorName
}

service Connectors {
  void alter_dataconnector_req(1: optional AlterDataConnectorRequest alterReq)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  void create_dataconnector_req(1: optional CreateDataConnectorRequest connectorReq)
    throws (1: exceptions.AlreadyExistsException o1,
            2: exceptions.InvalidObjectException o2,
            3: exceptions.MetaException o3)

  void drop_dataconnector_req(1: optional DropDataConnectorRequest dropDcReq)
    throws (1: exceptions.NoSuchObjectException o1,
            2: exceptions.InvalidOperationException o2,
            3: exceptions.MetaException o3)

  DataConnector get_dataconnector_req(1: optional GetDataConnectorRequest request)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  list<string> get_dataconnectors()
    throws (1: exceptions.MetaException o1)
}
