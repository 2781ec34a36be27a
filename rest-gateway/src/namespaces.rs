//! Namespaces, which are Hive's databases. Properties map to a database as in Iceberg's HiveCatalog.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::json;
use skep_idl::FastStr;
use skep_idl::hive::{Database, PrincipalType};

use crate::error::{Failure, Result};
use crate::gateway::Gateway;
use crate::idempotency::{Answer, Ticket};
use crate::metastore::{Change, Metastore, PropertyEdits};
use crate::names::check_reachable;
use crate::reply::Reply;
use crate::request::Request;

const LOCATION: &str = "location";
const COMMENT: &str = "comment";
const OWNER: &str = "hive.metastore.database.owner";
const OWNER_TYPE: &str = "hive.metastore.database.owner-type";
const OWNER_TYPES: [(&str, PrincipalType); 3] =
    [("USER", PrincipalType::USER), ("ROLE", PrincipalType::ROLE), ("GROUP", PrincipalType::GROUP)];

type Properties = BTreeMap<String, String>;

/// Changes to a namespace's properties. The rest of the database stays.
#[derive(Clone, Debug)]
pub struct DatabaseEdit(pub PropertyEdits);

impl DatabaseEdit {
    pub fn apply_to(&self, database: &mut Database) {
        self.0.iter().for_each(|(key, value)| set_property(database, key, value.as_deref()));
    }
}

#[derive(Deserialize)]
struct NewNamespace {
    namespace: Vec<String>,
    properties: Option<Properties>,
}

#[derive(Deserialize)]
struct PropertyChanges {
    removals: Option<BTreeSet<String>>,
    updates: Option<Properties>,
}

impl<M: Metastore> Gateway<M> {
    pub(crate) async fn load_namespace(&self, request: &Request) -> Result<Reply> {
        let name = &request.name.database;
        Ok(Reply::ok(describe(name, &self.metastore.database(&request.caller, name).await?)))
    }

    pub(crate) async fn create_namespace(&self, request: &Request, ticket: &Ticket) -> Result<Reply> {
        let NewNamespace { namespace, properties } = request.json().await?;
        let [name] = namespace.as_slice() else {
            let message = format!("Cannot create namespace {namespace:?}: a Hive database name has exactly one level");
            return Err(Failure::BadRequest.because(message));
        };
        check_reachable(name)?;
        let properties = properties.unwrap_or_default();
        check_owner_type(&properties)?;
        let mut database = Database {
            name: Some(FastStr::new(name)),
            owner_name: Some(FastStr::new(request.caller.user())),
            owner_type: Some(PrincipalType::USER),
            parameters: Some(BTreeMap::new()),
            ..Database::default()
        };
        properties.iter().for_each(|(key, value)| set_property(&mut database, key, Some(value)));
        let body = describe(name, &database);
        let receipt = ticket.receipt(|| Answer::ok(&body));
        self.metastore.apply(&request.caller, Change::CreateDatabase(database.into()), receipt).await?;
        Ok(Reply::ok(body))
    }

    pub(crate) async fn update_namespace(&self, request: &Request, ticket: &Ticket) -> Result<Reply> {
        let changes: PropertyChanges = request.json().await?;
        let (removals, updates) = (changes.removals.unwrap_or_default(), changes.updates.unwrap_or_default());
        if let Some(key) = removals.iter().find(|key| updates.contains_key(*key)) {
            return Err(Failure::Unprocessable.because(format!("Cannot both set and remove the property {key:?}")));
        }
        if removals.contains(LOCATION) {
            return Err(Failure::BadRequest.because("A namespace's location can be changed, but not removed"));
        }
        check_owner_type(&updates)?;

        let name = request.name.database.clone();
        let database = self.metastore.database(&request.caller, &name).await?;
        let present = properties_of(&database);
        let (removed, missing): (Vec<_>, Vec<_>) = removals.iter().partition(|key| present.contains_key(key.as_str()));
        let body =
            json!({"updated": Vec::from_iter(updates.keys()), "removed": removed, "missing": missing}).to_string();
        let updates = updates.into_iter().map(|(key, value)| (key.into(), Some(value.into())));
        let edit = DatabaseEdit(removals.into_iter().map(|key| (key.into(), None)).chain(updates).collect());
        let receipt = ticket.receipt(|| Answer::ok(&body));
        self.metastore.apply(&request.caller, Change::AlterDatabase { name, edit }, receipt).await?;
        Ok(Reply::ok(body))
    }

    pub(crate) async fn drop_namespace(&self, request: &Request, ticket: &Ticket) -> Result<Reply> {
        let change = Change::DropDatabase { name: request.name.database.clone() };
        self.metastore.apply(&request.caller, change, ticket.receipt(|| Answer::NoContent)).await?;
        Ok(Reply::no_content())
    }
}

fn describe(name: &str, database: &Database) -> String {
    json!({"namespace": [name], "properties": properties_of(database)}).to_string()
}

fn properties_of(database: &Database) -> BTreeMap<&str, &str> {
    let owner_type = OWNER_TYPES.iter().find(|(_, kind)| Some(kind) == database.owner_type.as_ref());
    let fields = [
        (LOCATION, database.location_uri.as_deref()),
        (COMMENT, database.description.as_deref()),
        (OWNER, database.owner_name.as_deref()),
        (OWNER_TYPE, database.owner_name.as_ref().and(owner_type).map(|(name, _)| *name)),
    ];
    let parameters = database.parameters.iter().flatten().map(|(key, value)| (key.as_str(), value.as_str()));
    parameters.chain(fields.into_iter().filter_map(|(key, value)| Some((key, value?)))).collect()
}

/// `None` removes the property.
fn set_property(database: &mut Database, key: &str, value: Option<&str>) {
    let text = value.map(FastStr::new);
    match (key, text) {
        (LOCATION, text) => database.location_uri = text,
        (COMMENT, text) => database.description = text,
        (OWNER, text) => database.owner_name = text,
        (OWNER_TYPE, _) => database.owner_type = value.and_then(owner_type_named),
        (_, Some(text)) => _ = database.parameters.get_or_insert_default().insert(FastStr::new(key), text),
        (_, None) => _ = database.parameters.get_or_insert_default().remove(key),
    }
}

fn owner_type_named(word: &str) -> Option<PrincipalType> {
    OWNER_TYPES.into_iter().find(|(name, _)| word.eq_ignore_ascii_case(name)).map(|(_, kind)| kind)
}

fn check_owner_type(properties: &Properties) -> Result<()> {
    match properties.get(OWNER_TYPE) {
        Some(word) if owner_type_named(word).is_none() => {
            Err(Failure::BadRequest.because(format!("{OWNER_TYPE} must be USER, ROLE or GROUP, not {word:?}")))
        }
        _ => Ok(()),
    }
}
