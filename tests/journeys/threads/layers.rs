//! The order of the modules, as docs/contributing.md gives it.

use std::path::{Path, PathBuf};

const ROWS: &[&[&str]] = &[
    &["cli", "mcp", "tui"],
    &["service"],
    &["runner"],
    &["history", "forge"],
    &["workspace"],
    &["ledger", "reviewers", "hooks", "config"],
    &["repo", "formats"],
    &["text", "platform"],
    &["reconcile", "rules", "redact"],
    &["model"],
];
const WITHIN_A_ROW: &[(&str, &str)] = &[
    ("cli", "mcp"),
    ("config", "reviewers"),
    ("cli", "tui"),
    ("history", "forge"),
    ("reconcile", "redact"),
    ("reconcile", "rules"),
];
const PURE: &[&str] = &["reconcile", "rules", "redact", "model"];

fn sources(folder: &Path) -> Vec<PathBuf> {
    if !folder.is_dir() {
        return vec![folder.with_extension("rs")];
    }
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = entries.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|it| it == "rs")).collect()
}

#[test]
fn each_module_imports_only_from_below() {
    let mut breaches = Vec::new();
    for (height, &module) in
        ROWS.iter().enumerate().flat_map(|(at, row)| row.iter().map(move |it| (at, it)))
    {
        let not_below = ROWS[..=height].concat().into_iter();
        let not_below =
            not_below.filter(|&other| other != module && !WITHIN_A_ROW.contains(&(module, other)));
        let mut forbidden: Vec<String> = not_below.map(|other| format!("crate::{other}")).collect();
        if module != "repo" {
            forbidden.extend(["gix::Repository", "Command::new(\"git\")"].map(String::from));
        }
        if module != "platform" {
            let systems = ["cfg(unix", "cfg(windows", "cfg!(", "target_os", "std::os::", "sysinfo"];
            forbidden.extend(systems.map(String::from));
        }
        if PURE.contains(&module) {
            forbidden.extend(["std::fs", "std::process", "std::env", "::now()"].map(String::from));
        }
        for file in sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(module)) {
            let text = std::fs::read_to_string(&file).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            let code = code.trim_end_matches("#[cfg(unix)]\n");
            let found = forbidden.iter().filter(|it| code.contains(it.as_str()));
            breaches.extend(found.map(|it| format!("{} uses {it}", file.display())));
        }
    }
    assert_eq!(breaches, Vec::<String>::new());
}
