// Locks on databases, tables and partitions.

include "exceptions.thrift"

namespace rs hive

struct CheckLockRequest {
  1: required i64 lockid
  2: optional i64 txnid
  3: optional i64 elapsed_ms
}

enum LockState {
  ACQUIRED = 1
  WAITING = 2
  ABORT = 3
  NOT_ACQUIRED = 4
}

struct LockResponse {
  1: required i64 lockid
  2: required LockState state
  3: optional string errorMessage
}

struct HeartbeatRequest {
  1: optional i64 lockid
  2: optional i64 txnid
}

enum LockType {
  SHARED_READ = 1
  SHARED_WRITE = 2
  EXCLUSIVE = 3
  EXCL_WRITE = 4
}

enum LockLevel {
  DB = 1
  TABLE = 2
  PARTITION = 3
}

enum DataOperationType {
  SELECT = 1
  INSERT = 2
  UPDATE = 3
  DELETE = 4
  UNSET = 5
  NO_TXN = 6
}

// Hive 2.3 calls id 7 isAcid.
struct LockComponent {
  1: required LockType type
  2: required LockLevel level
  3: required string dbname
  4: optional string tablename
  5: optional string partitionname
  6: optional DataOperationType operationType = DataOperationType.UNSET
  7: optional bool isTransactional
  8: optional bool isDynamicPartitionWrite
}

struct LockRequest {
  1: required list<LockComponent> component
  2: optional i64 txnid
  3: required string user
  4: required string hostname
  5: optional string agentInfo = "Unknown"
  6: optional bool zeroWaitReadEnabled
  7: optional bool exclusiveCTAS
  8: optional bool locklessReadsEnabled
}

struct ShowLocksRequest {
  1: optional string dbname
  2: optional string tablename
  3: optional string partname
  4: optional bool isExtended
  5: optional i64 txnid
}

struct ShowLocksResponseElement {
  1: required i64 lockid
  2: required string dbname
  3: optional string tablename
  4: optional string partname
  5: required LockState state
  6: required LockType type
  7: optional i64 txnid
  8: required i64 lastheartbeat
  9: optional i64 acquiredat
  10: required string user
  11: required string hostname
  12: optional i32 heartbeatCount
  13: optional string agentInfo
  14: optional i64 blockedByExtId
  15: optional i64 blockedByIntId
  16: optional i64 lockIdInternal
}

struct ShowLocksResponse {
  1: optional list<ShowLocksResponseElement> locks
}

struct UnlockRequest {
  1: required i64 lockid
}

service Locks {
  LockResponse check_lock(1: optional CheckLockRequest rqst)
    throws (1: exceptions.NoSuchTxnException o1,
            2: exceptions.TxnAbortedException o2,
            3: exceptions.NoSuchLockException o3)

  void heartbeat(1: optional HeartbeatRequest ids)
    throws (1: exceptions.NoSuchLockException o1,
            2: exceptions.NoSuchTxnException o2,
            3: exceptions.TxnAbortedException o3)

  LockResponse lock(1: optional LockRequest rqst)
    throws (1: exceptions.NoSuchTxnException o1, 2: exceptions.TxnAbortedException o2)

  ShowLocksResponse show_locks(1: optional ShowLocksRequest rqst)

  void unlock(1: optional UnlockRequest rqst)
    throws (1: exceptions.NoSuchLockException o1, 2: exceptions.TxnOpenException o2)
}
