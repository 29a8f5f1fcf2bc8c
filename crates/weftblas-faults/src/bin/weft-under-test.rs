//! `weft`, since Cargo gives a package's tests no program of another package.

fn main() -> std::process::ExitCode {
    weftblas_cli::main(std::env::args_os().skip(1).collect()).into()
}
