//! Answers kept under idempotency keys.

use std::time::Duration;

use bytes::Bytes;
use diesel::prelude::*;
use skep_schema::receipts;

use super::{Db, Tx};
use crate::clock::millis;
use crate::error::Result;
use crate::name::storable;

/// An answer to store in the same transaction as the change that it reports.
#[derive(Clone, Debug)]
pub struct Receipt {
    pub(crate) key: String,
    answer: Bytes,
    lifetime: Duration,
}

impl Receipt {
    pub fn new(key: String, answer: Bytes, lifetime: Duration) -> Self {
        Self { key, answer, lifetime }
    }
}

pub(crate) fn find(db: &mut Db, key: &str, now: i64) -> Result<Option<Bytes>> {
    let live = receipts::table.find(storable(key)).filter(receipts::expires_at.gt(now));
    Ok(live.select(receipts::answer).first::<Vec<u8>>(db).optional()?.map(Bytes::from))
}

/// Stores a receipt, in place of an expired one if need be.
pub(crate) fn insert(tx: &mut Tx, receipt: &Receipt) -> Result<()> {
    tx.check_row_size(receipt.answer.len())?;
    let key = storable(&receipt.key);
    diesel::delete(receipts::table.find(&key)).execute(tx.change())?;
    let row = (
        receipts::request_key.eq(&key),
        receipts::answer.eq(&*receipt.answer),
        receipts::expires_at.eq(tx.now().saturating_add(millis(receipt.lifetime))),
    );
    diesel::insert_into(receipts::table).values(row).execute(tx.change())?;
    Ok(())
}

pub(crate) fn delete_expired(tx: &mut Tx) -> Result<usize> {
    Ok(diesel::delete(receipts::table.filter(receipts::expires_at.le(tx.now()))).execute(tx.change())?)
}
