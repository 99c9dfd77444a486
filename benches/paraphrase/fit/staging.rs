//! Sets a case up in memory as the scorer does in a repository: both reports on filler files.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use git_review::formats::{self, Root};
use git_review::model::{BlobId, Finding, RepoPath, RunId, Thread};
use git_review::reconcile::{self, Changed, Code, Trial, Tuning};
use itertools::Itertools;
use serde_json::json;

use crate::cases::{Case, Remark};

pub struct Staged {
    files: Filler,
    threads: Vec<Thread>,
    findings: Vec<Finding>,
}

impl Staged {
    pub fn new(case: &Case) -> Result<Self> {
        let files = Filler::under(case.prior.iter().chain(&case.current))?;
        let threads = files.import("prior", &case.prior)?.into_iter().map(reconcile::start_thread);
        let findings = files.import("current", &case.current)?;
        Ok(Self { threads: threads.collect(), findings, files })
    }

    pub fn judge(&self, tuning: Tuning) -> Trial {
        let threads = self.threads.iter().collect_vec();
        reconcile::try_tuning(&threads, &self.findings, &self.files, tuning)
    }

    /// As the findings of two reviewers.
    pub fn group(&self, tuning: Tuning) -> Trial {
        let threads = self.threads.iter().collect_vec();
        reconcile::try_grouping(&threads, &self.findings, &self.files, tuning)
    }
}

struct Filler(BTreeMap<RepoPath, (BlobId, Arc<str>)>);

impl Filler {
    fn under<'a>(remarks: impl Iterator<Item = &'a Remark>) -> Result<Self> {
        let places = remarks.filter_map(|it| Some((it.path.as_deref()?, it.line.unwrap_or(0))));
        let file = |(path, last_line): (&str, u32)| {
            let text: String = (0..last_line + 20).map(|n| format!("v{n} = {n}\n")).collect();
            Ok((path.into(), (format!("{last_line:040}").parse()?, text.into())))
        };
        places.into_grouping_map().max().into_iter().map(file).collect::<Result<_>>().map(Self)
    }

    fn import(&self, run: &str, remarks: &[Remark]) -> Result<Vec<Finding>> {
        let exists = |it: &RepoPath| self.0.contains_key(it);
        let root = Root::new(Path::new("/"), &exists);
        let report = formats::read(json!({"findings": remarks}).to_string().as_bytes(), &root)?;
        Ok(reconcile::anchor(RunId::of([run]), report.findings, self))
    }
}

impl Code for Filler {
    fn blob_at(&self, path: &RepoPath) -> Option<BlobId> {
        self.0.get(path).map(|file| file.0)
    }

    fn text(&self, blob: BlobId) -> Option<Arc<str>> {
        self.0.values().find(|file| file.0 == blob).map(|file| file.1.clone())
    }

    fn changed(&self) -> &[Changed] {
        &[]
    }
}
