//! Grants of privileges. Skep records these for engines, and enforces nothing by them.

use skep_access::Caller;
use skep_idl::FastStr;
use skep_idl::hive::{
    HiveObjectPrivilege, HiveObjectRef, HiveObjectType, PrincipalPrivilegeSet, PrincipalType, PrivilegeGrantInfo,
};

use super::Metastore;
use super::grant_targets::{Grant, Target};
use super::roles::{self, ADMIN, Principal};
use crate::clock::hive_seconds;
use crate::error::{Error, Result, required};
use crate::name::catalog_or_default;
use crate::store::entries::{self, GLOBAL, Kind};
use crate::store::{Db, Tx};

const MAX_GRANTS_A_REQUEST: usize = 10_000;
const MAX_GRANTS_TO_ONE: usize = 256;

impl Metastore {
    pub(crate) async fn grant_privileges(&self, _caller: &Caller, privileges: Vec<HiveObjectPrivilege>) -> Result<()> {
        self.store
            .write(move |tx| few(&privileges)?.iter().try_for_each(|privilege| grant_as_given(tx, privilege)))
            .await
    }

    /// With `only_option`, the privileges stay and lose the right to be passed on.
    pub(crate) async fn revoke_privileges(
        &self,
        _caller: &Caller,
        privileges: Vec<HiveObjectPrivilege>,
        only_option: bool,
    ) -> Result<()> {
        self.store
            .write(move |tx| few(&privileges)?.iter().try_for_each(|privilege| revoke(tx, privilege, only_option)))
            .await
    }

    /// Replaces the grants that one authorizer has made on an object, or on all columns of a table.
    pub(crate) async fn refresh_privileges(
        &self,
        _caller: &Caller,
        (object, authorizer): (HiveObjectRef, Option<FastStr>),
        privileges: Vec<HiveObjectPrivilege>,
    ) -> Result<()> {
        let refresh = move |tx: &mut Tx| {
            let target = Target::of(tx.db(), &object)?;
            for old in target.grants_of_owner(tx.db())? {
                let on_any_column =
                    Target { within: HiveObjectRef { column_name: None, ..old.target.within }, ..old.target };
                if on_any_column == target && (authorizer.is_none() || old.privilege.authorizer == authorizer) {
                    entries::delete(tx, target.owner_id, Kind::Grant, &old.key)?;
                }
            }
            few(&privileges)?.iter().try_for_each(|privilege| grant_as_given(tx, privilege))
        };
        self.store.write(refresh).await
    }

    /// The grants to one principal or to all, on one object or, if it is not named, on all of its type.
    pub(crate) async fn privileges(
        &self,
        _caller: &Caller,
        principal: Option<Principal>,
        object: HiveObjectRef,
    ) -> Result<Vec<HiveObjectPrivilege>> {
        let list = move |db: &mut Db| {
            let is_named = object.object_type == Some(HiveObjectType::GLOBAL)
                || object.db_name.is_some()
                || object.object_name.is_some();
            let grants = match object.object_type {
                Some(_) if is_named => grants_if_exists(db, &object)?,
                kind => Grant::all(db)?
                    .into_iter()
                    .filter(|grant| kind.is_none() || grant.target.within.object_type == kind)
                    .collect(),
            };
            let (catalog, mut found) = (catalog_or_default(object.cat_name.as_deref()), Vec::new());
            for grant in
                grants.into_iter().filter(|grant| principal.as_ref().is_none_or(|principal| is_to(grant, principal)))
            {
                let object = grant.target.reference(db)?;
                if object.cat_name.as_ref().is_none_or(|own| *own == catalog) {
                    found.push(HiveObjectPrivilege { hive_object: Some(object), ..grant.privilege });
                }
            }
            Ok(found)
        };
        self.store.read(move |db| db.snapshot(&list)).await
    }

    /// What a user has on an object in person, through each group and through each role.
    pub(crate) async fn privilege_set(
        &self,
        _caller: &Caller,
        object: HiveObjectRef,
        holder: Holder,
    ) -> Result<PrincipalPrivilegeSet> {
        let read = move |db: &mut Db| {
            let mut set = holder.principals(db)?.set_of(&grants_if_exists(db, &object)?);
            if object.object_type == Some(HiveObjectType::GLOBAL) {
                // Here alone, Hive names only those who have something.
                for named in [&mut set.user_privileges, &mut set.group_privileges, &mut set.role_privileges] {
                    named.iter_mut().for_each(|named| named.retain(|_, grants| !grants.is_empty()));
                }
                set.user_privileges.take_if(|named| named.is_empty());
                set.role_privileges.take_if(|named| named.is_empty());
            }
            Ok(set)
        };
        self.store.read(move |db| db.snapshot(&read)).await
    }
}

/// A user and the user's groups.
#[derive(Clone)]
pub(crate) struct Holder {
    pub(crate) user: Option<FastStr>,
    pub(crate) groups: Vec<FastStr>,
}

/// A holder as a user, as groups and as roles.
pub(super) struct Principals([Vec<Principal>; 3]);

impl Holder {
    pub(super) fn principals(&self, db: &mut Db) -> Result<Principals> {
        let user: Vec<_> =
            self.user.iter().map(|name| Principal { name: name.clone(), kind: PrincipalType::USER }).collect();
        let groups: Vec<_> =
            self.groups.iter().map(|name| Principal { name: name.clone(), kind: PrincipalType::GROUP }).collect();
        let roles =
            roles::effective(db, [&user[..], &groups].concat())?.iter().map(|name| Principal::role(name)).collect();
        Ok(Principals([user, groups, roles]))
    }
}

impl Principals {
    pub(super) fn set_of(&self, grants: &[Grant]) -> PrincipalPrivilegeSet {
        let held = |principal: &Principal| {
            let own = grants.iter().filter(|grant| is_to(grant, principal));
            (principal.name.clone(), own.filter_map(|grant| grant.privilege.grant_info.clone()).collect())
        };
        let by_name =
            |principals: &Vec<Principal>| (!principals.is_empty()).then(|| principals.iter().map(held).collect());
        let [user_privileges, group_privileges, role_privileges] = self.0.each_ref().map(by_name);
        PrincipalPrivilegeSet { user_privileges, group_privileges, role_privileges }
    }
}

fn few<T>(grants: &[T]) -> Result<&[T]> {
    let too_many = || Error::InvalidArgument(format!("A request can have {MAX_GRANTS_A_REQUEST} grants"));
    Some(grants).filter(|grants| grants.len() <= MAX_GRANTS_A_REQUEST).ok_or_else(too_many)
}

pub(super) fn grant_on_new_table(tx: &mut Tx, table_id: i64, set: &PrincipalPrivilegeSet) -> Result<()> {
    let target = Target::whole(HiveObjectType::TABLE, table_id);
    let kinds = [
        (PrincipalType::USER, &set.user_privileges),
        (PrincipalType::GROUP, &set.group_privileges),
        (PrincipalType::ROLE, &set.role_privileges),
    ];
    for (kind, grants) in kinds {
        for (name, grants) in grants.iter().flatten() {
            let principal = Principal { name: name.clone(), kind };
            grants.iter().try_for_each(|info| insert(tx, &target, &principal, info.clone(), Some("SQL".into())))?;
        }
    }
    Ok(())
}

pub(super) fn grant_all_to_admin(tx: &mut Tx) -> Result<()> {
    let info = PrivilegeGrantInfo {
        privilege: Some("All".into()),
        grantor: Some(ADMIN.into()),
        grantor_type: Some(PrincipalType::ROLE),
        grant_option: Some(true),
        ..PrivilegeGrantInfo::default()
    };
    insert(tx, &Target::whole(HiveObjectType::GLOBAL, GLOBAL), &Principal::role(ADMIN), info, Some("SQL".into()))
}

pub(super) fn revoke_from(tx: &mut Tx, principal: &Principal) -> Result<()> {
    Grant::all(tx.db())?.iter().filter(|grant| is_to(grant, principal)).try_for_each(|grant| delete(tx, grant))
}

pub(super) fn revoke_on_connector(tx: &mut Tx, name: &FastStr) -> Result<()> {
    let object = HiveObjectRef {
        object_type: Some(HiveObjectType::DATACONNECTOR),
        object_name: Some(name.clone()),
        ..HiveObjectRef::default()
    };
    grants_if_exists(tx.db(), &object)?.iter().try_for_each(|grant| delete(tx, grant))
}

fn grant_as_given(tx: &mut Tx, given: &HiveObjectPrivilege) -> Result<()> {
    let (target, principal, info) = resolve(tx.db(), given)?;
    principal.check(tx.db())?;
    let held = target.grants(tx.db(), Some(&principal))?;
    if held.len() + names(info).count() > MAX_GRANTS_TO_ONE {
        return Err(Error::InvalidArgument(format!("A principal can have {MAX_GRANTS_TO_ONE} grants on one object")));
    }
    for name in names(info) {
        let same = |grant: &Grant| {
            let same_grantor = grant.privilege.grant_info.as_ref().is_some_and(|held| held.grantor == info.grantor);
            gives(grant, name)
                && same_grantor
                && (given.authorizer.is_none() || grant.privilege.authorizer == given.authorizer)
        };
        if held.iter().any(same) {
            return Err(Error::InvalidArgument(format!(
                "{name} is already granted by {}",
                info.grantor.as_deref().unwrap_or("null")
            )));
        }
        let info = PrivilegeGrantInfo { privilege: Some(FastStr::new(name)), ..info.clone() };
        insert(tx, &target, &principal, info, given.authorizer.clone())?;
    }
    Ok(())
}

fn revoke(tx: &mut Tx, given: &HiveObjectPrivilege, only_option: bool) -> Result<()> {
    let (target, principal, info) = resolve(tx.db(), given)?;
    for name in names(info) {
        let held = target.grants(tx.db(), Some(&principal))?.into_iter().find(|grant| gives(grant, name));
        let mut grant =
            held.ok_or_else(|| Error::InvalidArgument(format!("No grant ({name}) found for {}", principal.name)))?;
        match grant.privilege.grant_info.as_mut().filter(|_| only_option) {
            None => delete(tx, &grant)?,
            Some(info) if info.grant_option == Some(true) => {
                info.grant_option = Some(false);
                entries::put(tx, Kind::Grant, &grant.to_entry())?;
            }
            Some(_) => {
                return Err(Error::InvalidArgument(format!(
                    "User {} does not have grant option with privilege {name}",
                    principal.name
                )));
            }
        }
    }
    Ok(())
}

fn resolve<'a>(db: &mut Db, given: &'a HiveObjectPrivilege) -> Result<(Target, Principal, &'a PrivilegeGrantInfo)> {
    let target = Target::of(db, required(given.hive_object.as_ref(), "The grant's object")?)?;
    Ok((
        target,
        Principal::new(given.principal_name.clone(), given.principal_type)?,
        required(given.grant_info.as_ref(), "The grant's privilege")?,
    ))
}

fn insert(
    tx: &mut Tx,
    target: &Target,
    principal: &Principal,
    mut info: PrivilegeGrantInfo,
    authorizer: Option<FastStr>,
) -> Result<()> {
    info.create_time = Some(hive_seconds(tx.now()));
    info.grant_option.get_or_insert(false);
    let privilege = HiveObjectPrivilege {
        hive_object: None,
        principal_name: Some(principal.name.clone()),
        principal_type: Some(principal.kind),
        grant_info: Some(info),
        authorizer,
    };
    let grant =
        Grant { key: target.key_prefix(Some(principal)) + &super::serial_name(tx), target: target.clone(), privilege };
    entries::put(tx, Kind::Grant, &grant.to_entry())
}

fn delete(tx: &mut Tx, grant: &Grant) -> Result<()> {
    entries::delete(tx, grant.target.owner_id, Kind::Grant, &grant.key)
}

fn grants_if_exists(db: &mut Db, object: &HiveObjectRef) -> Result<Vec<Grant>> {
    match Target::of(db, object) {
        Err(error) if error.is_absence() => Ok(Vec::new()),
        target => target?.grants(db, None),
    }
}

/// One request may name several privileges, between commas.
fn names(info: &PrivilegeGrantInfo) -> impl Iterator<Item = &str> {
    info.privilege.as_deref().unwrap_or_default().split(',').filter(|name| !name.trim().is_empty())
}

fn is_to(grant: &Grant, principal: &Principal) -> bool {
    principal.is(&grant.privilege.principal_name, grant.privilege.principal_type)
}

fn gives(grant: &Grant, name: &str) -> bool {
    grant
        .privilege
        .grant_info
        .as_ref()
        .and_then(|info| info.privilege.as_deref())
        .is_some_and(|own| own.eq_ignore_ascii_case(name))
}
