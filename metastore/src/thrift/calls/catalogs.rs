//! Catalogs and data connectors.

use skep_idl::calls::*;
use skep_idl::hive::{GetCatalogResponse, GetCatalogsResponse};

use super::{request, texts};
use crate::error::{Error, required};
use crate::thrift::dispatch::Routes;

pub(super) fn add(routes: &mut Routes) {
    routes.add(|cx, call: GetCatalog| async move {
        let name = required(request(call.cat_name)?.name, "The catalog's name")?;
        Ok(GetCatalogResponse { catalog: Some(cx.metastore.catalog(&cx.caller, &name).await?) })
    });
    routes.add(|cx, _: GetCatalogs| async move {
        Ok(GetCatalogsResponse { names: Some(texts(cx.metastore.catalog_names(&cx.caller).await?)) })
    });
    routes.add(|cx, call: CreateCatalog| async move {
        cx.metastore.create_catalog(&cx.caller, required(request(call.catalog)?.catalog, "The catalog")?).await
    });
    routes.add(|cx, call: AlterCatalog| async move {
        let request = request(call.rqst)?;
        let (name, new) = required(request.name.zip(request.new_cat), "The catalog and its name")?;
        cx.metastore.alter_catalog(&cx.caller, &name, new).await
    });
    // `ifExists` is not read: it defaults to true on decoding, so it would also hold for clients that lack it.
    routes.add(|cx, call: DropCatalog| async move {
        cx.metastore.drop_catalog(&cx.caller, &required(request(call.cat_name)?.name, "The catalog's name")?).await
    });

    routes.add(|cx, _: GetDataconnectors| async move { cx.metastore.connector_names(&cx.caller).await.map(texts) });
    routes.add(|cx, call: GetDataconnectorReq| async move {
        cx.metastore.connector(&cx.caller, &request(call.request)?.connector_name).await
    });
    routes.add(|cx, call: CreateDataconnectorReq| async move {
        cx.metastore.create_connector(&cx.caller, request(call.connector_req)?.connector).await
    });
    routes.add(|cx, call: AlterDataconnectorReq| async move {
        let request = request(call.alter_req)?;
        cx.metastore.alter_connector(&cx.caller, &request.connector_name, request.new_connector).await
    });
    routes.add(|cx, call: DropDataconnectorReq| async move {
        let request = request(call.drop_dc_req)?;
        match cx.metastore.drop_connector(&cx.caller, &request.connector_name).await {
            Err(Error::NoSuchObject(_)) if request.if_not_exists == Some(true) => Ok(()),
            outcome => outcome,
        }
    });
}
