// Roles, and privileges granted on objects.

include "common.thrift"
include "exceptions.thrift"

namespace rs hive

struct Role {
  1: optional string roleName
  2: optional i32 createTime
  3: optional string ownerName
}

struct GetPrincipalsInRoleRequest {
  1: required string roleName
}

struct RolePrincipalGrant {
  1: optional string roleName
  2: optional string principalName
  3: optional common.PrincipalType principalType
  4: optional bool grantOption
  5: optional i32 grantTime
  6: optional string grantorName
  7: optional common.PrincipalType grantorPrincipalType
}

struct GetPrincipalsInRoleResponse {
  1: required list<RolePrincipalGrant> principalGrants
}

enum HiveObjectType {
  GLOBAL = 1
  DATABASE = 2
  TABLE = 3
  PARTITION = 4
  COLUMN = 5
  DATACONNECTOR = 6
}

struct HiveObjectRef {
  1: optional HiveObjectType objectType
  2: optional string dbName
  3: optional string objectName
  4: optional list<string> partValues
  5: optional string columnName
  6: optional string catName
}

struct PrivilegeGrantInfo {
  1: optional string privilege
  2: optional i32 createTime
  3: optional string grantor
  4: optional common.PrincipalType grantorType
  5: optional bool grantOption
}

struct PrincipalPrivilegeSet {
  1: optional map<string, list<PrivilegeGrantInfo>> userPrivileges
  2: optional map<string, list<PrivilegeGrantInfo>> groupPrivileges
  3: optional map<string, list<PrivilegeGrantInfo>> rolePrivileges
}

struct GetRoleGrantsForPrincipalRequest {
  1: required string principal_name
  2: required common.PrincipalType principal_type
}

struct GetRoleGrantsForPrincipalResponse {
  1: required list<RolePrincipalGrant> principalGrants
}

struct HiveObjectPrivilege {
  1: optional HiveObjectRef hiveObject
  2: optional string principalName
  3: optional common.PrincipalType principalType
  4: optional PrivilegeGrantInfo grantInfo
  5: optional string authorizer
}

struct PrivilegeBag {
  1: optional list<HiveObjectPrivilege> privileges
}

enum GrantRevokeType {
  GRANT = 1
  REVOKE = 2
}

struct GrantRevokePrivilegeRequest {
  1: optional GrantRevokeType requestType
  2: optional PrivilegeBag privileges
  3: optional bool revokeGrantOption
}

struct GrantRevokePrivilegeResponse {
  1: optional bool success
}

struct GrantRevokeRoleRequest {
  1: optional GrantRevokeType requestType
  2: optional string roleName
  3: optional string principalName
  4: optional common.PrincipalType principalType
  5: optional string grantor
  6: optional common.PrincipalType grantorType
  7: optional bool grantOption
}

struct GrantRevokeRoleResponse {
  1: optional bool success
}

service Privileges {
  bool create_role(1: optional Role role)
    throws (1: exceptions.MetaException o1)

  bool drop_role(1: optional string role_name)
    throws (1: exceptions.MetaException o1)

  GetPrincipalsInRoleResponse get_principals_in_role(1: optional GetPrincipalsInRoleRequest request)
    throws (1: exceptions.MetaException o1)

  PrincipalPrivilegeSet get_privilege_set(
      1: optional HiveObjectRef hiveObject,
      2: optional string user_name,
      3: optional list<string> group_names)
    throws (1: exceptions.MetaException o1)

  GetRoleGrantsForPrincipalResponse get_role_grants_for_principal(1: optional GetRoleGrantsForPrincipalRequest request)
    throws (1: exceptions.MetaException o1)

  list<string> get_role_names()
    throws (1: exceptions.MetaException o1)

  bool grant_privileges(1: optional PrivilegeBag privileges)
    throws (1: exceptions.MetaException o1)

  GrantRevokePrivilegeResponse grant_revoke_privileges(1: optional GrantRevokePrivilegeRequest request)
    throws (1: exceptions.MetaException o1)

  GrantRevokeRoleResponse grant_revoke_role(1: optional GrantRevokeRoleRequest request)
    throws (1: exceptions.MetaException o1)

  bool grant_role(
      1: optional string role_name,
      2: optional string principal_name,
      3: optional common.PrincipalType principal_type,
      4: optional string grantor,
      5: optional common.PrincipalType grantorType,
      6: optional bool grant_option)
    throws (1: exceptions.MetaException o1)

  list<HiveObjectPrivilege> list_privileges(
      1: optional string principal_name,
      2: optional common.PrincipalType principal_type,
      3: optional HiveObjectRef hiveObject)
    throws (1: exceptions.MetaException o1)

  list<Role> list_roles(1: optional string principal_name, 2: optional common.PrincipalType principal_type)
    throws (1: exceptions.MetaException o1)

  GrantRevokePrivilegeResponse refresh_privileges(
      1: optional HiveObjectRef objToRefresh,
      2: optional string authorizer,
      3: optional GrantRevokePrivilegeRequest grantRequest)
    throws (1: exceptions.MetaException o1)

  bool revoke_privileges(1: optional PrivilegeBag privileges)
    throws (1: exceptions.MetaException o1)

  bool revoke_role(
      1: optional string role_name,
      2: optional string principal_name,
      3: optional common.PrincipalType principal_type)
    throws (1: exceptions.MetaException o1)
}
