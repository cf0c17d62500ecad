//! The `beltline` binary.

fn main() -> std::process::ExitCode {
    beltline::cli::main()
}
