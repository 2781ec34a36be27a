//! Running clients side by side, and timing their calls.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use std::{fmt, io};

use tokio::task::JoinSet;

/// How long after the end of a run its last replies may take.
const PATIENCE: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, clap::Args)]
pub(crate) struct Plan {
    #[arg(long, default_value_t = 1)]
    pub(crate) clients: usize,
    /// No call begins later than this
    #[arg(long, default_value_t = 3_600_000)]
    milliseconds: u64,
    /// Calls a second, of all clients together [default: as many as the server takes]
    #[arg(long)]
    rate: Option<std::num::NonZeroU32>,
}

pub(crate) enum Outcome {
    Done,
    /// With this HTTP status, or with 0 for a Thrift exception.
    Refused(u16),
    NothingLeft,
}

/// One caller of the server.
pub(crate) trait Client: Send + 'static {
    /// Does one unit of the work that is measured, and checks the server's answers.
    fn call(&mut self) -> impl Future<Output = io::Result<Outcome>> + Send;
}

#[derive(Default)]
pub(crate) struct Figures {
    elapsed: Duration,
    /// Of each call that succeeded.
    microseconds: Vec<u128>,
    refusals: BTreeMap<String, usize>,
}

impl fmt::Display for Figures {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { microseconds, refusals, .. }, seconds) = (self, self.elapsed.as_secs_f64());
        write!(out, r#"{{"seconds": {seconds}, "refusals": {refusals:?}, "microseconds": {microseconds:?}}}"#)
    }
}

/// Keeps every client calling. Calls in flight at the end are finished and counted.
pub(crate) async fn measure(clients: Vec<impl Client>, plan: Plan) -> io::Result<Figures> {
    let started = Instant::now();
    let mut running: JoinSet<_> =
        (0..).zip(clients).map(|(index, client)| keep_calling(client, index, started, plan)).collect();
    let deadline = started + Duration::from_millis(plan.milliseconds) + PATIENCE;
    let mut all = Figures::default();
    while let Some(outcome) = tokio::time::timeout_at(deadline.into(), running.join_next()).await? {
        let Figures { microseconds, refusals, .. } = outcome??;
        all.microseconds.extend(microseconds);
        refusals.into_iter().for_each(|(status, count)| *all.refusals.entry(status).or_default() += count);
    }
    Ok(Figures { elapsed: started.elapsed(), ..all })
}

async fn keep_calling(mut client: impl Client, index: u32, started: Instant, plan: Plan) -> io::Result<Figures> {
    let mut figures = Figures::default();
    for number in (index..).step_by(plan.clients.max(1)) {
        if let Some(rate) = plan.rate {
            tokio::time::sleep_until((started + Duration::from_secs(number.into()) / rate.get()).into()).await;
        }
        let sent = Instant::now();
        match client.call().await? {
            Outcome::Done => figures.microseconds.push(sent.elapsed().as_micros()),
            Outcome::Refused(status) => *figures.refusals.entry(status.to_string()).or_default() += 1,
            Outcome::NothingLeft => break,
        }
        if started.elapsed() >= Duration::from_millis(plan.milliseconds) {
            break;
        }
    }
    Ok(figures)
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Fixed(Option<u16>);

    impl Client for Fixed {
        async fn call(&mut self) -> io::Result<Outcome> {
            let status = self.0.ok_or_else(|| io::Error::other("wrong"))?;
            Ok(if status == 200 { Outcome::Done } else { Outcome::Refused(status) })
        }
    }

    #[tokio::test]
    async fn every_client_is_counted_and_any_can_fail_the_run() {
        let once = Plan { clients: 4, milliseconds: 0, rate: None };
        let figures = measure([200, 409, 200, 409].map(|status| Fixed(Some(status))).into(), once).await.unwrap();
        assert_eq!(figures.microseconds.len(), 2);
        assert!(figures.to_string().contains(r#""refusals": {"409": 2}"#));
        assert!(measure(vec![Fixed(Some(200)), Fixed(None)], once).await.is_err());
    }
}
