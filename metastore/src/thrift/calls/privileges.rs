//! Roles and grants. Hive's methods answer `true` or throw.

use skep_idl::calls::*;
use skep_idl::hive::{
    GetPrincipalsInRoleResponse, GetRoleGrantsForPrincipalResponse, GrantRevokePrivilegeResponse,
    GrantRevokeRoleResponse, GrantRevokeType, HiveObjectPrivilege, PrivilegeBag, RolePrincipalGrant,
};

use super::{request, texts};
use crate::error::{Error, Result, required};
use crate::ops::{Holder, Principal};
use crate::thrift::dispatch::Routes;

pub(super) fn add(routes: &mut Routes) {
    add_roles(routes);
    routes.add(|cx, call: GrantPrivileges| async move {
        cx.metastore.grant_privileges(&cx.caller, unpack(call.privileges)?).await.map(done)
    });
    routes.add(|cx, call: RevokePrivileges| async move {
        cx.metastore.revoke_privileges(&cx.caller, unpack(call.privileges)?, false).await.map(done)
    });
    routes.add(|cx, call: GrantRevokePrivileges| async move {
        let request = request(call.request)?;
        let (privileges, only_option) = (unpack(request.privileges)?, request.revoke_grant_option == Some(true));
        match is_grant(request.request_type)? {
            true => cx.metastore.grant_privileges(&cx.caller, privileges).await?,
            false => cx.metastore.revoke_privileges(&cx.caller, privileges, only_option).await?,
        }
        Ok(GrantRevokePrivilegeResponse { success: Some(true) })
    });
    routes.add(|cx, call: RefreshPrivileges| async move {
        let scope = (required(call.obj_to_refresh, "The object")?, call.authorizer);
        cx.metastore.refresh_privileges(&cx.caller, scope, unpack(request(call.grant_request)?.privileges)?).await?;
        Ok(GrantRevokePrivilegeResponse { success: Some(true) })
    });
    routes.add(|cx, call: ListPrivileges| async move {
        let principal = Principal::new(call.principal_name, call.principal_type).ok();
        cx.metastore.privileges(&cx.caller, principal, required(call.hive_object, "The object")?).await
    });
    routes.add(|cx, call: GetPrivilegeSet| async move {
        let holder = Holder { user: call.user_name, groups: call.group_names.unwrap_or_default() };
        cx.metastore.privilege_set(&cx.caller, required(call.hive_object, "The object")?, holder).await
    });
}

fn add_roles(routes: &mut Routes) {
    routes.add(|cx, _: GetRoleNames| async move { cx.metastore.role_names(&cx.caller).await.map(texts) });
    routes.add(|cx, call: CreateRole| async move {
        cx.metastore.create_role(&cx.caller, required(call.role, "The role")?).await.map(done)
    });
    routes.add(|cx, call: DropRole| async move {
        cx.metastore.drop_role(&cx.caller, required(call.role_name, "The role's name")?).await.map(done)
    });
    routes.add(|cx, call: GrantRole| async move {
        let GrantRole { role_name, principal_name, principal_type, grantor, grantor_type, grant_option } = call;
        let grant = RolePrincipalGrant {
            role_name,
            principal_name,
            principal_type,
            grant_option,
            grant_time: None,
            grantor_name: grantor,
            grantor_principal_type: grantor_type,
        };
        cx.metastore.grant_role(&cx.caller, grant).await.map(done)
    });
    routes.add(|cx, call: RevokeRole| async move {
        let member = Principal::new(call.principal_name, call.principal_type)?;
        cx.metastore
            .revoke_role(&cx.caller, required(call.role_name, "The role's name")?, member, false)
            .await
            .map(done)
    });
    routes.add(|cx, call: GrantRevokeRole| async move {
        let request = request(call.request)?;
        let grant = RolePrincipalGrant {
            role_name: request.role_name,
            principal_name: request.principal_name,
            principal_type: request.principal_type,
            grant_option: request.grant_option,
            grant_time: None,
            grantor_name: request.grantor,
            grantor_principal_type: request.grantor_type,
        };
        if is_grant(request.request_type)? {
            cx.metastore.grant_role(&cx.caller, grant).await?;
        } else {
            let (role, member) = (
                required(grant.role_name, "The role's name")?,
                Principal::new(grant.principal_name, grant.principal_type)?,
            );
            cx.metastore.revoke_role(&cx.caller, role, member, grant.grant_option == Some(true)).await?;
        }
        Ok(GrantRevokeRoleResponse { success: Some(true) })
    });
    routes.add(|cx, call: ListRoles| async move {
        let roles =
            cx.metastore.roles_of(&cx.caller, Principal::new(call.principal_name, call.principal_type)?).await?;
        Ok(roles.into_iter().map(|(role, _)| role).collect::<Vec<_>>())
    });
    routes.add(|cx, call: GetRoleGrantsForPrincipal| async move {
        let request = request(call.request)?;
        let roles = cx
            .metastore
            .roles_of(&cx.caller, Principal::new(Some(request.principal_name), Some(request.principal_type))?)
            .await?;
        Ok(GetRoleGrantsForPrincipalResponse { principal_grants: roles.into_iter().map(|(_, grant)| grant).collect() })
    });
    routes.add(|cx, call: GetPrincipalsInRole| async move {
        let principal_grants = cx.metastore.members_of_role(&cx.caller, request(call.request)?.role_name).await?;
        Ok(GetPrincipalsInRoleResponse { principal_grants })
    });
}

fn done((): ()) -> bool {
    true
}

fn unpack(bag: Option<PrivilegeBag>) -> Result<Vec<HiveObjectPrivilege>> {
    Ok(required(bag, "The bag of privileges")?.privileges.unwrap_or_default())
}

fn is_grant(kind: Option<GrantRevokeType>) -> Result<bool> {
    match kind {
        Some(GrantRevokeType::GRANT) => Ok(true),
        Some(GrantRevokeType::REVOKE) => Ok(false),
        _ => Err(Error::InvalidArgument("Unknown request type".into())),
    }
}
