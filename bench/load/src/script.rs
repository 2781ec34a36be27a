//! Requests with their replies, in a file.

use std::path::Path;
use std::{fs, io};

use bytes::{Buf, Bytes};

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Protocol {
    /// A recorded reply is the whole message.
    Thrift,
    /// A recorded reply is the body of a 200.
    Http,
}

#[derive(Clone)]
pub(crate) struct Exchange {
    pub(crate) request: Bytes,
    /// If it is empty, any success will do.
    pub(crate) reply: Bytes,
}

/// One exchange or more. In the file, each request and each reply follows its length in four big-endian bytes.
pub(crate) struct Script(pub(crate) Vec<Exchange>);

impl Script {
    pub(crate) fn read(file: &Path) -> io::Result<Self> {
        Self::parse(fs::read(file)?.into())
    }

    fn parse(mut bytes: Bytes) -> io::Result<Self> {
        fn take(bytes: &mut Bytes) -> io::Result<Bytes> {
            let length = bytes.try_get_u32().ok().map(|length| length as usize).filter(|length| *length <= bytes.len());
            Ok(bytes.split_to(length.ok_or_else(|| io::Error::other("the script is cut short"))?))
        }
        let mut exchanges = Vec::new();
        while exchanges.is_empty() || !bytes.is_empty() {
            exchanges.push(Exchange { request: take(&mut bytes)?, reply: take(&mut bytes)? });
        }
        Ok(Self(exchanges))
    }

    pub(crate) fn write(&self, file: &Path) -> io::Result<()> {
        let mut bytes = Vec::new();
        for item in self.0.iter().flat_map(|exchange| [&exchange.request, &exchange.reply]) {
            bytes.extend(u32::try_from(item.len()).map_err(io::Error::other)?.to_be_bytes());
            bytes.extend_from_slice(item);
        }
        fs::write(file, bytes)
    }

    /// One of `count` consecutive shares. Where there are too few exchanges to go round, shares overlap.
    pub(crate) fn share(&self, index: usize, count: usize) -> Vec<Exchange> {
        let start = index * self.0.len() / count;
        self.0[start..((index + 1) * self.0.len() / count).max(start + 1)].to_vec()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ONE: &[u8] = b"\0\0\0\x01q\0\0\0\x02ab";

    #[test]
    fn a_script_holds_whole_exchanges() {
        let script = Script::parse(ONE.repeat(2).into()).unwrap();
        assert_eq!((script.0.len(), &script.0[1].request[..], &script.0[1].reply[..]), (2, &b"q"[..], &b"ab"[..]));
        assert!((0..ONE.len()).all(|length| Script::parse(ONE[..length].into()).is_err()));
    }

    #[test]
    fn shares_cover_the_script_and_none_is_empty() {
        let script = Script::parse(ONE.repeat(5).into()).unwrap();
        assert_eq!((0..2).map(|index| script.share(index, 2).len()).collect::<Vec<_>>(), [2, 3]);
        assert!((0..16).all(|index| script.share(index, 16).len() == 1));
    }
}
