//! Turns the paths that a tool wrote, on any machine, into paths of the repository.

use std::borrow::Cow;
use std::path::Path;

use percent_encoding::percent_decode_str;
use rustc_hash::FxHashMap;

use crate::model::RepoPath;
use crate::redact::redact;

/// Folders of other people's code, whose `src/lib.rs` is not ours.
const DEPENDENCIES: &[&str] = &[
    "/site-packages/",
    "/dist-packages/",
    "/node_modules/",
    "/.cargo/",
    "/rustc/",
    "/usr/include/",
];
/// Longer than any system allows.
pub const LONGEST_PATH: usize = 4096;
/// How far from its end a foreign path is searched for the top of our tree.
const DEEPEST_FOLDER: usize = 64;

/// The checkout that a report is about.
pub struct Root<'a> {
    /// Its top folder on this machine.
    pub dir: &'a Path,
    /// The folder that the tool ran in, from the top.
    pub prefix: RepoPath,
    /// Whether the reviewed snapshot has this file.
    pub exists: &'a dyn Fn(&RepoPath) -> bool,
}

/// Each distinct path of a report, held once.
#[derive(Default)]
pub struct Paths(FxHashMap<Box<str>, RepoPath>);

enum Spelling {
    Ours(RepoPath),
    /// From another checkout, with the places at which our tree could start in it, last first.
    Foreign(String, Vec<usize>),
}

impl Paths {
    pub fn note(&mut self, written: &str) -> Option<RepoPath> {
        if written.trim().is_empty() || written.len() > LONGEST_PATH {
            return None;
        }
        if let Some(path) = self.0.get(written) {
            return Some(path.clone());
        }
        Some(self.0.entry(written.into()).or_insert(written.into()).clone())
    }

    pub fn resolve(self, root: &Root) -> FxHashMap<RepoPath, RepoPath> {
        let top = normalised(&root.dir.to_string_lossy()) + "/";
        let spell = |written: RepoPath| (spelling(written.as_str(), &top, root), written);
        let spellings: Vec<_> = self.0.into_values().map(spell).collect();
        let checkout = likeliest_checkout(spellings.iter().map(|(spelling, _)| spelling));
        let settle = |spelling| match spelling {
            Spelling::Ours(path) => path,
            Spelling::Foreign(path, starts) => {
                let within = checkout.as_ref().and_then(|checkout| path.strip_prefix(checkout));
                within.unwrap_or(&path[starts.last().copied().unwrap_or(0)..]).into()
            }
        };
        spellings.into_iter().map(|(spelling, written)| (written, settle(spelling))).collect()
    }
}

/// The foreign folder under which most of the report's files are files of ours.
fn likeliest_checkout<'a>(spellings: impl Iterator<Item = &'a Spelling>) -> Option<String> {
    let mut votes = FxHashMap::<&str, usize>::default();
    for spelling in spellings {
        if let Spelling::Foreign(path, starts) = spelling {
            starts.iter().for_each(|start| *votes.entry(&path[..*start]).or_default() += 1);
        }
    }
    let best = votes.into_iter().min_by_key(|(top, votes)| (usize::MAX - votes, top.len(), *top));
    best.map(|(top, _)| top.into())
}

/// Some tools encode their paths as URIs and some do not, so both readings are tried.
fn spelling(written: &str, top: &str, root: &Root) -> Spelling {
    // Web scanners report addresses, which may hold credentials.
    if written.split_once("://").is_some_and(|(scheme, _)| scheme.len() > 1 && scheme != "file") {
        return Spelling::Ours(redact(written).as_ref().into());
    }
    if !written.contains(['%', '\\']) {
        return locate(written, top, root);
    }
    let bytes = Cow::from(percent_decode_str(written));
    if let Some(path) = [written.into(), RepoPath::from_bytes(&bytes)].into_iter().find(root.exists)
    {
        return Spelling::Ours(path);
    }
    match locate(written, top, root) {
        Spelling::Ours(path) if (root.exists)(&path) => Spelling::Ours(path),
        Spelling::Foreign(path, starts) if !starts.is_empty() => Spelling::Foreign(path, starts),
        _ => match bytes.strip_prefix(format!("file://{top}").as_bytes()) {
            Some(inside) => Spelling::Ours(RepoPath::from_bytes(inside)),
            None => locate(&String::from_utf8_lossy(&bytes), top, root),
        },
    }
}

fn locate(written: &str, top: &str, root: &Root) -> Spelling {
    let path = normalised(written.strip_prefix("file:").unwrap_or(written));
    if let Some(inside) = format!("{path}/").strip_prefix(top) {
        return Spelling::Ours(inside.trim_end_matches('/').into());
    }
    let exists = |path: &&str| (root.exists)(&(*path).into());
    let is_absolute =
        path.starts_with('/') || path.split('/').next().is_some_and(|it| it.ends_with(':'));
    if !is_absolute {
        let nearby = normalised(&format!("./{}/{path}", root.prefix));
        let in_patch = path.strip_prefix("a/").or(path.strip_prefix("b/"));
        let found = [Some(nearby.as_str()), Some(path.as_str()), in_patch]
            .into_iter()
            .flatten()
            .find(exists);
        if found.is_some() || !nearby.starts_with("../") {
            return Spelling::Ours(found.unwrap_or(&nearby).into());
        }
    }
    let starts = path.rmatch_indices('/').take(DEEPEST_FOLDER).map(|(slash, _)| slash + 1);
    let is_dependency = |start: usize| DEPENDENCIES.iter().any(|it| path[..start].contains(it));
    let starts =
        starts.filter(|start| exists(&&path[*start..]) && !is_dependency(*start)).collect();
    Spelling::Foreign(path, starts)
}

/// With `/` between its parts, and without `.` or a `..` that can be undone.
fn normalised(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.trim().split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    let lead = if path.starts_with(['/', '\\']) { "/" } else { "" };
    format!("{lead}{}", parts.join("/"))
}
