//! A JSON array whose items stay text, and which is cheap to clone and to append to.

use std::sync::Arc;

use crate::layout::WriteJson;

const CHUNK_LENGTH: usize = 128;

/// One item: its JSON, and the part of it that commits look at.
#[derive(Clone, Debug)]
pub(crate) struct Item<T> {
    pub(crate) value: T,
    pub(crate) json: Arc<str>,
}

impl<T> Item<T> {
    pub(crate) fn new(value: T, json: &str) -> Self {
        Self { value, json: json.into() }
    }
}

/// Clones share their chunks, so a change copies only the chunks that it touches.
#[derive(Clone, Debug)]
pub(crate) struct List<T> {
    chunks: Vec<Arc<Vec<Item<T>>>>,
    json_size: usize,
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self { chunks: Vec::new(), json_size: 0 }
    }
}

impl<T: Clone> List<T> {
    pub(crate) fn items(&self) -> impl DoubleEndedIterator<Item = &Item<T>> {
        self.chunks.iter().flat_map(|chunk| chunk.iter())
    }

    pub(crate) fn values(&self) -> impl DoubleEndedIterator<Item = &T> {
        self.items().map(|item| &item.value)
    }

    /// Searches from the end, where commits mostly look.
    pub(crate) fn find(&self, matches: impl Fn(&T) -> bool) -> Option<&Item<T>> {
        self.items().rfind(|item| matches(&item.value))
    }

    pub(crate) fn last(&self) -> Option<&T> {
        self.values().next_back()
    }

    pub(crate) fn len(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.len()).sum()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.chunks.is_empty()
    }

    pub(crate) fn push(&mut self, item: Item<T>) {
        self.json_size += item.json.len() + 1;
        match self.chunks.last_mut() {
            Some(chunk) if chunk.len() < CHUNK_LENGTH => Arc::make_mut(chunk).push(item),
            _ => self.chunks.push(Arc::new(vec![item])),
        }
    }

    /// Returns whether anything was removed.
    pub(crate) fn remove(&mut self, matches: impl Fn(&T) -> bool) -> bool {
        let before = self.json_size;
        for chunk in &mut self.chunks {
            let size: usize = chunk.iter().filter(|item| matches(&item.value)).map(|item| item.json.len() + 1).sum();
            if size > 0 {
                Arc::make_mut(chunk).retain(|item| !matches(&item.value));
                self.json_size -= size;
            }
        }
        self.chunks.retain(|chunk| !chunk.is_empty());
        self.json_size != before
    }

    /// What follows the last match. A log with a gap would give wrong answers about the time in the gap.
    pub(crate) fn after_last(&self, matches: impl Fn(&T) -> bool) -> Self {
        let kept = self.values().rev().take_while(|value| !matches(value)).count();
        self.items().skip(self.len() - kept).cloned().collect()
    }

    pub(crate) fn heap_size(&self) -> usize {
        // The text of an item also has two reference counts and the allocator's rounding.
        self.json_size + self.len() * (size_of::<Item<T>>() + 32)
    }
}

impl<T: Clone> FromIterator<Item<T>> for List<T> {
    fn from_iter<I: IntoIterator<Item = Item<T>>>(items: I) -> Self {
        let mut list = Self::default();
        items.into_iter().for_each(|item| list.push(item));
        list
    }
}

impl<T: Clone> WriteJson for List<T> {
    fn size(&self) -> usize {
        self.json_size + 2
    }

    fn write(&self, out: &mut String) {
        out.push('[');
        for (index, item) in self.items().enumerate() {
            if index > 0 {
                out.push(',');
            }
            out.push_str(&item.json);
        }
        out.push(']');
    }
}
