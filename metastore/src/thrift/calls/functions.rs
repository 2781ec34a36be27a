use skep_idl::FastStr;
use skep_idl::calls::*;
use skep_idl::hive::{Function, GetAllFunctionsResponse, GetFunctionsResponse};

use super::{as_meta, database, database_in, none_without_database, request};
use crate::error::{Result, required};
use crate::name::{DEFAULT_CATALOG, DatabaseName};
use crate::pattern::Pattern;
use crate::thrift::dispatch::{Context, Routes};

pub(super) fn add(routes: &mut Routes) {
    routes.add(|cx, call: GetFunction| async move {
        cx.metastore.function(&cx.caller, database(&call.db_name)?, &name(call.func_name)?).await
    });
    routes.add(
        |cx, call: GetFunctions| async move { list(&cx, database(&call.db_name)?, call.pattern).await.map(names) },
    );
    routes.add(|cx, call: GetFunctionsReq| async move {
        let request = request(call.request)?;
        let functions = list(&cx, database_in(&request.catalog_name, &request.db_name)?, request.pattern).await?;
        Ok(match request.return_names == Some(false) {
            true => GetFunctionsResponse { functions: Some(functions), function_names: None },
            false => GetFunctionsResponse { functions: None, function_names: Some(names(functions)) },
        })
    });
    routes.add(|cx, _: GetAllFunctions| async move {
        Ok(GetAllFunctionsResponse { functions: Some(cx.metastore.all_functions(&cx.caller, DEFAULT_CATALOG).await?) })
    });

    routes.add(|cx, call: CreateFunction| async move {
        cx.metastore.create_function(&cx.caller, required(call.func, "Function")?).await
    });
    routes.add(|cx, call: AlterFunction| async move {
        let (database, name, new) =
            (database(&call.db_name)?, name(call.func_name)?, required(call.new_func, "Function")?);
        cx.metastore.alter_function(&cx.caller, database, &name, new).await.map_err(as_meta)
    });
    routes.add(|cx, call: DropFunction| async move {
        cx.metastore.drop_function(&cx.caller, database(&call.db_name)?, &name(call.func_name)?).await
    });
}

async fn list(cx: &Context, database: DatabaseName, pattern: Option<FastStr>) -> Result<Vec<Function>> {
    none_without_database(cx.metastore.functions(&cx.caller, &database, Pattern::of_names(pattern.as_deref())?).await)
}

fn name(name: Option<FastStr>) -> Result<FastStr> {
    required(name, "Function name")
}

fn names(functions: Vec<Function>) -> Vec<FastStr> {
    functions.into_iter().filter_map(|function| function.function_name).collect()
}
