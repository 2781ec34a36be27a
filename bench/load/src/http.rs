//! Just enough HTTP/1.1 to find a response's body.

use std::io::{self, BufRead};

/// Reads a response whose status must be 200. `read_piece` is given the length of each piece of the body to consume.
pub(crate) fn read_ok<R: BufRead>(
    input: &mut R,
    mut read_piece: impl FnMut(&mut R, usize) -> io::Result<()>,
) -> io::Result<()> {
    let mut buffer = String::new();
    let status = read_line(input, &mut buffer)?;
    if !status.starts_with("HTTP/1.1 200") {
        return Err(io::Error::other(format!("the server answered {status}")));
    }
    let mut content_length = None;
    while let Some((name, value)) = read_line(input, &mut buffer)?.split_once(':') {
        if name.eq_ignore_ascii_case("content-length") {
            content_length = Some(value.trim().parse().map_err(io::Error::other)?);
        }
    }
    if let Some(length) = content_length {
        return read_piece(input, length);
    }
    loop {
        let chunk_length = usize::from_str_radix(read_line(input, &mut buffer)?, 16).map_err(io::Error::other)?;
        read_piece(input, chunk_length)?;
        read_line(input, &mut buffer)?;
        if chunk_length == 0 {
            return Ok(());
        }
    }
}

fn read_line<'a>(input: &mut impl BufRead, buffer: &'a mut String) -> io::Result<&'a str> {
    buffer.clear();
    input.read_line(buffer)?;
    buffer.strip_suffix("\r\n").ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
}
