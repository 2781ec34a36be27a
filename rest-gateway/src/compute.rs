//! Keeps long work on JSON and Avro off the async workers, and bounds how much of it is in memory at once.

use std::sync::LazyLock;

use tokio::sync::Semaphore;

use crate::error::{Failure, Result};

/// Work on less than this takes about as long as the hop to another thread.
const INLINE_BYTES: usize = 256 << 10;

static SLOTS: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(2 * std::thread::available_parallelism().map_or(1, usize::from)));

/// For work whose size is not known beforehand, as with a compressed file.
pub(crate) const UNKNOWN_SIZE: usize = usize::MAX;

/// Runs `work`, which handles about `size` bytes and changes nothing outside itself.
pub(crate) async fn compute<T: Send + 'static>(
    size: usize,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    if size <= INLINE_BYTES {
        return work();
    }
    let slot = SLOTS.acquire().await;
    let worker = tokio::task::spawn_blocking(move || {
        let _slot = slot;
        work()
    });
    worker.await.map_err(|error| Failure::Internal.because(error.to_string()))?
}
