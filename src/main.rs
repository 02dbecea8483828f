/// Most of a short build's time would otherwise go on page faults, which this allocator's large pages avoid.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    takt80::cli::main()
}
