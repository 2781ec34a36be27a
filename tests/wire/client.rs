//! Calls with untyped values, over the `thrift` crate's protocol and transports.

use std::net::TcpStream;
use std::ops::Index;
use std::time::Duration;

use thrift::Result;
use thrift::protocol::{
    TBinaryInputProtocol, TBinaryOutputProtocol, TFieldIdentifier, TInputProtocol, TListIdentifier, TMapIdentifier,
    TMessageIdentifier, TMessageType, TOutputProtocol, TType,
};
use thrift::transport::{
    TBufferedReadTransport, TBufferedWriteTransport, TFramedReadTransport, TFramedWriteTransport, TReadTransport,
    TWriteTransport,
};

/// The types that a table has. A container takes its element types from its first entry.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Bool(bool),
    I32(i32),
    I64(i64),
    Binary(Vec<u8>),
    List(Vec<Value>),
    Map(Vec<(Value, Value)>),
    Struct(Vec<(i16, Value)>),
}

pub(crate) fn text(text: &str) -> Value {
    Value::Binary(text.into())
}

pub(crate) fn list<const N: usize>(items: [Value; N]) -> Value {
    Value::List(items.into())
}

pub(crate) fn structure<const N: usize>(fields: [(i16, Value); N]) -> Value {
    Value::Struct(fields.into())
}

impl Index<i16> for Value {
    type Output = Value;

    fn index(&self, id: i16) -> &Value {
        let Value::Struct(fields) = self else { panic!("{self:?} is not a struct") };
        &fields.iter().find(|field| field.0 == id).unwrap_or_else(|| panic!("no field {id} in {self:?}")).1
    }
}

impl Value {
    fn kind(&self) -> TType {
        match self {
            Self::Bool(_) => TType::Bool,
            Self::I32(_) => TType::I32,
            Self::I64(_) => TType::I64,
            Self::Binary(_) => TType::String,
            Self::List(_) => TType::List,
            Self::Map(_) => TType::Map,
            Self::Struct(_) => TType::Struct,
        }
    }

    fn write(&self, out: &mut dyn TOutputProtocol) -> Result<()> {
        match self {
            Self::Bool(value) => out.write_bool(*value),
            Self::I32(value) => out.write_i32(*value),
            Self::I64(value) => out.write_i64(*value),
            Self::Binary(bytes) => out.write_bytes(bytes),
            Self::List(items) => {
                out.write_list_begin(&TListIdentifier::new(items[0].kind(), items.len().try_into().unwrap()))?;
                items.iter().try_for_each(|item| item.write(out))
            }
            Self::Map(entries) => {
                let (key, value) = &entries[0];
                out.write_map_begin(&TMapIdentifier::new(key.kind(), value.kind(), entries.len().try_into().unwrap()))?;
                entries.iter().try_for_each(|(key, value)| key.write(out).and_then(|()| value.write(out)))
            }
            Self::Struct(fields) => {
                for (id, value) in fields {
                    out.write_field_begin(&TFieldIdentifier::new("", value.kind(), *id))?;
                    value.write(out)?;
                }
                out.write_field_stop()
            }
        }
    }

    fn read(input: &mut dyn TInputProtocol, kind: TType) -> Result<Self> {
        Ok(match kind {
            TType::Bool => Self::Bool(input.read_bool()?),
            TType::I32 => Self::I32(input.read_i32()?),
            TType::I64 => Self::I64(input.read_i64()?),
            TType::String => Self::Binary(input.read_bytes()?),
            TType::List => {
                let list = input.read_list_begin()?;
                Self::List((0..list.size).map(|_| Self::read(input, list.element_type)).collect::<Result<_>>()?)
            }
            TType::Map => {
                let map = input.read_map_begin()?;
                let (key, value) = map.key_type.zip(map.value_type).unwrap();
                let entries = (0..map.size).map(|_| Ok((Self::read(input, key)?, Self::read(input, value)?)));
                Self::Map(entries.collect::<Result<_>>()?)
            }
            TType::Struct => {
                let mut fields = Vec::new();
                loop {
                    match input.read_field_begin()? {
                        TFieldIdentifier { field_type: TType::Stop, .. } => break Self::Struct(fields),
                        field => fields.push((field.id.unwrap(), Self::read(input, field.field_type)?)),
                    }
                }
            }
            _ => panic!("unexpected type {kind}"),
        })
    }
}

pub(crate) enum Transport {
    Unframed,
    Framed,
}

pub(crate) struct Client {
    input: TBinaryInputProtocol<Box<dyn TReadTransport>>,
    output: TBinaryOutputProtocol<Box<dyn TWriteTransport>>,
    sequence: i32,
}

impl Client {
    pub(crate) fn connect(address: &str, transport: Transport) -> Self {
        let reader = TcpStream::connect(address).unwrap();
        reader.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let writer = reader.try_clone().unwrap();
        let (input, output): (Box<dyn TReadTransport>, Box<dyn TWriteTransport>) = match transport {
            Transport::Unframed => {
                (Box::new(TBufferedReadTransport::new(reader)), Box::new(TBufferedWriteTransport::new(writer)))
            }
            Transport::Framed => {
                (Box::new(TFramedReadTransport::new(reader)), Box::new(TFramedWriteTransport::new(writer)))
            }
        };
        Self {
            input: TBinaryInputProtocol::new(input, true),
            output: TBinaryOutputProtocol::new(output, true),
            sequence: 0,
        }
    }

    /// Returns the result struct: field 0 for a value, and another for a declared exception.
    pub(crate) fn call<const N: usize>(&mut self, method: &str, arguments: [(i16, Value); N]) -> Result<Value> {
        self.call_with(method, |out| structure(arguments).write(out))
    }

    pub(crate) fn call_with(
        &mut self,
        method: &str,
        write_arguments: impl FnOnce(&mut dyn TOutputProtocol) -> Result<()>,
    ) -> Result<Value> {
        self.sequence += 1;
        self.output.write_message_begin(&TMessageIdentifier::new(method, TMessageType::Call, self.sequence))?;
        write_arguments(&mut self.output)?;
        self.output.flush()?;

        let reply = self.input.read_message_begin()?;
        assert_eq!((reply.name.as_str(), reply.sequence_number), (method, self.sequence));
        match reply.message_type {
            TMessageType::Reply => Value::read(&mut self.input, TType::Struct),
            TMessageType::Exception => {
                Err(thrift::Error::read_application_error_from_in_protocol(&mut self.input)?.into())
            }
            other => panic!("a message of type {other} came back"),
        }
    }
}
