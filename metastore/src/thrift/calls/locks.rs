use skep_idl::calls::*;
use skep_idl::hive::ShowLocksResponse;

use super::request;
use crate::thrift::dispatch::Routes;

pub(super) fn add(routes: &mut Routes) {
    routes.add(|cx, call: Lock| async move { cx.metastore.lock(&cx.caller, request(call.rqst)?).await });
    routes.add(
        |cx, call: CheckLock| async move { cx.metastore.check_lock(&cx.caller, request(call.rqst)?.lockid).await },
    );
    routes.add(|cx, call: Unlock| async move { cx.metastore.unlock(&cx.caller, request(call.rqst)?.lockid).await });
    routes.add(|cx, call: Heartbeat| async move {
        let ids = request(call.ids)?;
        cx.metastore.heartbeat(&cx.caller, ids.lockid, ids.txnid).await
    });
    routes.add(|cx, call: ShowLocks| async move {
        Ok(ShowLocksResponse { locks: Some(cx.metastore.show_locks(&cx.caller, call.rqst.unwrap_or_default()).await?) })
    });
}
