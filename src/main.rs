fn main() -> std::process::ExitCode {
    git_review::platform::with_full_stack(git_review::cli::main)
}
