//! The top level of a metadata file: the order of its members, and those that no typed field holds.

use std::sync::Arc;

use crate::json::{self, Object};

pub(crate) trait WriteJson {
    /// An upper bound, so that a large file is written without growing its buffer.
    fn size(&self) -> usize;
    fn write(&self, out: &mut String);
}

impl WriteJson for String {
    fn size(&self) -> usize {
        self.len()
    }

    fn write(&self, out: &mut String) {
        out.push_str(self);
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Layout(Arc<Vec<(String, String)>>);

impl Layout {
    /// The `bulky` members keep only their place, so [`Self::write`] must be given each that the file had.
    pub(crate) fn of(file: &Object, bulky: &[&str]) -> Self {
        let member = |(name, json): (&str, &str)| {
            (name.to_owned(), if bulky.contains(&name) { "null" } else { json }.to_owned())
        };
        Self(Arc::new(file.members().map(member).collect()))
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(member, _)| member == name)
    }

    pub(crate) fn remove(&mut self, name: &str) {
        Arc::make_mut(&mut self.0).retain(|(member, _)| member != name);
    }

    pub(crate) fn heap_size(&self) -> usize {
        self.0.iter().map(|(name, json)| name.len() + json.len() + size_of::<(String, String)>()).sum()
    }

    /// Writes the file with the `current` values. One that is new to the file goes after its predecessor there.
    /// One that is `None` is left as the file had it.
    pub(crate) fn write(&self, current: &[(&str, Option<&dyn WriteJson>)]) -> String {
        let mut members: Vec<(&str, &dyn WriteJson)> =
            self.0.iter().map(|(name, json)| (name.as_str(), json as &dyn WriteJson)).collect();
        let mut next = 0;
        for (name, value) in current.iter().filter_map(|&(name, value)| Some((name, value?))) {
            match members.iter().position(|(member, _)| *member == name) {
                Some(index) => {
                    members[index].1 = value;
                    next = index + 1;
                }
                None => {
                    members.insert(next, (name, value));
                    next += 1;
                }
            }
        }

        let size: usize = members.iter().map(|(name, value)| name.len() + value.size() + 4).sum();
        let mut out = String::with_capacity(size + 2);
        out.push('{');
        for (index, (name, value)) in members.into_iter().enumerate() {
            if index > 0 {
                out.push(',');
            }
            out.push_str(&json::text(name));
            out.push(':');
            value.write(&mut out);
        }
        out.push('}');
        out
    }
}

/// A member of [`Layout::write`] that is only written when `condition` holds.
pub(crate) fn when(condition: bool, value: &dyn WriteJson) -> Option<&dyn WriteJson> {
    condition.then_some(value)
}
