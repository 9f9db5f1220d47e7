//! The `paratime` command.

fn main() -> std::process::ExitCode {
    paratime::main()
}
