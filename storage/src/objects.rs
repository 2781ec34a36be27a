use crate::{Location, StorageError, StorageSettings};
pub(crate) type Bucket = crate::local::Local;
#[derive(Default)]
pub(crate) struct ObjectStores;
impl ObjectStores {
    pub(crate) fn new(_: &StorageSettings, _: &[&Location]) -> Result<Self, StorageError> {
        Ok(Self)
    }
    pub(crate) fn bucket(&self, _: &Location) -> Result<Option<Bucket>, StorageError> {
        Ok(None)
    }
}
