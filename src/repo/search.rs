//! Searching the files of a tree.

use anyhow::Result;

use super::Repo;
use crate::model::{RepoPath, TreeId};

impl Repo {
    /// The text files with a line that one of these extended regular expressions matches. None in a
    /// partial clone, which would have to fetch every file.
    pub fn files_matching(&self, tree: TreeId, patterns: &[String]) -> Result<Vec<RepoPath>> {
        if patterns.is_empty() || self.promisor_remote().is_some() {
            return Ok(Vec::new());
        }
        let tree = tree.to_string();
        let options = ["grep", "-lzIE", "--no-color", "--no-recurse-submodules"];
        let patterns = patterns.iter().flat_map(|pattern| ["-e", pattern]);
        let found = self.git_answer(options.into_iter().chain(patterns).chain([&tree, "--"]))?;
        let names = found.iter().flat_map(|it| it.split('\0'));
        Ok(names
            .filter_map(|name| Some(name.strip_prefix(&tree)?.strip_prefix(':')?.into()))
            .collect())
    }
}
