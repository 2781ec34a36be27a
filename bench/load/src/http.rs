//! Just enough HTTP/1.1 to find a response's status and body.

use std::io;

pub(crate) struct Response<'a> {
    pub(crate) status: u16,
    pieces: Vec<&'a [u8]>,
}

impl<'a> Response<'a> {
    /// Returns `None` until all of it has arrived.
    pub(crate) fn parse(mut input: &'a [u8]) -> io::Result<Option<Self>> {
        let Some(first) = line(&mut input)? else { return Ok(None) };
        let status = first.get(9..12).unwrap_or_default().parse().map_err(io::Error::other)?;
        let mut content_length = None;
        loop {
            let Some(header) = line(&mut input)? else { return Ok(None) };
            let Some((name, value)) = header.split_once(':') else { break };
            if name.eq_ignore_ascii_case("content-length") {
                content_length = Some(value.trim().parse().map_err(io::Error::other)?);
            }
        }
        if let Some(length) = content_length {
            return Ok(input.get(..length).map(|body| Self { status, pieces: vec![body] }));
        }
        let mut pieces = Vec::new();
        loop {
            let Some(length) = line(&mut input)? else { return Ok(None) };
            let length = usize::from_str_radix(length, 16).map_err(io::Error::other)?;
            let Some((piece, _)) = input.split_off(..length).zip(line(&mut input)?) else { return Ok(None) };
            if length == 0 {
                return Ok(Some(Self { status, pieces }));
            }
            pieces.push(piece);
        }
    }

    pub(crate) fn has_body(&self, expected: &[u8]) -> bool {
        self.pieces.iter().try_fold(expected, |rest, piece| rest.strip_prefix(*piece)).is_some_and(<[u8]>::is_empty)
    }
}

fn line<'a>(input: &mut &'a [u8]) -> io::Result<Option<&'a str>> {
    let Some(line) = input.iter().position(|byte| *byte == b'\n').and_then(|end| input.split_off(..=end)) else {
        return Ok(None);
    };
    Ok(Some(str::from_utf8(line).map_err(io::Error::other)?.trim_end()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_response_is_found_only_when_it_is_whole() {
        for sent in [
            "HTTP/1.1 409 Conflict\r\ncontent-length: 5\r\n\r\nhoney",
            "HTTP/1.1 409 Conflict\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nho\r\n3\r\nney\r\n0\r\n\r\n",
        ] {
            let response = Response::parse(sent.as_bytes()).unwrap().unwrap();
            assert!(response.status == 409 && response.has_body(b"honey"));
            assert!(!["honex", "hone", "honeys"].iter().any(|wrong| response.has_body(wrong.as_bytes())));
            for length in 0..sent.len() {
                assert!(Response::parse(&sent.as_bytes()[..length]).unwrap().is_none(), "{length}");
            }
        }
    }
}
