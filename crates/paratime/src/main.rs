//! The `paratime` command.

mod health;
mod logs;
mod machine;
mod run;
mod serve;

use std::process::ExitCode;

use clap::Parser;

/// Solves ODEs and PDEs in parallel in time.
#[derive(Parser)]
#[command(name = "paratime", version)]
enum Command {
    Run(run::Run),
    Serve(serve::Serve),
    Health(health::Health),
    #[command(hide = true)]
    Worker(serve::Worker),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Run(run) => return run.execute(),
        Command::Serve(serve) => serve.execute(),
        Command::Health(health) => health.execute(),
        Command::Worker(worker) => worker.execute(),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
