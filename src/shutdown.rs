//! From a signal to closed ports.

use std::io;
use std::time::Duration;

use sd_notify::NotifyState;
use skep_rest_gateway::Shutdown;
use tokio::signal::unix::{SignalKind, signal};

/// SIGTERM announces the shutdown and closes the ports `delay` later. SIGINT or a second signal closes them at once.
pub(crate) fn on_signal(delay: Duration) -> io::Result<Shutdown> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    // Once handled, a signal stays so. A closed terminal or a log rotation must not stop the catalog.
    drop(signal(SignalKind::hangup())?);
    let shutdown = Shutdown::default();
    let Shutdown { announced, closing } = shutdown.clone();
    tokio::spawn(async move {
        let delay = tokio::select! {
            _ = terminate.recv() => delay,
            _ = interrupt.recv() => Duration::ZERO,
        };
        announced.cancel();
        notify(NotifyState::Stopping);
        if !delay.is_zero() {
            tracing::info!("No longer ready, and serving for {delay:?} more");
            tokio::select! {
                () = tokio::time::sleep(delay) => {}
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
        }
        tracing::info!("Stopping once the requests in flight are answered");
        closing.cancel();
    });
    Ok(shutdown)
}

/// Does nothing unless systemd started the process.
pub(crate) fn notify(state: NotifyState) {
    if let Err(error) = sd_notify::notify(&[state]) {
        tracing::warn!(%error, "Cannot notify systemd");
    }
}
