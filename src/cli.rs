//! The command line. Values stay text here, so that the configuration judges them alike from every source.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

const PRECEDENCE: &str = "A flag wins over its SKEP_* variable, and that over the file.";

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
    /// Serve the Iceberg REST API in front of Skep or a Hive metastore
    Gateway(GatewayFlags),
}

#[derive(Args)]
#[command(after_help = PRECEDENCE)]
pub(crate) struct ServeFlags {
    /// A TOML file of settings
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Holds the default SQLite file and the default warehouse [default: ./skep-data]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<String>,
    /// sqlite://PATH, or postgres:// or mysql://USER:PASSWORD@HOST:PORT/DATABASE [default: SQLite in the data dir]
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

#[derive(Args)]
#[command(after_help = PRECEDENCE)]
pub(crate) struct GatewayFlags {
    /// A TOML file of settings
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The servers of one metastore, tried in this order: thrift://HOST:9083,thrift://OTHER:9083
    #[arg(long, value_name = "URIS")]
    metastore: Option<String>,
    /// Also serves /health/live, /health/ready and /metrics [default: 127.0.0.1:9001]
    #[arg(long, value_name = "ADDR")]
    rest_listen: Option<String>,
}

/// What the command line says, whichever command it names.
#[derive(Default)]
pub(crate) struct Flags {
    pub(crate) role: Role,
    pub(crate) config: Option<PathBuf>,
    /// By configuration key.
    values: Vec<(&'static str, Option<String>)>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Role {
    #[default]
    Metastore,
    Gateway,
}

impl Flags {
    pub(crate) fn value(&self, key: &str) -> Option<&str> {
        self.values.iter().find(|(name, _)| *name == key)?.1.as_deref()
    }
}

impl From<Command> for Flags {
    fn from(command: Command) -> Self {
        match command {
            Command::Serve(flags) => Self {
                role: Role::Metastore,
                config: flags.config,
                values: vec![
                    ("data_dir", flags.data_dir),
                    ("database", flags.database),
                    ("warehouse", flags.warehouse),
                    ("thrift.listen", flags.thrift_listen),
                    ("rest.listen", flags.rest_listen),
                ],
            },
            Command::Gateway(flags) => Self {
                role: Role::Gateway,
                config: flags.config,
                values: vec![("metastore", flags.metastore), ("rest.listen", flags.rest_listen)],
            },
        }
    }
}
