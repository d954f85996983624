//! The `isolume` command.

fn main() -> std::process::ExitCode {
    isolume::run_command_line()
}
