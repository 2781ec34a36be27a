// A connection's identity and settings, and housekeeping of the server as a whole.

include "exceptions.thrift"

namespace rs hive

struct Version {
  1: optional string version
  2: optional string comments
}

service Server {
  void flushCache()

  string getMetaConf(1: optional string key)
    throws (1: exceptions.MetaException o1)

  string get_config_value(1: optional string name, 2: optional string defaultValue)
    throws (1: exceptions.ConfigValSecurityException o1)

  string get_metastore_db_uuid()
    throws (1: exceptions.MetaException o1)

  void setMetaConf(1: optional string key, 2: optional string value)
    throws (1: exceptions.MetaException o1)

  list<string> set_ugi(1: optional string user_name, 2: optional list<string> group_names)
    throws (1: exceptions.MetaException o1)
}
