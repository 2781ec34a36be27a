//! Runs a test once on each database. `SKEP_TEST_POSTGRES` and `SKEP_TEST_MYSQL` name the servers.

use std::path::PathBuf;
use std::sync::Arc;

use diesel::{Connection, PgConnection};
use skep_access::Caller;
use skep_idl::hive::{FieldSchema, SerDeInfo, StorageDescriptor, Table};
use skep_storage::{Location, Storage};

use crate::{DatabaseName, DatabaseUrl, Metastore, Settings, TableName};

/// Makes a module with one test for each database, out of `async fn NAME(Site)`.
macro_rules! on_each_database {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            #[tokio::test(flavor = "multi_thread")]
            async fn sqlite() {
                super::$name($crate::testing::Site::on_sqlite()).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            async fn postgres() {
                super::$name($crate::testing::Site::on_postgres()).await;
            }

            #[cfg(feature = "mysql")]
            #[tokio::test(flavor = "multi_thread")]
            async fn mysql() {
                super::$name($crate::testing::Site::on_mysql()).await;
            }
        }
    )*};
}
pub(crate) use on_each_database;

/// A new store and warehouse.
pub(crate) struct Site {
    folder: tempfile::TempDir,
    pub(crate) url: DatabaseUrl,
}

impl Site {
    pub(crate) fn on_sqlite() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { url: DatabaseUrl::sqlite(folder.path().join("store/skep.db")), folder }
    }

    pub(crate) fn on_postgres() -> Self {
        Self::on_server::<PgConnection>("SKEP_TEST_POSTGRES")
    }

    #[cfg(feature = "mysql")]
    pub(crate) fn on_mysql() -> Self {
        Self::on_server::<diesel::MysqlConnection>("SKEP_TEST_MYSQL")
    }

    fn on_server<C: Connection>(variable: &str) -> Self {
        let server = std::env::var(variable).unwrap_or_else(|_| panic!("{variable} is needed: use tests/run"));
        let name = format!("unit_{}", fastrand::u64(..));
        C::establish(&server).unwrap().batch_execute(&format!("CREATE DATABASE {name}")).unwrap();
        let url = format!("{}/{name}", server.rsplit_once('/').unwrap().0).parse().unwrap();
        Self { folder: tempfile::tempdir().unwrap(), url }
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub(crate) fn location(&self, relative: &str) -> Location {
        Location::parse(&format!("file:{}", self.path(relative).display())).unwrap()
    }

    /// Each call gives another process's view of the same store.
    pub(crate) async fn open(&self) -> Arc<Metastore> {
        let opening =
            Metastore::open(self.url.clone(), self.location("warehouse"), Storage::default(), Settings::default());
        Arc::new(opening.await.unwrap())
    }
}

pub(crate) fn anyone() -> Caller {
    Caller::default()
}

pub(crate) fn named(table: &str) -> TableName {
    DatabaseName::new("default").table(table)
}

pub(crate) fn column(name: &str, kind: &str) -> FieldSchema {
    FieldSchema { name: Some(name.to_owned().into()), r#type: Some(kind.to_owned().into()), comment: None }
}

/// A managed table in the default database.
pub(crate) fn table(name: &str) -> Table {
    let sd = StorageDescriptor {
        cols: Some(vec![column("id", "int")]),
        serde_info: Some(SerDeInfo::default()),
        ..StorageDescriptor::default()
    };
    Table {
        db_name: Some("default".into()),
        table_name: Some(name.to_owned().into()),
        sd: Some(sd),
        ..Table::default()
    }
}
