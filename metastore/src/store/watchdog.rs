//! Asks a database server the time once a second. That tells a lost server from a slow query, and sets the clock.
//!
//! When the server is silent, gone, read-only or migrated beyond this build, the session ends: every call fails at
//! once, and none waits out a timeout of its own. A new session starts as soon as the server answers.

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::RwLock;

use super::connection::Connection;
use super::session::Session;
use super::{DatabaseUrl, migrate, spawn_thread, unavailable};
use crate::Settings;
use crate::clock::Clock;
use crate::error::{Error, Result};

/// Time is counted in these, so that a process that was frozen does not blame the server.
const TICK: Duration = Duration::from_millis(200);
const TICKS_BETWEEN_PROBES: u32 = 5;

/// The session, or why there is none.
pub(super) type Current = RwLock<Result<Arc<Session>>>;

pub(super) struct Watchdog {
    pub(super) url: DatabaseUrl,
    pub(super) settings: Settings,
    pub(super) clock: Clock,
    pub(super) current: Weak<Current>,
}

/// Connects, or gives up on a silent server.
pub(super) fn connect_in_time(url: &DatabaseUrl) -> Result<Connection> {
    let ((reply, answer), own) = (mpsc::channel(), url.clone());
    spawn_thread("store-connect", move || drop(reply.send(Connection::open(&own))))?;
    let limit = url.timeouts.step();
    answer.recv_timeout(limit).unwrap_or_else(|_| Err(silence(url, limit)))
}

fn silence(url: &DatabaseUrl, limit: Duration) -> Error {
    Error::Unavailable(format!("{url} has not answered for {} s", limit.as_secs()))
}

impl Watchdog {
    /// Sets the clock, then watches until the store is dropped.
    pub(super) fn start(self, mut connection: Connection) -> Result<()> {
        self.clock.follow(|| connection.server_time())?;
        spawn_thread("store-watchdog", move || {
            while let Some(cause) = self.watch(connection) {
                tracing::warn!(error = cause.to_string(), "Lost the database. Calls fail until it is back");
                self.publish(Err(cause));
                let Some(restored) = self.recover() else { return };
                tracing::info!("The database is back");
                connection = restored;
            }
        })
    }

    /// Returns why the session must end, or nothing once the store is dropped.
    fn watch(&self, mut connection: Connection) -> Option<Error> {
        let link = self.current.upgrade()?.read().as_ref().ok()?.link.clone();
        let limit = self.url.timeouts.answer;
        // The outer error is silence, and the inner one is the server's answer.
        let ask = |connection| -> Result<Result<Connection>> {
            let (reply, answer) = mpsc::channel();
            self.probe(connection, reply);
            for _ in 0..limit.as_millis() / TICK.as_millis() {
                match answer.recv_timeout(TICK) {
                    Ok(outcome) => return Ok(outcome),
                    Err(_) => link.count_down(TICK)?,
                }
            }
            Err(silence(&self.url, limit))
        };
        while self.current.strong_count() > 0 {
            let rested = (0..TICKS_BETWEEN_PROBES).try_for_each(|_| {
                std::thread::sleep(TICK);
                link.count_down(TICK)
            });
            // One broken connection is no outage, if a new one works.
            let reconnect = |_| {
                link.renew();
                ask(None)?
            };
            match rested.and_then(|()| ask(Some(connection))?.or_else(reconnect)) {
                Ok(answered) => connection = answered,
                Err(cause) => return Some(cause),
            }
        }
        None
    }

    /// Returns once a new session has started, or with nothing once the store is dropped.
    fn recover(&self) -> Option<Connection> {
        let (reply, answers): (_, Receiver<Result<Connection>>) = mpsc::channel();
        let (mut unanswered, mut until_next) = (0_u32, Duration::ZERO);
        while self.current.strong_count() > 0 {
            if until_next.is_zero() {
                self.probe(None, reply.clone());
                unanswered += 1;
                // Each unanswered probe may keep a thread and a socket for good, so they get rarer.
                until_next = self.url.timeouts.answer * (1 + unanswered / 8);
            }
            let started = |connection| Ok((connection, Session::start(&self.url, &self.settings, &self.clock)?));
            match answers.recv_timeout(TICK).map(|answer| answer.and_then(started)) {
                Ok(Ok((connection, session))) => {
                    self.publish(Ok(session));
                    return Some(connection);
                }
                Ok(Err(cause)) => {
                    self.publish(Err(cause));
                    (unanswered, until_next) = (unanswered.saturating_sub(1), TICK);
                }
                Err(_) => until_next = until_next.saturating_sub(TICK),
            }
        }
        None
    }

    /// Tests a connection, or a new one, on a thread that can be left behind.
    fn probe(&self, connection: Option<Connection>, reply: Sender<Result<Connection>>) {
        let (url, clock, refusal) = (self.url.clone(), self.clock.clone(), reply.clone());
        let test = move || {
            let mut connection = connection.map_or_else(|| Connection::open(&url), Ok)?;
            clock.follow(|| connection.server_time())?;
            migrate::check_usable(migrate::format(&mut connection.db)?.1)?;
            Ok(connection)
        };
        // Nobody to tell if the watchdog has moved on.
        if let Err(error) = spawn_thread("store-probe", move || drop(reply.send(test().map_err(unavailable)))) {
            drop(refusal.send(Err(error)));
        }
    }

    fn publish(&self, new: Result<Arc<Session>>) {
        let Some(current) = self.current.upgrade() else { return };
        let cause = new.as_ref().err().cloned();
        let old = std::mem::replace(&mut *current.write(), new);
        if let (Ok(session), Some(cause)) = (old, cause) {
            session.end(cause);
        }
    }
}
