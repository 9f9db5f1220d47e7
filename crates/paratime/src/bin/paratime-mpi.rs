//! The `paratime-mpi` command.

fn main() -> std::process::ExitCode {
    paratime::mpi::main()
}
