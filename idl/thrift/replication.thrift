// Support for copying a warehouse to another cluster.

include "exceptions.thrift"

namespace rs hive

struct ReplicationMetrics {
  1: required i64 scheduledExecutionId
  2: required string policy
  3: required i64 dumpExecutionId
  4: optional string metadata
  5: optional string progress
  6: optional string messageFormat
}

struct ReplicationMetricList {
  1: required list<ReplicationMetrics> replicationMetricList
}

struct CmRecycleRequest {
  1: required string dataPath
  2: required bool purge
}

struct CmRecycleResponse {}

struct ReplayedTxnsForPolicyResult {
  1: optional map<string, string> replTxnMapEntry
}

struct GetReplicationMetricsRequest {
  1: optional i64 scheduledExecutionId
  2: optional string policy
  3: optional i64 dumpExecutionId
}

service Replication {
  void add_replication_metrics(1: optional ReplicationMetricList replicationMetricList)
    throws (1: exceptions.MetaException o1)

  CmRecycleResponse cm_recycle(1: optional CmRecycleRequest request)
    throws (1: exceptions.MetaException o1)

  ReplayedTxnsForPolicyResult get_replayed_txns_for_policy(1: optional string policyName)
    throws (1: exceptions.MetaException o1)

  ReplicationMetricList get_replication_metrics(1: optional GetReplicationMetricsRequest rqst)
    throws (1: exceptions.MetaException o1)
}
