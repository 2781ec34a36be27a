//! One form for Hive's six kinds of constraint, each of which it sends as rows of its own type, one for each column.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use skep_idl::hive::{
    SqlCheckConstraint, SqlDefaultConstraint, SqlForeignKey, SqlNotNullConstraint, SqlPrimaryKey, SqlUniqueConstraint,
};
use skep_idl::{FastStr, Wire};

use crate::error::{Result, required};
use crate::name::{DatabaseName, TableName};

/// The names are stored.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub(crate) enum ConstraintKind {
    PrimaryKey,
    Unique,
    ForeignKey,
    NotNull,
    Default,
    Check,
}

/// The names of the fields are stored.
#[derive(Clone, Default, Deserialize, Serialize)]
pub(crate) struct ConstraintColumn {
    pub(crate) name: String,
    /// Its place in a key, from 1.
    pub(crate) sequence: i32,
    enable: bool,
    validate: bool,
    rely: bool,
    /// A default value or a check.
    expression: Option<String>,
    pub(crate) referenced: Option<String>,
    update_rule: i32,
    delete_rule: i32,
}

#[derive(Clone)]
pub(crate) struct Constraint {
    pub(crate) kind: ConstraintKind,
    pub(crate) name: Option<FastStr>,
    pub(crate) columns: Vec<ConstraintColumn>,
}

#[derive(Clone)]
pub(crate) struct PlacedConstraint {
    pub(crate) table: TableName,
    /// The table that a foreign key refers to, and the name of its primary key, if that is what is referred to.
    pub(crate) referenced: Option<TableName>,
    pub(crate) referenced_key: Option<String>,
    pub(crate) constraint: Constraint,
}

impl ConstraintKind {
    pub(crate) fn abbreviation(self) -> &'static str {
        match self {
            Self::PrimaryKey => "pk",
            Self::Unique => "uk",
            Self::ForeignKey => "fk",
            Self::NotNull => "nn",
            Self::Default | Self::Check => "dc",
        }
    }

    pub(crate) fn event(self) -> &'static str {
        match self {
            Self::PrimaryKey => "ADD_PRIMARYKEY",
            Self::Unique => "ADD_UNIQUECONSTRAINT",
            Self::ForeignKey => "ADD_FOREIGNKEY",
            Self::NotNull => "ADD_NOTNULLCONSTRAINT",
            Self::Default => "ADD_DEFAULTCONSTRAINT",
            Self::Check => "ADD_CHECKCONSTRAINT",
        }
    }
}

/// One of Hive's row types.
pub(crate) trait ConstraintRow: Wire {
    const KIND: ConstraintKind;
    /// A constraint of this one column. A row without a catalog is in `catalog`.
    fn into_constraint(self, catalog: Option<&str>) -> Result<PlacedConstraint>;
    fn new(placed: &PlacedConstraint, column: &ConstraintColumn) -> Self;
}

/// Joins each row to the one before it, if they are columns of the same constraint.
pub(crate) fn from_rows<Row: ConstraintRow>(
    rows: Option<Vec<Row>>,
    catalog: Option<&str>,
) -> Result<Vec<PlacedConstraint>> {
    let mut joined: Vec<PlacedConstraint> = Vec::new();
    for row in rows.into_iter().flatten() {
        let next = row.into_constraint(catalog)?;
        let continues = |last: &&mut PlacedConstraint| {
            let is_later_column = next.constraint.columns.iter().any(|column| column.sequence > 1);
            (&last.table, &last.referenced) == (&next.table, &next.referenced)
                && last.constraint.name == next.constraint.name
                && (next.constraint.name.is_some() || is_later_column || Row::KIND == ConstraintKind::PrimaryKey)
        };
        match joined.last_mut().filter(continues) {
            Some(last) => last.constraint.columns.extend(next.constraint.columns),
            None => joined.push(next),
        }
    }
    Ok(joined)
}

/// The rows of those of `constraints` that are of this kind.
pub(crate) fn rows<Row: ConstraintRow>(constraints: &[PlacedConstraint]) -> Vec<Row> {
    let of_kind = constraints.iter().filter(|placed| placed.constraint.kind == Row::KIND);
    of_kind.flat_map(|placed| placed.constraint.columns.iter().map(|column| Row::new(placed, column))).collect()
}

pub(crate) fn encoded_rows(kind: ConstraintKind, constraints: &[PlacedConstraint]) -> Bytes {
    match kind {
        ConstraintKind::PrimaryKey => rows::<SqlPrimaryKey>(constraints).to_bytes(),
        ConstraintKind::Unique => rows::<SqlUniqueConstraint>(constraints).to_bytes(),
        ConstraintKind::ForeignKey => rows::<SqlForeignKey>(constraints).to_bytes(),
        ConstraintKind::NotNull => rows::<SqlNotNullConstraint>(constraints).to_bytes(),
        ConstraintKind::Default => rows::<SqlDefaultConstraint>(constraints).to_bytes(),
        ConstraintKind::Check => rows::<SqlCheckConstraint>(constraints).to_bytes(),
    }
}

fn table_name(catalog: Option<&str>, database: &Option<FastStr>, table: &Option<FastStr>) -> Result<TableName> {
    let database = DatabaseName::in_catalog(catalog, required(database.as_deref(), "A constraint's database name")?);
    Ok(database.table(required(table.as_deref(), "A constraint's table name")?))
}

fn column_name(name: &Option<FastStr>) -> String {
    name.as_deref().unwrap_or_default().trim().to_lowercase()
}

/// `$sequence` and `$expression` are the fields that only some kinds have.
macro_rules! constraint_row {
    ($row:ty, $kind:ident, $name:ident, ($database:ident, $table:ident, $column:ident)
        $(, sequence: $sequence:ident)? $(, expression: $expression:ident)? $(, reference: $reference:ident)?) => {
        impl ConstraintRow for $row {
            const KIND: ConstraintKind = ConstraintKind::$kind;

            fn into_constraint(self, catalog: Option<&str>) -> Result<PlacedConstraint> {
                let catalog = self.cat_name.as_deref().or(catalog);
                let column = ConstraintColumn {
                    name: column_name(&self.$column),
                    enable: self.enable_cstr == Some(true),
                    validate: self.validate_cstr == Some(true),
                    rely: self.rely_cstr == Some(true),
                    $(sequence: self.$sequence.unwrap_or_default(),)?
                    $(expression: self.$expression.as_deref().map(String::from),)?
                    $(
                        referenced: Some(column_name(&self.$reference)),
                        update_rule: self.update_rule.unwrap_or_default(),
                        delete_rule: self.delete_rule.unwrap_or_default(),
                    )?
                    ..ConstraintColumn::default()
                };
                let referenced = None$(.or({
                    let _ = &self.$reference;
                    Some(table_name(catalog, &self.pktable_db, &self.pktable_name)?)
                }))?;
                let table = table_name(catalog, &self.$database, &self.$table)?;
                let constraint = Constraint { kind: Self::KIND, name: self.$name.clone(), columns: vec![column] };
                Ok(PlacedConstraint { table, referenced, referenced_key: None, constraint })
            }

            fn new(placed: &PlacedConstraint, column: &ConstraintColumn) -> Self {
                Self {
                    cat_name: Some(placed.table.database().catalog().clone()),
                    $database: Some(placed.table.database().name().clone()),
                    $table: Some(placed.table.name().clone()),
                    $column: (!column.name.is_empty()).then(|| FastStr::new(&column.name)),
                    $name: placed.constraint.name.clone(),
                    enable_cstr: Some(column.enable),
                    validate_cstr: Some(column.validate),
                    rely_cstr: Some(column.rely),
                    $($sequence: Some(column.sequence),)?
                    $($expression: column.expression.as_ref().map(FastStr::new),)?
                    $(
                        $reference: column.referenced.as_ref().map(FastStr::new),
                        pktable_db: placed.referenced.as_ref().map(|table| table.database().name().clone()),
                        pktable_name: placed.referenced.as_ref().map(|table| table.name().clone()),
                        pk_name: placed.referenced_key.as_ref().map(FastStr::new),
                        update_rule: Some(column.update_rule),
                        delete_rule: Some(column.delete_rule),
                    )?
                }
            }
        }
    };
}

constraint_row!(SqlPrimaryKey, PrimaryKey, pk_name, (table_db, table_name, column_name), sequence: key_seq);
constraint_row!(SqlUniqueConstraint, Unique, uk_name, (table_db, table_name, column_name), sequence: key_seq);
constraint_row!(SqlNotNullConstraint, NotNull, nn_name, (table_db, table_name, column_name));
constraint_row!(SqlDefaultConstraint, Default, dc_name, (table_db, table_name, column_name), expression: default_value);
constraint_row!(SqlCheckConstraint, Check, dc_name, (table_db, table_name, column_name), expression: check_expression);
constraint_row!(
    SqlForeignKey, ForeignKey, fk_name, (fktable_db, fktable_name, fkcolumn_name),
    sequence: key_seq, reference: pkcolumn_name
);
