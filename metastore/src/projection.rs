//! Cuts tables and partitions down to the fields that a client asks for.

use std::cell::RefCell;
use std::collections::BTreeSet;

use skep_idl::FastStr;
use skep_idl::hive::{FieldSchema, Order, Partition, SerDeInfo, SkewedInfo, StorageDescriptor, Table};

use crate::error::{Error, Result};
use crate::pattern::Pattern;

/// Which parameters to keep, by LIKE patterns on their keys.
pub(crate) struct ParameterChoice {
    include: Option<Pattern>,
    exclude: Option<Pattern>,
}

impl ParameterChoice {
    /// Gives `None` if all are kept.
    pub(crate) fn new(include: &Option<FastStr>, exclude: &Option<FastStr>) -> Result<Option<Self>> {
        let pattern =
            |text: &Option<FastStr>| text.as_deref().filter(|text| !text.is_empty()).map(Pattern::of_like).transpose();
        let choice = Self { include: pattern(include)?, exclude: pattern(exclude)? };
        Ok((choice.include.is_some() || choice.exclude.is_some()).then_some(choice))
    }

    pub(crate) fn apply(&self, partition: &mut Partition) {
        let keeps = |key: &str| {
            self.include.as_ref().is_none_or(|pattern| pattern.matches(key))
                && !self.exclude.as_ref().is_some_and(|pattern| pattern.matches(key))
        };
        partition.parameters.iter_mut().for_each(|parameters| parameters.retain(|key, _| keeps(key)));
    }
}

/// Dotted paths such as `sd.cols.name`. A path stands for all that lies below it.
pub(crate) struct Projection {
    paths: BTreeSet<FastStr>,
    /// The paths that have turned out to name something.
    known: RefCell<BTreeSet<FastStr>>,
}

/// Builds `$type` from those fields of `$from` whose path is wanted.
macro_rules! wanted {
    ($projection:expr, $from:expr, $type:ident { $($field:ident: $path:literal),* $(; $($other:ident: $value:expr),*)? }) => {
        {
#[allow(clippy::needless_update, reason = "some types have no other fields")]
let projected = $type {
            $($field: if $projection.wants($path) { $from.$field } else { None },)*
            $($($other: $value,)*)?
            ..Default::default()
        };
projected
}
    };
}

impl Projection {
    /// Gives `None` if every field is wanted.
    pub(crate) fn of_partitions(paths: Option<Vec<FastStr>>) -> Result<Option<Self>> {
        Self::checked(paths, |projection| {
            drop(projection.partition(Partition { sd: Some(whole_descriptor()), ..Partition::default() }))
        })
    }

    /// Gives `None` if every field is wanted. As in Hive, asking for a list or a map gets the whole table.
    pub(crate) fn of_tables(paths: Option<Vec<FastStr>>) -> Result<Option<Self>> {
        let whole = || Table {
            sd: Some(whole_descriptor()),
            partition_keys: Some(vec![FieldSchema::default()]),
            ..Table::default()
        };
        let projection = Self::checked(paths, |projection| drop(projection.table(whole())))?;
        let collections = [
            "parameters",
            "partitionKeys",
            "sd.cols",
            "sd.bucketCols",
            "sd.sortCols",
            "sd.parameters",
            "sd.skewedInfo",
            "sd.serdeInfo.parameters",
        ];
        Ok(projection.filter(|projection| !collections.iter().any(|path| projection.wants_part_of(path))))
    }

    pub(crate) fn partition(&self, from: Partition) -> Partition {
        wanted!(self, from, Partition {
            values: "values", db_name: "dbName", table_name: "tableName", cat_name: "catName", create_time: "createTime",
            last_access_time: "lastAccessTime", parameters: "parameters", write_id: "writeId";
            sd: from.sd.filter(|_| self.wants_part_of("sd")).map(|sd| self.descriptor(sd))
        })
    }

    pub(crate) fn table(&self, from: Table) -> Table {
        let key = |key: FieldSchema| {
            wanted!(
                self,
                key,
                FieldSchema {
                    name: "partitionKeys.name",
                    r#type: "partitionKeys.type",
                    comment: "partitionKeys.comment"
                }
            )
        };
        let mut table = wanted!(self, from, Table {
            id: "id", table_name: "tableName", db_name: "dbName", cat_name: "catName", owner: "owner", owner_type: "ownerType",
            create_time: "createTime", last_access_time: "lastAccessTime", retention: "retention", parameters: "parameters",
            view_original_text: "viewOriginalText", view_expanded_text: "viewExpandedText", rewrite_enabled: "rewriteEnabled",
            table_type: "tableType", write_id: "writeId";
            partition_keys: self.each("partitionKeys", from.partition_keys, key),
            sd: from.sd.filter(|_| self.wants_part_of("sd")).map(|sd| self.descriptor(sd))
        });
        // Java cannot leave these out.
        for number in [&mut table.create_time, &mut table.last_access_time, &mut table.retention] {
            number.get_or_insert(0);
        }
        table
    }

    fn descriptor(&self, from: StorageDescriptor) -> StorageDescriptor {
        let column = |column: FieldSchema| {
            wanted!(
                self,
                column,
                FieldSchema { name: "sd.cols.name", r#type: "sd.cols.type", comment: "sd.cols.comment" }
            )
        };
        let order = |order: Order| wanted!(self, order, Order { col: "sd.sortCols.col", order: "sd.sortCols.order" });
        let serde = |serde: SerDeInfo| {
            wanted!(
                self,
                serde,
                SerDeInfo {
                    name: "sd.serdeInfo.name",
                    serialization_lib: "sd.serdeInfo.serializationLib",
                    parameters: "sd.serdeInfo.parameters",
                    description: "sd.serdeInfo.description",
                    serializer_class: "sd.serdeInfo.serializerClass",
                    deserializer_class: "sd.serdeInfo.deserializerClass",
                    serde_type: "sd.serdeInfo.serdeType"
                }
            )
        };
        let skew = |skew: SkewedInfo| {
            wanted!(
                self,
                skew,
                SkewedInfo {
                    skewed_col_names: "sd.skewedInfo.skewedColNames",
                    skewed_col_values: "sd.skewedInfo.skewedColValues",
                    skewed_col_value_location_maps: "sd.skewedInfo.skewedColValueLocationMaps"
                }
            )
        };
        let sd = wanted!(self, from, StorageDescriptor {
            location: "sd.location", input_format: "sd.inputFormat", output_format: "sd.outputFormat", compressed: "sd.compressed",
            num_buckets: "sd.numBuckets", bucket_cols: "sd.bucketCols", parameters: "sd.parameters",
            stored_as_sub_directories: "sd.storedAsSubDirectories";
            cols: self.each("sd.cols", from.cols, column),
            sort_cols: self.each("sd.sortCols", from.sort_cols, order),
            serde_info: from.serde_info.filter(|_| self.wants_part_of("sd.serdeInfo")).map(serde),
            skewed_info: from.skewed_info.filter(|_| self.wants_part_of("sd.skewedInfo")).map(skew)
        });
        // Java cannot leave these out.
        StorageDescriptor { compressed: sd.compressed.or(Some(false)), num_buckets: sd.num_buckets.or(Some(0)), ..sd }
    }

    /// `rehearse` projects an object that has every part, which shows the paths that exist.
    fn checked(paths: Option<Vec<FastStr>>, rehearse: impl Fn(&Self)) -> Result<Option<Self>> {
        let projection = Self { paths: paths.into_iter().flatten().collect(), known: RefCell::default() };
        rehearse(&projection);
        if let Some(unknown) = projection.paths.difference(&projection.known.borrow()).next() {
            return Err(Error::InvalidArgument(format!("Invalid fields in the projection spec: {unknown}")));
        }
        Ok((!projection.paths.is_empty()).then_some(projection))
    }

    fn each<T>(&self, path: &str, items: Option<Vec<T>>, project: impl Fn(T) -> T) -> Option<Vec<T>> {
        items.filter(|_| self.wants_part_of(path)).map(|items| items.into_iter().map(project).collect())
    }

    fn wants(&self, path: &str) -> bool {
        let above = path.match_indices('.').filter_map(|(dot, _)| path.get(..dot));
        let given: Vec<_> = above.chain([path]).filter_map(|path| self.paths.get(path)).collect();
        self.known.borrow_mut().extend(given.iter().copied().cloned());
        !given.is_empty()
    }

    fn wants_part_of(&self, path: &str) -> bool {
        self.wants(path)
            || self.paths.iter().any(|given| given.strip_prefix(path).is_some_and(|rest| rest.starts_with('.')))
    }
}

fn whole_descriptor() -> StorageDescriptor {
    StorageDescriptor {
        cols: Some(vec![FieldSchema::default()]),
        sort_cols: Some(vec![Order::default()]),
        serde_info: Some(SerDeInfo::default()),
        skewed_info: Some(SkewedInfo::default()),
        ..StorageDescriptor::default()
    }
}
