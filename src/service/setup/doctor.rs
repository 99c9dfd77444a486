//! `doctor`: everything that can keep reviews from happening or travelling, each with its remedy.

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;

use super::{Diagnosis, Health, REMOTE_KEY, are_hooks_on, hook_checks};
use crate::config::{SHARED_FILE, Settings};
use crate::hooks::{Binary, agents};
use crate::ledger::Peer;
use crate::repo::GitVersion;
use crate::reviewers;
use crate::runner::log;
use crate::service::runs;
use crate::service::sharing::{self, Flaw};
use crate::text::{Hinted, counted};
use crate::workspace::Workspace;

const LOG_LINES: usize = 5;

type Examination = fn(&Workspace) -> Result<Vec<Diagnosis>>;

/// Repairs the ledger where it can, and changes nothing else. One failing part stops no other.
pub fn doctor(ws: &Workspace) -> Vec<Diagnosis> {
    let examinations: [(_, Examination); 7] = [
        ("program", program),
        ("git", git),
        ("hooks", hooks),
        ("ledger", ledger),
        ("reviewers", settings),
        ("sync", sync),
        ("background", background),
    ];
    let results = examinations.into_iter().flat_map(|(topic, examine)| {
        examine(ws).unwrap_or_else(|error| {
            let remedy = error.downcast_ref::<Hinted>().map(|it| it.hint.clone());
            vec![Diagnosis { topic, level: Health::Problem, what: format!("{error:#}"), remedy }]
        })
    });
    results.collect()
}

fn or_fine(mut checks: Vec<Diagnosis>, topic: &'static str, what: String) -> Vec<Diagnosis> {
    if checks.iter().all(|check| check.level != Health::Problem) {
        checks.insert(0, Diagnosis::fine(topic, what));
    }
    checks
}

/// Another program of our name is never started to see what it is: Gerrit's would submit commits.
fn program(ws: &Workspace) -> Result<Vec<Diagnosis>> {
    let ours = Binary::current()?.path;
    let remedy = format!("put {} first on PATH", ours.parent().unwrap_or(&ours).display());
    let uses_gerrit = ws.repo.work_dir().is_some_and(|top| top.join(".gitreview").exists());
    Ok(vec![match which::which("git-review") {
        Err(_) => Diagnosis::note("program", "`git review` is not on PATH", remedy),
        Ok(first) if first != ours && !is_npm_launcher(&first, &ours) => {
            let what = format!("`git review` starts {}", first.display());
            if std::fs::read(first)?.starts_with(b"#!") {
                Diagnosis::problem(
                    "program",
                    what + ", a script: likely Gerrit's client of the same name",
                    remedy,
                )
            } else {
                Diagnosis::note("program", what + ", and not this binary", remedy)
            }
        }
        Ok(_) if uses_gerrit => Diagnosis::note(
            "program",
            "this project uses Gerrit, whose own `git review` is hidden by ours",
            "git config alias.gerrit '!/path/to/gerrit/git-review'",
        ),
        Ok(_) => Diagnosis::fine("program", format!("`git review` starts {}", ours.display())),
    }])
}

/// The npm package puts a script on `PATH`, which starts the binary in the package's folder.
fn is_npm_launcher(script: &Path, ours: &Path) -> bool {
    let package = env!("CARGO_PKG_NAME");
    let is_in_package =
        ours.ancestors().any(|it| it.ends_with(Path::new("node_modules").join(package)));
    is_in_package && std::fs::read_to_string(script).is_ok_and(|text| text.contains(package))
}

fn git(ws: &Workspace) -> Result<Vec<Diagnosis>> {
    let (version, oldest) = (ws.repo.git_version()?, GitVersion::OLDEST);
    let what = format!("git {version} lacks options that git review needs");
    let too_old = Diagnosis::problem("git", what, format!("install git {oldest} or later"));
    Ok(Vec::from_iter((version < oldest).then_some(too_old)))
}

fn hooks(ws: &Workspace) -> Result<Vec<Diagnosis>> {
    if !are_hooks_on(ws) {
        let off = || {
            Diagnosis::note("hooks", "commits are not reviewed by themselves", "git review init")
        };
        return Ok(vec![super::jujutsu_note(&ws.repo).unwrap_or_else(off)]);
    }
    let binary = Binary::current()?;
    let what = format!("installed for {}", counted(ws.repo.work_trees()?.len(), "work tree"));
    let mut checks = or_fine(hook_checks(&ws.repo, &binary)?, "hooks", what);
    checks.extend(
        agents::inspect(&ws.repo, &binary)?.into_iter().map(|it| Diagnosis::of("agents", it)),
    );
    Ok(checks)
}

fn ledger(ws: &Workspace) -> Result<Vec<Diagnosis>> {
    let flaws = sharing::repair(ws)?.into_iter().map(|flaw| match flaw {
        Flaw::Repaired(what) => Diagnosis::remark("ledger", format!("repaired: {what}")),
        Flaw::Left { what, remedy } => Diagnosis::problem("ledger", what, remedy),
    });
    Ok(or_fine(flaws.collect(), "ledger", "every record is sound".into()))
}

fn settings(ws: &Workspace) -> Result<Vec<Diagnosis>> {
    let settings = ws.settings()?;
    if settings.all().next().is_none() {
        return Ok(vec![Diagnosis::note("reviewers", "none is set up", "git review init")]);
    }
    let mut checks = reviewer_checks(ws, settings);
    for mut activity in runs::activity(ws)? {
        if let Some(next) = activity.next.take().filter(|_| activity.is_held_up()) {
            checks.push(Diagnosis::note(
                "reviewers",
                format!("{} {activity}", activity.reviewer),
                next,
            ));
        }
    }
    let names = settings.reviewers.iter().map(|it| &it.name).join(", ");
    Ok(or_fine(checks, "reviewers", format!("ready: {names}")))
}

pub(super) fn reviewer_checks(ws: &Workspace, settings: &Settings) -> Vec<Diagnosis> {
    let broken = settings.reviewers.iter().filter_map(|reviewer| {
        let Hinted { message, hint } = reviewers::diagnose(&ws.repo, reviewer)?;
        Some(Diagnosis::problem(
            "reviewers",
            format!("{} cannot start: {message}", reviewer.name),
            hint,
        ))
    });
    let untrusted = settings.untrusted.iter().map(|reviewer| {
        let what = format!(
            "{} comes from {SHARED_FILE}, and does not run until you trust it",
            reviewer.name
        );
        Diagnosis::problem("trust", what, "git review trust")
    });
    let warnings = settings.warnings.iter().map(|it| Diagnosis::remark("trust", it));
    broken.chain(untrusted).chain(warnings).collect()
}

fn sync(ws: &Workspace) -> Result<Vec<Diagnosis>> {
    let Some(remote) = ws.repo.config(REMOTE_KEY) else {
        return Ok(vec![Diagnosis::fine("sync", "nothing is synced in the background")]);
    };
    let check = if ws.repo.config(&format!("remote.{remote}.url")).is_none() {
        Diagnosis::problem(
            "sync",
            format!("the remote {remote} is gone"),
            "git review init --remote NAME",
        )
    } else if let Some(failure) = Peer::new(&ws.repo, &remote).and(sharing::last_failure(ws))? {
        Diagnosis::problem("sync", format!("the last sync failed: {failure}"), "git review sync")
    } else if let Some(count @ 1..) = sharing::unsynced(ws)? {
        Diagnosis::note(
            "sync",
            format!("{} not sent to {remote}", counted(count, "record")),
            "git review sync",
        )
    } else {
        Diagnosis::fine("sync", format!("nothing waits to go to {remote}"))
    };
    Ok(vec![check])
}

fn background(ws: &Workspace) -> Result<Vec<Diagnosis>> {
    let remedy = format!("once that is put right, delete {}", log::path(&ws.repo).display());
    Ok(log::entries(&ws.repo)?
        .into_iter()
        .take(LOG_LINES)
        .map(|it| Diagnosis::note("background", it, &remedy))
        .collect())
}
