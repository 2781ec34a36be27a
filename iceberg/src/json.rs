//! JSON that is taken apart one level at a time, so that what is not looked at keeps its spelling.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::Result;
use crate::error::{ensure, invalid};

/// Nesting limits. Files get more room, so that whatever a request stores can be read back.
const MAX_REQUEST_DEPTH: usize = 200;
const MAX_FILE_DEPTH: usize = 256;

pub(crate) fn request(body: &RawValue) -> Result<Cow<'_, str>> {
    compact(body.get(), MAX_REQUEST_DEPTH)
}

pub(crate) fn file(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let text = str::from_utf8(bytes).map_err(|error| invalid!("{error}"))?;
    let compacted = compact(text, MAX_FILE_DEPTH)?;
    if compacted.len() != text.len() {
        // Removing the space from `1 2` would hide a syntax error.
        serde_json::from_str::<&RawValue>(text).map_err(|error| invalid!("{error}"))?;
    }
    Ok(compacted)
}

/// Removes the space between tokens and checks the depth, which bounds every recursion over the result.
fn compact(text: &str, max_depth: usize) -> Result<Cow<'_, str>> {
    let bytes = text.as_bytes();
    let mut kept = String::new();
    let (mut at, mut copied, mut depth) = (0, 0, 0_usize);
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'"' => at = closing_quote(bytes, at + 1),
            b'{' | b'[' => {
                depth += 1;
                ensure!(depth <= max_depth, "JSON is nested more than {max_depth} levels deep");
            }
            b'}' | b']' => depth = depth.saturating_sub(1),
            b' ' | b'\t' | b'\n' | b'\r' => {
                kept.push_str(&text[copied..at]);
                copied = at + 1;
            }
            _ => {}
        }
        at += 1;
    }
    Ok(if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(kept + &text[copied..]) })
}

fn closing_quote(bytes: &[u8], mut at: usize) -> usize {
    loop {
        match bytes.get(at) {
            None | Some(b'"') => return at,
            Some(b'\\') => at += 2,
            Some(_) => at += 1,
        }
    }
}

/// Parses `json`, naming it `what` in an error.
pub(crate) fn parse<'a, T: serde::Deserialize<'a>>(what: &str, json: &'a str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| {
        // The position is within this fragment, and would mislead.
        let message = error.to_string();
        let reason = message.rsplit_once(" at line ").map_or(message.as_str(), |(reason, _)| reason);
        invalid!("Cannot parse {what}: {reason}")
    })
}

/// Like [`parse`], for a derived struct, which serde would also read from an array.
pub(crate) fn parse_struct<T: DeserializeOwned>(what: &str, json: &str) -> Result<T> {
    ensure!(json.starts_with('{'), "Cannot parse {what} from a non-object");
    parse(what, json)
}

pub(crate) fn text<T: Serialize + ?Sized>(value: &T) -> String {
    // Only strings, numbers and collections of them come here, and those cannot fail.
    serde_json::to_string(value).unwrap_or_default()
}

pub(crate) fn array(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", items.into_iter().collect::<Vec<_>>().join(","))
}

/// Members that this crate does not know, as names and JSON.
pub(crate) type Unknown = Vec<(String, String)>;

/// The members of an object in order, each still JSON. The getters treat a null member as absent.
#[derive(Default)]
pub(crate) struct Object<'a>(IndexMap<String, Cow<'a, str>>);

impl<'a> Object<'a> {
    pub(crate) fn parse(what: &str, json: &'a str) -> Result<Self> {
        let members: IndexMap<String, &RawValue> = parse(what, json)?;
        Ok(Self(members.into_iter().map(|(name, value)| (name, Cow::Borrowed(value.get()))).collect()))
    }

    pub(crate) fn members(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, json)| (name.as_str(), json.as_ref()))
    }

    pub(crate) fn optional_raw(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(Cow::as_ref).filter(|json| *json != "null")
    }

    pub(crate) fn raw(&self, name: &str) -> Result<&str> {
        self.optional_raw(name).ok_or_else(|| invalid!("Cannot parse missing field: {name}"))
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.optional_raw(name).is_some()
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        parse(name, self.raw(name)?)
    }

    pub(crate) fn optional<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        self.optional_raw(name).map(|json| parse(name, json)).transpose()
    }

    pub(crate) fn or_default<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        Ok(self.optional(name)?.unwrap_or_default())
    }

    /// Reads each item of an array member.
    pub(crate) fn items<T, C: FromIterator<T>>(&self, name: &str, read: impl Fn(&str) -> Result<T>) -> Result<C> {
        parse::<Vec<&RawValue>>(name, self.raw(name)?)?.into_iter().map(|item| read(item.get())).collect()
    }

    pub(crate) fn optional_items<T, C: FromIterator<T> + Default>(
        &self,
        name: &str,
        read: impl Fn(&str) -> Result<T>,
    ) -> Result<C> {
        if self.has(name) { self.items(name, read) } else { Ok(C::default()) }
    }

    pub(crate) fn optional_raw_items(&self, name: &str) -> Result<Vec<&RawValue>> {
        self.optional_raw(name).map_or(Ok(Vec::new()), |json| parse(name, json))
    }

    pub(crate) fn unknown(&self, known: &[&str]) -> Unknown {
        let unknown = self.members().filter(|(name, _)| !known.contains(name));
        unknown.map(|(name, json)| (name.to_owned(), json.to_owned())).collect()
    }

    /// Replaces a member in place, or appends it. `None` removes it.
    pub(crate) fn with_raw(mut self, name: &str, json: impl Into<Option<String>>) -> Self {
        match json.into() {
            Some(json) => self.0.insert(name.to_owned(), Cow::Owned(json)),
            None => self.0.shift_remove(name),
        };
        self
    }

    /// Like [`Self::with_raw`]. A value that serializes as null removes the member.
    pub(crate) fn with<T: Serialize + ?Sized>(self, name: &str, value: &T) -> Self {
        self.with_raw(name, Some(text(value)).filter(|json| json != "null"))
    }

    pub(crate) fn with_unknown(self, unknown: &Unknown) -> Self {
        unknown.iter().fold(self, |object, (name, json)| object.with_raw(name, json.clone()))
    }

    /// Some clients send null for an absent member, which Java would then fail to read from the file.
    pub(crate) fn without_nulls(mut self, names: &[&str]) -> Self {
        self.0.retain(|name, json| json != "null" || !names.contains(&name.as_str()));
        self
    }

    pub(crate) fn to_json(&self) -> String {
        let members: Vec<String> = self.members().map(|(name, json)| format!("{}:{json}", text(name))).collect();
        format!("{{{}}}", members.join(","))
    }
}
