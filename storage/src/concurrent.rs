//! Many requests, a bounded number at a time.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

/// The results of `work` for each item, in order.
///
/// After a failure no more is begun, but what is under way is awaited, so that nothing lands after a clean-up.
pub(crate) async fn try_each<T, U, E, F>(items: Vec<T>, limit: usize, work: impl Fn(T) -> F) -> Result<Vec<U>, E>
where
    F: Future<Output = Result<U, E>>,
{
    let mut results = Vec::with_capacity(items.len());
    let (mut waiting, mut running, mut failure) = (items.into_iter().enumerate(), FuturesUnordered::new(), None);
    loop {
        while failure.is_none()
            && running.len() < limit.max(1)
            && let Some((index, item)) = waiting.next()
        {
            let outcome = work(item);
            running.push(Box::pin(async move { (index, outcome.await) }));
        }
        match running.next().await {
            Some((index, Ok(result))) => results.push((index, result)),
            Some((_, Err(error))) => failure = failure.or(Some(error)),
            None => break,
        }
    }
    results.sort_unstable_by_key(|(index, _)| *index);
    failure.map_or_else(|| Ok(results.into_iter().map(|(_, result)| result).collect()), Err)
}

/// Tries every item, then reports the first failure. A store that does not answer ends the attempt early.
pub(crate) async fn attempt_all<T, F>(items: Vec<T>, limit: usize, work: impl Fn(T) -> F) -> std::io::Result<()>
where
    F: Future<Output = std::io::Result<()>>,
{
    let attempt = |item| {
        let outcome = work(item);
        async move {
            match outcome.await {
                Err(error) if error.kind() != std::io::ErrorKind::PermissionDenied => Err(error),
                refused_or_done => Ok(refused_or_done),
            }
        }
    };
    try_each(items, limit, attempt).await?.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[tokio::test]
    async fn work_is_bounded_and_ends_before_a_failure_is_reported() {
        let (running, most, begun) = (&Cell::new(0), &Cell::new(0), &Cell::new(0));
        let work = |item: u32| async move {
            begun.set(begun.get() + 1);
            running.set(running.get() + 1);
            most.set(most.get().max(running.get()));
            for _ in 0..=item % 3 {
                tokio::task::yield_now().await;
            }
            running.set(running.get() - 1);
            if item == 100 { Err(item) } else { Ok(item) }
        };
        assert_eq!(try_each((0..50).collect(), 4, work).await, Ok((0..50).collect()));
        assert_eq!(try_each((100..200).collect(), 4, work).await, Err(100));
        assert_eq!((running.get(), most.get()), (0, 4));
        assert!(begun.get() < 60);
    }
}
