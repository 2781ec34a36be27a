//! What hyper leaves to its user: a limit on unread replies, and a close that does not lose the last one.

use std::io::{ErrorKind, IoSlice, Result};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Instant, Sleep, sleep, sleep_until, timeout};

/// How long a closing connection waits for more of a request that has already been answered.
const LINGER: Duration = Duration::from_secs(1);

/// How long a new connection may be silent before it counts as idle.
const FIRST_REQUEST: Duration = Duration::from_secs(1);
/// The same after a reply, which a busy client follows with its next request at once.
const NEXT_REQUEST: Duration = Duration::from_millis(100);

/// From when a connection counts as idle. `None` while the last bytes were the client's.
pub(crate) struct Traffic(Mutex<Option<Instant>>);

impl Traffic {
    pub(crate) async fn idle(&self) {
        loop {
            let idle_from = *self.0.lock();
            match idle_from {
                Some(instant) if instant <= Instant::now() => return,
                Some(instant) => sleep_until(instant).await,
                None => sleep(NEXT_REQUEST).await,
            }
        }
    }
}

/// A stream whose writes fail once the peer has taken nothing for `patience`.
pub(crate) struct Socket {
    stream: TcpStream,
    patience: Duration,
    stalled: Option<Pin<Box<Sleep>>>,
    traffic: Arc<Traffic>,
}

impl Socket {
    pub(crate) fn new(stream: TcpStream, patience: Duration) -> Self {
        // Without it a reply is only slower.
        let _ = stream.set_nodelay(true);
        let traffic = Arc::new(Traffic(Mutex::new(Some(Instant::now() + FIRST_REQUEST))));
        Self { stream, patience, stalled: None, traffic }
    }

    pub(crate) fn traffic(&self) -> Arc<Traffic> {
        self.traffic.clone()
    }

    /// Discards what the peer is still sending. Closing on unread bytes resets the connection, and a client that was
    /// refused in mid-upload would then never see why.
    pub(crate) async fn close(mut self) {
        let discard = async {
            let mut unread = vec![0; 16 << 10];
            let _ = self.stream.shutdown().await;
            while let Ok(Ok(1..)) = timeout(LINGER, self.stream.read(&mut unread)).await {}
        };
        let _ = timeout(self.patience, discard).await;
    }

    fn watch(&mut self, context: &mut Context<'_>, written: Poll<Result<usize>>) -> Poll<Result<usize>> {
        if written.is_ready() {
            self.stalled = None;
            *self.traffic.0.lock() = Some(Instant::now() + NEXT_REQUEST);
            return written;
        }
        ready!(self.stalled.get_or_insert_with(|| Box::pin(sleep(self.patience))).as_mut().poll(context));
        Poll::Ready(Err(ErrorKind::TimedOut.into()))
    }
}

impl AsyncRead for Socket {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<Result<()>> {
        let filled = buffer.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(context, buffer))?;
        if buffer.filled().len() > filled {
            *self.traffic.0.lock() = None;
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write(context, bytes);
        self.watch(context, written)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write_vectored(context, parts);
        self.watch(context, written)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
