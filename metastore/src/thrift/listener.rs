//! Accepts connections. volo's own listener ends the server at the first error, such as running out of descriptors.

use std::io;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use volo::net::conn::Conn;
use volo::net::incoming::{Incoming, MakeIncoming};

const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub(super) struct Listener {
    socket: TcpListener,
    stop: CancellationToken,
}

impl Listener {
    pub(super) fn new(socket: TcpListener, stop: CancellationToken) -> Self {
        Self { socket, stop }
    }
}

impl MakeIncoming for Listener {
    type Incoming = Self;

    async fn make_incoming(self) -> io::Result<Self> {
        Ok(self)
    }
}

impl Incoming for Listener {
    async fn accept(&mut self) -> io::Result<Option<Conn>> {
        let mut warned = false;
        while let Some(accepted) = self.stop.run_until_cancelled(self.socket.accept()).await {
            match accepted {
                Ok((stream, _)) => return Ok(Some(Conn::from(stream))),
                Err(error) if !std::mem::replace(&mut warned, true) => {
                    tracing::warn!(%error, "Cannot accept a Thrift connection");
                }
                Err(_) => tokio::time::sleep(PAUSE_AFTER_ERROR).await,
            }
        }
        Ok(None)
    }
}
