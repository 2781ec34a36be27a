//! Filters on a database's tables.

use skep_idl::hive::Table;

use super::{Comparison, Filter, Literal, Operator, parse};
use crate::error::{Error, Result};
use crate::pattern::Pattern;
use crate::table_facts::TableFacts;

enum Field {
    Name,
    Type,
    Owner,
    Parameter(String),
}

enum Condition {
    Compare(Field, Operator, String),
    Like(Field, Pattern),
    LastAccess(Operator, i64),
}

pub(crate) struct TableFilter {
    filter: Filter<Condition>,
    /// The parameters that it reads.
    pub(crate) parameters: Vec<String>,
}

impl TableFilter {
    pub(crate) fn parse(filter: &str) -> Result<Self> {
        let mut parameters = Vec::new();
        let filter = parse(filter)?.bind(&mut |comparison| condition(comparison, &mut parameters))?;
        Ok(Self { filter, parameters })
    }

    pub(crate) fn accepts(&self, table: &Table) -> bool {
        let text = |field: &Field| match field {
            Field::Name => table.table_name.as_deref(),
            Field::Type => table.table_type.as_deref(),
            Field::Owner => table.owner.as_deref(),
            Field::Parameter(key) => table.parameter(key).map(|value| value.as_str()),
        };
        self.filter.holds(&|condition| match condition {
            Condition::Compare(field, operator, value) => {
                text(field).is_some_and(|text| operator.accepts(text.cmp(value)))
            }
            Condition::Like(field, pattern) => text(field).is_some_and(|text| pattern.matches(text)),
            Condition::LastAccess(operator, time) => {
                operator.accepts(i64::from(table.last_access_time.unwrap_or_default()).cmp(time))
            }
        })
    }
}

fn condition(Comparison { key, operator, value }: Comparison, parameters: &mut Vec<String>) -> Result<Condition> {
    let refuse = |reason: &str| Err(Error::InvalidArgument(format!("{reason}: {key}")));
    let is_like = matches!(operator, Operator::Like | Operator::LikedBy);
    let field = match key.strip_prefix("hive_filter_field_").unwrap_or_default() {
        "tableName__" => Field::Name,
        "tableType__" => Field::Type,
        "owner__" => Field::Owner,
        "last_access__" => {
            return match value {
                Literal::Integer(time) if !is_like => Ok(Condition::LastAccess(operator, time)),
                _ => refuse("The last access time can only be compared with an integer"),
            };
        }
        other => match other.strip_prefix("params__") {
            Some(_) if !is_like && !matches!(operator, Operator::Equal | Operator::NotEqual) => {
                return refuse("Only =, !=, <> and LIKE are supported for a parameter");
            }
            Some(parameter) => {
                parameters.push(parameter.into());
                Field::Parameter(parameter.into())
            }
            None => return refuse("Invalid key name in filter"),
        },
    };
    let value = match value {
        Literal::Text(text) | Literal::Time(text) => text,
        Literal::Integer(number) => number.to_string(),
    };
    match operator {
        Operator::LikedBy => refuse("Value should be on the RHS for LIKE operator"),
        Operator::Like => Ok(Condition::Like(field, Pattern::of_like(&value)?)),
        _ => Ok(Condition::Compare(field, operator, value)),
    }
}
