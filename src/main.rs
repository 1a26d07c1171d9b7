fn main() -> std::process::ExitCode {
    lwt_stress::cli::main()
}
