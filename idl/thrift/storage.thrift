// Where the files of a table or a partition are, and how they are laid out.

include "common.thrift"

namespace rs hive

enum SerdeType {
  HIVE = 1
  SCHEMA_REGISTRY = 2
}

struct SerDeInfo {
  1: optional string name
  2: optional string serializationLib
  3: optional map<string, string> parameters
  4: optional string description
  5: optional string serializerClass
  6: optional string deserializerClass
  7: optional SerdeType serdeType
}

struct Order {
  1: optional string col
  2: optional i32 order
}

struct SkewedInfo {
  1: optional list<string> skewedColNames
  2: optional list<list<string>> skewedColValues
  3: optional map<list<string>, string> skewedColValueLocationMaps
}

struct StorageDescriptor {
  1: optional list<common.FieldSchema> cols
  2: optional string location
  3: optional string inputFormat
  4: optional string outputFormat
  5: optional bool compressed
  6: optional i32 numBuckets
  7: optional SerDeInfo serdeInfo
  8: optional list<string> bucketCols
  9: optional list<Order> sortCols
  10: optional map<string, string> parameters
  11: optional SkewedInfo skewedInfo
  12: optional bool storedAsSubDirectories
}
