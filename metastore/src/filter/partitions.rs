//! Filters on a table's partitions.

use skep_idl::FastStr;
use skep_idl::hive::FieldSchema;

use super::ranges::{self, Range};
use super::{Comparison, Filter, Literal, Operator, parse};
use crate::error::{Error, Result};
use crate::partition_name::{self, DEFAULT_VALUE, key_name};
use crate::partition_value::{AFTER_ALL, KeyType, Value, text_prefix};
use crate::pattern::Pattern;

enum Test {
    /// By the key's type. A null passes no comparison.
    Compare(Operator, Value),
    /// By spelling.
    Spelled(Operator, FastStr),
    /// With the text that every match begins with.
    Like(Pattern, String),
    LikedBy(String),
}

struct Condition {
    key: usize,
    test: Test,
}

pub(crate) struct PartitionFilter {
    types: Vec<KeyType>,
    filter: Filter<Condition>,
}

impl PartitionFilter {
    pub(crate) fn parse(keys: &[FieldSchema], filter: &str) -> Result<Self> {
        let filter = parse(filter)?.bind(&mut |comparison| condition(keys, comparison))?;
        Ok(Self { types: keys.iter().map(KeyType::of).collect(), filter })
    }

    /// Values for the leading keys, of which an empty one matches anything.
    pub(crate) fn of_values(keys: &[FieldSchema], values: &[FastStr]) -> Result<Self> {
        if values.is_empty() || values.len() > keys.len() {
            let message =
                format!("Incorrect number of partition values. numPartKeys={}, part_val={values:?}", keys.len());
            return Err(Error::InvalidArgument(message));
        }
        let given = values.iter().enumerate().filter(|(_, value)| !value.is_empty());
        let conditions = given
            .map(|(key, value)| Filter::Is(Condition { key, test: Test::Spelled(Operator::Equal, value.clone()) }));
        Ok(Self { types: keys.iter().map(KeyType::of).collect(), filter: Filter::All(conditions.collect()) })
    }

    pub(crate) fn accepts(&self, name: &str) -> bool {
        let texts: Vec<FastStr> = partition_name::pairs(name).map(|(_, text)| text).collect();
        let values: Vec<Value> = self.types.iter().zip(&texts).map(|(kind, text)| kind.read(text)).collect();
        self.filter.holds(&|Condition { key, test }| {
            texts.get(*key).zip(values.get(*key)).is_some_and(|(text, value)| match test {
                Test::Compare(operator, wanted) => *value != Value::Null && operator.accepts(value.cmp(wanted)),
                Test::Spelled(operator, wanted) => operator.accepts(text.cmp(wanted)),
                Test::Like(pattern, _) => pattern.matches(text),
                Test::LikedBy(subject) => Pattern::of_like(text).is_ok_and(|pattern| pattern.matches(subject)),
            })
        })
    }

    /// Ranges of encoded values that hold every match, or `None` if the filter does not bound the first key.
    pub(crate) fn ranges(&self) -> Option<Vec<Range>> {
        let bounds = |(key, kind): (usize, &KeyType)| {
            ranges::of(&self.filter, &|condition| (condition.key == key).then(|| bounds(*kind, &condition.test))?)
        };
        ranges::of_tuple(self.types.iter().enumerate().map(bounds))
    }
}

fn bounds(kind: KeyType, test: &Test) -> Option<Range> {
    // Between whole numbers, a strict bound is an inclusive one on the neighbour.
    let next = |value: &Value, step: i128| match value {
        Value::Number(number) => Value::Number(number + step).encoded(),
        other => other.encoded(),
    };
    let (least, most) = (vec![1], vec![AFTER_ALL]);
    match test {
        Test::Compare(Operator::Equal, value) => Some((value.encoded(), value.encoded())),
        Test::Compare(Operator::Less, value) => Some((least, next(value, -1))),
        Test::Compare(Operator::LessOrEqual, value) => Some((least, value.encoded())),
        Test::Compare(Operator::Greater, value) => Some((next(value, 1), most)),
        Test::Compare(Operator::GreaterOrEqual, value) => Some((value.encoded(), most)),
        Test::Spelled(Operator::Equal, text) => Some((kind.read(text).encoded(), kind.read(text).encoded())),
        Test::Like(_, start) if !start.is_empty() => Some((text_prefix(start), [text_prefix(start), most].concat())),
        _ => None,
    }
}

fn condition(keys: &[FieldSchema], Comparison { key: name, operator, value }: Comparison) -> Result<Condition> {
    let found = keys.iter().enumerate().find(|(_, key)| key_name(key) == name.to_lowercase());
    let unknown = || Error::InvalidArgument(format!("Specified key <{name}> is not a partitioning key for the table"));
    let (key, kind) = found.map(|(index, key)| (index, KeyType::of(key))).ok_or_else(unknown)?;
    let test = match (kind, operator, value) {
        (KeyType::Text, Operator::Like, Literal::Text(pattern)) => {
            Some(Test::Like(Pattern::of_like(&pattern)?, Pattern::start_of_like(&pattern).into()))
        }
        (KeyType::Text, Operator::LikedBy, Literal::Text(subject)) => Some(Test::LikedBy(subject)),
        (_, Operator::Like | Operator::LikedBy, _) => None,
        (KeyType::Text, _, Literal::Text(text) | Literal::Time(text)) => {
            Some(Test::Compare(operator, Value::Text(text)))
        }
        (_, _, Literal::Text(text)) if text == DEFAULT_VALUE => Some(Test::Spelled(operator, text.into())),
        (KeyType::Integer, _, Literal::Integer(number)) => Some(Test::Compare(operator, Value::Number(number.into()))),
        (KeyType::Date | KeyType::Timestamp, _, Literal::Text(text) | Literal::Time(text)) => {
            Some(kind.read(&text)).filter(|time| *time != Value::Null).map(|time| Test::Compare(operator, time))
        }
        _ => None,
    };
    let unsupported = || {
        Error::InvalidArgument(format!(
            "Filtering is supported only on partition keys of type string, or integral, date and timestamp types, \
             with a value of the key's type: {name}"
        ))
    };
    Ok(Condition { key, test: test.ok_or_else(unsupported)? })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::partition_value::{sort_key, within_table};
    use crate::testing::column;

    /// The names that pass, after checking that the ranges hold each of them, and how many names the ranges hold.
    fn select(filter: &str) -> (usize, usize) {
        let keys = [column("n", "int"), column("s", "string"), column("d", "date")];
        let filter = PartitionFilter::parse(&keys, filter).unwrap();
        let (mut passed, mut read) = (0, 0);
        for n in (-10..20).map(|n| n.to_string()).chain([DEFAULT_VALUE.into()]) {
            for rest in ["s=a/d=2020-01-01", "s=ab/d=2020-01-01", "s=b/d=2020-01-01", "s=b/d=2020-02-01"] {
                let name = format!("n={n}/{rest}");
                let key = sort_key(7, &filter.types, &name);
                let holds =
                    |(low, high): &Range| within_table(7, low.clone()) <= key && key <= within_table(7, high.clone());
                let is_read = filter.ranges().is_none_or(|ranges| ranges.iter().any(holds));
                assert!(is_read || !filter.accepts(&name), "{name}");
                passed += usize::from(filter.accepts(&name));
                read += usize::from(is_read);
            }
        }
        (passed, read)
    }

    #[test]
    fn leading_keys_bound_what_is_read() {
        assert_eq!(select("n > 8 and n < 11"), (8, 8));
        assert_eq!(select("n < -8 or n >= 19"), (12, 12));
        assert_eq!(select("n in (1, 2) and s = 'b'"), (4, 4));
        assert_eq!(select("n = 1 and s = 'b' and d > 2020-01-01"), (1, 1));
        assert_eq!(select("n = 1 and s like 'a%'"), (2, 2));
        assert_eq!(select("n = 1 and s like 'ab?'"), (2, 2));
        assert_eq!(select("n = '__HIVE_DEFAULT_PARTITION__'"), (4, 4));
        assert_eq!(select("n = 1 and n = 2"), (0, 0));
    }

    #[test]
    fn other_filters_read_more_and_still_match_exactly() {
        assert_eq!(select("n != 0"), (116, 124));
        assert_eq!(select("s like '.*b' or n = 1"), (94, 124));
        assert_eq!(select("n >= 18 and d = '2020-02-01'"), (2, 8));
        assert_eq!(select("n = 1 and s = 'a' or n = 2 and s = 'ab'"), (2, 4));
    }
}
