//! Brings a store up to this build's format, or refuses one that this build cannot use.
//!
//! Any number of processes may do so at once. Each step is taken under a lock on the row of `store_format`.

use std::time::Duration;

use diesel::connection::SimpleConnection;
use diesel::prelude::*;
use skep_schema::{CREATE_STORE_FORMAT, MIGRATIONS, Migration, counters, store_format};

use super::connection::Connection;
use super::{DatabaseUrl, Db, watchdog};
use crate::error::{Error, Result};

const CREATION_ATTEMPTS: usize = 10;

/// Applies those of `steps` that the store lacks. It waits for as long as another process is migrating.
pub(super) fn migrate(url: &DatabaseUrl, steps: &[Migration]) -> Result<()> {
    loop {
        match apply_missing(url, steps) {
            Err(error @ Error::Database { transient: true, .. }) => {
                tracing::info!(error = error.to_string(), "The migration met another process, and will be tried again");
                std::thread::sleep(Duration::from_millis(fastrand::u64(10..200)));
            }
            outcome => return outcome,
        }
    }
}

/// Fails if a store that needs `oldest` is beyond this build.
pub(super) fn check_usable(oldest: i64) -> Result<()> {
    check_known(oldest, MIGRATIONS).map_err(Error::Unavailable)
}

/// The store's format, and the oldest format whose code can use it.
pub(super) fn format(db: &mut Db) -> QueryResult<(i64, i64)> {
    store_format::table.find(1).select((store_format::version, store_format::oldest_reader)).first(db)
}

fn check_known(oldest: i64, steps: &[Migration]) -> Result<(), String> {
    if usize::try_from(oldest).is_ok_and(|oldest| oldest <= steps.len()) {
        return Ok(());
    }
    Err(format!(
        "this store needs a newer version of Skep: it requires format {oldest}, and Skep {} knows formats up to {}. \
         Upgrade Skep; the store was not changed",
        env!("CARGO_PKG_VERSION"),
        steps.len()
    ))
}

/// A failure drops the connection, which releases the lock and undoes what can be undone.
fn apply_missing(url: &DatabaseUrl, steps: &[Migration]) -> Result<()> {
    let next = |(version, oldest): (i64, i64)| -> Result<Option<&Migration>> {
        check_known(oldest, steps).map_err(Error::InvalidOperation)?;
        Ok(usize::try_from(version).ok().and_then(|version| steps.get(version)))
    };
    let mut holder = watchdog::connect_in_time(url)?;
    // A store that is up to date is neither locked nor written.
    while next(format_or_create(&mut holder.db)?)?.is_some() {
        holder.db.batch_execute(&holder.dialect.begin_migration)?;
        let row = store_format::table.find(1);
        diesel::update(row).set(store_format::version.eq(store_format::version)).execute(&mut holder.db)?;
        let (version, oldest) = format(&mut holder.db)?;
        let Some(step) = next((version, oldest))? else { return Ok(holder.rollback()?) };
        apply(url, &mut holder, step, version > 0 && step.oldest_reader > oldest)?;
        let reached = (store_format::version.eq(version + 1), store_format::oldest_reader.eq(step.oldest_reader));
        diesel::update(row).set(reached).execute(&mut holder.db)?;
        holder.commit()?;
        tracing::info!("Migrated the store to format {}", version + 1);
    }
    Ok(())
}

fn format_or_create(db: &mut Db) -> Result<(i64, i64)> {
    let create = match db {
        #[cfg(feature = "mysql")]
        Db::Mysql(_) => format!("{CREATE_STORE_FORMAT} ENGINE = InnoDB"),
        _ => CREATE_STORE_FORMAT.to_owned(),
    };
    let mut created = Ok(());
    for _ in 0..CREATION_ATTEMPTS {
        if let Ok(found) = format(db) {
            return Ok(found);
        }
        // Either statement fails if another process gets there first.
        created =
            db.batch_execute(&create).and_then(|()| db.batch_execute("INSERT INTO store_format VALUES (1, 0, 0)"));
    }
    Ok(format(db).or_else(|error| created.and(Err(error)))?)
}

#[cfg_attr(not(feature = "mysql"), allow(unused_variables, reason = "only MySQL needs a second connection"))]
fn apply(url: &DatabaseUrl, holder: &mut Connection, step: &Migration, ends_older: bool) -> Result<()> {
    // This waits for the write that is under way, and older replicas make no more.
    let stop_older = |db: &mut Db| match ends_older {
        true => diesel::update(counters::table).set(counters::oldest_writer.eq(step.oldest_reader)).execute(db),
        false => Ok(0),
    };
    let sql = match holder.db {
        Db::Postgres(_) => step.postgres,
        Db::Sqlite(_) => step.sqlite,
        #[cfg(feature = "mysql")]
        Db::Mysql(_) => {
            let mut worker = watchdog::connect_in_time(url)?;
            stop_older(&mut worker.db)?;
            return apply_piecemeal(holder, &mut worker.db, step.mysql, url.timeouts.answer);
        }
    };
    stop_older(&mut holder.db)?;
    Ok(holder.db.batch_execute(sql)?)
}

/// MySQL commits at each change of a table, which would release the lock, so `worker` makes them while `holder` keeps
/// it. A step that was cut short runs again from its start.
#[cfg(feature = "mysql")]
fn apply_piecemeal(holder: &mut Connection, worker: &mut Db, sql: &str, patience: Duration) -> Result<()> {
    use std::sync::mpsc::{RecvTimeoutError, channel};

    // The server ends a holder that falls silent, and another process may then take over.
    let lost = |error: diesel::result::Error| Error::Database { message: error.to_string(), transient: true };
    for statement in sql.split(";\n").filter(|statement| !statement.trim().is_empty()) {
        let (reply, answer) = channel();
        let worker = &mut *worker;
        let outcome = std::thread::scope(|scope| {
            scope.spawn(move || reply.send(worker.batch_execute(statement)));
            loop {
                let answered = answer.recv_timeout(patience);
                holder.db.batch_execute("SELECT 1").map_err(lost)?;
                match answered {
                    Ok(outcome) => return Ok(outcome),
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(stopped) => return Err(Error::Internal(stopped.to_string())),
                }
            }
        })?;
        outcome.or_else(|error| if crate::error::is_duplicate_definition(&error) { Ok(()) } else { Err(error) })?;
    }
    Ok(())
}
