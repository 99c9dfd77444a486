//! Paths inside a repository.

use std::borrow::Cow;
use std::convert::Infallible;
use std::fmt::{self, Write};
use std::str::FromStr;
use std::sync::Arc;

use super::serialize_as_text;

/// A path from the top of the repository, with `/` between its parts.
///
/// Git's paths are bytes. One that is not UTF-8 is held quoted, as git prints it: `"caf\351.py"`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RepoPath(Arc<str>);

impl RepoPath {
    pub fn from_bytes(bytes: &[u8]) -> Self {
        match str::from_utf8(bytes) {
            Ok(text) if !text.starts_with('"') => Self(text.into()),
            _ => Self(quoted(bytes).into()),
        }
    }

    /// `None` unless `name`, counted from `folder`, is something inside the repository.
    pub fn joined(folder: &str, name: &str) -> Option<Self> {
        let mut parts = Vec::new();
        for part in folder.split('/').chain(name.split('/')) {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()?),
                _ => parts.push(part),
            }
        }
        (!name.starts_with('/') && !parts.is_empty()).then(|| parts.join("/").as_str().into())
    }

    pub fn to_bytes(&self) -> Cow<'_, [u8]> {
        match gix::quote::ansi_c::undo(self.0.as_bytes().into()) {
            Ok((Cow::Owned(bytes), _)) => Cow::Owned(bytes.into()),
            _ => Cow::Borrowed(self.0.as_bytes()),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn file_name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// Empty for a file at the top.
    pub fn folder(&self) -> &str {
        self.0.rsplit_once('/').map_or("", |(folder, _)| folder)
    }

    /// The folders that hold this path, outermost first, and then the path itself.
    pub fn folders_and_self(&self) -> impl Iterator<Item = &str> {
        self.0.match_indices('/').map(|(end, _)| &self.0[..end]).chain([self.as_str()])
    }

    /// The way to this path from `folder`.
    pub fn relative_to(&self, folder: &Self) -> String {
        let folders: Vec<&str> = folder.0.split('/').filter(|part| !part.is_empty()).collect();
        let parts: Vec<&str> = self.0.split('/').collect();
        let shared = folders.iter().zip(&parts).take_while(|(a, b)| a == b).count();
        "../".repeat(folders.len() - shared) + &parts[shared..].join("/")
    }

    /// Whether this is `folder` itself or lies under it. The empty path holds everything.
    pub fn is_within(&self, folder: &Self) -> bool {
        let rest = self.0.strip_prefix(folder.as_str());
        folder.0.is_empty() || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

fn quoted(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        if byte.is_ascii_graphic() && !b"\"\\".contains(&byte) {
            text.push(byte.into());
        } else {
            let _ = write!(text, "\\{byte:03o}");
        }
    }
    text + "\""
}

impl From<&str> for RepoPath {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl FromStr for RepoPath {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(text.into())
    }
}

serialize_as_text!(RepoPath);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_survive() {
        for bytes in [&b"src/a.rs"[..], "é b.py".as_bytes(), b"caf\xe9 \\.py", b"\"quoted\""] {
            assert_eq!(RepoPath::from_bytes(bytes).to_bytes(), bytes);
        }
    }

    #[test]
    fn a_folder_holds_whole_parts_only() {
        let path = RepoPath::from("src/api/a.rs");
        assert!(path.is_within(&"src/api".into()) && path.is_within(&"".into()));
        assert!(!path.is_within(&"src/ap".into()));
        assert!(path.folders_and_self().eq(["src", "src/api", "src/api/a.rs"]));
        assert_eq!(path.relative_to(&"src/db".into()), "../api/a.rs");
    }
}
