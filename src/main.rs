/// Most of a short build's time would otherwise go on page faults, which this allocator's large pages avoid.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[cfg(panic = "abort")]
compile_error!("the language server survives a panic by unwinding, so `panic = \"abort\"` cannot be used");

fn main() -> std::process::ExitCode {
    if cfg!(windows) {
        // There the main thread has 1 MiB of stack, and the deepest expression that is allowed needs more.
        let worker = std::thread::Builder::new().stack_size(8 << 20).spawn(takt80::cli::main);
        return worker.expect("a thread can be started").join().unwrap_or(std::process::ExitCode::FAILURE);
    }
    takt80::cli::main()
}
