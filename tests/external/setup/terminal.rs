//! What a person meets: `init` on a terminal, `man`, and completion in three shells.

use std::path::PathBuf;

use super::hooked::CONFLICT;
use crate::support::{BINARY, TestRepo, output};

#[test]
fn on_a_terminal_enter_accepts_a_free_linter_and_never_a_paid_agent() {
    for (answers, chosen) in [("\n\n", "builtin ruff"), ("n\ny\n", "builtin claude")] {
        let repo = TestRepo::seeded();
        repo.commit("Add code", &[("a.py", "import os\n"), ("b.txt", CONFLICT)]);
        repo.write_program("../bin/claude", "#!/bin/sh\n: > \"$0.started\"\n");
        for name in ["git", "ruff", "script"] {
            let link = repo.outside("bin").join(name);
            std::os::unix::fs::symlink(which::which(name).unwrap(), link).unwrap();
        }
        let mut script = repo.command("script");
        script.env("PATH", repo.outside("bin")).env("NO_COLOR", "1").env("GIT_PAGER", "cat");
        script.args(["-qec", &format!("'{BINARY}' init"), "/dev/null"]);
        output(&mut script, answers).success().says("sends code to Anthropic").says("[y/N]");

        let all = repo.json(&["reviewers"]);
        let names: Vec<_> =
            all.as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()).collect();
        assert_eq!(names.join(" "), chosen);
        repo.review(&["wait"]);
        repo.review(&["findings"]).says("b.txt:1");
        assert!(!repo.outside("bin/claude.started").exists());
    }
}

#[test]
fn after_manual_git_finds_our_help_and_completes_our_commands() {
    let repo = TestRepo::empty();
    let bin = repo.outside("prefix/bin");
    std::fs::create_dir_all(&bin).unwrap();
    output(repo.command("cp").arg(BINARY).arg(&bin), "").success();
    let path = format!("{}:/usr/local/bin:/usr/bin:/bin", bin.display());
    let run = |program: &str, arguments: &[&str]| {
        output(repo.command(program).env("PATH", &path).args(arguments), "").success()
    };
    run("git", &["review", "manual"]);
    run("git", &["review", "--help"]).says("SUBCOMMANDS");

    let fish = PathBuf::from(std::env::var_os("TOOLS").unwrap()).join("fish/bin/fish");
    for (typed, word) in
        [("git review recon", "reconcile"), ("git -C . review init --ag", "--agent")]
    {
        assert_eq!(run("bash", &["-c", BASH, "bash", typed]).stdout.trim(), word);
        run("zsh", &["-fc", ZSH, "zsh", typed]).says(word);
        run(fish.to_str().unwrap(), &["-c", "complete -C $argv[1]", typed]).says(word);
    }
    assert_eq!(run("bash", &["-c", BASH, "bash", "git review worke"]).stdout.trim(), "");
}

/// These print what their shell makes of the line in `$1` and a Tab.
const BASH: &str = r#"source /usr/share/bash-completion/bash_completion
    source /usr/share/bash-completion/completions/git
    COMP_LINE=$1 COMP_POINT=${#1}; read -ra COMP_WORDS <<< "$1"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    __git_wrap__git_main; echo "${COMPREPLY[@]}""#;
const ZSH: &str = r#"zmodload zsh/zpty; zpty shell zsh -fi
    zpty -w shell 'fpath+=~/.local/share/zsh/site-functions; autoload compinit; compinit -uD'
    zpty -w shell 'show() { print -r -- "${(U):-line}=$BUFFER=${(U):-end}" }; zle -N show; bindkey ^T show; print ${(U):-ready}'
    zpty -r shell seen '*READY*'; zpty -wn shell "$1"$'\t\C-t'
    zpty -r shell seen '*LINE=*=END*'; print -r -- ${seen##*LINE=}"#;
