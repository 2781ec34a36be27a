use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;

use crate::Result;
use crate::error::invalid;

/// String properties, in the order in which they were written.
pub type Properties = IndexMap<String, String>;

pub(crate) fn integer(properties: &Properties, key: &str, default: i32) -> Result<i32> {
    let parse = |value: &String| value.parse().map_err(|_| invalid!("Property {key} must have integer value: {value}"));
    properties.get(key).map_or(Ok(default), parse)
}

/// As in Java, anything but `true` is false.
pub(crate) fn flag(properties: &Properties, key: &str, default: bool) -> bool {
    properties.get(key).map_or(default, |value| value.eq_ignore_ascii_case("true"))
}

/// Returns whether anything changed.
pub(crate) fn set(properties: &mut Arc<Properties>, updates: &Properties) -> bool {
    let changed = updates.iter().any(|(key, value)| properties.get(key) != Some(value));
    if changed {
        Arc::make_mut(properties).extend(updates.clone());
    }
    changed
}

/// Returns whether anything changed.
pub(crate) fn remove(properties: &mut Arc<Properties>, keys: &HashSet<String>) -> bool {
    let changed = keys.iter().any(|key| properties.contains_key(key));
    if changed {
        Arc::make_mut(properties).retain(|key, _| !keys.contains(key));
    }
    changed
}

pub(crate) fn heap_size(properties: &Properties) -> usize {
    properties.iter().map(|(key, value)| key.len() + value.len() + 3 * size_of::<String>()).sum()
}
