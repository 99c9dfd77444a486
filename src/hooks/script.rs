//! The text of our hooks, and how it goes into and out of a shell script.

use gix::bstr::ByteSlice;
use itertools::Itertools;

use super::block::{Broken, HASH};
use crate::model::words;

const PLACEHOLDER: &str = "/path/to/git-review";
/// The rest of a hook file that we made. If only this is left once our block is out, we delete it.
pub const NEW_FILE: &[u8] = b"#!/bin/sh\n# Made by `git review init`.\n";
const MADE_BY_US: &[u8] = NEW_FILE.split_at("#!/bin/sh\n".len()).1;

words! {
    GitHook, "a hook" {
        PostCommit = "post-commit",
        PostMerge = "post-merge",
        PostRewrite = "post-rewrite",
        PostApplypatch = "post-applypatch",
        PrePush = "pre-push",
    }
}

impl GitHook {
    /// The script from `hooks/`, after its `#!` line.
    fn body(self) -> &'static str {
        let script = match self {
            Self::PostCommit => include_str!("../../hooks/post-commit"),
            Self::PostMerge => include_str!("../../hooks/post-merge"),
            Self::PostRewrite => include_str!("../../hooks/post-rewrite"),
            Self::PostApplypatch => include_str!("../../hooks/post-applypatch"),
            Self::PrePush => include_str!("../../hooks/pre-push"),
        };
        script.split_once('\n').map_or(script, |(_, body)| body)
    }

    pub fn reads_input(self) -> bool {
        matches!(self, Self::PostRewrite | Self::PrePush)
    }

    /// One line of shell that does this hook's work, given the hook's arguments after it.
    pub fn command(self, quoted_binary: &str) -> String {
        // A binary that has gone must not open the gate.
        let ungated = match self {
            Self::PrePush => r#" && test "$(git config --bool review.gate)" != true"#,
            _ => "",
        };
        format!("test ! -x {quoted_binary}{ungated} || {quoted_binary} hook {self}")
    }

    /// The line for somebody to add to a script of their own.
    pub fn line(self, quoted_binary: &str) -> String {
        let on_failure = if self == Self::PrePush { " || exit" } else { "" };
        format!("{} \"$@\"{on_failure}", self.command(quoted_binary))
    }

    /// Whether text that somebody else wrote runs our hook.
    pub fn is_called_in(self, text: &[u8]) -> bool {
        let is_code = |line: &&[u8]| !line.trim_ascii().starts_with(b"#");
        text.lines().filter(is_code).filter(|line| line.contains_str("review")).any(|line| {
            let words = line.fields_with(|c| c.is_whitespace() || "\"',;&[]()".contains(c));
            words
                .tuple_windows()
                .any(|(verb, name)| verb == b"hook" && name == self.as_str().as_bytes())
        })
    }
}

/// Whether shell can be added to it. Git hands a script with no `#!` line to `sh`.
pub fn is_shell(script: &[u8]) -> bool {
    let Some(interpreter) = shebang(script).strip_prefix(b"#!") else {
        return !script.contains(&0) && !script.contains_str("#!");
    };
    // A script in another language may start as shell, with an `exec` that it reads as a string.
    if script
        .lines()
        .nth(1)
        .is_some_and(|line| matches!(line.first(), Some(b'\'' | b'"')) && line.contains_str("exec"))
    {
        return false;
    }
    let mut names =
        interpreter.fields_with(char::is_whitespace).filter_map(|word| word.rsplit_str("/").next());
    let name = names.find(|name| *name != b"env" && !name.starts_with(b"-"));
    name.is_some_and(|name| matches!(name, b"sh" | b"bash" | b"dash" | b"ash" | b"ksh" | b"zsh"))
}

fn shebang(script: &[u8]) -> &[u8] {
    script.lines_with_terminator().next().filter(|line| line.starts_with(b"#!")).unwrap_or_default()
}

/// Our block goes first, since the script may end in `exit` or `exec`.
pub fn with_block(script: &[u8], event: GitHook, quoted_binary: &str) -> Result<Vec<u8>, Broken> {
    let body = event.body().replacen(PLACEHOLDER, quoted_binary, 1);
    HASH.put(&mended(script, event), &body, shebang(script).len())
}

pub fn without_block(script: &[u8], event: GitHook) -> Result<Vec<u8>, Broken> {
    HASH.remove(&mended(script, event))
}

pub fn is_made_by_us(script: &[u8]) -> bool {
    script.contains_str(MADE_BY_US)
}

/// Gives a script that we made to the program whose own script is `theirs`. Their lines take the
/// place of our note, so the file stays when our block goes.
pub fn with_owner(script: &[u8], theirs: &[u8]) -> Vec<u8> {
    script.replacen(MADE_BY_US, &theirs[shebang(theirs).len()..], 1)
}

/// The program that the script's block starts.
pub fn binary_in(script: &[u8]) -> Option<String> {
    let value = script.lines().find_map(|line| line.strip_prefix(b"git_review="))?;
    shlex::split(value.to_str().ok()?)?.pop()
}

/// Puts back a lost end marker, if the lines before its place are still exactly ours.
fn mended(script: &[u8], event: GitHook) -> Vec<u8> {
    let end_of_ours = || {
        let (_, after_marker) = script.split_once_str(HASH.begin)?;
        let (_, after_binary) =
            after_marker.strip_prefix(b"\ngit_review=")?.split_once_str("\n")?;
        let rest = after_binary.strip_prefix(event.body().split_once('\n')?.1.as_bytes())?;
        Some(script.split_at(script.len() - rest.len()))
    };
    match end_of_ours().filter(|_| !script.contains_str(HASH.end)) {
        Some((ours, rest)) => [ours, HASH.end.as_bytes(), b"\n", rest].concat(),
        None => script.to_vec(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_shell_scripts_take_a_block() {
        for script in ["", "npm test\n", "#!/bin/sh -e\n", "#! /usr/bin/env -S bash -eu\r\n"] {
            assert!(is_shell(script.as_bytes()), "{script}");
        }
        for script in [
            "#!/usr/bin/env python3\n",
            "#!/bin/fish",
            "\x7fELF\0",
            "\n#!/bin/perl",
            "#!/bin/sh\n'''exec' python3",
        ] {
            assert!(!is_shell(script.as_bytes()), "{script}");
        }
    }

    #[test]
    fn a_lost_end_marker_is_mended_only_while_our_lines_are_intact() {
        let original = b"#!/bin/sh\necho mine\nexit 0\n";
        for &event in GitHook::ALL {
            let whole = with_block(original, event, "'/a b/git-review'").unwrap();
            assert_eq!(binary_in(&whole).unwrap(), "/a b/git-review");
            let cut = whole.replace(format!("{}\n", HASH.end), "");
            assert_eq!(without_block(&cut, event).unwrap(), original);
            assert_eq!(without_block(&cut.replace("! -x", "! -e"), event), Err(Broken));
        }
    }

    #[test]
    fn a_call_is_recognised_in_any_language_but_not_in_a_comment() {
        let called = |text: &str| GitHook::PostCommit.is_called_in(text.as_bytes());
        assert!(called(&GitHook::PostCommit.command("/bin/git-review")));
        assert!(called(r#"subprocess.run(["/bin/git-review", "hook", "post-commit"])"#));
        assert!(!called("echo ran >> /tmp/git-review/hook-post-commit.log"));
        assert!(!called("# git review hook post-commit") && !called("git review hook pre-push"));
    }
}
