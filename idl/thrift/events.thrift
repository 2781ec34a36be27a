// The notification log, and events that clients report.

include "exceptions.thrift"
include "transactions.thrift"

namespace rs hive

enum EventRequestType {
  INSERT = 1
  UPDATE = 2
  DELETE = 3
}

// Hive 2.3 has the files at id 1 and their checksums at id 2, so its checksums would pass for files here. A list at
// id 1 marks an InsertEventRequestDataHive2.
struct InsertEventRequestData {
  1: optional bool replace
  2: optional list<string> filesAdded
  3: optional list<string> filesAddedChecksum
  4: optional list<string> subDirectoryList
  5: optional list<string> partitionVal
}

// InsertEventRequestData as Hive 2.3 has it.
struct InsertEventRequestDataHive2 {
  1: required list<string> filesAdded
  2: optional list<string> filesAddedChecksum
}

struct WriteNotificationLogRequest {
  1: required i64 txnId
  2: required i64 writeId
  3: required string db
  4: required string table
  5: required InsertEventRequestData fileInfo
  6: optional list<string> partitionVals
}

struct WriteNotificationLogResponse {}

struct WriteNotificationLogBatchRequest {
  1: required string catalog
  2: required string db
  3: required string table
  4: required list<WriteNotificationLogRequest> requestList
}

struct WriteNotificationLogBatchResponse {}

union FireEventRequestData {
  1: InsertEventRequestData insertData
  2: list<InsertEventRequestData> insertDatas
  3: bool refreshEvent
}

struct FireEventRequest {
  1: required bool successful
  2: required FireEventRequestData data
  3: optional string dbName
  4: optional string tableName
  5: optional list<string> partitionVals
  6: optional string catName
  7: optional map<string, string> tblParams
  8: optional list<list<string>> batchPartitionValsForRefresh
}

struct FireEventResponse {
  1: optional list<i64> eventIds
}

struct GetAllWriteEventInfoRequest {
  1: required i64 txnId
  2: optional string dbName
  3: optional string tableName
}

struct CurrentNotificationEventId {
  1: required i64 eventId
}

struct NotificationEventRequest {
  1: required i64 lastEvent
  2: optional i32 maxEvents
  3: optional list<string> eventTypeSkipList
  4: optional string catName
  5: optional string dbName
  6: optional list<string> tableNames
  7: optional list<string> eventTypeList
}

struct NotificationEvent {
  1: required i64 eventId
  2: required i32 eventTime
  3: required string eventType
  4: optional string dbName
  5: optional string tableName
  6: required string message
  7: optional string messageFormat
  8: optional string catName
}

struct NotificationEventResponse {
  1: required list<NotificationEvent> events
}

struct NotificationEventsCountRequest {
  1: required i64 fromEventId
  2: required string dbName
  3: optional string catName
  4: optional i64 toEventId
  5: optional i64 limit
  6: optional list<string> tableNames
}

struct NotificationEventsCountResponse {
  1: required i64 eventsCount
}

enum PartitionEventType {
  LOAD_DONE = 1
}

service Events {
  WriteNotificationLogResponse add_write_notification_log(1: optional WriteNotificationLogRequest rqst)

  WriteNotificationLogBatchResponse add_write_notification_log_in_batch(
      1: optional WriteNotificationLogBatchRequest rqst)

  FireEventResponse fire_listener_event(1: optional FireEventRequest rqst)

  list<transactions.WriteEventInfo> get_all_write_event_info(1: optional GetAllWriteEventInfoRequest request)
    throws (1: exceptions.MetaException o1)

  CurrentNotificationEventId get_current_notificationEventId()

  NotificationEventResponse get_next_notification(1: optional NotificationEventRequest rqst)

  NotificationEventsCountResponse get_notification_events_count(1: optional NotificationEventsCountRequest rqst)

  bool isPartitionMarkedForEvent(
      1: optional string db_name,
      2: optional string tbl_name,
      3: optional map<string, string> part_vals,
      4: optional PartitionEventType eventType)
    throws (1: exceptions.MetaException o1,
            2: exceptions.NoSuchObjectException o2,
            3: exceptions.UnknownDBException o3,
            4: exceptions.UnknownTableException o4,
            5: exceptions.UnknownPartitionException o5,
            6: exceptions.InvalidPartitionException o6)

  void markPartitionForEvent(
      1: optional string db_name,
      2: optional string tbl_name,
      3: optional map<string, string> part_vals,
      4: optional PartitionEventType eventType)
    throws (1: exceptions.MetaException o1,
            2: exceptions.NoSuchObjectException o2,
            3: exceptions.UnknownDBException o3,
            4: exceptions.UnknownTableException o4,
            5: exceptions.UnknownPartitionException o5,
            6: exceptions.InvalidPartitionException o6)
}
