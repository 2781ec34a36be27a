// Versioned schemas that stand apart from tables, from Hive 3 on.

include "common.thrift"
include "exceptions.thrift"
include "storage.thrift"

namespace rs hive

struct ISchemaName {
  1: optional string catName
  2: optional string dbName
  3: optional string schemaName
}

enum SchemaVersionState {
  INITIATED = 1
  START_REVIEW = 2
  CHANGES_REQUIRED = 3
  REVIEWED = 4
  ENABLED = 5
  DISABLED = 6
  ARCHIVED = 7
  DELETED = 8
}

struct SchemaVersion {
  1: optional ISchemaName schema
  2: optional i32 version
  3: optional i64 createdAt
  4: optional list<common.FieldSchema> cols
  5: optional SchemaVersionState state
  6: optional string description
  7: optional string schemaText
  8: optional string fingerprint
  9: optional string name
  10: optional storage.SerDeInfo serDe
}

enum SchemaType {
  HIVE = 1
  AVRO = 2
}

enum SchemaCompatibility {
  NONE = 1
  BACKWARD = 2
  FORWARD = 3
  BOTH = 4
}

enum SchemaValidation {
  LATEST = 1
  ALL = 2
}

struct ISchema {
  1: optional SchemaType schemaType
  2: optional string name
  3: optional string catName
  4: optional string dbName
  5: optional SchemaCompatibility compatibility
  6: optional SchemaValidation validationLevel
  7: optional bool canEvolve
  8: optional string schemaGroup
  9: optional string description
}

struct AlterISchemaRequest {
  1: optional ISchemaName name
  3: optional ISchema newSchema
}

struct SchemaVersionDescriptor {
  1: optional ISchemaName schema
  2: optional i32 version
}

struct FindSchemasByColsRqst {
  1: optional string colName
  2: optional string colNamespace
  3: optional string type
}

struct FindSchemasByColsResp {
  1: optional list<SchemaVersionDescriptor> schemaVersions
}

struct GetSerdeRequest {
  1: optional string serdeName
}

struct MapSchemaVersionToSerdeRequest {
  1: optional SchemaVersionDescriptor schemaVersion
  2: optional string serdeName
}

struct SetSchemaVersionStateRequest {
  1: optional SchemaVersionDescriptor schemaVersion
  2: optional SchemaVersionState state
}

service SchemaRegistry {
  void add_schema_version(1: optional SchemaVersion schemaVersion)
    throws (1: exceptions.AlreadyExistsException o1,
            2: exceptions.NoSuchObjectException o2,
            3: exceptions.MetaException o3)

  void add_serde(1: optional storage.SerDeInfo serde)
    throws (1: exceptions.AlreadyExistsException o1, 2: exceptions.MetaException o2)

  void alter_ischema(1: optional AlterISchemaRequest rqst)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  // Hive 3.1 has NoSuchObjectException at id -1.
  void create_ischema(1: optional ISchema schema)
    throws (1: exceptions.AlreadyExistsException o1,
            2: exceptions.NoSuchObjectException o2,
            3: exceptions.MetaException o3)

  void drop_ischema(1: optional ISchemaName name)
    throws (1: exceptions.NoSuchObjectException o1,
            2: exceptions.InvalidOperationException o2,
            3: exceptions.MetaException o3)

  void drop_schema_version(1: optional SchemaVersionDescriptor schemaVersion)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  ISchema get_ischema(1: optional ISchemaName name)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  list<SchemaVersion> get_schema_all_versions(1: optional ISchemaName schemaName)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  SchemaVersion get_schema_latest_version(1: optional ISchemaName schemaName)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  SchemaVersion get_schema_version(1: optional SchemaVersionDescriptor schemaVersion)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  FindSchemasByColsResp get_schemas_by_cols(1: optional FindSchemasByColsRqst rqst)
    throws (1: exceptions.MetaException o1)

  storage.SerDeInfo get_serde(1: optional GetSerdeRequest rqst)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  void map_schema_version_to_serde(1: optional MapSchemaVersionToSerdeRequest rqst)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)

  void set_schema_version_state(1: optional SetSchemaVersionStateRequest rqst)
    throws (1: exceptions.NoSuchObjectException o1,
            2: exceptions.InvalidOperationException o2,
            3: exceptions.MetaException o3)
}
