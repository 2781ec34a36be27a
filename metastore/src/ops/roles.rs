//! Roles, and who belongs to them. Skep records these for engines, and enforces nothing by them.

use std::collections::BTreeSet;

use skep_access::Caller;
use skep_idl::FastStr;
use skep_idl::hive::{PrincipalType, Role, RolePrincipalGrant};

use super::{Metastore, privileges};
use crate::clock::hive_seconds;
use crate::error::{Error, Result, required};
use crate::name::MAX_NAME_BYTES;
use crate::store::entries::{self, Entry, GLOBAL, Kind};
use crate::store::{Db, Tx};

/// Every user belongs to it.
pub(super) const PUBLIC: &str = "public";
pub(super) const ADMIN: &str = "admin";

/// A user, a group or a role. Names keep their case.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Principal {
    pub(super) name: FastStr,
    pub(super) kind: PrincipalType,
}

impl Principal {
    pub(crate) fn new(name: Option<FastStr>, kind: Option<PrincipalType>) -> Result<Self> {
        let (name, kind) = required(name.zip(kind), "The principal's name and type")?;
        Ok(Self { name, kind })
    }

    pub(super) fn role(name: &str) -> Self {
        Self { name: FastStr::new(name), kind: PrincipalType::ROLE }
    }

    pub(super) fn is(&self, name: &Option<FastStr>, kind: Option<PrincipalType>) -> bool {
        name.as_ref() == Some(&self.name) && kind == Some(self.kind)
    }

    /// Fails if it is a role that does not exist.
    pub(super) fn check(&self, db: &mut Db) -> Result<()> {
        if self.kind == PrincipalType::ROLE { get(db, &self.name).map(drop) } else { Ok(()) }
    }
}

impl Metastore {
    pub(crate) async fn role_names(&self, _caller: &Caller) -> Result<Vec<String>> {
        let roles = self.store.read(|db| entries::of_owner(db, GLOBAL, Kind::Role)).await?;
        Ok(roles.into_iter().map(|entry| entry.name).collect())
    }

    pub(crate) async fn create_role(&self, _caller: &Caller, role: Role) -> Result<()> {
        let name = required(role.role_name, "The role's name")?;
        if name.len() > MAX_NAME_BYTES || name.contains('\0') {
            return Err(Error::InvalidArgument(format!(
                "A role's name has at most {MAX_NAME_BYTES} bytes, and no NUL"
            )));
        }
        self.store.write(move |tx| create(tx, &name, role.owner_name.clone())).await
    }

    /// Drops a role with its memberships and grants. A missing one is no error.
    pub(crate) async fn drop_role(&self, _caller: &Caller, name: FastStr) -> Result<()> {
        if name == PUBLIC || name == ADMIN {
            return Err(Error::InvalidArgument(format!("{PUBLIC},{ADMIN} roles can't be dropped.")));
        }
        let drop = move |tx: &mut Tx| {
            let role = Principal::role(&name);
            for (key, member) in memberships(tx.db())? {
                if member.role_name.as_ref() == Some(&name) || role.is(&member.principal_name, member.principal_type) {
                    entries::delete(tx, GLOBAL, Kind::Membership, &key)?;
                }
            }
            privileges::revoke_from(tx, &role)?;
            entries::delete(tx, GLOBAL, Kind::Role, &name)
        };
        self.store.write(drop).await
    }

    pub(crate) async fn grant_role(&self, _caller: &Caller, mut grant: RolePrincipalGrant) -> Result<()> {
        let role = required(grant.role_name.clone(), "The role's name")?;
        let member = Principal::new(grant.principal_name.clone(), grant.principal_type)?;
        if role == PUBLIC {
            return Err(Error::InvalidArgument(format!(
                "No user can be added to {PUBLIC}. Since all users implicitly belong to it."
            )));
        }
        grant.grant_time = Some(hive_seconds(self.clock.now()));
        grant.grant_option.get_or_insert(false);
        let add = move |tx: &mut Tx| {
            get(tx.db(), &role)?;
            member.check(tx.db())?;
            let all = memberships(tx.db())?;
            let above = inherited(&all, vec![Principal::role(&role)]);
            if member.kind == PrincipalType::ROLE && (member.name == role || above.contains(&member.name)) {
                return Err(Error::InvalidArgument(format!(
                    "Cannot grant role {role} to {}. (no cycles allowed)",
                    member.name
                )));
            }
            if find(all, &role, &member).is_some() {
                return Err(Error::InvalidArgument(format!("Principal {} already has the role {role}", member.name)));
            }
            let key = super::serial_name(tx);
            entries::put(tx, Kind::Membership, &Entry::new(GLOBAL, &key, &grant))
        };
        self.store.write(add).await
    }

    /// With `only_option`, the member stays and loses the right to grant the role.
    pub(crate) async fn revoke_role(
        &self,
        _caller: &Caller,
        role: FastStr,
        member: Principal,
        only_option: bool,
    ) -> Result<()> {
        if role == PUBLIC {
            return Err(Error::InvalidArgument(format!("{PUBLIC} role can't be revoked.")));
        }
        let revoke = move |tx: &mut Tx| {
            get(tx.db(), &role)?;
            match (find(memberships(tx.db())?, &role, &member), only_option) {
                (None, false) => Ok(()),
                (Some((key, _)), false) => entries::delete(tx, GLOBAL, Kind::Membership, &key),
                (Some((key, grant)), true) if grant.grant_option == Some(true) => {
                    let grant = RolePrincipalGrant { grant_option: Some(false), ..grant };
                    entries::put(tx, Kind::Membership, &Entry::new(GLOBAL, &key, &grant))
                }
                _ => Err(Error::InvalidArgument(format!(
                    "User {} does not have grant option with role {role}",
                    member.name
                ))),
            }
        };
        self.store.write(revoke).await
    }

    pub(crate) async fn members_of_role(&self, _caller: &Caller, role: FastStr) -> Result<Vec<RolePrincipalGrant>> {
        let all = self.store.read(memberships).await?.into_iter().map(|(_, grant)| grant);
        Ok(all.filter(|grant| grant.role_name.as_ref() == Some(&role)).collect())
    }

    /// The roles that were granted to `member` itself, each with its grant.
    pub(crate) async fn roles_of(
        &self,
        _caller: &Caller,
        member: Principal,
    ) -> Result<Vec<(Role, RolePrincipalGrant)>> {
        let read = move |db: &mut Db| {
            let own = memberships(db)?
                .into_iter()
                .filter(|(_, grant)| member.is(&grant.principal_name, grant.principal_type));
            let with_role = own.map(|(_, grant)| Ok((get(db, grant.role_name.as_deref().unwrap_or_default())?, grant)));
            let mut roles = with_role.collect::<Result<Vec<_>>>()?;
            if member.kind == PrincipalType::USER {
                let grant = RolePrincipalGrant {
                    role_name: Some(PUBLIC.into()),
                    principal_name: Some(member.name.clone()),
                    principal_type: Some(member.kind),
                    grant_option: Some(false),
                    grant_time: Some(0),
                    ..RolePrincipalGrant::default()
                };
                roles.push((Role { create_time: Some(0), ..get(db, PUBLIC)? }, grant));
            }
            Ok(roles)
        };
        self.store.read(move |db| db.snapshot(&read)).await
    }
}

pub(super) fn create_defaults(tx: &mut Tx) -> Result<()> {
    [ADMIN, PUBLIC].into_iter().try_for_each(|name| create(tx, name, Some(name.into())))?;
    privileges::grant_all_to_admin(tx)
}

/// Every role that one of `members` has, directly or through other roles.
pub(super) fn effective(db: &mut Db, mut members: Vec<Principal>) -> Result<BTreeSet<FastStr>> {
    let public = members.iter().any(|member| member.kind == PrincipalType::USER).then(|| Principal::role(PUBLIC));
    members.extend(public.clone());
    Ok(inherited(&memberships(db)?, members).into_iter().chain(public.map(|public| public.name)).collect())
}

fn inherited(all: &[(String, RolePrincipalGrant)], mut pending: Vec<Principal>) -> BTreeSet<FastStr> {
    let mut roles = BTreeSet::new();
    while let Some(member) = pending.pop() {
        let granted = all.iter().filter(|(_, grant)| member.is(&grant.principal_name, grant.principal_type));
        let new =
            granted.filter_map(|(_, grant)| grant.role_name.as_ref()).filter(|role| roles.insert((*role).clone()));
        pending.extend(new.map(|role| Principal::role(role)));
    }
    roles
}

fn create(tx: &mut Tx, name: &str, owner_name: Option<FastStr>) -> Result<()> {
    if entries::find::<Role>(tx.db(), GLOBAL, Kind::Role, name)?.is_some() {
        return Err(Error::InvalidArgument(format!("Role {name} already exists.")));
    }
    let role = Role { role_name: Some(FastStr::new(name)), create_time: Some(hive_seconds(tx.now())), owner_name };
    entries::put(tx, Kind::Role, &Entry::new(GLOBAL, name, &role))
}

fn get(db: &mut Db, name: &str) -> Result<Role> {
    entries::find(db, GLOBAL, Kind::Role, name)?
        .ok_or_else(|| Error::InvalidArgument(format!("Role {name} does not exist")))
}

fn memberships(db: &mut Db) -> Result<Vec<(String, RolePrincipalGrant)>> {
    entries::of_owner(db, GLOBAL, Kind::Membership)?
        .into_iter()
        .map(|entry| Ok((entry.name.clone(), entry.decode()?)))
        .collect()
}

fn find(
    all: Vec<(String, RolePrincipalGrant)>,
    role: &FastStr,
    member: &Principal,
) -> Option<(String, RolePrincipalGrant)> {
    all.into_iter().find(|(_, grant)| {
        grant.role_name.as_ref() == Some(role) && member.is(&grant.principal_name, grant.principal_type)
    })
}
