//! Lists of files that are still to be deleted.

use diesel::prelude::*;
use skep_schema::purges;
use skep_storage::Location;

use super::{Db, Tx};
use crate::error::Result;

pub(crate) struct Purge {
    pub(crate) id: i64,
    pub(crate) root: Location,
    pub(crate) files: Vec<Location>,
    pub(crate) started_at: i64,
}

pub(crate) fn insert(tx: &mut Tx, root: Location, files: Vec<Location>) -> Result<Purge> {
    let (id, started_at) = (tx.next_object_id(), tx.now());
    let list = files.iter().map(Location::as_str).collect::<Vec<_>>().join("\0");
    let row = (
        purges::id.eq(id),
        purges::root.eq(root.as_str()),
        purges::files.eq(list.as_bytes()),
        purges::started_at.eq(started_at),
    );
    diesel::insert_into(purges::table).values(row).execute(tx.change())?;
    Ok(Purge { id, root, files, started_at })
}

/// The first purge after the id `after` that had started by `time`.
pub(crate) fn next(db: &mut Db, after: i64, time: i64) -> Result<Option<Purge>> {
    let query = purges::table.filter(purges::id.gt(after)).filter(purges::started_at.le(time)).order(purges::id);
    let Some((id, root, list, started_at)) = query.first::<(i64, String, Vec<u8>, i64)>(db).optional()? else {
        return Ok(None);
    };
    let files = String::from_utf8_lossy(&list).split('\0').map(Location::parse).collect::<Result<_, _>>()?;
    Ok(Some(Purge { id, root: Location::parse(&root)?, files, started_at }))
}

pub(crate) fn delete(tx: &mut Tx, id: i64) -> Result<()> {
    diesel::delete(purges::table.find(id)).execute(tx.change())?;
    Ok(())
}
