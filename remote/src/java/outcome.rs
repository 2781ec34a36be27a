//! What a failed write means. Hive may throw after it has committed, and runs a call again by itself when its database
//! fails, so even a refusal is checked against the catalog.

use std::time::{Duration, Instant};

use skep_idl::Exception;
use skep_rest_gateway::MetastoreError;

use crate::{CallError, Result};

/// How long a change that is in doubt is looked for.
const SETTLING: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(200);

/// A `MetaException` can mean anything. With one of these, Hive stopped before it wrote.
const REFUSALS: [&str; 5] = [
    "location should not be located",
    "is not a directory or unable to create one",
    "Unable to create database path",
    "Can not drop default database",
    "cannot be declared transactional",
];

/// Succeeds if the change is found applied after all. `refusal` is what `error` says if it is not.
pub(super) async fn settle<F: Future<Output = Result<bool>>>(
    error: &CallError,
    refusal: Option<MetastoreError>,
    is_applied: impl Fn() -> F,
) -> Result<()> {
    if !error.may_have_run() {
        return Err(error.clone().into());
    }
    let (refusal, started) = (refusal.or_else(|| invalid(error)), Instant::now());
    loop {
        match (is_applied().await, &refusal) {
            (Ok(true), _) => return Ok(()),
            (Ok(false), Some(refusal)) => return Err(refusal.clone()),
            _ if started.elapsed() < SETTLING => tokio::time::sleep(PAUSE).await,
            _ => {
                return Err(MetastoreError::OutcomeUnknown(format!(
                    "The change may or may not have been applied. {error}"
                )));
            }
        }
    }
}

fn invalid(error: &CallError) -> Option<MetastoreError> {
    let CallError::Thrown(exception, message) = error else { return None };
    let is_refusal = *exception != Exception::Meta || REFUSALS.iter().any(|words| message.contains(words));
    is_refusal.then(|| MetastoreError::Invalid(error.to_string()))
}
