//! The `ndweave` command, as cargo installs it.

fn main() -> std::process::ExitCode {
    ndweave_cli::run(std::env::args_os().skip(1).collect()).into()
}
