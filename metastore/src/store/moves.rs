//! Intents to move a directory.

use diesel::prelude::*;
use skep_schema::directory_moves as moves;
use skep_storage::Location;

use super::{Db, Tx};
use crate::error::Result;

#[derive(Clone)]
pub(crate) struct Move {
    pub(crate) id: i64,
    pub(crate) source: Location,
    pub(crate) destination: Location,
}

pub(crate) fn insert(tx: &mut Tx, source: &Location, destination: &Location) -> Result<Move> {
    let id = tx.next_object_id();
    let row = (
        moves::id.eq(id),
        moves::source.eq(source.as_str()),
        moves::destination.eq(destination.as_str()),
        moves::started_at.eq(tx.now()),
        moves::abandoned.eq(false),
    );
    diesel::insert_into(moves::table).values(row).execute(tx.change())?;
    Ok(Move { id, source: source.clone(), destination: destination.clone() })
}

pub(crate) fn started_by(db: &mut Db, time: i64) -> Result<Vec<Move>> {
    let query = moves::table.filter(moves::started_at.le(time)).select((moves::id, moves::source, moves::destination));
    let parse = |(id, source, destination): (i64, String, String)| {
        Ok(Move { id, source: Location::parse(&source)?, destination: Location::parse(&destination)? })
    };
    query.load(db)?.into_iter().map(parse).collect()
}

/// Ends an intent as done. Returns false if it was abandoned.
pub(crate) fn complete(tx: &mut Tx, id: i64) -> Result<bool> {
    Ok(diesel::delete(moves::table.find(id).filter(moves::abandoned.eq(false))).execute(tx.change())? > 0)
}

/// Stops an intent from being completed. Returns false if it has ended.
pub(crate) fn abandon(tx: &mut Tx, id: i64) -> Result<bool> {
    Ok(diesel::update(moves::table.find(id)).set(moves::abandoned.eq(true)).execute(tx.change())? > 0)
}

pub(crate) fn delete(tx: &mut Tx, id: i64) -> Result<()> {
    diesel::delete(moves::table.find(id)).execute(tx.change())?;
    Ok(())
}
