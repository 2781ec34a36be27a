//! The benchmark's load client. It shares the machine with the server, so a call costs it as little as possible.
//!
//! One thread drives all clients. Each has a connection to a loopback port, and sends a request once its last was
//! answered. The timings are printed as JSON. The first wrong reply ends the run with an error.

mod canned;
mod commit;
mod connection;
mod files;
mod http;
mod measure;
mod replay;
mod script;

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::measure::{Plan, measure};
use crate::replay::Manner;
use crate::script::{Protocol, Script};

#[derive(Parser)]
struct Cli {
    #[arg(long, default_value_t = 0)]
    port: u16,
    #[command(flatten)]
    plan: Plan,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Each client sends its share of a script's requests
    Replay {
        protocol: Protocol,
        script: PathBuf,
        #[command(flatten)]
        manner: Manner,
    },
    /// Sends a script's Thrift requests once, and fills in their replies
    Record { script: PathBuf },
    /// Client N commits to DATABASE.table_N as Iceberg's HiveCatalog does: lock, get, alter, unlock
    Commit { database: String },
    /// Each client writes files, and syncs each with its folder
    SyncFiles { folder: PathBuf, bytes: usize },
    /// Serves a script's replies until it is killed
    Canned { protocol: Protocol, script: PathBuf },
}

async fn run(Cli { port, plan, command }: Cli) -> io::Result<()> {
    let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
    let figures = match command {
        Command::Replay { protocol, script, manner } => {
            let script = Script::read(&script)?;
            measure(replay::clients(address, protocol, script, manner, plan.clients).await?, plan).await?
        }
        Command::Commit { database } => measure(commit::clients(address, &database, plan.clients).await?, plan).await?,
        Command::SyncFiles { folder, bytes } => measure(files::clients(&folder, bytes, plan.clients)?, plan).await?,
        Command::Record { script } => return replay::record(address, Script::read(&script)?).await?.write(&script),
        Command::Canned { protocol, script } => return canned::serve(address, protocol, Script::read(&script)?).await,
    };
    println!("{figures}");
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match run(Cli::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("skep-load: {error}");
            ExitCode::FAILURE
        }
    }
}
