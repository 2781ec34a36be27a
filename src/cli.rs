//! The command line. Values stay text here, so that the configuration judges them alike from every source.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

#[derive(Parser)]
#[command(version, about)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Serve Thrift and the Iceberg REST API from one process
    Serve(ServeFlags),
}

#[derive(Args, Default)]
#[command(after_help = "A flag wins over its SKEP_* variable, and that over the file.")]
pub(crate) struct ServeFlags {
    /// A TOML file of settings
    #[arg(long, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,
    /// Holds the default SQLite file and the default warehouse [default: ./skep-data]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<String>,
    /// sqlite://PATH or postgres://USER:PASSWORD@HOST:PORT/DATABASE [default: SQLite in the data dir]
    #[arg(long, value_name = "URL")]
    database: Option<String>,
    /// Where new databases and tables go [default: warehouse/ in the data dir]
    #[arg(long, value_name = "URI")]
    warehouse: Option<String>,
    /// Port 0 picks a free port, which the log names [default: 127.0.0.1:9083]
    #[arg(long, value_name = "ADDR")]
    thrift_listen: Option<String>,
    /// Also serves /health/live, /health/ready and /metrics [default: 127.0.0.1:9001]
    #[arg(long, value_name = "ADDR")]
    rest_listen: Option<String>,
}

impl ServeFlags {
    /// The value given for a configuration key.
    pub(crate) fn value(&self, key: &str) -> Option<&str> {
        match key {
            "data_dir" => self.data_dir.as_deref(),
            "database" => self.database.as_deref(),
            "warehouse" => self.warehouse.as_deref(),
            "thrift.listen" => self.thrift_listen.as_deref(),
            "rest.listen" => self.rest_listen.as_deref(),
            _ => None,
        }
    }
}
