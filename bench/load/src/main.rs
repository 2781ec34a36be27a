//! The benchmark's load client. It shares the machine with the server, so a call costs it as little as possible.
//!
//! Each client has a thread and a connection to a loopback port, and sends a request once its last was answered.
//! The figures are printed as JSON. The first wrong reply ends the run with an error.

mod http;
mod measure;
mod replay;

use std::error::Error;
use std::net::{Ipv4Addr, SocketAddr};
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs};

use measure::{Figures, measure};
use replay::{Protocol, Replay, Script};

const USAGE: &str = "usage: skep-load PORT CLIENTS SECONDS (replay-thrift | replay-http) SCRIPT";

fn run(arguments: &[String]) -> Result<Figures, Box<dyn Error>> {
    let [port, clients, seconds, kind, file] = arguments else { return Err(USAGE.into()) };
    let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port.parse()?));
    let clients: usize = clients.parse()?;
    let duration = Duration::try_from_secs_f64(seconds.parse()?)?;
    let protocol = match kind.as_str() {
        "replay-thrift" => Protocol::Thrift,
        "replay-http" => Protocol::Http,
        _ => return Err(USAGE.into()),
    };
    let script = Script::parse(&fs::read(file)?)?;
    let clients = (0..clients).map(|index| Replay::connect(address, protocol, &script, index * script.len() / clients));
    Ok(measure(clients.collect::<Result<_, _>>()?, duration)?)
}

fn main() -> ExitCode {
    match run(&env::args().skip(1).collect::<Vec<_>>()) {
        Ok(figures) => {
            println!("{figures}");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("skep-load: {error}");
            ExitCode::FAILURE
        }
    }
}
