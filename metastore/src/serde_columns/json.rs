//! JSON as Avro's Java parser reads a schema file: with comments, and up to the end of the first value.

use serde_json::{Deserializer, Value};

/// serde_json refuses nesting beyond 128 levels.
pub(super) fn parse(text: &str) -> serde_json::Result<Value> {
    let json = blank_comments(text.trim_start_matches('\u{feff}').as_bytes());
    Deserializer::from_slice(&json).into_iter().next().unwrap_or(Ok(Value::Null))
}

/// Lines and columns stay where they were, for the parser's errors.
fn blank_comments(mut rest: &[u8]) -> Vec<u8> {
    let mut json = Vec::with_capacity(rest.len());
    let mut in_string = false;
    loop {
        let (length, is_comment) = match rest {
            [] => return json,
            [b'\\', _, ..] if in_string => (2, false),
            [b'/', b'/', tail @ ..] if !in_string => (2 + length_through(tail, b"\n"), true),
            [b'/', b'*', tail @ ..] if !in_string => (2 + length_through(tail, b"*/"), true),
            [byte, ..] => {
                in_string ^= *byte == b'"';
                (1, false)
            }
        };
        let (taken, tail) = rest.split_at(length);
        json.extend(taken.iter().map(|byte| if is_comment && *byte != b'\n' { b' ' } else { *byte }));
        rest = tail;
    }
}

fn length_through(bytes: &[u8], end: &[u8]) -> usize {
    bytes.windows(end.len()).position(|window| window == end).map_or(bytes.len(), |start| start + end.len())
}
