//! Skep's own methods, through which `skep gateway` reaches what the REST port of this process does.

use std::pin::Pin;

use skep_access::Caller;
use skep_idl::FastStr;
use skep_idl::calls::{SkepApply, SkepAsk};
use skep_idl::hive::{SkepAnswer, SkepChange, SkepQuestion, SkepReceipt};

use crate::error::required;
use crate::thrift::dispatch::{Context, Routes};

pub type Answering<'a> = Pin<Box<dyn Future<Output = SkepAnswer> + Send + 'a>>;

/// Answers them. They are in the REST API's terms, which this crate does not know.
pub trait GatewayCalls: Send + Sync {
    fn ask(&self, caller: Caller, question: SkepQuestion) -> Answering<'_>;

    fn apply(&self, caller: Caller, change: SkepChange, receipt: Option<SkepReceipt>) -> Answering<'_>;
}

pub(super) fn add(routes: &mut Routes) {
    routes.add(|cx, call: SkepAsk| async move {
        Ok(cx.gateway.ask(caller(&cx, call.user), required(call.question, "The question")?).await)
    });
    routes.add(|cx, call: SkepApply| async move {
        Ok(cx.gateway.apply(caller(&cx, call.user), required(call.change, "The change")?, call.receipt).await)
    });
}

/// One connection carries the requests of many users.
fn caller(cx: &Context, user: Option<FastStr>) -> Caller {
    user.map_or_else(|| cx.caller.clone(), |user| cx.caller.claiming(&user))
}
