//! The grammar of filters.

use super::lexer::{Token, tokens};
use super::{Comparison, Filter, Literal, Operator};
use crate::error::{Error, Result};

/// Spark nests one level for each OR that a query has.
const MAX_DEPTH: usize = 1000;
const MAX_BYTES: usize = 4 << 20;
const MAX_KEY_BYTES: usize = 1024;
const MAX_LITERALS: usize = 100_000;
const MAX_LIKES: usize = 1000;

/// An empty filter passes everything.
pub(crate) fn parse(filter: &str) -> Result<Filter> {
    let refuse = |reason: String| Error::InvalidArgument(format!("Error parsing partition filter : {reason}"));
    if filter.len() > MAX_BYTES {
        return Err(refuse(format!("it is longer than {MAX_BYTES} bytes")));
    }
    let unexpected = |offset: usize| match filter.get(offset..).unwrap_or_default() {
        "" => refuse("it ends too early".into()),
        rest => refuse(format!("unexpected text at offset {offset}: {}", rest.chars().take(40).collect::<String>())),
    };
    let mut parser = Parser { tokens: tokens(filter).map_err(unexpected)?, next: 0, depth: 0 };
    let count = |wanted: fn(&Token) -> bool| parser.tokens.iter().filter(|(_, token)| wanted(token)).count();
    if count(|token| matches!(token, Token::Literal(_))) > MAX_LITERALS
        || count(|token| matches!(token, Token::Word(word) if word.eq_ignore_ascii_case("like"))) > MAX_LIKES
    {
        return Err(refuse(format!("it has more than {MAX_LITERALS} values or {MAX_LIKES} LIKEs")));
    }
    if parser.tokens.is_empty() {
        return Ok(Filter::All(Vec::new()));
    }
    match (parser.any(), parser.tokens.get(parser.next)) {
        (Some(parsed), None) => Ok(parsed),
        _ if parser.depth > MAX_DEPTH => Err(refuse(format!("parentheses are nested more than {MAX_DEPTH} deep"))),
        (_, stop) => Err(unexpected(stop.map_or(filter.len(), |(offset, _)| *offset))),
    }
}

/// Each method gives `None` with `next` at the token that it cannot take.
struct Parser<'a> {
    tokens: Vec<(usize, Token<'a>)>,
    next: usize,
    depth: usize,
}

impl Parser<'_> {
    fn any(&mut self) -> Option<Filter> {
        self.joined("or", Self::all, Filter::Any)
    }

    fn all(&mut self) -> Option<Filter> {
        self.joined("and", Self::term, Filter::All)
    }

    fn joined(
        &mut self,
        word: &str,
        part: fn(&mut Self) -> Option<Filter>,
        join: fn(Vec<Filter>) -> Filter,
    ) -> Option<Filter> {
        let mut parts = vec![part(self)?];
        while self.keyword(word) {
            parts.push(part(self)?);
        }
        if parts.len() == 1 { parts.pop() } else { Some(join(parts)) }
    }

    fn term(&mut self) -> Option<Filter> {
        let start = self.next;
        if let Some(keys) = self.keys_in_parentheses() {
            let negated = self.keyword("not");
            return self.membership(&keys, negated);
        }
        self.next = start;
        if self.take(&Token::Open).is_some() {
            self.depth += 1;
            let inner = (self.depth <= MAX_DEPTH).then(|| self.any())??;
            self.depth -= 1;
            return self.take(&Token::Close).map(|()| inner);
        }
        if let Some(value) = self.literal() {
            let operator = self.operator()?.mirrored();
            return Some(compare(&self.key()?, operator, value));
        }
        let key = self.key()?;
        if let Some(operator) = self.operator() {
            return Some(compare(&key, operator, self.literal()?));
        }
        let negated = self.keyword("not");
        if self.keyword("between") { self.range(&key, negated) } else { self.membership(&[key], negated) }
    }

    /// `(key)` or `(struct(key, ...))`, which only IN can follow.
    fn keys_in_parentheses(&mut self) -> Option<Vec<String>> {
        self.take(&Token::Open)?;
        let is_struct = self.peek(1) == Some(&Token::Open) && self.keyword("struct");
        let keys = if is_struct { self.list(Self::key)? } else { vec![self.key()?] };
        self.take(&Token::Close).map(|()| keys)
    }

    fn range(&mut self, key: &str, negated: bool) -> Option<Filter> {
        let low = self.literal()?;
        let high = self.keyword("and").then(|| self.literal())??;
        Some(match negated {
            false => Filter::All(vec![
                compare(key, Operator::GreaterOrEqual, low),
                compare(key, Operator::LessOrEqual, high),
            ]),
            true => Filter::Any(vec![compare(key, Operator::Less, low), compare(key, Operator::Greater, high)]),
        })
    }

    fn membership(&mut self, keys: &[String], negated: bool) -> Option<Filter> {
        let rows = self.keyword("in").then(|| self.list(|parser| parser.row(keys.len())))??;
        let operator = if negated { Operator::NotEqual } else { Operator::Equal };
        let each = |row: Vec<Literal>| keys.iter().zip(row).map(|(key, value)| compare(key, operator, value)).collect();
        let rows = rows.into_iter().map(each);
        Some(if negated {
            Filter::All(rows.map(Filter::Any).collect())
        } else {
            Filter::Any(rows.map(Filter::All).collect())
        })
    }

    fn row(&mut self, width: usize) -> Option<Vec<Literal>> {
        let is_struct = self.keyword("const") && self.keyword("struct");
        let row = if is_struct { self.list(Self::literal)? } else { vec![self.literal()?] };
        (row.len() == width).then_some(row)
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        self.take(&Token::Open)?;
        let mut items = vec![item(self)?];
        while self.take(&Token::Comma).is_some() {
            items.push(item(self)?);
        }
        self.take(&Token::Close).map(|()| items)
    }

    fn literal(&mut self) -> Option<Literal> {
        let (literal, length) = match (self.peek(0)?, self.peek(1)) {
            (Token::Literal(literal), _) => (literal.clone(), 1),
            (Token::Word(word), Some(Token::Literal(Literal::Text(time) | Literal::Time(time))))
                if word.eq_ignore_ascii_case("date") || word.eq_ignore_ascii_case("timestamp") =>
            {
                (Literal::Time(time.clone()), 2)
            }
            _ => return None,
        };
        self.next += length;
        Some(literal)
    }

    fn key(&mut self) -> Option<String> {
        let key = match self.peek(0)? {
            Token::Word(word) => (*word).to_owned(),
            Token::Quoted(key) => key.clone(),
            _ => return None,
        };
        // IN repeats its key for each value.
        (key.len() <= MAX_KEY_BYTES).then(|| self.next += 1).map(|()| key)
    }

    fn operator(&mut self) -> Option<Operator> {
        if let Some(&Token::Operator(operator)) = self.peek(0) {
            self.next += 1;
            return Some(operator);
        }
        self.keyword("like").then_some(Operator::Like)
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        let found = matches!(self.peek(0), Some(Token::Word(word)) if word.eq_ignore_ascii_case(keyword));
        self.next += usize::from(found);
        found
    }

    fn take(&mut self, token: &Token) -> Option<()> {
        (self.peek(0) == Some(token)).then(|| self.next += 1)
    }

    fn peek(&self, ahead: usize) -> Option<&Token<'_>> {
        self.tokens.get(self.next + ahead).map(|(_, token)| token)
    }
}

fn compare(key: &str, operator: Operator, value: Literal) -> Filter {
    Filter::Is(Comparison { key: key.to_owned(), operator, value })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_spellings_mean_the_same() {
        for (spelling, plain) in [
            ("1 < a", "a > 1"),
            ("`a` == \"x\"", "a = 'x'"),
            ("a BETWEEN -1 AND +2", "a >= -1 and a <= 2"),
            ("a not between 1 and 2", "a < 1 or a > 2"),
            ("((a <> 1))", "a != 1"),
            ("date = DATE '2020-01-02'", "date = 2020-01-02"),
            ("a = TIMESTAMP '2020-01-02 03:04:05.678'", "a = 2020-01-02 03:04:05.678"),
            ("a = 1 or b = 2 and c = 3", "a = 1 or (b = 2 and c = 3)"),
            ("(a) in (1, 2)", "a in (1, 2)"),
            ("(struct(a, b)) in (const struct(1, 2), const struct(3, 4))", "a = 1 and b = 2 or a = 3 and b = 4"),
            ("(struct(a, b)) not in (const struct(1, 2), const struct(3, 4))", "(a<>1 or b<>2) and (a<>3 or b<>4)"),
        ] {
            assert_eq!(parse(spelling).unwrap(), parse(plain).unwrap(), "{spelling}");
        }
    }

    #[test]
    fn malformed_filters_are_refused() {
        let deep = format!("{}a = 1{}", "(".repeat(100_000), ")".repeat(100_000));
        let (long_key, likes) = (format!("{} in (1)", "a".repeat(2000)), ["a like 'x'"; 1001].join(" or "));
        let cases =
            ["a", "a =", "a = b", "a = 'x", "(a = 1", "a = 1)", "a = 1 and", "a in ()", "a = 1.5", "a ~ 1", "-", "é"];
        let parse_all = move || {
            for filter in cases.into_iter().chain(["a = 99999999999999999999", &deep, &long_key, &likes]) {
                let message = parse(filter).unwrap_err().to_string();
                assert!(message.starts_with("Error parsing partition filter"), "{message}");
            }
        };
        std::thread::Builder::new().stack_size(crate::STACK_SIZE).spawn(parse_all).unwrap().join().unwrap();
    }
}
