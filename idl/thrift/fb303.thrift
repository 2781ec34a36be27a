// The management methods that every metastore inherits from Facebook's fb303 base service.

namespace rs hive

enum fb_status {
  DEAD = 0
  STARTING = 1
  ALIVE = 2
  STOPPING = 3
  STOPPED = 4
  WARNING = 5
}

service Fb303 {
  i64 aliveSince()

  i64 getCounter(1: optional string key)

  map<string, i64> getCounters()

  string getCpuProfile(1: optional i32 profileDurationInSec)

  string getName()

  string getOption(1: optional string key)

  map<string, string> getOptions()

  fb_status getStatus()

  string getStatusDetails()

  string getVersion()

  oneway void reinitialize()

  void setOption(1: optional string key, 2: optional string value)

  oneway void shutdown()
}
