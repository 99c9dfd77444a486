//! Paths from this checkout, from other machines and from Windows.

use super::*;

fn resolved(prefix: &str, written: &[&str]) -> Vec<String> {
    let findings: Vec<_> = written.iter().map(|path| json!({"title": "a", "path": path})).collect();
    let report = read(json!({"findings": findings}).to_string().as_bytes(), &root(prefix)).unwrap();
    report.findings.iter().map(|it| it.path.as_ref().map_or("-", RepoPath::as_str).into()).collect()
}

#[test]
fn every_spelling_of_a_file_finds_it() {
    for written in [
        "./src//x/../pay.py",
        "src\\pay.py",
        "src%5Cpay.py",
        "b/src/pay.py",
        "/home/ann/shop/src/pay.py",
        "file:///home/ann/shop/src/pay.py",
        "file://localhost/home/ann/shop/src/pay.py",
        "/builds/team/shop/src/pay.py",
        "../../shop/src/pay.py",
        "C:\\My Code\\shop\\src\\pay.py",
        "file:///c%3A/My%20Code/src/pay.py",
        "\\\\server\\share\\src\\pay.py",
    ] {
        assert_eq!(resolved("", &[written]), ["src/pay.py"], "{written}");
    }
}

#[test]
fn a_path_may_be_encoded_or_not() {
    let written = ["a%20b.py", "a b.py", "50%25.py", "file:///home/ann/shop/caf%E9.py"];
    assert_eq!(resolved("", &written), ["a b.py", "a b.py", "50%25.py", "\"caf\\351.py\""]);
}

#[test]
fn the_other_files_tell_where_a_foreign_checkout_starts() {
    let written = ["/ci/src/pay.py", "/ci/src/api.py", "/ci/src/lib.rs", "/ci/gone/api.py"];
    assert_eq!(resolved("", &written), ["src/pay.py", "src/api.py", "src/lib.rs", "gone/api.py"]);
}

#[test]
fn a_file_outside_the_repository_is_not_taken_for_ours() {
    let written = ["/root/.cargo/registry/dep/src/lib.rs", "../elsewhere.py", "."];
    assert_eq!(resolved("", &written), [written[0], written[1], "-"]);
}

#[test]
fn an_address_is_kept_without_its_password() {
    assert_eq!(resolved("", &["https://ann:pw@h/api.py"]), ["https://ann:[REDACTED]@h/api.py"]);
}

#[test]
fn a_tool_that_ran_in_a_subfolder_counts_from_there() {
    let written = ["api.py", "../api.py", "src/pay.py"];
    assert_eq!(resolved("src", &written), ["src/api.py", "api.py", "src/pay.py"]);
}
