//! The archive, and what it promises.

use itertools::Itertools;

use super::*;

fn unpacked(repo: &TestRepo) -> PathBuf {
    let mut tar = repo.command("tar");
    output(tar.arg("-xzf").arg(package(".tar.gz")).arg("-C").arg(repo.outside("")), "").success();
    repo.outside(&format!("git-review-ledger-{TARGET}-v{VERSION}"))
}

#[test]
fn it_does_the_main_job_and_has_its_manual() {
    let repo = TestRepo::seeded();
    let top = unpacked(&repo);
    assert_does_the_main_job(&repo, &top.join("bin"));
    output(user(&repo, &top.join("bin"), "git").args(["review", "--help"]), "")
        .success()
        .says("SYNOPSIS");
    for file in [
        "bash-completion/completions/git-review",
        "zsh/site-functions/_git-review",
        "fish/vendor_completions.d/git-review.fish",
        "doc/git-review-ledger/LICENSE-MIT",
    ] {
        assert!(top.join("share").join(file).metadata().unwrap().len() > 0, "{file}");
    }
}

#[test]
fn its_binary_needs_only_glibc_2_17() {
    let repo = TestRepo::seeded();
    let binary = unpacked(&repo).join("bin/git-review");
    let headers = output(repo.command("objdump").arg("-p").arg(&binary), "").success().stdout;
    let words = headers.split_whitespace();
    let minors = words.clone().filter_map(|it| it.strip_prefix("GLIBC_2.")?.split('.').next());
    assert!(minors.map(|it| it.parse::<u32>().unwrap()).max().unwrap() <= 17, "{headers}");
    let of_glibc = ["libc.", "libm.", "libdl.", "libpthread.", "librt.", "ld-linux"];
    for (_, library) in words.tuple_windows().filter(|(word, _)| *word == "NEEDED") {
        assert!(of_glibc.iter().any(|it| library.starts_with(it)), "{library}");
    }

    // The loader and the libraries of CentOS 7.
    let old = tool("old-glibc/x86_64-conda-linux-gnu/sysroot/lib64");
    let review = |arguments: &[&str]| {
        let mut loader = repo.command(old.join("ld-2.17.so"));
        output(loader.arg("--library-path").arg(&old).arg(&binary).args(arguments), "")
    };
    repo.write("../report.json", r#"{"findings": [{"title": "Vague", "path": "README.md"}]}"#);
    review(&["import", "../report.json", "--reviewer", "model"]).success();
    review(&["findings"]).success().says("Vague");
}

#[test]
fn it_is_where_the_metadata_for_binstall_says() {
    let manifest: toml::Table =
        std::fs::read_to_string(project("Cargo.toml")).unwrap().parse().unwrap();
    let filled = |key: &str| {
        let values = [
            ("repo", "REPO"),
            ("name", "git-review-ledger"),
            ("version", VERSION),
            ("target", TARGET),
            ("bin", "git-review"),
            ("binary-ext", ""),
        ];
        let template = manifest["package"]["metadata"]["binstall"][key].as_str().unwrap();
        let fill = |text: String, (name, value)| text.replace(&format!("{{ {name} }}"), value);
        values.into_iter().fold(template.into(), fill)
    };
    let name = package(".tar.gz").file_name().unwrap().to_str().unwrap().to_owned();
    assert_eq!(filled("pkg-url"), format!("REPO/releases/download/v{VERSION}/{name}"));
    let repo = TestRepo::empty();
    unpacked(&repo);
    assert!(repo.outside(&filled("bin-dir")).is_file());
}
