// Small types that several subjects share.

namespace rs hive

enum ClientCapability {
  TEST_CAPABILITY = 1
  INSERT_ONLY_TABLES = 2
}

struct ClientCapabilities {
  1: required list<ClientCapability> values
}

struct EnvironmentContext {
  1: optional map<string, string> properties
}

struct FieldSchema {
  1: optional string name
  2: optional string type
  3: optional string comment
}

struct FileMetadata {
  1: optional i8 type = 1
  2: optional i8 version = 1
  3: optional list<binary> data
}

struct GetProjectionsSpec {
  1: optional list<string> fieldList
  2: optional string includeParamKeyPattern
  3: optional string excludeParamKeyPattern
}

struct ObjectDictionary {
  1: required map<string, list<binary>> values
}

enum PrincipalType {
  USER = 1
  ROLE = 2
  GROUP = 3
}
