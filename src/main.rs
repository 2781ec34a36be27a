//! The `skep` command.

mod cli;
mod config;
mod embedded;
mod serve;
mod shutdown;

use std::process::ExitCode;

use clap::Parser;

use crate::cli::{Cli, Flags};
use crate::config::Config;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const BAD_CONFIGURATION: u8 = 2;

fn main() -> ExitCode {
    let flags = Flags::from(Cli::parse().command);
    let config = match Config::load(&flags, &|name| std::env::var_os(name)) {
        Ok(config) => config,
        Err(error) => {
            eprintln!("skep: {error}");
            return ExitCode::from(BAD_CONFIGURATION);
        }
    };
    match serve::run(flags.role, config) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error}");
            ExitCode::FAILURE
        }
    }
}
