//! Hive's filter language. Tables and partitions share its grammar, and each gives the keys their meaning.

mod lexer;
mod parser;
pub(crate) mod partitions;
mod ranges;
pub(crate) mod tables;

use std::cmp::Ordering;

use parser::parse;

use crate::error::Result;

/// Conditions joined by AND and OR. BETWEEN and IN are spelled out, so there is no negation.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Filter<Condition = Comparison> {
    All(Vec<Self>),
    Any(Vec<Self>),
    Is(Condition),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Comparison {
    pub(crate) key: String,
    pub(crate) operator: Operator,
    pub(crate) value: Literal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Like,
    /// The literal comes first, so the key's value is the pattern.
    LikedBy,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Literal {
    Text(String),
    Integer(i64),
    /// A date or a timestamp, as it was written.
    Time(String),
}

impl Operator {
    /// Whether a key that compares so with the literal passes. The two LIKEs do not compare.
    pub(crate) fn accepts(self, ordering: Ordering) -> bool {
        match self {
            Self::Equal => ordering.is_eq(),
            Self::NotEqual => ordering.is_ne(),
            Self::Less => ordering.is_lt(),
            Self::LessOrEqual => ordering.is_le(),
            Self::Greater => ordering.is_gt(),
            Self::GreaterOrEqual => ordering.is_ge(),
            Self::Like | Self::LikedBy => false,
        }
    }

    fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
            Self::Like => Self::LikedBy,
            Self::LikedBy => Self::Like,
            Self::Equal | Self::NotEqual => self,
        }
    }
}

impl<Condition> Filter<Condition> {
    pub(crate) fn bind<Bound>(self, bind: &mut impl FnMut(Condition) -> Result<Bound>) -> Result<Filter<Bound>> {
        let mut each = |parts: Vec<Self>| parts.into_iter().map(|part| part.bind(bind)).collect::<Result<_>>();
        Ok(match self {
            Self::All(parts) => Filter::All(each(parts)?),
            Self::Any(parts) => Filter::Any(each(parts)?),
            Self::Is(condition) => Filter::Is(bind(condition)?),
        })
    }

    pub(crate) fn holds(&self, test: &impl Fn(&Condition) -> bool) -> bool {
        match self {
            Self::All(parts) => parts.iter().all(|part| part.holds(test)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(test)),
            Self::Is(condition) => test(condition),
        }
    }
}
