//! The fixes that real linters offer.

use crate::support::TestRepo;

#[test]
fn the_fixes_of_ruff_eslint_and_clippy_are_applied() {
    let eslint = "export default [{rules: {'prefer-const': 'error'}}];\n";
    let manifest = "[package]\nname = 'shop'\nversion = '0.1.0'\nedition = '2021'\n";
    let rust =
        |test: &str| format!("pub fn f(a: &[u8]) -> (&str, bool) {{\n    (\"😀\", {test})\n}}\n");
    for (linter, settings, path, before, after) in [
        (
            "ruff",
            ("ruff.toml", "lint.select = ['E711']\n"),
            "a.py",
            "x = ('😀', x == None)\n",
            "x = ('😀', x is None)\n",
        ),
        (
            "eslint",
            ("eslint.config.mjs", eslint),
            "a.js",
            "f('😀');\nlet a = 1;\n",
            "f('😀');\nconst a = 1;\n",
        ),
        (
            "clippy",
            ("Cargo.toml", manifest),
            "src/lib.rs",
            &rust("a.len() == 0"),
            &rust("a.is_empty()"),
        ),
    ] {
        let repo = TestRepo::seeded();
        repo.commit("Settings", &[settings]);
        repo.git(&["switch", "-qc", "topic"]);
        repo.review(&["reviewers", "add", linter]).success();
        let run = super::linters::lint(&repo, &[(path, before)]);
        repo.review(&["apply", &format!("{}/F1", run["run"].as_str().unwrap())]).success();
        assert_eq!(repo.read(path), after, "{linter}");
    }
}
