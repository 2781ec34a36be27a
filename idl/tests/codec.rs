//! The reader, the scanner and the generated types, on bytes that are spelled out by hand.
#![cfg(test)]

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use skep_idl::hive::{
    CheckLockRequest, Database, FieldSchema, GetTableRequest, Partition, PrincipalType, RequestPartsSpec, SkewedInfo,
    StorageDescriptor, Table,
};
use skep_idl::{Call, Exception, FastStr, MessageHeader, Reader, Scanner, Wire, calls};

const I32: u8 = 8;
const I64: u8 = 10;
const STRING: u8 = 11;
const STRUCT: u8 = 12;
const MAP: u8 = 13;
const SET: u8 = 14;
const LIST: u8 = 15;
const MAX_DEPTH: usize = 64;
const ROOMY: usize = 1 << 20;

fn string(text: &[u8]) -> Vec<u8> {
    [&i32::try_from(text.len()).unwrap().to_be_bytes(), text].concat()
}

fn field(kind: u8, id: i16, value: &[u8]) -> Vec<u8> {
    [&[kind][..], &id.to_be_bytes(), value].concat()
}

fn structure(fields: &[Vec<u8>]) -> Vec<u8> {
    [fields.concat(), vec![0]].concat()
}

fn container(kinds: &[u8], count: i32, elements: &[u8]) -> Vec<u8> {
    [kinds, &count.to_be_bytes(), elements].concat()
}

fn message(name: &[u8], arguments: &[u8]) -> Vec<u8> {
    [&[0x80, 1, 0, 1][..], &string(name), &7_i32.to_be_bytes(), arguments].concat()
}

/// A struct that, counting itself, nests `depth` deep through an unknown field.
fn nested(depth: usize) -> Vec<u8> {
    [field(STRUCT, 99, &[]).repeat(depth - 1), vec![0; depth]].concat()
}

fn every_kind_of_field() -> Vec<u8> {
    let inner = structure(&[field(STRING, 1, &string(b"x"))]);
    structure(&[
        field(2, 90, &[1]),
        field(3, 91, &[1]),
        field(4, 92, &[1; 8]),
        field(6, 93, &[1; 2]),
        field(I32, 94, &[1; 4]),
        field(I64, 95, &[1; 8]),
        field(16, 96, &[1; 16]),
        field(LIST, 97, &container(&[STRUCT], 2, &inner.repeat(2))),
        field(SET, 98, &container(&[I32], 1, &[1; 4])),
        field(MAP, 99, &container(&[STRING, I64], 2, &[string(b"k"), vec![1; 8]].concat().repeat(2))),
        field(MAP, -1, &container(&[0, 0], 0, &[])),
        field(STRING, 1, &string(b"last")),
    ])
}

fn decode<T: Wire>(bytes: Vec<u8>) -> T {
    T::from_bytes(bytes.into()).unwrap()
}

#[track_caller]
fn assert_refused<T: Wire>(bytes: Vec<u8>, expected: &str) {
    let error = T::from_bytes(bytes.into()).err().expect("it was decoded").to_string();
    assert!(error.contains(expected), "{error}");
}

#[track_caller]
fn assert_scan_fails(bytes: &[u8], expected: &str) {
    let error = Scanner::new(ROOMY).scan(bytes).unwrap_err().to_string();
    assert!(error.contains(expected), "{error}");
}

fn table() -> Table {
    let column = |n| FieldSchema { name: Some(format!("c{n}").into()), r#type: Some("int".into()), comment: None };
    let skew = BTreeMap::from([(vec!["a".into(), "b".into()], "file:/skew".into())]);
    Table {
        table_name: Some("täble".into()),
        parameters: Some(BTreeMap::from([("z".into(), "".into()), ("a".into(), "1".into())])),
        sd: Some(StorageDescriptor {
            cols: Some((0..3).map(column).collect()),
            skewed_info: Some(SkewedInfo { skewed_col_value_location_maps: Some(skew), ..Default::default() }),
            ..Default::default()
        }),
        ..Default::default()
    }
}

#[test]
fn a_struct_has_the_protocols_bytes() {
    let column = FieldSchema { name: Some("a".into()), r#type: None, comment: Some("".into()) };
    let bytes = vec![11, 0, 1, 0, 0, 0, 1, b'a', 11, 0, 3, 0, 0, 0, 0, 0];
    assert_eq!(column.to_bytes(), bytes);
    assert_eq!(decode::<FieldSchema>(bytes), column);
}

#[test]
fn values_survive_a_round_trip() {
    assert_eq!(Table::from_bytes(table().to_bytes()), Ok(table()));
    assert_eq!((-1.5_f64).to_bytes(), [0xbf, 0xf8, 0, 0, 0, 0, 0, 0][..]);
    assert_eq!(decode::<i16>(vec![0xff, 0xfe]), -2);
    assert_eq!(decode::<Bytes>(string(&[0xff])), [0xff][..]);
}

#[test]
fn maps_and_sets_are_written_in_order() {
    let entries = |keys: [&[u8]; 2]| container(&[STRING, STRING], 2, &keys.map(|key| string(key).repeat(2)).concat());
    assert_eq!(decode::<BTreeMap<FastStr, FastStr>>(entries([b"b", b"a"])).to_bytes(), entries([b"a", b"b"]));
    assert_eq!(decode::<BTreeSet<i8>>(container(&[3], 2, &[2, 1])).to_bytes(), container(&[3], 2, &[1, 2]));
}

#[test]
fn an_absent_field_is_none_or_its_default() {
    let table: Table = decode(structure(&[]));
    assert_eq!((table.table_name, table.write_id, table.owner_type), (None, Some(-1), Some(PrincipalType::USER)));
    assert_eq!(decode::<calls::GetTable>(structure(&[])).dbname, None);
}

#[test]
fn an_unknown_enum_value_is_kept() {
    let bytes = structure(&[field(I32, 7, &77_i32.to_be_bytes())]);
    assert_eq!(decode::<Database>(bytes.clone()).to_bytes(), bytes);
}

#[test]
fn unknown_fields_of_every_type_are_skipped() {
    assert_eq!(decode::<FieldSchema>(every_kind_of_field()).name.as_deref(), Some("last"));
}

#[test]
fn a_field_of_another_type_is_skipped() {
    let from_hive_2 = structure(&[field(STRING, 16, &string(b"hive")), field(STRING, 1, &string(b"t"))]);
    let table: Table = decode(from_hive_2);
    assert_eq!((table.creation_metadata, table.table_name.as_deref()), (None, Some("t")));
}

#[test]
fn a_required_field_must_be_there_with_its_type() {
    assert_refused::<GetTableRequest>(structure(&[field(STRING, 1, &string(b"d"))]), "GetTableRequest.tblName");
    assert_refused::<CheckLockRequest>(structure(&[field(I32, 1, &[0; 4])]), "CheckLockRequest.lockid");
}

#[test]
fn a_union_has_exactly_one_field() {
    let empty_list = |id, kind| field(LIST, id, &container(&[kind], 0, &[]));
    assert_eq!(decode::<RequestPartsSpec>(structure(&[empty_list(1, STRING)])), RequestPartsSpec::Names(Vec::new()));
    assert_refused::<RequestPartsSpec>(structure(&[]), "no field");
    assert_refused::<RequestPartsSpec>(structure(&[field(I32, 1, &[0; 4])]), "no field");
    assert_refused::<RequestPartsSpec>(structure(&[empty_list(1, STRING), empty_list(2, STRUCT)]), "more than one");
}

#[test]
fn sizes_are_checked_against_the_bytes_that_remain() {
    assert_refused::<FastStr>(i32::MAX.to_be_bytes().into(), "ends early");
    assert_refused::<Vec<Partition>>(container(&[STRUCT], i32::MAX, &[]), "ends early");
    assert_refused::<BTreeMap<FastStr, FastStr>>(container(&[STRING; 2], i32::MAX, &[]), "ends early");
    assert_refused::<FastStr>((-1_i32).to_be_bytes().into(), "negative");
    assert_refused::<Vec<FastStr>>(container(&[STRING], -1, &[]), "negative");
    assert_refused::<i32>(vec![0; 5], "left over");
}

#[test]
fn element_types_are_checked_unless_there_are_no_elements() {
    assert_refused::<Vec<FastStr>>(container(&[I32], 1, &[0; 4]), "holds i32 where string");
    assert_refused::<BTreeMap<i32, FastStr>>(container(&[I32, I32], 1, &[0; 8]), "holds i32 where string");
    assert_refused::<FieldSchema>(structure(&[field(LIST, 9, &container(&[0], i32::MAX, &[]))]), "not a Thrift type");
    assert!(decode::<Vec<FastStr>>(container(&[0], 0, &[])).is_empty());
}

#[test]
fn an_error_names_the_field() {
    let descriptor = structure(&[field(STRING, 2, &string(&[0xff]))]);
    assert_refused::<Table>(structure(&[field(STRUCT, 7, &descriptor)]), "not valid UTF-8, in Table.sd.location");
}

#[test]
fn the_reader_and_the_scanner_have_the_same_depth_limit() {
    decode::<FieldSchema>(nested(MAX_DEPTH));
    assert!(Scanner::new(ROOMY).scan(&message(b"m", &nested(MAX_DEPTH))).unwrap().is_some());
    let lists = structure(&[field(LIST, 9, &container(&[LIST], 1, &[]).repeat(10_000))]);
    for too_deep in [nested(MAX_DEPTH + 1), nested(10_000), lists] {
        assert_scan_fails(&message(b"m", &too_deep), "nested");
        assert_refused::<FieldSchema>(too_deep, "nested");
    }
}

#[test]
fn strings_and_containers_share_one_budget() {
    let bytes = Bytes::from(container(&[STRING], 2, &string(&[b'x'; 100]).repeat(2)));
    let needed = 2 * (100 + size_of::<FastStr>());
    assert!(Vec::<FastStr>::read(&mut Reader::new(bytes.clone(), needed)).is_ok());
    assert!(Vec::<FastStr>::read(&mut Reader::new(bytes, needed - 1)).is_err());
    let map = container(&[I32, I32], 100, &[0; 800]);
    assert!(BTreeMap::<i32, i32>::read(&mut Reader::new(map.into(), 799)).is_err());
    let set = container(&[I32], 100, &[0; 400]);
    assert!(BTreeSet::<i32>::read(&mut Reader::new(set.into(), 399)).is_err());
}

#[test]
fn the_default_budget_refuses_amplification() {
    assert_refused::<Vec<Partition>>(container(&[STRUCT], 500_000, &vec![0; 500_000]), "bytes of memory");
}

#[test]
fn real_partitions_fit_the_budget_however_many_there_are() {
    let partition = Partition { values: Some(vec!["1".into()]), sd: table().sd, ..Default::default() };
    let bytes = vec![partition; 100].to_bytes();
    let growing_part = Reader::default_budget(bytes.len()) - Reader::default_budget(0);
    assert_eq!(Vec::<Partition>::read(&mut Reader::new(bytes, growing_part)).unwrap().len(), 100);
}

#[test]
fn a_header_is_parsed_from_its_own_bytes() {
    let bytes = message(b"lock", &[]);
    let header = MessageHeader { name: "lock".into(), kind: 1, sequence: 7 };
    assert_eq!(MessageHeader::parse(&bytes), Ok((header, bytes.len())));
    assert!((0..bytes.len()).all(|end| MessageHeader::parse(&bytes[..end]).is_err()));
    assert!(MessageHeader::parse(&message(&[0xff], &[])).is_err());
}

#[test]
fn the_scanner_finds_the_end_however_the_bytes_arrive() {
    let one = message(b"m", &every_kind_of_field());
    let two = one.repeat(2);
    let mut scanner = Scanner::new(ROOMY);
    for step in 1..=two.len() {
        let mut arrived = step;
        while arrived < one.len() {
            assert_eq!(scanner.scan(&two[..arrived]), Ok(None));
            arrived += step;
        }
        assert_eq!(scanner.scan(&two[..arrived]), Ok(Some(one.len())));
    }
}

#[test]
fn the_scanner_keeps_to_its_size_limit() {
    let bytes = message(b"m", &every_kind_of_field());
    assert_eq!(Scanner::new(bytes.len()).scan(&bytes), Ok(Some(bytes.len())));
    assert!((0..bytes.len()).all(|limit| Scanner::new(limit).scan(&bytes).is_err()));
}

#[test]
fn the_scanner_does_not_wait_for_what_cannot_be_valid() {
    assert_scan_fails(b"G", "strict binary");
    assert_scan_fails(&[0x80, 1, 0, 1, 0, 0, 1, 1], "method name is 257 bytes");
    assert_scan_fails(&message(b"m", &field(STRING, 1, &i32::MAX.to_be_bytes())), "larger than the limit");
    assert_scan_fails(&message(b"m", &field(LIST, 1, &container(&[STRUCT], i32::MAX, &[]))), "larger than the limit");
    assert_scan_fails(&message(b"m", &field(MAP, 1, &container(&[I32, I32], -1, &[]))), "negative");
    assert_scan_fails(&message(b"m", &field(1, 1, &[])), "not a Thrift type");
}

#[test]
fn what_decodes_after_any_damage_ends_where_the_scanner_says() {
    let intact = table().to_bytes();
    let header = message(b"m", &[]).len();
    for index in 0..intact.len() {
        assert!(Table::from_bytes(intact.slice(..index)).is_err());
        for byte in (0..=17).chain([0x7f, 0x80, 0xff]) {
            let mut damaged = intact.to_vec();
            damaged[index] = byte;
            let scanned = Scanner::new(ROOMY).scan(&message(b"m", &damaged));
            let mut reader = Reader::new(damaged.into(), ROOMY);
            if Table::read(&mut reader).is_ok() {
                assert_eq!(scanned, Ok(Some(header + intact.len() - reader.remaining())), "{byte} at {index}");
            }
        }
    }
}

#[test]
fn a_call_knows_its_name_and_exceptions() {
    assert_eq!((calls::GetMetaConf::NAME, calls::GetMetaConf::ONEWAY), ("getMetaConf", false));
    assert_eq!((calls::Shutdown::NAME, calls::Shutdown::ONEWAY), ("shutdown", true));
    assert_eq!(calls::DropTable::THROWS, [(1, Exception::NoSuchObject), (2, Exception::Meta)]);
}
