//! Running clients side by side, and timing their calls.

use std::time::{Duration, Instant};
use std::{fmt, io, thread};

/// One caller of the server.
pub(crate) trait Client: Send {
    /// Does one unit of the work that is measured, and checks the server's answers.
    fn call(&mut self) -> io::Result<()>;
}

pub(crate) struct Figures {
    elapsed: Duration,
    sorted_latencies: Vec<Duration>,
}

impl Figures {
    /// By nearest rank.
    fn percentile(&self, percent: usize) -> Duration {
        let rank = (self.sorted_latencies.len() * percent).div_ceil(100);
        self.sorted_latencies.get(rank.saturating_sub(1)).copied().unwrap_or_default()
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let calls = self.sorted_latencies.len();
        let [seconds, p50, p99] =
            [self.elapsed, self.percentile(50), self.percentile(99)].map(|time| time.as_secs_f64());
        write!(out, r#"{{"calls": {calls}, "seconds": {seconds}, "p50": {p50}, "p99": {p99}}}"#)
    }
}

/// Keeps every client calling for `duration`. Calls in flight at the end are finished and counted.
pub(crate) fn measure(clients: Vec<impl Client>, duration: Duration) -> io::Result<Figures> {
    let started = Instant::now();
    let outcomes: Vec<_> = thread::scope(|scope| {
        let threads: Vec<_> =
            clients.into_iter().map(|client| scope.spawn(move || keep_calling(client, started, duration))).collect();
        threads.into_iter().map(|thread| thread.join()).collect()
    });
    let elapsed = started.elapsed();
    let mut latencies = Vec::new();
    for outcome in outcomes {
        latencies.extend(outcome.map_err(|_| io::Error::other("a client panicked"))??);
    }
    latencies.sort_unstable();
    Ok(Figures { elapsed, sorted_latencies: latencies })
}

fn keep_calling(mut client: impl Client, started: Instant, duration: Duration) -> io::Result<Vec<Duration>> {
    let mut latencies = Vec::new();
    let mut sent = Instant::now();
    loop {
        client.call()?;
        let answered = Instant::now();
        latencies.push(answered - sent);
        if answered - started >= duration {
            return Ok(latencies);
        }
        sent = answered;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Fixed(bool);

    impl Client for Fixed {
        fn call(&mut self) -> io::Result<()> {
            if self.0 { Ok(()) } else { Err(io::Error::other("wrong")) }
        }
    }

    #[test]
    fn percentiles_are_by_nearest_rank() {
        let sorted_latencies = (1..=150).map(Duration::from_secs).collect();
        let figures = Figures { elapsed: Duration::from_millis(2500), sorted_latencies };
        assert_eq!(figures.to_string(), r#"{"calls": 150, "seconds": 2.5, "p50": 75, "p99": 149}"#);
    }

    #[test]
    fn every_client_is_counted_and_any_can_fail_the_run() {
        assert_eq!(measure(vec![Fixed(true), Fixed(true)], Duration::ZERO).unwrap().sorted_latencies.len(), 2);
        assert!(measure(vec![Fixed(true), Fixed(false)], Duration::ZERO).is_err());
    }
}
