//! Keeps statements within what the database takes. MySQL closes the connection on one that is too large.

use super::Tx;
use super::connection::BATCH;
use crate::error::{Error, Result};

/// More than a statement's text and its short columns take.
const STATEMENT_OVERHEAD: usize = 32 << 10;
/// More than a row's numbers and length prefixes take.
const ROW_OVERHEAD: usize = 256;

impl Tx<'_> {
    /// Refuses a row whose long values come to `bytes`, if no statement can carry it.
    pub(super) fn check_row_size(&self, bytes: usize) -> Result<()> {
        let limit = self.max_statement();
        if bytes.saturating_add(STATEMENT_OVERHEAD) <= limit {
            return Ok(());
        }
        Err(Error::InvalidArgument(format!(
            "The change needs a row of {bytes} bytes, which is too large for the database's max_allowed_packet of \
             {limit}. Nothing was changed. Send less at a time, or raise that setting and restart Skep"
        )))
    }

    /// Splits `rows` into runs that each fit in one statement. `size` counts the bytes of a row's long values.
    pub(super) fn batches<'r, Row>(&self, rows: &'r [Row], size: impl Fn(&Row) -> usize) -> Result<Vec<&'r [Row]>> {
        let room = self.max_statement().saturating_sub(STATEMENT_OVERHEAD);
        let (mut batches, mut start, mut bytes) = (Vec::new(), 0, 0_usize);
        for (index, row) in rows.iter().enumerate() {
            let size = size(row) + ROW_OVERHEAD;
            self.check_row_size(size)?;
            if index - start == BATCH || bytes.saturating_add(size) > room {
                batches.extend(rows.get(start..index));
                (start, bytes) = (index, 0);
            }
            bytes += size;
        }
        batches.extend(rows.get(start..).filter(|rest| !rest.is_empty()));
        Ok(batches)
    }
}

pub(super) fn length(value: &Option<impl AsRef<[u8]>>) -> usize {
    value.as_ref().map_or(0, |value| value.as_ref().len())
}
