// Delegation tokens, and the master keys that sign them.

include "exceptions.thrift"

namespace rs hive

service Tokens {
  i32 add_master_key(1: optional string key)
    throws (1: exceptions.MetaException o1)

  bool add_token(1: optional string token_identifier, 2: optional string delegation_token)

  void cancel_delegation_token(1: optional string token_str_form)
    throws (1: exceptions.MetaException o1)

  list<string> get_all_token_identifiers()

  string get_delegation_token(1: optional string token_owner, 2: optional string renewer_kerberos_principal_name)
    throws (1: exceptions.MetaException o1)

  list<string> get_master_keys()

  string get_token(1: optional string token_identifier)

  bool remove_master_key(1: optional i32 key_seq)

  bool remove_token(1: optional string token_identifier)

  i64 renew_delegation_token(1: optional string token_str_form)
    throws (1: exceptions.MetaException o1)

  void update_master_key(1: optional i32 seq_number, 2: optional string key)
    throws (1: exceptions.NoSuchObjectException o1, 2: exceptions.MetaException o2)
}
