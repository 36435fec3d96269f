use std::process::ExitCode;

use clap::Parser;
use neuler::cli::{Cli, OutputClosed};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    match Cli::parse().run() {
        Err(error) if !error.is::<OutputClosed>() => {
            eprintln!("neuler: {error:#}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}
