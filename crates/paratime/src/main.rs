//! The `paratime` command.

mod machine;
mod run;

use std::process::ExitCode;

use clap::Parser;

/// Solves ODEs and PDEs in parallel in time.
#[derive(Debug, Parser)]
#[command(name = "paratime", version)]
enum Command {
    Run(run::Run),
}

fn main() -> ExitCode {
    match Command::parse() {
        Command::Run(run) => run.execute(),
    }
}
