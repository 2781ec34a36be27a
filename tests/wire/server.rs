//! A `skep serve` process on a temporary folder.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

pub(crate) struct Server {
    pub(crate) address: String,
    process: Child,
    _folder: TempDir,
}

impl Server {
    pub(crate) fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let mut process = Command::new(env!("CARGO_BIN_EXE_skep"))
            .args(["serve", "--thrift-listen", "127.0.0.1:0", "--rest-listen", "127.0.0.1:0"])
            .current_dir(&folder)
            .env_clear()
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let log = BufReader::new(process.stderr.take().unwrap());
        let mut lines = log.lines().map_while(Result::ok).inspect(|line| println!("{line}"));
        let address = lines.find_map(|line| Some(line.split_once("Thrift listening on ")?.1.to_owned()));
        std::thread::spawn(move || lines.for_each(drop));
        Self { address: address.expect("the server did not start"), process, _folder: folder }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}
