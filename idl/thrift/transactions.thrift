// ACID transactions, and the write ids that they take in each table.

include "exceptions.thrift"
include "locks.thrift"

namespace rs hive

struct BasicTxnInfo {
  1: required bool isnull
  2: optional i64 time
  3: optional i64 txnid
  4: optional string dbname
  5: optional string tablename
  6: optional string partitionname
}

enum TxnType {
  DEFAULT = 0
  REPL_CREATED = 1
  READ_ONLY = 2
  COMPACTION = 3
  MATER_VIEW_REBUILD = 4
  SOFT_DELETE = 5
  REBALANCE_COMPACTION = 6
}

struct AbortTxnRequest {
  1: required i64 txnid
  2: optional string replPolicy
  3: optional TxnType txn_type
  4: optional i64 errorCode
}

struct AbortTxnsRequest {
  1: required list<i64> txn_ids
  2: optional i64 errorCode
}

// Hive 3 put writeid at id 2 and moved the later fields up by one. Without writeid, the bytes are an
// AddDynamicPartitionsHive2.
struct AddDynamicPartitions {
  1: required i64 txnid
  2: optional i64 writeid
  3: required string dbname
  4: optional string tablename
  5: optional list<string> partitionnames
  6: optional locks.DataOperationType operationType = locks.DataOperationType.UNSET
}

// AddDynamicPartitions as Hive 2.3 has it.
struct AddDynamicPartitionsHive2 {
  1: required i64 txnid
  2: required string dbname
  3: required string tablename
  4: required list<string> partitionnames
  5: optional locks.DataOperationType operationType = locks.DataOperationType.UNSET
}

struct TxnToWriteId {
  1: required i64 txnId
  2: required i64 writeId
}

struct AllocateTableWriteIdsRequest {
  1: required string dbName
  2: required string tableName
  3: optional list<i64> txnIds
  4: optional string replPolicy
  5: optional list<TxnToWriteId> srcTxnToWriteIdList
  6: optional bool reallocate
}

struct AllocateTableWriteIdsResponse {
  1: required list<TxnToWriteId> txnToWriteIds
}

struct WriteEventInfo {
  1: required i64 writeId
  2: required string database
  3: required string table
  4: required string files
  5: optional string partition
  6: optional string tableObj
  7: optional string partitionObj
}

struct ReplLastIdInfo {
  1: required string database
  2: required i64 lastReplId
  3: optional string table
  4: optional string catalog
  5: optional list<string> partitionList
}

struct CommitTxnKeyValue {
  1: required i64 tableId
  2: required string key
  3: required string value
}

struct CommitTxnRequest {
  1: required i64 txnid
  2: optional string replPolicy
  3: optional list<WriteEventInfo> writeEventInfos
  4: optional ReplLastIdInfo replLastIdInfo
  5: optional CommitTxnKeyValue keyValue
  6: optional bool exclWriteEnabled = true
  7: optional TxnType txn_type
}

struct MaxAllocatedTableWriteIdRequest {
  1: required string dbName
  2: required string tableName
}

struct MaxAllocatedTableWriteIdResponse {
  1: required i64 maxWriteId
}

// Hive 2.3 expects a set at id 2, and must be sent a GetOpenTxnsResponseHive2.
struct GetOpenTxnsResponse {
  1: required i64 txn_high_water_mark
  2: optional list<i64> open_txns
  3: optional i64 min_open_txn
  4: optional binary abortedBits
}

// GetOpenTxnsResponse as Hive 2.3 has it.
struct GetOpenTxnsResponseHive2 {
  1: required i64 txn_high_water_mark
  2: required set<i64> open_txns
  3: optional i64 min_open_txn
}

enum TxnState {
  COMMITTED = 1
  ABORTED = 2
  OPEN = 3
}

struct TxnInfo {
  1: required i64 id
  2: required TxnState state
  3: required string user
  4: required string hostname
  5: optional string agentInfo = "Unknown"
  6: optional i32 heartbeatCount
  7: optional string metaInfo
  8: optional i64 startedTime
  9: optional i64 lastHeartbeatTime
}

struct GetOpenTxnsInfoResponse {
  1: required i64 txn_high_water_mark
  2: required list<TxnInfo> open_txns
}

struct GetOpenTxnsRequest {
  1: optional list<TxnType> excludeTxnTypes
}

struct GetValidWriteIdsRequest {
  1: required list<string> fullTableNames
  2: optional string validTxnList
  3: optional i64 writeId
}

struct TableValidWriteIds {
  1: required string fullTableName
  2: required i64 writeIdHighWaterMark
  3: required list<i64> invalidWriteIds
  4: optional i64 minOpenWriteId
  5: required binary abortedBits
}

struct GetValidWriteIdsResponse {
  1: required list<TableValidWriteIds> tblValidWriteIds
}

struct HeartbeatTxnRangeRequest {
  1: required i64 min
  2: required i64 max
}

struct HeartbeatTxnRangeResponse {
  1: required set<i64> aborted
  2: required set<i64> nosuch
}

struct OpenTxnRequest {
  1: required i32 num_txns
  2: required string user
  3: required string hostname
  4: optional string agentInfo = "Unknown"
  5: optional string replPolicy
  6: optional list<i64> replSrcTxnIds
  7: optional TxnType txn_type = TxnType.DEFAULT
}

struct OpenTxnsResponse {
  1: required list<i64> txn_ids
}

struct ReplTblWriteIdStateRequest {
  1: required string validWriteIdlist
  2: required string user
  3: required string hostName
  4: required string dbName
  5: required string tableName
  6: optional list<string> partNames
}

struct SeedTxnIdRequest {
  1: required i64 seedTxnId
}

struct SeedTableWriteIdsRequest {
  1: required string dbName
  2: required string tableName
  3: required i64 seedWriteId
}

struct UpdateTransactionalStatsRequest {
  1: required i64 tableId
  2: required i64 insertCount
  3: required i64 updatedCount
  4: required i64 deletedCount
}

service Transactions {
  void abort_txn(1: optional AbortTxnRequest rqst)
    throws (1: exceptions.NoSuchTxnException o1)

  void abort_txns(1: optional AbortTxnsRequest rqst)
    throws (1: exceptions.NoSuchTxnException o1)

  void add_dynamic_partitions(1: optional AddDynamicPartitions rqst)
    throws (1: exceptions.NoSuchTxnException o1, 2: exceptions.TxnAbortedException o2)

  void add_write_ids_to_min_history(1: optional i64 txnId, 2: optional map<string, i64> writeIds)
    throws (1: exceptions.MetaException o2)

  AllocateTableWriteIdsResponse allocate_table_write_ids(1: optional AllocateTableWriteIdsRequest rqst)
    throws (1: exceptions.NoSuchTxnException o1, 2: exceptions.TxnAbortedException o2, 3: exceptions.MetaException o3)

  void commit_txn(1: optional CommitTxnRequest rqst)
    throws (1: exceptions.NoSuchTxnException o1, 2: exceptions.TxnAbortedException o2)

  i64 get_latest_txnid_in_conflict(1: optional i64 txnId)
    throws (1: exceptions.MetaException o1)

  MaxAllocatedTableWriteIdResponse get_max_allocated_table_write_id(1: optional MaxAllocatedTableWriteIdRequest rqst)
    throws (1: exceptions.MetaException o1)

  GetOpenTxnsResponse get_open_txns()

  GetOpenTxnsInfoResponse get_open_txns_info()

  GetOpenTxnsResponse get_open_txns_req(1: optional GetOpenTxnsRequest getOpenTxnsRequest)

  GetValidWriteIdsResponse get_valid_write_ids(1: optional GetValidWriteIdsRequest rqst)
    throws (1: exceptions.NoSuchTxnException o1, 2: exceptions.MetaException o2)

  HeartbeatTxnRangeResponse heartbeat_txn_range(1: optional HeartbeatTxnRangeRequest txns)

  OpenTxnsResponse open_txns(1: optional OpenTxnRequest rqst)

  void repl_tbl_writeid_state(1: optional ReplTblWriteIdStateRequest rqst)

  void seed_txn_id(1: optional SeedTxnIdRequest rqst)
    throws (1: exceptions.MetaException o1)

  void seed_write_id(1: optional SeedTableWriteIdsRequest rqst)
    throws (1: exceptions.MetaException o1)

  void update_transaction_statistics(1: optional UpdateTransactionalStatsRequest req)
    throws (1: exceptions.MetaException o1)
}
