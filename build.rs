//! Links the binary at a fixed address on Linux.
//!
//! It starts in every `git commit`, and at a random address the loader would first have to patch
//! some 38,000 pointers. The stack, the heap and shared libraries still get random addresses.

fn main() {
    let target = |key: &str| std::env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    let is_static = target("FEATURE").contains("crt-static");
    if target("OS") == "linux" && target("ENV") == "gnu" && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
