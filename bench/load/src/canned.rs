//! A server that does nothing but send recorded replies. No real server can beat it on this machine.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use bytes::Bytes;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::script::{Exchange, Protocol, Script};

pub(crate) async fn serve(address: SocketAddr, protocol: Protocol, script: Script) -> io::Result<()> {
    let whole = |Exchange { request, reply }| match protocol {
        Protocol::Thrift => (request, reply),
        Protocol::Http => {
            let head = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n", reply.len());
            (request, [head.as_bytes(), &reply].concat().into())
        }
    };
    let replies = Arc::new(script.0.into_iter().map(whole).collect());
    let listener = TcpListener::bind(address).await?;
    loop {
        tokio::spawn(answer(listener.accept().await?.0, Arc::clone(&replies)));
    }
}

/// A client sends one request at a time, so what has arrived is either a request or the start of one.
async fn answer(mut stream: TcpStream, replies: Arc<HashMap<Bytes, Bytes>>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut request = Vec::with_capacity(4096);
    while stream.read_buf(&mut request).await? > 0 {
        if let Some(reply) = replies.get(request.as_slice()) {
            stream.write_all(reply).await?;
            request.clear();
        }
    }
    Ok(())
}
