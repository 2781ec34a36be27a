//! The wildcards of listings and of LIKE.

use regex::{Regex, RegexBuilder};

use crate::error::{Error, Result};

const MAX_BYTES: usize = 64 * 1024;
const MAX_CHOICES: usize = 2000;
/// A short regular expression can compile to megabytes, so each gets room in proportion to its length.
const COMPILED_BYTES: (usize, usize) = (128 * 1024, 256);

#[derive(Clone, Debug)]
pub(crate) struct Pattern(Option<Regex>);

impl Pattern {
    pub(crate) const ANY: Self = Self(None);

    /// A listing's pattern: alternatives between `|`, in which `*` is any text and `.` any character. Case is ignored.
    pub(crate) fn of_names(pattern: Option<&str>) -> Result<Self> {
        let Some(pattern) = pattern.map(str::trim).filter(|pattern| !matches!(*pattern, "*" | ".*")) else {
            return Ok(Self::ANY);
        };
        let choices = short(pattern)?.split('|').count();
        if choices > MAX_CHOICES {
            return Err(Error::InvalidArgument(format!("The pattern has more than {MAX_CHOICES} alternatives")));
        }
        let readings = pattern.split('|').flat_map(|choice| readings(&choice.replace(".*", "*").replace('*', ".*")));
        Self::compile(&readings.collect::<Vec<_>>().join("|"), true)
    }

    /// The operand of LIKE. Clients with Hive 4's jars send SQL's `%` and `_`; older ones send `.*` and `.`.
    pub(crate) fn of_like(pattern: &str) -> Result<Self> {
        let (pattern, any_case) = short(pattern)?.strip_prefix("(?i)").map_or((pattern, false), |rest| (rest, true));
        let mut choices = vec![from_sql(pattern)];
        // An `_` beside `.*` is a plain character, and so is a `%`.
        if pattern.contains(".*") {
            choices.clear();
        }
        if pattern.contains(".*") || !pattern.contains('%') {
            choices.extend(readings(pattern));
        }
        Self::compile(&choices.join("|"), any_case)
    }

    /// Text that every match of a LIKE begins with, in each dialect.
    pub(crate) fn start_of_like(pattern: &str) -> &str {
        let plain = pattern.find(|c| "%_.\\()[]{}^$*+?|".contains(c)).unwrap_or(pattern.len());
        let (start, rest) = pattern.split_at(plain);
        match (rest.contains('|'), rest.starts_with(['*', '?', '{'])) {
            (true, _) => "",
            // These may repeat the character before them no times.
            (_, true) => start.char_indices().last().map_or("", |(last, _)| start.split_at(last).0),
            _ => start,
        }
    }

    /// A regular expression, as Java's `matches` takes it.
    pub(crate) fn of_regex(pattern: &str) -> Result<Self> {
        // The one class of Java's that Hive's manual recommends for partition values.
        Self::compile(&short(pattern)?.replace("\\p{Print}", "[ -~]"), false)
    }

    fn compile(choices: &str, any_case: bool) -> Result<Self> {
        build(&format!("^(?:{choices})$"), any_case)
            .map(|regex| Self(Some(regex)))
            .map_err(|_| Error::InvalidArgument("The pattern is malformed, too large or too complex".into()))
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        self.0.as_ref().is_none_or(|regex| regex.is_match(text))
    }
}

fn build(regex: &str, any_case: bool) -> Result<Regex, regex::Error> {
    let room = COMPILED_BYTES.0 + COMPILED_BYTES.1 * regex.len();
    RegexBuilder::new(regex).case_insensitive(any_case).dot_matches_new_line(true).size_limit(room).build()
}

fn short(pattern: &str) -> Result<&str> {
    let too_long = || Error::InvalidArgument(format!("The pattern is longer than {MAX_BYTES} bytes"));
    Some(pattern).filter(|pattern| pattern.len() <= MAX_BYTES).ok_or_else(too_long)
}

/// Hive hands a pattern to SQL, where only `.` and `.*` are special, or to Java, which takes a regular expression.
/// Which of them depends on its version and its database, so both count.
fn readings(pattern: &str) -> Vec<String> {
    let escape = |literal: &str| literal.split('.').map(regex::escape).collect::<Vec<_>>().join(".");
    let plain = pattern.split(".*").map(escape).collect::<Vec<_>>().join(".*");
    let is_regex =
        plain != pattern && [pattern, &format!("(?:{pattern})")].iter().all(|regex| build(regex, true).is_ok());
    is_regex.then(|| format!("(?:{pattern})")).into_iter().chain([plain]).collect()
}

fn from_sql(pattern: &str) -> String {
    let mut regex = String::new();
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        match character {
            '%' => regex.push_str(".*"),
            '_' => regex.push('.'),
            '\\' => regex.push_str(&regex::escape(&characters.next().unwrap_or('\\').to_string())),
            _ => regex.push_str(&regex::escape(&character.to_string())),
        }
    }
    regex
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAMES: [&str; 6] = ["sales", "sales_eu", "salesxeu", "a+b", "aab", "x(1"];

    fn matching(pattern: Result<Pattern>) -> Vec<&'static str> {
        let pattern = pattern.unwrap();
        NAMES.into_iter().filter(|name| pattern.matches(name)).collect()
    }

    #[test]
    fn listings_take_stars_alternatives_and_any_case() {
        let names = |pattern| matching(Pattern::of_names(Some(pattern)));
        assert_eq!(names("SALES*"), ["sales", "sales_eu", "salesxeu"]);
        assert_eq!(names("sales.*"), ["sales", "sales_eu", "salesxeu"]);
        assert_eq!(names("sales_eu|aab"), ["sales_eu", "aab"]);
        assert_eq!(names("a+b"), ["a+b", "aab"]);
        assert_eq!(names("x(*"), ["x(1"]);
        assert_eq!(names("sale"), [""; 0]);
        assert_eq!(names(""), [""; 0]);
    }

    #[test]
    fn like_takes_both_dialects() {
        let like = |pattern| matching(Pattern::of_like(pattern));
        assert_eq!(like("%eu"), ["sales_eu", "salesxeu"]);
        assert_eq!(like(".*_eu"), ["sales_eu"]);
        assert_eq!(like("sales_eu"), ["sales_eu", "salesxeu"]);
        assert_eq!(like("sales\\_%"), ["sales_eu"]);
        assert_eq!(like("SALES"), [""; 0]);
        assert_eq!(like("(?i)SALES"), ["sales"]);
    }
}
