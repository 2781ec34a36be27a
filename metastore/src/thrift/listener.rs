//! Accepts connections. volo's own listener ends the server at the first error, such as running out of descriptors.

use std::io;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;
use tokio_util::task::task_tracker::TaskTrackerToken;
use volo::net::conn::Conn;
use volo::net::incoming::{Incoming, MakeIncoming};

use super::codec::Codec;

const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);
const MAX_BACKLOG: usize = 65_536;

pub(super) struct Listener {
    socket: Option<TcpListener>,
    /// What the kernel had completed when the port closed, and would otherwise have reset.
    last: Vec<std::net::TcpStream>,
    stop: CancellationToken,
    codec: Codec,
    _alive: TaskTrackerToken,
}

impl std::fmt::Debug for Listener {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.socket.fmt(formatter)
    }
}

impl Listener {
    pub(super) fn new(socket: TcpListener, stop: CancellationToken, codec: Codec, alive: TaskTrackerToken) -> Self {
        Self { socket: Some(socket), last: Vec::new(), stop, codec, _alive: alive }
    }

    fn hand_over(&self, stream: TcpStream) -> Conn {
        self.codec.expect_connection();
        Conn::from(stream)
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
        while let Some(socket) = &self.socket
            && let Some(accepted) = self.stop.run_until_cancelled(socket.accept()).await
        {
            match accepted {
                Ok((stream, _)) => return Ok(Some(self.hand_over(stream))),
                Err(error) if !std::mem::replace(&mut warned, true) => {
                    tracing::warn!(%error, "Cannot accept a Thrift connection");
                }
                Err(_) => tokio::time::sleep(PAUSE_AFTER_ERROR).await,
            }
        }
        if let Some(Ok(socket)) = self.socket.take().map(TcpListener::into_std) {
            self.last = socket.incoming().map_while(Result::ok).take(MAX_BACKLOG).collect();
        }
        let adopt =
            |stream: std::net::TcpStream| stream.set_nonblocking(true).and_then(|()| TcpStream::from_std(stream));
        Ok(std::iter::from_fn(|| self.last.pop())
            .find_map(|stream| adopt(stream).ok())
            .map(|stream| self.hand_over(stream)))
    }
}
