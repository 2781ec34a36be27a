//! What the Hive row of a table is made from.

use super::*;

#[test]
fn hive_types() {
    let list = json!({"type": "list", "element-id": 4, "element": "long", "element-required": true});
    let map = json!({"type": "map", "key-id": 2, "key": "uuid", "value-id": 3, "value": list, "value-required": true});
    for (iceberg, hive) in [
        (json!("int"), "int"),
        (json!("time"), "string"),
        (json!("decimal(9, 2)"), "decimal(9,2)"),
        (json!("fixed[4]"), "binary"),
        (json!("timestamptz"), "timestamp"),
        (json!("timestamp_ns"), "timestamp"),
        (json!("variant"), "unknown"),
        (json!("unknown"), "void"),
        (json!("geometry"), "binary"),
        (map, "map<string,array<bigint>>"),
        (structure([column(2, "X", "date"), column(3, "y", "double")]), "struct<X:date,y:double>"),
    ] {
        let mut field = column(1, "C", iceberg);
        field["doc"] = json!("note");
        let table = create(json!({"schema": structure([field]), "properties": {"format-version": "3"}})).unwrap();
        let expected = crate::HiveColumn { name: "C".into(), hive_type: hive.into(), comment: Some("note".into()) };
        assert_eq!(table.hive_columns(), [expected]);
    }
}

#[test]
fn definitions_are_printed_as_java_does_whoever_wrote_them() {
    let mut file = value(&table(2));
    let field = json!({"type": "decimal(9,2)", "doc": null, "required": true, "name": "d", "id": 1});
    file["schemas"] = json!([{"fields": [field], "identifier-field-ids": [], "schema-id": 0, "type": "struct"}]);
    file["partition-specs"][0]["fields"] =
        json!([{"source-id": 1, "field-id": 1000, "transform": "identity", "name": "d"}]);
    let by_d = json!({"source-id": 1, "null-order": "nulls-last", "direction": "desc", "transform": "identity"});
    file["sort-orders"] = json!([{"fields": [by_d], "order-id": 1}]);
    file["default-sort-order-id"] = json!(1);

    let table = load(file).unwrap();
    assert_eq!(
        table.schema_json(),
        r#"{"type":"struct","schema-id":0,"fields":[{"id":1,"name":"d","required":true,"type":"decimal(9, 2)"}]}"#
    );
    assert_eq!(
        table.spec_json().unwrap(),
        r#"{"spec-id":0,"fields":[{"name":"d","transform":"identity","source-id":1,"field-id":1000}]}"#
    );
    assert_eq!(
        table.sort_order_json().unwrap(),
        concat!(
            r#"{"order-id":1,"fields":["#,
            r#"{"transform":"identity","source-id":1,"direction":"desc","null-order":"nulls-last"}]}"#
        )
    );
}

#[test]
fn void_fields_do_not_make_a_table_partitioned() {
    let mut file = value(&table(2));
    file["partition-specs"][0]["fields"] =
        json!([{"source-id": 1, "field-id": 1000, "transform": "void", "name": "v"}]);
    let table = load(file).unwrap();
    assert_eq!((table.spec_json(), table.sort_order_json()), (None, None));
}

#[test]
fn the_summary_omits_the_operation() {
    let mut first = snapshot(1, None, 1);
    first["summary"] = json!({"total-records": "3", "operation": "append", "added-records": "3"});
    let current = update(&table(2), [add(first), set_ref("main", "branch", 1)]).current_snapshot().unwrap();
    assert_eq!((current.id, current.timestamp_ms), (1, NOW - 999));
    assert_eq!(json!(current.summary).to_string(), r#"{"total-records":"3","added-records":"3"}"#);
}
