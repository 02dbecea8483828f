fn main() -> std::process::ExitCode {
    takt80::cli::main()
}
