//! `git review export`.

use std::io::{self, BufWriter, Write};

use anyhow::Result;

use crate::cli::console::{Console, Exit};
use crate::cli::threads::Filters;
use crate::formats::write::{self, Export};
use crate::service::interchange;
use crate::service::threads::Filter;
use crate::workspace::Workspace;

const GITHUB_RESULTS: usize = 25_000;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// SARIF 2.1.0, as for GitHub's code scanning
    Sarif,
    /// Reviewdog's diagnostics
    Rdjson,
    /// GitLab Code Quality
    Gitlab,
    /// Annotations for GitHub Actions
    Github,
    /// path:line:column: severity: title, for an editor's list of problems
    Lines,
    /// A table for a comment or a job's summary
    #[value(alias = "md")]
    Markdown,
    /// The threads as `findings --json` gives them, with what is unreviewed
    Json,
    /// One self-contained page, with threads in every state, their history, and charts
    Html,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// What to write on standard output
    #[arg(long, ignore_case = true)]
    format: Format,
    #[command(flatten)]
    filters: Filters,
}

impl Arguments {
    pub fn run(self, console: &Console) -> Result<Exit> {
        let ws = Workspace::discover()?;
        let options = self.filters.as_options();
        let filter = self.filters.into_filter(&ws)?;
        let (export, page) = match self.format {
            Format::Html => {
                let (export, page) =
                    interchange::export_page(&ws, &Filter { all: true, ..filter })?;
                (export, Some(page))
            }
            _ => (interchange::export(&ws, &filter)?, None),
        };
        let export = Export { filter: options, ..export };
        for why in &export.unreviewed {
            console.warn(&format!("not reviewed: {why}"));
        }
        if matches!(self.format, Format::Sarif) && export.threads.len() > GITHUB_RESULTS {
            console.warn("GitHub refuses a log with more than 25,000 results: narrow it with --severity or --no-inherited");
        }
        let is_unreviewed =
            export.is_empty_for_lack_of_review() && !page.as_ref().is_some_and(|it| it.has_active);
        let write = |out: &mut dyn Write| write_as(out, self.format, &export, page, &ws);
        if console.json
            && matches!(
                self.format,
                Format::Github | Format::Lines | Format::Markdown | Format::Html
            )
        {
            let mut text = Vec::new();
            write(&mut text)?;
            console.print(&serde_json::json!({"text": String::from_utf8(text)?}), |_| Ok(()))?;
        } else {
            let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
            crate::cli::console::unless_closed(write(&mut out).and_then(|()| out.flush()))?;
        }
        Ok(if is_unreviewed { Exit::NotReviewed } else { Exit::Done })
    }
}

fn write_as(
    out: &mut dyn Write,
    format: Format,
    export: &Export,
    page: Option<write::Page>,
    ws: &Workspace,
) -> io::Result<()> {
    match format {
        Format::Sarif => write::sarif(out, export),
        Format::Rdjson => write::rdjson(out, export),
        Format::Gitlab => write::gitlab(out, export),
        Format::Github => write::github(out, export),
        Format::Lines => write::lines(out, export, &ws.repo.prefix()),
        Format::Markdown => write::markdown(out, export, usize::MAX),
        Format::Json => write::json(out, export),
        Format::Html => page.map_or(Ok(()), |page| write::html(out, export, page)),
    }
}
