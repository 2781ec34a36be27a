//! The Thrift port as Apache's Rust implementation sees it. Field ids are written out, so nothing here rests on `idl/`.
#![cfg(test)]

mod client;
mod server;

use thrift::ApplicationErrorKind;
use thrift::protocol::{TFieldIdentifier, TListIdentifier, TType};

use crate::client::{Client, Transport, Value, list, structure, text};
use crate::server::Server;

fn on_each_transport(test: impl Fn(&mut Client)) {
    for transport in [Transport::Unframed, Transport::Framed] {
        let server = Server::start();
        let mut client = Client::connect(&server.address, transport);
        test(&mut client);
        assert_eq!(client.call("get_all_databases", []).unwrap(), structure([(0, list([text("default")]))]));
    }
}

fn columns() -> Value {
    list([structure([(1, text("id")), (2, text("bigint")), (3, text("Größe"))])])
}

fn table() -> Value {
    let storage = structure([(1, columns()), (7, structure([]))]);
    structure([(1, text("t")), (2, text("default")), (7, storage), (9, Value::Map(vec![(text("k"), text(""))]))])
}

fn error_kind(outcome: thrift::Result<Value>) -> (ApplicationErrorKind, String) {
    match outcome {
        Err(thrift::Error::Application(error)) => (error.kind, error.message),
        other => panic!("expected an application exception, not {other:?}"),
    }
}

#[test]
fn a_table_is_the_same_in_every_reply() {
    on_each_transport(|client| {
        assert_eq!(client.call("create_table", [(1, table())]).unwrap(), structure([]));
        let plain = client.call("get_table", [(1, text("default")), (2, text("t"))]).unwrap();
        assert_eq!((&plain[0][1], &plain[0][7][1]), (&text("t"), &columns()));
        assert!(matches!(&plain[0][9], Value::Map(entries) if entries.contains(&(text("k"), text("")))));

        let request = structure([(1, text("default")), (2, text("t"))]);
        assert_eq!(client.call("get_table_req", [(1, request)]).unwrap()[0][1], plain[0]);
        let many = client.call("get_table_objects_by_name", [(1, text("default")), (2, list([text("t")]))]);
        assert_eq!(many.unwrap()[0], list([plain[0].clone()]));
    });
}

#[test]
fn an_exception_has_the_id_that_its_method_declares() {
    on_each_transport(|client| {
        for (method, id) in [("get_table", 2), ("drop_table", 1)] {
            let result = client.call(method, [(1, text("default")), (2, text("absent"))]).unwrap();
            assert_eq!(result, structure([(id, structure([(1, text("hive.default.absent table not found"))]))]));
        }
    });
}

#[test]
fn unknown_fields_and_fields_of_another_type_are_skipped() {
    on_each_transport(|client| {
        let request = structure([(99, table()), (1, text("default")), (2, Value::I32(7))]);
        assert_eq!(client.call("get_database_req", [(50, columns()), (1, request)]).unwrap()[0][1], text("default"));
    });
}

#[test]
fn an_unknown_method_is_named_and_the_connection_stays() {
    on_each_transport(|client| {
        let expected = (ApplicationErrorKind::UnknownMethod, "Invalid method name: 'x'".to_owned());
        assert_eq!(error_kind(client.call("x", [(1, table())])), expected);
    });
}

#[test]
fn arguments_that_cannot_be_decoded_cost_only_their_call() {
    on_each_transport(|client| {
        for (method, id, argument) in [
            ("get_database", 1, Value::Binary(vec![0xff])),
            ("get_table_req", 1, structure([])),
            ("get_table_objects_by_name", 2, list([Value::I32(i32::MAX)])),
        ] {
            assert_eq!(error_kind(client.call(method, [(id, argument)])).0, ApplicationErrorKind::ProtocolError);
        }
    });
}

#[test]
fn an_impossible_count_is_refused_while_another_client_is_served() {
    let server = Server::start();
    let mut bystander = Client::connect(&server.address, Transport::Unframed);
    for transport in [Transport::Unframed, Transport::Framed] {
        let outcome = Client::connect(&server.address, transport).call_with("get_table_objects_by_name", |out| {
            out.write_field_begin(&TFieldIdentifier::new("", TType::List, 2))?;
            out.write_list_begin(&TListIdentifier::new(TType::String, i32::MAX))
        });
        assert_eq!(error_kind(outcome).0, ApplicationErrorKind::ProtocolError);
        assert_eq!(bystander.call("get_database", [(1, text("default"))]).unwrap()[0][1], text("default"));
    }
}
