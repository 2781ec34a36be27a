//! Partition names, such as `day=2024-01-02/hour=10%3A00`. A name is also the partition's default directory.

use std::fmt::Write;

use skep_idl::FastStr;
use skep_idl::hive::FieldSchema;

use crate::error::{Error, Result};

/// Stands for a null or empty value.
pub(crate) const DEFAULT_VALUE: &str = "__HIVE_DEFAULT_PARTITION__";

/// Above Hive's 767, and within what a PostgreSQL index entry holds.
pub(crate) const MAX_BYTES: usize = 2000;

pub(crate) fn make(keys: &[FieldSchema], values: &[FastStr]) -> Result<String> {
    if keys.is_empty() || keys.len() != values.len() {
        let keys: Vec<_> = keys.iter().map(key_name).collect();
        return Err(Error::InvalidArgument(format!(
            "Invalid partition key & values; keys {keys:?}, values {values:?}"
        )));
    }
    let mut name = String::new();
    for (key, value) in keys.iter().zip(values) {
        if !name.is_empty() {
            name.push('/');
        }
        escape(key_name(key), &mut name);
        name.push('=');
        escape(value, &mut name);
    }
    Ok(name)
}

/// The keys and values in a name. As in Hive, a part that is not `key=value` is passed over.
pub(crate) fn pairs(name: &str) -> impl Iterator<Item = (FastStr, FastStr)> {
    let parts = name.split('/').filter_map(|part| part.rsplit_once('='));
    parts
        .filter(|(key, value)| !key.is_empty() && !value.is_empty())
        .map(|(key, value)| (unescape(key), unescape(value)))
}

/// The values that a client's name gives for `keys`, in their order.
pub(crate) fn values(keys: &[FieldSchema], name: &str) -> Result<Vec<FastStr>> {
    check_not_empty(name)?;
    let value = |key: &FieldSchema| {
        let found = pairs(name).filter(|(given, _)| given == key_name(key)).last().map(|(_, value)| value);
        found.ok_or_else(|| Error::InvalidPartition(format!("incomplete partition name - missing {}", key_name(key))))
    };
    keys.iter().map(value).collect()
}

pub(crate) fn check_not_empty(name: &str) -> Result<()> {
    if name.is_empty() { Err(Error::InvalidArgument("Partition name is invalid. It is empty".into())) } else { Ok(()) }
}

/// Lowers the keys in a name, and leaves its values.
pub(crate) fn fold_keys(name: &str) -> String {
    let fold =
        |part: &str| part.split_once('=').map_or(part.into(), |(key, value)| format!("{}={value}", key.to_lowercase()));
    crate::name::storable(&name.split('/').map(fold).collect::<Vec<_>>().join("/"))
}

pub(crate) fn key_name(key: &FieldSchema) -> &str {
    key.name.as_deref().unwrap_or_default()
}

fn escape(text: &str, into: &mut String) {
    if text.is_empty() {
        into.push_str(DEFAULT_VALUE);
    }
    for character in text.chars() {
        if character.is_ascii_control() || "\"#%'*/:=?\\{[]^".contains(character) {
            // Writing to a string cannot fail.
            let _ = write!(into, "%{:02X}", u32::from(character));
        } else {
            into.push(character);
        }
    }
}

fn unescape(text: &str) -> FastStr {
    let mut pieces = text.split('%');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let code =
            piece.split_at_checked(2).filter(|(digits, _)| digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
        match code.and_then(|(digits, rest)| Some((u8::from_str_radix(digits, 16).ok()?, rest))) {
            Some((code, rest)) => plain.extend([char::from(code)].into_iter().chain(rest.chars())),
            None => plain.extend(["%", piece]),
        }
    }
    plain.into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::column;

    #[test]
    fn values_are_escaped_as_hive_does_and_come_back() {
        let keys = [column("a", "string"), column("b", "string")];
        let given = [FastStr::new("10:00/../%41 é}\0"), FastStr::new("x=y")];
        let name = make(&keys, &given).unwrap();
        assert_eq!(name, "a=10%3A00%2F..%2F%2541 é}%00/b=x%3Dy");
        assert_eq!(values(&keys, &name).unwrap(), given);
        assert_eq!(values(&keys, "b=%zz%/junk/a=%é").unwrap(), ["%é", "%zz%"]);
        assert_eq!(make(&keys[..1], &["".into()]).unwrap(), "a=__HIVE_DEFAULT_PARTITION__");
    }
}
