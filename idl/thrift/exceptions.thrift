// The failures that methods declare. Each carries only a message.

namespace rs hive

exception AlreadyExistsException {
  1: optional string message
}

exception CompactionAbortedException {
  1: optional string message
}

exception ConfigValSecurityException {
  1: optional string message
}

exception IndexAlreadyExistsException {
  1: optional string message
}

exception InvalidInputException {
  1: optional string message
}

exception InvalidObjectException {
  1: optional string message
}

exception InvalidOperationException {
  1: optional string message
}

exception InvalidPartitionException {
  1: optional string message
}

exception MetaException {
  1: optional string message
}

exception NoSuchCompactionException {
  1: optional string message
}

exception NoSuchLockException {
  1: optional string message
}

exception NoSuchObjectException {
  1: optional string message
}

exception NoSuchTxnException {
  1: optional string message
}

exception TxnAbortedException {
  1: optional string message
}

exception TxnOpenException {
  1: optional string message
}

exception UnknownDBException {
  1: optional string message
}

exception UnknownPartitionException {
  1: optional string message
}

exception UnknownTableException {
  1: optional string message
}
