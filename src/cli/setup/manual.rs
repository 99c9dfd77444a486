//! `git review manual`.

use std::path::PathBuf;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::{Console, Exit};
use crate::service::setup::{self, Manual};

const PROGRAM: &str = "git-review";
/// The generator for bash completes no subcommand of a program that has a hyphen in its name.
const BASH_NAME: &str = "gitreview";

/// Git's own completion calls this for `git review`, with `git` and its options still in front.
const BASH_BRIDGE: &str = r#"
_git_review() {
    local skip=${__git_cmd_idx:-1}
    local COMP_CWORD=$((COMP_CWORD - skip)) COMP_WORDS=(git-review "${COMP_WORDS[@]:skip+1}")
    _gitreview git-review "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"
}
complete -F _gitreview -o bashdefault -o default git-review
"#;

#[derive(clap::Args)]
pub struct Arguments {
    /// Put all of them under FOLDER/share
    #[arg(long, value_name = "FOLDER")]
    prefix: Option<PathBuf>,
}

impl Arguments {
    pub fn run(self, console: &Console) -> Result<Exit> {
        let mut command = crate::cli::Arguments::command().disable_help_subcommand(true);
        command.build();
        let manual = Manual {
            pages: pages(&command)?,
            bash: [completions(Shell::Bash, BASH_NAME), BASH_BRIDGE.into()].concat(),
            zsh: completions(Shell::Zsh, PROGRAM),
            fish: completions(Shell::Fish, PROGRAM),
        };
        let installed = setup::install_manual(&manual, self.prefix.as_deref())?;
        console.print(&installed, |out| {
            writeln!(out, "man   {}", installed.man.display())?;
            writeln!(out, "bash  {}", installed.bash.display())?;
            writeln!(out, "fish  {}", installed.fish.display())?;
            writeln!(out, "zsh   {} (put its folder on fpath)", installed.zsh.display())?;
            writeln!(out, "\nTry: git review --help")
        })?;
        Ok(Exit::Done)
    }
}

fn pages(command: &clap::Command) -> Result<Vec<(String, Vec<u8>)>> {
    let page = clap_mangen::Man::new(command.clone());
    let mut text = Vec::new();
    page.render(&mut text)?;
    let mut all = vec![(page.get_filename(), text)];
    for subcommand in command.get_subcommands().filter(|it| !it.is_hide_set()) {
        all.extend(pages(subcommand)?);
    }
    Ok(all)
}

fn completions(shell: Shell, name: &str) -> Vec<u8> {
    // The generators would offer hidden commands too.
    let all = crate::cli::Arguments::command();
    let shown = all.get_subcommands().filter(|it| !it.is_hide_set());
    let mut command = clap::Command::new(PROGRAM).args(all.get_arguments()).subcommands(shown);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, name, &mut script);
    script
}
