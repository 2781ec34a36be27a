use skep_idl::FastStr;
use skep_idl::calls::*;
use skep_idl::hive::{CreateDatabaseRequest, Database, GetDatabaseObjectsResponse};

use super::{database, database_in, request, split_catalog, texts};
use crate::error::{Error, Result, required};
use crate::name::catalog_or_default;
use crate::ops::DatabaseDrop;
use crate::pattern::Pattern;
use crate::thrift::dispatch::{Context, Routes};

pub(super) fn add(routes: &mut Routes) {
    routes.add(|cx, call: GetDatabase| async move { cx.metastore.database(&cx.caller, &database(&call.name)?).await });
    routes.add(|cx, call: GetDatabaseReq| async move {
        let request = request(call.request)?;
        let name = database_in(&request.catalog_name, &required(request.name, "The database name")?)?;
        cx.metastore.database(&cx.caller, &name).await
    });
    routes.add(|cx, _: GetAllDatabases| list(cx, None));
    routes.add(|cx, call: GetDatabases| list(cx, call.pattern));
    routes.add(|cx, call: GetDatabasesReq| async move {
        let request = request(call.request)?;
        let catalog = catalog_or_default(request.catalog_name.as_deref());
        let pattern = Pattern::of_names(request.pattern.as_deref())?;
        Ok(GetDatabaseObjectsResponse { databases: cx.metastore.databases(&cx.caller, &catalog, pattern).await? })
    });

    routes.add(|cx, call: CreateDatabase| async move {
        cx.metastore.create_database(&cx.caller, required(call.database, "The database")?, None).await
    });
    routes.add(|cx, call: CreateDatabaseReq| async move {
        cx.metastore.create_database(&cx.caller, from_request(request(call.create_database_request)?), None).await
    });

    routes.add(|cx, call: AlterDatabase| async move {
        cx.metastore.replace_database(&cx.caller, &database(&call.dbname)?, required(call.db, "The database")?).await
    });
    routes.add(|cx, call: AlterDatabaseReq| async move {
        let request = request(call.alter_db_req)?;
        let name = database_in(&request.new_db.catalog_name, &request.old_db_name)?;
        cx.metastore.replace_database(&cx.caller, &name, request.new_db).await
    });

    routes.add(|cx, call: DropDatabase| async move {
        let how = DatabaseDrop { cascade: call.cascade == Some(true), delete_data: call.delete_data == Some(true) };
        cx.metastore.drop_database(&cx.caller, &database(&call.name)?, how, None).await
    });
    routes.add(|cx, call: DropDatabaseReq| async move {
        let request = request(call.req)?;
        let how = DatabaseDrop { cascade: request.cascade, delete_data: request.delete_data };
        match cx
            .metastore
            .drop_database(&cx.caller, &database_in(&request.catalog_name, &request.name)?, how, None)
            .await
        {
            Err(Error::NoSuchDatabase(_)) if request.ignore_unknown_db => Ok(()),
            outcome => outcome,
        }
    });
}

async fn list(cx: Context, pattern: Option<FastStr>) -> Result<Vec<FastStr>> {
    let (catalog, pattern) = split_catalog(pattern.as_deref());
    cx.metastore.find_databases(&cx.caller, &catalog_or_default(catalog), Pattern::of_names(pattern)?).await.map(texts)
}

fn from_request(request: CreateDatabaseRequest) -> Database {
    Database {
        name: Some(request.database_name),
        description: request.description,
        location_uri: request.location_uri,
        parameters: request.parameters,
        privileges: request.privileges,
        owner_name: request.owner_name,
        owner_type: request.owner_type,
        catalog_name: request.catalog_name,
        create_time: request.create_time,
        managed_location_uri: request.managed_location_uri,
        r#type: request.r#type,
        connector_name: request.data_connector_name,
        remote_dbname: request.remote_dbname,
    }
}
