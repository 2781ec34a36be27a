//! The XML files in which a Hadoop site keeps its settings.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

/// Hadoop's own limit on substitutions in one value. It also ends a cycle of includes.
const MAX_DEPTH: usize = 20;

pub(super) type Properties = BTreeMap<String, String>;

#[derive(Deserialize)]
struct Document {
    #[serde(rename = "$value", default)]
    entries: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Entry {
    Property(Property),
    Include(Include),
    Configuration(Document),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Property {
    name: Option<String>,
    value: Option<String>,
}

#[derive(Deserialize)]
struct Include {
    #[serde(rename = "@href")]
    href: String,
    fallback: Option<serde::de::IgnoredAny>,
}

/// Reads `core-site.xml`, then `hdfs-site.xml`. Either may be missing.
pub(super) fn read(directory: &Path) -> Result<Properties, String> {
    std::fs::read_dir(directory).map_err(|error| error.to_string())?;
    let mut raw = Properties::new();
    for file in ["core-site.xml", "hdfs-site.xml"].map(|name| directory.join(name)) {
        if file.exists() {
            read_file(&file, 0, &mut raw)?;
        }
    }
    Ok(raw.iter().map(|(name, value)| (name.clone(), substituted(value, &raw))).collect())
}

fn read_file(file: &Path, depth: usize, properties: &mut Properties) -> Result<(), String> {
    let failed = |reason: &dyn std::fmt::Display| format!("{}: {reason}", file.display());
    if depth > MAX_DEPTH {
        return Err(failed(&"it includes itself"));
    }
    let text = std::fs::read_to_string(file).map_err(|error| failed(&error))?;
    let document: Document = quick_xml::de::from_str(&text).map_err(|error| failed(&error))?;
    let mut pending: Vec<Entry> = document.entries.into_iter().rev().collect();
    while let Some(entry) = pending.pop() {
        match entry {
            Entry::Property(Property { name: Some(name), value: Some(value) }) if !value.trim().is_empty() => {
                properties.insert(name.trim().into(), value.trim().into());
            }
            Entry::Include(Include { href, fallback }) => {
                let included = file.with_file_name("").join(href.strip_prefix("file:").unwrap_or(&href));
                if fallback.is_none() || included.exists() {
                    read_file(&included, depth + 1, properties)?;
                }
            }
            Entry::Configuration(inner) => pending.extend(inner.entries.into_iter().rev()),
            Entry::Property(_) | Entry::Other => {}
        }
    }
    Ok(())
}

/// Replaces `${property}` and `${env.VARIABLE}`. One that is unknown stays, as in Hadoop.
fn substituted(value: &str, properties: &Properties) -> String {
    let replace_first = |value: &str| {
        let (before, rest) = value.split_once("${")?;
        let (name, after) = rest.split_once('}')?;
        let replacement = match name.strip_prefix("env.") {
            Some(variable) => std::env::var(variable).ok()?,
            None => properties.get(name)?.clone(),
        };
        Some(format!("{before}{replacement}{after}"))
    };
    std::iter::successors(Some(value.to_owned()), |value| replace_first(value))
        .take(MAX_DEPTH)
        .last()
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn site(files: &[(&str, &str)]) -> Result<Properties, String> {
        let directory = tempfile::tempdir().unwrap();
        for (name, body) in files {
            let text = format!(
                r#"<?xml version="1.0"?><?xml-stylesheet type="text/xsl" href="configuration.xsl"?>
                <configuration xmlns:xi="http://www.w3.org/2001/XInclude"><!-- a note -->{body}</configuration>"#
            );
            std::fs::write(directory.path().join(name), text).unwrap();
        }
        read(directory.path())
    }

    #[test]
    fn later_values_win_and_variables_and_includes_are_followed() {
        let core = "<property><name>a</name><value>old</value></property>
            <property><name>host</name><value> nn1 </value><description>x <b>y</b></description></property>
            <xi:include href='more.xml'/>
            <xi:include href='absent.xml'><xi:fallback/></xi:include>
            <property><name>empty</name><value/></property>";
        let more = "<property><name>loop</name><value>${loop}</value></property>";
        let hdfs = "<property><name>a</name><value>${host}:8020 &amp; ${unknown}</value><final>true</final></property>";
        let found = site(&[("core-site.xml", core), ("more.xml", more), ("hdfs-site.xml", hdfs)]).unwrap();
        let expected = [("a", "nn1:8020 & ${unknown}"), ("host", "nn1"), ("loop", "${loop}")];
        assert_eq!(found, expected.map(|(name, value)| (name.into(), value.into())).into());
    }

    #[test]
    fn a_broken_file_is_named() {
        for body in ["<property>", "<xi:include href='core-site.xml'/>"] {
            assert!(site(&[("core-site.xml", body)]).unwrap_err().contains("core-site.xml: "), "{body}");
        }
        assert!(site(&[("core-site.xml", "<xi:include href='absent.xml'/>")]).unwrap_err().contains("absent.xml"));
        assert!(site(&[("core-site.xml", "")]).unwrap().is_empty());
    }
}
