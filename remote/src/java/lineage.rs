//! Tells from a table's history whether a metadata file became its current one.

use skep_iceberg::TableMetadata;
use skep_rest_gateway::{Kind, MAX_FILE_BYTES, MetastoreError, TableName};
use skep_storage::Location;

use super::{Java, rows};
use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    Applied,
    /// Another file followed the base.
    Overtaken,
    /// The base is still current.
    Pending,
    /// The table is gone, or its history does not reach back that far.
    Unseen,
}

impl Fate {
    /// Fails where the history shows nothing either way.
    pub(super) fn is_applied(self) -> Result<bool> {
        match self {
            Self::Applied => Ok(true),
            Self::Overtaken | Self::Pending => Ok(false),
            Self::Unseen => Err(MetastoreError::Failed("The table's history does not show the change".into())),
        }
    }
}

impl Java {
    /// What became of the move from `base` to `file`.
    pub(super) async fn fate(&self, name: &TableName, base: Option<&str>, file: &str) -> Result<Fate> {
        let Some(row) = self.row_if_any(name).await? else { return Ok(Fate::Unseen) };
        let Some(current) = rows::pointer(&row) else { return Ok(Fate::Unseen) };
        let previous = rows::parameter(&row, "previous_metadata_location").map(|previous| previous.as_str());
        let fate = judge(previous, &current, base, file);
        if fate != Fate::Unseen || rows::kind(&row) != Kind::IcebergTable {
            return Ok(fate);
        }
        let log = self.metadata_log(&current).await.map_err(|error| MetastoreError::Failed(error.to_string()))?;
        Ok(judge(log.iter().map(String::as_str), &current, base, file))
    }

    async fn metadata_log(&self, file: &str) -> Result<Vec<String>, Box<dyn std::error::Error + Send + Sync>> {
        let content = self.storage.read(&Location::parse(file)?, MAX_FILE_BYTES as u64).await?;
        let parse = move || TableMetadata::parse(&skep_iceberg::decompress(content.into(), MAX_FILE_BYTES)?)?.files();
        Ok(tokio::task::spawn_blocking(parse).await??.previous_metadata)
    }
}

/// `earlier` has the files before `current`, oldest first, and may lack the oldest. The latest mention decides, because
/// a registration can go back to an old file.
fn judge<'a>(
    earlier: impl IntoIterator<Item = &'a str, IntoIter: DoubleEndedIterator>,
    current: &str,
    base: Option<&str>,
    file: &str,
) -> Fate {
    if current == file {
        return Fate::Applied;
    }
    match earlier.into_iter().rfind(|earlier| *earlier == file || Some(*earlier) == base) {
        _ if base == Some(current) => Fate::Pending,
        Some(latest) if latest == file => Fate::Applied,
        Some(_) => Fate::Overtaken,
        None => Fate::Unseen,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_file_that_follows_its_base_was_applied() {
        let fate = |earlier: &'static str, current| judge(earlier.split(' '), current, Some("base"), "ours");
        assert_eq!(fate("a base", "ours"), Fate::Applied);
        assert_eq!(fate("base ours x", "y"), Fate::Applied);
        assert_eq!(fate("ours x", "y"), Fate::Applied);
        assert_eq!(fate("a base x", "y"), Fate::Overtaken);
        assert_eq!(fate("ours base", "x"), Fate::Overtaken);
        assert_eq!(fate("ours", "base"), Fate::Pending);
        assert_eq!(fate("x", "y"), Fate::Unseen);
    }
}
