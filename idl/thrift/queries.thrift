// Scheduled queries, and figures kept from past runs of queries.

include "exceptions.thrift"

namespace rs hive

struct RuntimeStat {
  1: optional i32 createTime
  2: required i32 weight
  3: required binary payload
}

struct GetRuntimeStatsRequest {
  1: required i32 maxWeight
  2: required i32 maxCreateTime
}

struct ScheduledQueryKey {
  1: required string scheduleName
  2: required string clusterNamespace
}

struct ScheduledQuery {
  1: required ScheduledQueryKey scheduleKey
  2: optional bool enabled
  4: optional string schedule
  5: optional string user
  6: optional string query
  7: optional i32 nextExecution
}

enum ScheduledQueryMaintenanceRequestType {
  CREATE = 1
  ALTER = 2
  DROP = 3
}

struct ScheduledQueryMaintenanceRequest {
  1: required ScheduledQueryMaintenanceRequestType type
  2: required ScheduledQuery scheduledQuery
}

struct ScheduledQueryPollRequest {
  1: required string clusterNamespace
}

struct ScheduledQueryPollResponse {
  1: optional ScheduledQueryKey scheduleKey
  2: optional i64 executionId
  3: optional string query
  4: optional string user
}

enum QueryState {
  INITED = 0
  EXECUTING = 1
  FAILED = 2
  FINISHED = 3
  TIMED_OUT = 4
  AUTO_DISABLED = 5
}

struct ScheduledQueryProgressInfo {
  1: required i64 scheduledExecutionId
  2: required QueryState state
  3: required string executorQueryId
  4: optional string errorMessage
}

service Queries {
  void add_runtime_stats(1: optional RuntimeStat stat)
    throws (1: exceptions.MetaException o1)

  list<RuntimeStat> get_runtime_stats(1: optional GetRuntimeStatsRequest rqst)
    throws (1: exceptions.MetaException o1)

  ScheduledQuery get_scheduled_query(1: optional ScheduledQueryKey scheduleKey)
    throws (1: exceptions.MetaException o1, 2: exceptions.NoSuchObjectException o2)

  void scheduled_query_maintenance(1: optional ScheduledQueryMaintenanceRequest request)
    throws (1: exceptions.MetaException o1,
            2: exceptions.NoSuchObjectException o2,
            3: exceptions.AlreadyExistsException o3,
            4: exceptions.InvalidInputException o4)

  ScheduledQueryPollResponse scheduled_query_poll(1: optional ScheduledQueryPollRequest request)
    throws (1: exceptions.MetaException o1)

  void scheduled_query_progress(1: optional ScheduledQueryProgressInfo info)
    throws (1: exceptions.MetaException o1, 2: exceptions.InvalidOperationException o2)
}
