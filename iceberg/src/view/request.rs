//! The bodies of requests that create and change views.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::version::Version;
use crate::commit::{CommonUpdate, UpdateCount};
use crate::error::ensure;
use crate::json::{self, Object};
use crate::list::Item;
use crate::schema::Schema;
use crate::{Error, Properties, Result};

/// The REST `CreateViewRequest`, without its name. It deserializes from JSON text only.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Box<RawValue>")]
pub struct NewView {
    pub location: Option<String>,
    pub properties: Properties,
    pub(super) schema: Arc<Schema>,
    pub(super) version: Item<Arc<Version>>,
}

impl TryFrom<Box<RawValue>> for NewView {
    type Error = Error;

    fn try_from(body: Box<RawValue>) -> Result<Self> {
        let text = json::request(&body)?;
        let request = Object::parse("view", &text)?;
        Ok(Self {
            location: request.optional("location")?,
            properties: request.or_default("properties")?,
            schema: Arc::new(Schema::from_request(request.raw("schema")?)?),
            version: Version::from_request(request.raw("view-version")?)?,
        })
    }
}

/// The REST `CommitViewRequest`, without its identifier. It deserializes from JSON text only.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Box<RawValue>")]
pub struct ViewCommit {
    pub(super) required_uuids: Vec<String>,
    pub(super) updates: Vec<Update>,
}

#[derive(Clone, Debug)]
pub(super) enum Update {
    Common(CommonUpdate),
    AddVersion(Item<Arc<Version>>),
    SetCurrentVersion(i32),
}

impl TryFrom<Box<RawValue>> for ViewCommit {
    type Error = Error;

    fn try_from(body: Box<RawValue>) -> Result<Self> {
        let text = json::request(&body)?;
        let request = Object::parse("commit", &text)?;
        let (mut updates, mut count) = (Vec::new(), UpdateCount::default());
        for update in request.optional_raw_items("updates")? {
            let update = Update::parse(update.get())?;
            count.add(matches!(update, Update::AddVersion(_) | Update::Common(CommonUpdate::RemoveProperties(_))))?;
            updates.push(update);
        }
        Ok(Self { required_uuids: request.optional_items("requirements", required_uuid)?, updates })
    }
}

fn required_uuid(text: &str) -> Result<String> {
    let requirement = Object::parse("requirement", text)?;
    let kind: String = requirement.get("type")?;
    ensure!(kind == "assert-view-uuid", "Cannot validate requirement against a view: {kind}");
    requirement.get("uuid")
}

impl Update {
    fn parse(text: &str) -> Result<Self> {
        let update = Object::parse("update", text)?;
        Ok(match update.get::<String>("action")?.to_ascii_lowercase().as_str() {
            "add-view-version" => Self::AddVersion(Version::from_request(update.raw("view-version")?)?),
            "set-current-view-version" => Self::SetCurrentVersion(update.get("view-version-id")?),
            action => Self::Common(CommonUpdate::parse(action, &update, "view")?),
        })
    }
}
