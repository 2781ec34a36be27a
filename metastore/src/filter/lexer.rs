//! Splits a filter into tokens.

use super::{Literal, Operator};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Open,
    Close,
    Comma,
    Operator(Operator),
    Literal(Literal),
    /// A key or a keyword.
    Word(&'a str),
    /// A key in back quotes.
    Quoted(String),
}

const SYMBOLS: [(&str, Token); 11] = [
    ("(", Token::Open),
    (")", Token::Close),
    (",", Token::Comma),
    ("==", Token::Operator(Operator::Equal)),
    ("=", Token::Operator(Operator::Equal)),
    ("!=", Token::Operator(Operator::NotEqual)),
    ("<>", Token::Operator(Operator::NotEqual)),
    ("<=", Token::Operator(Operator::LessOrEqual)),
    ("<", Token::Operator(Operator::Less)),
    (">=", Token::Operator(Operator::GreaterOrEqual)),
    (">", Token::Operator(Operator::Greater)),
];

/// The tokens, each with its offset, or the offset at which none begins.
pub(super) fn tokens(filter: &str) -> Result<Vec<(usize, Token<'_>)>, usize> {
    let mut found = Vec::new();
    let mut rest = filter.trim_start();
    while !rest.is_empty() {
        let offset = filter.len() - rest.len();
        let (token, after) = first_token(rest).ok_or(offset)?;
        found.push((offset, token));
        rest = after.trim_start();
    }
    Ok(found)
}

fn first_token(text: &str) -> Option<(Token<'_>, &str)> {
    if let Some(found) = SYMBOLS.iter().find_map(|(symbol, token)| Some((token.clone(), text.strip_prefix(symbol)?))) {
        return Some(found);
    }
    if let Some(quote) = text.chars().next().filter(|first| matches!(first, '\'' | '"')) {
        return string(text.strip_prefix(quote)?, quote);
    }
    if let Some(rest) = text.strip_prefix('`') {
        return quoted_key(rest);
    }
    if let Some((time, rest)) = bare_time(text) {
        return Some((Token::Literal(Literal::Time(time.into())), rest));
    }
    let sign = usize::from(text.starts_with(['-', '+']));
    let in_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.');
    let length = text.get(sign..)?.find(|c| !in_word(c)).map_or(text.len(), |length| sign + length);
    let (word, rest) = text.split_at_checked(length)?;
    if word.bytes().skip(sign).all(|byte| byte.is_ascii_digit()) {
        return Some((Token::Literal(Literal::Integer(word.parse().ok()?)), rest));
    }
    (sign == 0).then_some((Token::Word(word), rest))
}

/// A backslash hides a quote, and stays in the value as it does in Hive.
fn string(text: &str, quote: char) -> Option<(Token<'_>, &str)> {
    let mut escaped = false;
    let end = text.find(|c| {
        let ends = c == quote && !escaped;
        escaped = c == '\\' && !escaped;
        ends
    })?;
    Some((Token::Literal(Literal::Text(text.get(..end)?.into())), text.get(end + 1..)?))
}

fn quoted_key(mut text: &str) -> Option<(Token<'_>, &str)> {
    let mut key = String::new();
    loop {
        let (part, rest) = text.split_once('`')?;
        key.push_str(part);
        let Some(after_doubled) = rest.strip_prefix('`') else { return Some((Token::Quoted(key), rest)) };
        key.push('`');
        text = after_doubled;
    }
}

fn bare_time(text: &str) -> Option<(&str, &str)> {
    let fits = |shape: &str| {
        let same = |(byte, wanted): (u8, u8)| if wanted == b'0' { byte.is_ascii_digit() } else { byte == wanted };
        text.len() >= shape.len() && text.bytes().zip(shape.bytes()).all(same)
    };
    let shape = ["0000-00-00 00:00:00.0", "0000-00-00 00:00:00", "0000-00-00"].into_iter().find(|shape| fits(shape))?;
    let more_digits = text.bytes().skip(shape.len()).take_while(u8::is_ascii_digit).count();
    text.split_at_checked(shape.len() + more_digits)
}
