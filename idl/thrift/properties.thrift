// Maps of free-form properties, from Hive 4 on.

include "exceptions.thrift"

namespace rs hive

struct PropertyGetRequest {
  1: required string nameSpace
  2: optional string mapPrefix
  3: optional string mapPredicate
  4: optional list<string> mapSelection
}

struct PropertyGetResponse {
  1: optional map<string, map<string, string>> properties
}

struct PropertySetRequest {
  1: required string nameSpace
  2: optional map<string, string> propertyMap
}

service Properties {
  PropertyGetResponse get_properties(1: optional PropertyGetRequest req)
    throws (1: exceptions.MetaException e1, 2: exceptions.NoSuchObjectException e2)

  bool set_properties(1: optional PropertySetRequest req)
    throws (1: exceptions.MetaException e1, 2: exceptions.NoSuchObjectException e2)
}
