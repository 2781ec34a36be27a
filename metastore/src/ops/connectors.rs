//! Data connectors: stored addresses of other databases. Skep never connects to them.

use skep_access::Caller;
use skep_idl::FastStr;
use skep_idl::hive::{DataConnector, PrincipalType};

use super::databases::replace_if_given;
use super::{Metastore, privileges};
use crate::clock::hive_seconds;
use crate::error::{Error, Result, required};
use crate::name::{self, fold};
use crate::store::entries::{self, Entry, GLOBAL, Kind};
use crate::store::{Db, Tx};

impl Metastore {
    pub(crate) async fn connector(&self, _caller: &Caller, name: &str) -> Result<DataConnector> {
        let name = fold(name);
        self.store.read(move |db| get(db, &name)).await
    }

    pub(crate) async fn connector_names(&self, _caller: &Caller) -> Result<Vec<String>> {
        let connectors = self.store.read(|db| entries::of_owner(db, GLOBAL, Kind::Connector)).await?;
        Ok(connectors.into_iter().map(|entry| entry.name).collect())
    }

    pub(crate) async fn create_connector(&self, caller: &Caller, mut connector: DataConnector) -> Result<()> {
        let name = fold(required(connector.name.as_deref(), "The data connector's name")?);
        name::check(&name, "dataconnector")?;
        required(connector.r#type.as_ref().and(connector.url.as_ref()), "The data connector's type and URL")?;
        (connector.name, connector.create_time) = (Some(name.clone()), Some(hive_seconds(self.clock.now())));
        connector.owner_name.get_or_insert(FastStr::new(caller.user()));
        connector.owner_type.get_or_insert(PrincipalType::USER);
        connector.parameters.get_or_insert_default();
        let create = move |tx: &mut Tx| match entries::find::<DataConnector>(tx.db(), GLOBAL, Kind::Connector, &name)? {
            Some(_) => Err(Error::ObjectExists(format!("DataConnector {name} already exists"))),
            None => entries::put(tx, Kind::Connector, &Entry::new(GLOBAL, &name, &connector)),
        };
        self.store.write(create).await
    }

    pub(crate) async fn alter_connector(&self, _caller: &Caller, name: &str, new: DataConnector) -> Result<()> {
        let name = fold(name);
        let alter = move |tx: &mut Tx| {
            let mut connector = get(tx.db(), &name)?;
            replace_if_given(&mut connector.url, &new.url);
            replace_if_given(&mut connector.description, &new.description);
            connector.parameters = Some(new.parameters.clone().unwrap_or_default());
            (connector.owner_name, connector.owner_type) =
                (new.owner_name.clone(), new.owner_type.or(connector.owner_type));
            entries::put(tx, Kind::Connector, &Entry::new(GLOBAL, &name, &connector))
        };
        self.store.write(alter).await
    }

    pub(crate) async fn drop_connector(&self, _caller: &Caller, name: &str) -> Result<()> {
        let name = fold(name);
        let drop = move |tx: &mut Tx| {
            get(tx.db(), &name)?;
            privileges::revoke_on_connector(tx, &name)?;
            entries::delete(tx, GLOBAL, Kind::Connector, &name)
        };
        self.store.write(drop).await
    }
}

pub(super) fn get(db: &mut Db, name: &str) -> Result<DataConnector> {
    let missing = || Error::NoSuchObject(format!("DataConnector {name} doesn't exist"));
    entries::find(db, GLOBAL, Kind::Connector, name)?.ok_or_else(missing)
}
