// A cache of data files' footers, keyed by file id.

namespace rs hive

struct CacheFileMetadataRequest {
  1: required string dbName
  2: required string tblName
  3: optional string partName
  4: optional bool isAllParts
}

struct CacheFileMetadataResult {
  1: required bool isSupported
}

struct ClearFileMetadataRequest {
  1: required list<i64> fileIds
}

struct ClearFileMetadataResult {}

struct GetFileMetadataRequest {
  1: required list<i64> fileIds
}

struct GetFileMetadataResult {
  1: required map<i64, binary> metadata
  2: required bool isSupported
}

enum FileMetadataExprType {
  ORC_SARG = 1
}

struct GetFileMetadataByExprRequest {
  1: required list<i64> fileIds
  2: required binary expr
  3: optional bool doGetFooters
  4: optional FileMetadataExprType type
}

struct MetadataPpdResult {
  1: optional binary metadata
  2: optional binary includeBitset
}

struct GetFileMetadataByExprResult {
  1: required map<i64, MetadataPpdResult> metadata
  2: required bool isSupported
}

struct PutFileMetadataRequest {
  1: required list<i64> fileIds
  2: required list<binary> metadata
  3: optional FileMetadataExprType type
}

struct PutFileMetadataResult {}

service FileMetadata {
  CacheFileMetadataResult cache_file_metadata(1: optional CacheFileMetadataRequest req)

  ClearFileMetadataResult clear_file_metadata(1: optional ClearFileMetadataRequest req)

  GetFileMetadataResult get_file_metadata(1: optional GetFileMetadataRequest req)

  GetFileMetadataByExprResult get_file_metadata_by_expr(1: optional GetFileMetadataByExprRequest req)

  PutFileMetadataResult put_file_metadata(1: optional PutFileMetadataRequest req)
}
