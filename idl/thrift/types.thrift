// Named compound types.

include "common.thrift"
include "exceptions.thrift"

namespace rs hive

struct Type {
  1: optional string name
  2: optional string type1
  3: optional string type2
  4: optional list<common.FieldSchema> fields
}

service Types {
  bool create_type(1: optional Type type)
    throws (1: exceptions.AlreadyExistsException o1,
            2: exceptions.InvalidObjectException o2,
            3: exceptions.MetaException o3)

  bool drop_type(1: optional string type)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  Type get_type(1: optional string name)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  map<string, Type> get_type_all(1: optional string name)
    throws (1: exceptions.MetaException o2)
}
