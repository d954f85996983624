//! The `isolume` command.

#[global_allocator]
static ALLOCATOR: isolume::Allocator = isolume::Allocator;

fn main() -> std::process::ExitCode {
    isolume::run_command_line()
}
