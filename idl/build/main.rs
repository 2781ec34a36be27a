//! Turns `thrift/*.thrift` into Rust.
//!
//! pilota parses the IDL and declares the types. Its own codec trusts its input, so [`backend`] writes the encoding
//! and decoding instead, and [`layout`] keeps what the crate uses of the result.

mod backend;
mod layout;

use std::error::Error;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs};

use pilota_build::{Builder, Output};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// pilota prints a warning for cargo because our files share one namespace, as they are meant to. So it runs in a
/// child process, whose output cargo does not see.
fn main() -> Result<()> {
    if env::args().nth(1).as_deref() == Some("generate") {
        return generate();
    }
    println!("cargo::rerun-if-changed=thrift");
    let status = Command::new(env::current_exe()?).arg("generate").stdout(Stdio::null()).status()?;
    if status.success() { Ok(()) } else { Err(format!("generating the types failed: {status}").into()) }
}

fn generate() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);

    // pilota runs rustfmt over any file whose name ends in `.rs`.
    let raw = out.join("raw.txt");
    Builder::thrift()
        .with_backend(backend::MakeWireBackend)
        .ignore_unused(false)
        .compile(idl_files()?, Output::File(raw.clone()));

    let modules = layout::arrange(syn::parse_file(&fs::read_to_string(raw)?)?)?;
    for (name, items) in [("hive.rs", modules.hive), ("calls.rs", modules.calls), ("exception.rs", modules.exception)] {
        fs::write(out.join(name), prettyplease::unparse(&syn::File { shebang: None, attrs: Vec::new(), items }))?;
    }
    Ok(())
}

fn idl_files() -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("thrift"))? {
        files.push(entry?.path());
    }
    files.retain(|path| path.extension().is_some_and(|extension| extension == "thrift"));
    files.sort();
    Ok(files)
}
