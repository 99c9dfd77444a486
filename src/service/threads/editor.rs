//! Opens a finding's file in the user's editor.

use std::process::Command;

use anyhow::Result;

use crate::model::ListedThread;
use crate::text::hinted;
use crate::workspace::Workspace;

/// The editor that git would start, given `+LINE FILE` as most terminal editors expect.
pub fn editor_at(ws: &Workspace, thread: &ListedThread) -> Result<Command> {
    // A reviewer chose the path, so only one that the snapshot really holds is opened.
    let path = thread.path.as_ref().filter(|_| thread.anchored);
    let Some((top, path)) = ws.repo.work_dir().zip(path) else {
        return Err(hinted("this finding has no file here", "read it with git review show"));
    };
    let file = dunce::canonicalize(top.join(path.as_str()))?;
    anyhow::ensure!(file.starts_with(dunce::canonicalize(top)?), "{path} is outside the work tree");
    let line = thread.line.map(|line| format!("+{line}").into());
    let editor =
        ws.repo.shell_command("GIT_EDITOR", line.into_iter().chain([file.into()]).collect());
    editor.ok_or_else(|| hinted("no editor is set", "git config core.editor NAME"))
}
