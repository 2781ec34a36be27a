//! Brings a store up to this build's format, or refuses one that this build cannot use.

use diesel::connection::SimpleConnection;
use diesel::prelude::*;
use skep_schema::{CREATE_STORE_FORMAT, MIGRATIONS, store_format};

use super::Db;
use crate::error::{Error, Result};

pub(super) fn migrate(db: &mut Db) -> Result<()> {
    // Two processes can race to make this table. The loser's second try finds it.
    db.batch_execute(CREATE_STORE_FORMAT).or_else(|_| db.batch_execute(CREATE_STORE_FORMAT))?;
    db.begin_write()?;
    match apply_missing(db) {
        Ok(()) => Ok(db.commit()?),
        Err(error) => {
            // The caller drops the connection, which undoes the work even if this fails.
            let _ = db.rollback();
            Err(error)
        }
    }
}

fn apply_missing(db: &mut Db) -> Result<()> {
    // Locks the row, so that only one process migrates.
    diesel::update(store_format::table).set(store_format::id.eq(store_format::id)).execute(db)?;
    let (version, oldest_reader): (i64, i64) =
        store_format::table.select((store_format::version, store_format::oldest_reader)).first(db)?;
    let known = i64::try_from(MIGRATIONS.len()).unwrap_or(i64::MAX);
    if oldest_reader > known {
        return Err(Error::InvalidOperation(format!(
            "this store needs a newer version of Skep: it requires format {oldest_reader}, and Skep {} knows formats \
             up to {known}. Upgrade Skep; the store was not changed",
            env!("CARGO_PKG_VERSION")
        )));
    }
    for (reached, migration) in (1..).zip(MIGRATIONS).filter(|(reached, _)| *reached > version) {
        db.batch_execute(match db {
            Db::Postgres(_) => migration.postgres,
            Db::Sqlite(_) => migration.sqlite,
        })?;
        diesel::update(store_format::table)
            .set((store_format::version.eq(reached), store_format::oldest_reader.eq(migration.oldest_reader)))
            .execute(db)?;
        tracing::info!("Migrated the store to format {reached}");
    }
    Ok(())
}
