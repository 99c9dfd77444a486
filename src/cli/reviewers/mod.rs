//! `reviewers` and `trust`.

mod trust;

use std::io::{self, Write};

use anyhow::Result;

use super::console::{BOLD, DIM, YELLOW};
use super::threads::role;
use super::{Console, Exit};
use crate::model::{Program, ReviewerName, Role};
use crate::service::reviewers::{self, NewReviewer, Removed, ReviewerView};
use crate::service::threads::Attribution;
use crate::text::{counted, printable};
use crate::workspace::Workspace;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum ReviewersCommand {
    /// List, add, remove or rename reviewers
    Reviewers {
        #[command(subcommand)]
        action: Option<ReviewersAction>,
    },
    /// Approve the reviewers that .reviews.toml on the default branch asks for
    Trust(trust::TrustArguments),
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum ReviewersAction {
    /// List the reviewers, which is the default
    List,
    /// Add a reviewer to this clone: a ready-made one, a command, or an endpoint
    Add(AddReviewer),
    /// Stop using a reviewer in this clone
    Remove(Remove),
    /// Give a reviewer another name, and move its threads there
    Rename {
        /// Its name now
        from: ReviewerName,
        /// Its new name
        to: ReviewerName,
    },
}

#[derive(clap::Args)]
pub struct AddReviewer {
    /// Any name, or a ready-made reviewer's: builtin, claude, codex, gemini, opencode, or a linter such as ruff, mypy, eslint, tsc or clippy
    name: ReviewerName,
    /// Run the linter or the command in this folder
    #[arg(long, value_name = "FOLDER", conflicts_with = "endpoint")]
    dir: Option<String>,
    /// The command always gives the same findings for the same code, as a linter does
    #[arg(long)]
    exhaustive: bool,
    /// Let `check` pass without it
    #[arg(long)]
    optional: bool,
    /// The ready-made reviewer to start, if NAME is not one
    #[arg(long = "use", value_name = "NAME", conflicts_with_all = ["command", "endpoint"])]
    ready_made: Option<String>,
    /// An OpenAI-compatible server, such as http://localhost:11434/v1
    #[arg(long, value_name = "URL", requires = "model", conflicts_with = "command")]
    endpoint: Option<String>,
    /// The variable that holds the endpoint's key
    #[arg(long, value_name = "VARIABLE", requires = "endpoint")]
    key_env: Option<String>,
    /// The model of an agent or an endpoint
    #[arg(long, conflicts_with = "command")]
    model: Option<String>,
    /// CMD starts an agent that speaks the Agent Client Protocol, as `copilot --acp` does
    #[arg(long, requires = "command", conflicts_with = "exhaustive")]
    acp: bool,
    /// Hand it this variable too
    #[arg(long, value_name = "VARIABLE")]
    env: Vec<String>,
    /// Starts in a checkout, may read a request on stdin, and prints a report
    #[arg(last = true, value_name = "CMD")]
    command: Vec<String>,
}

#[derive(clap::Args)]
pub struct Remove {
    /// The reviewer
    name: ReviewerName,
    /// Also set its active threads aside, as accepted risks
    #[arg(long, requires = "message")]
    retire: bool,
    /// Why they are set aside
    #[arg(short, long, value_name = "TEXT", requires = "retire", allow_hyphen_values = true)]
    message: Option<String>,
    /// person or agent [default: person at a terminal, and agent elsewhere]
    #[arg(long = "as", value_name = "ROLE", requires = "retire")]
    role: Option<Role>,
}

impl ReviewersCommand {
    pub fn run(self, console: &Console) -> Result<Exit> {
        let ws = Workspace::discover()?;
        match self {
            Self::Reviewers { action: None | Some(ReviewersAction::List) } => list(&ws, console),
            Self::Reviewers { action: Some(ReviewersAction::Add(add)) } => add.run(&ws, console),
            Self::Reviewers { action: Some(ReviewersAction::Remove(remove)) } => {
                remove.run(&ws, console)
            }
            Self::Reviewers { action: Some(ReviewersAction::Rename { from, to }) } => {
                let renamed = reviewers::rename(&ws, &from, &to)?;
                let threads = counted(renamed.active, "active thread");
                console.print(&renamed, |out| writeln!(out, "{from} is now {to}, with {threads}"))
            }
            Self::Trust(arguments) => arguments.run(&ws, console),
        }?;
        Ok(Exit::Done)
    }
}

fn list(ws: &Workspace, console: &Console) -> Result<()> {
    ws.settings()?.warnings.iter().for_each(|warning| console.warn(warning));
    let all = reviewers::list(ws)?;
    console.print(&all, |out| {
        if all.is_empty() {
            let names = Program::ready_made_names().collect::<Vec<_>>().join(", ");
            writeln!(out, "No reviewers yet. Ready-made: {names}.")?;
            writeln!(out, "Add one: git review reviewers add NAME [-- CMD...]")?;
        }
        all.iter().try_for_each(|reviewer| write_reviewer(out, reviewer))
    })
}

impl AddReviewer {
    fn run(self, ws: &Workspace, console: &Console) -> Result<()> {
        let Self {
            name,
            dir,
            exhaustive,
            optional,
            ready_made,
            endpoint,
            key_env,
            model,
            env,
            command,
            acp,
        } = self;
        let new = NewReviewer {
            command,
            acp,
            endpoint,
            ready_made,
            dir,
            key_env,
            model,
            env,
            exhaustive,
            optional,
        };
        let added = reviewers::add(ws, &name, new)?;
        console.print(&added, |out| {
            write_reviewer(out, &added)?;
            writeln!(out, "Try it: git review run --reviewer {name}")
        })
    }
}

impl Remove {
    fn run(self, ws: &Workspace, console: &Console) -> Result<()> {
        let word =
            self.message.map(|reason| Attribution { role: role(console, self.role), reason });
        let removed = reviewers::remove(ws, &self.name, word)?;
        console.print(&removed, |out| write_removed(out, &removed))
    }
}

fn write_reviewer(out: &mut dyn Write, reviewer: &ReviewerView) -> io::Result<()> {
    let ReviewerView { name, kind, budget, .. } = reviewer;
    let model = reviewer.model.as_ref().map(|model| format!(" ({model})")).unwrap_or_default();
    let program = Some(&reviewer.program).filter(|program| *program != name.as_str());
    let program = program.map(|program| format!("  {program}")).unwrap_or_default();
    let dir = reviewer.dir.as_ref().map(|dir| format!("  in {dir}")).unwrap_or_default();
    writeln!(out, "{BOLD}{name}{BOLD:#}{}", printable(&(program + &model + &dir)))?;
    let optional = if reviewer.optional { ", optional" } else { "" };
    let limits = budget.describe().map(|it| format!(", at most {it} a day")).unwrap_or_default();
    writeln!(out, "  {DIM}{kind}{optional}{limits}; from {}{DIM:#}", printable(&reviewer.source))?;
    let caution = reviewer.caution.as_ref().map(|caution| format!("It {caution}."));
    let waiting = (!reviewer.trusted).then(|| "Not approved yet: git review trust".to_owned());
    let mut notes = [caution, reviewer.problem.clone(), waiting].into_iter().flatten();
    notes.try_for_each(|note| writeln!(out, "  {YELLOW}{}{YELLOW:#}", printable(&note)))
}

fn write_removed(out: &mut dyn Write, removed: &Removed) -> io::Result<()> {
    let Removed { reviewer, active, retired } = removed;
    writeln!(out, "Removed {reviewer}")?;
    if *retired > 0 {
        writeln!(out, "Recorded accepted-risk for {}", counted(*retired, "thread"))?;
    }
    let threads = counted(*active, "active thread");
    match (active, retired) {
        (0, _) => Ok(()),
        (_, 1..) => writeln!(out, "Waiting for a person: {threads} (git review triage)"),
        (_, 0) => {
            writeln!(out, "It leaves {threads} on the list.")?;
            writeln!(out, "  Hand over:  git review reviewers rename {reviewer} OTHER")?;
            writeln!(
                out,
                "  Set aside:  git review reviewers remove {reviewer} --retire -m \"why\""
            )
        }
    }
}
