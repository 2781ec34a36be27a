use bytes::{Bytes, BytesMut};
use skep_idl::calls::*;
use skep_idl::hive::{
    CurrentNotificationEventId, FireEventRequest, FireEventRequestData, FireEventResponse, InsertEventRequestData,
    InsertEventRequestDataHive2, NotificationEventResponse, NotificationEventsCountResponse,
};
use skep_idl::{Call, DecodeError, Exception, Reader, Wire};

use super::{request, table_in};
use crate::error::{Result, required};
use crate::ops::{Firing, Happening};
use crate::thrift::dispatch::Routes;

pub(super) fn add(routes: &mut Routes) {
    routes.add(|cx, _: GetCurrentNotificationEventId| async move {
        Ok(CurrentNotificationEventId { event_id: cx.metastore.last_event_id(&cx.caller).await? })
    });
    routes.add(|cx, call: GetNextNotification| async move {
        Ok(NotificationEventResponse { events: cx.metastore.events(&cx.caller, request(call.rqst)?).await? })
    });
    routes.add(|cx, call: GetNotificationEventsCount| async move {
        Ok(NotificationEventsCountResponse {
            events_count: cx.metastore.count_events(&cx.caller, request(call.rqst)?).await? as i64,
        })
    });
    routes.add(|cx, FireOfAnyVersion(call): FireOfAnyVersion| async move {
        let request = request(call.rqst)?;
        let (database, table) =
            required(request.db_name.as_ref().zip(request.table_name.as_ref()), "The database and table name")?;
        let table = table_in(&request.cat_name, database, table)?;
        Ok(FireEventResponse { event_ids: Some(cx.metastore.fire_events(&cx.caller, table, firings(request)?).await?) })
    });
}

fn firings(request: FireEventRequest) -> Result<Vec<Firing>> {
    let insert = |values, data| Firing { values, happening: Happening::Insert(data) };
    match request.data {
        FireEventRequestData::InsertData(data) => Ok(vec![insert(request.partition_vals, data)]),
        FireEventRequestData::InsertDatas(each) => {
            let with_values = |mut data: InsertEventRequestData| {
                Ok(insert(Some(required(data.partition_val.take(), "Each insert's partition values")?), data))
            };
            each.into_iter().map(with_values).collect()
        }
        FireEventRequestData::RefreshEvent(is_refresh) => {
            let batch = request.batch_partition_vals_for_refresh.filter(|batch| !batch.is_empty());
            let each =
                batch.map_or_else(|| vec![request.partition_vals], |batch| batch.into_iter().map(Some).collect());
            Ok(each.into_iter().map(|values| Firing { values, happening: Happening::Reload { is_refresh } }).collect())
        }
    }
}

/// Hive 2.3 sends an insert's files as field 1, and their checksums where later versions have the files.
struct FireOfAnyVersion(FireListenerEvent);

impl Call for FireOfAnyVersion {
    const NAME: &'static str = FireListenerEvent::NAME;
    const ONEWAY: bool = FireListenerEvent::ONEWAY;
    const THROWS: &'static [(i16, Exception)] = FireListenerEvent::THROWS;
    type Output = FireEventResponse;
}

impl Wire for FireOfAnyVersion {
    const TYPE: u8 = FireListenerEvent::TYPE;

    fn read(reader: &mut Reader) -> Result<Self, DecodeError> {
        FireListenerEvent::read(reader).map(Self)
    }

    fn write(&self, out: &mut BytesMut) {
        self.0.write(out);
    }

    fn from_bytes(bytes: Bytes) -> Result<Self, DecodeError> {
        let mut call = FireListenerEvent::from_bytes(bytes.clone())?;
        if let Some((request, old)) = call.rqst.as_mut().zip(insert_of_hive_2(bytes)) {
            request.data = FireEventRequestData::InsertData(InsertEventRequestData {
                files_added: Some(old.files_added),
                files_added_checksum: old.files_added_checksum,
                ..InsertEventRequestData::default()
            });
        }
        Ok(Self(call))
    }
}

fn insert_of_hive_2(arguments: Bytes) -> Option<InsertEventRequestDataHive2> {
    const REQUEST_DATA_INSERT: [i16; 3] = [1, 2, 1];
    let budget = Reader::default_budget(arguments.len());
    let mut reader = Reader::new(arguments, budget);
    for wanted in REQUEST_DATA_INSERT {
        loop {
            match reader.field_header().ok()?? {
                (id, InsertEventRequestDataHive2::TYPE) if id == wanted => break,
                (_, kind) => reader.skip(kind).ok()?,
            }
        }
    }
    InsertEventRequestDataHive2::read(&mut reader).ok()
}
