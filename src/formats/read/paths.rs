//! Turns the paths that a tool wrote, on any machine, into paths of the repository.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use itertools::Itertools;
use percent_encoding::percent_decode_str;
use regex::bytes::Regex;
use rustc_hash::FxHashMap;

use crate::model::{Linter, RepoPath};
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
    /// The folders that the tool was told to scan, if that is known.
    pub scanned: &'a [RepoPath],
    pub files: &'a dyn ReviewedFiles,
    /// The tool that the report is from, unless it names another.
    pub linter: Option<Arc<Linter>>,
}

/// The files of the reviewed snapshot.
pub trait ReviewedFiles {
    fn has(&self, path: &RepoPath) -> bool;
    fn read(&self, _: &RepoPath) -> Option<Vec<u8>> {
        None
    }
    fn all(&self) -> Vec<RepoPath> {
        Vec::new()
    }
}

impl<F: Fn(&RepoPath) -> bool> ReviewedFiles for F {
    fn has(&self, path: &RepoPath) -> bool {
        self(path)
    }
}

impl<'a> Root<'a> {
    /// For a tool that ran at the top.
    pub fn new(dir: &'a Path, files: &'a dyn ReviewedFiles) -> Self {
        Self { dir, prefix: "".into(), scanned: &[], files, linter: None }
    }

    /// Whether a path, as a tool on this machine would write it, is a file of the snapshot.
    pub(super) fn holds(&self, written: &str) -> bool {
        let written = written.replace('\\', "/");
        let inside = Path::new(&written).strip_prefix(self.dir).ok().and_then(Path::to_str);
        let readings = [("", inside.unwrap_or(&written)), (self.prefix.as_str(), &written)];
        written.len() <= LONGEST_PATH
            && readings
                .iter()
                .filter_map(|(folder, path)| RepoPath::joined(folder, path))
                .any(|it| self.files.has(&it))
    }
}

/// An image or an archive without its tag, digest or version: `shop/app` for `shop/app:1.2`.
pub fn without_release(path: &str) -> String {
    static RELEASE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u) \([^/]*\)$|@(sha256:|v?\d)[\w.+-]*|:\w[\w.+-]*|-v?\d+(\.\d+)+")
            .expect("it is valid")
    });
    match path.contains("://") {
        true => path.into(),
        false => String::from_utf8_lossy(&RELEASE.replace_all(path.as_bytes(), b"")).into(),
    }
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

    /// A path that counts from the tool's working directory, or else is as any other.
    pub fn note_from(&mut self, directory: &str, written: &str) -> Option<RepoPath> {
        self.note(written).and(self.note(&format!("{directory}\0{written}")))
    }

    pub fn resolve(self, root: &Root) -> FxHashMap<RepoPath, RepoPath> {
        let top = normalised(&root.dir.to_string_lossy()) + "/";
        let by_name = OnceCell::new();
        let spell = |written: RepoPath| {
            let (directory, path) = written.as_str().rsplit_once('\0').unzip();
            let path = path.unwrap_or(written.as_str());
            let spelling = match from_elsewhere(path, directory, root) {
                Some(found) => Spelling::Ours(found),
                None => spelling(path, &top, root),
            };
            match spelling {
                Spelling::Ours(ours) if !ours.as_str().is_empty() && !root.files.has(&ours) => {
                    let names = by_name.get_or_init(|| files_by_name(root));
                    (Spelling::Ours(only_ending(path, names).unwrap_or(ours)), written)
                }
                spelling => (spelling, written),
            }
        };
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

/// The file that a path names from the tool's working directory, or from a folder that it scanned.
fn from_elsewhere(written: &str, directory: Option<&str>, root: &Root) -> Option<RepoPath> {
    if directory.is_none() && root.scanned.is_empty() {
        return None;
    }
    let path = normalised(&percent_decode_str(written).decode_utf8_lossy());
    let file = |folder: &str| {
        RepoPath::joined(folder, path.trim_start_matches('/')).filter(|it| root.files.has(it))
    };
    let directory =
        normalised(&percent_decode_str(directory.unwrap_or_default()).decode_utf8_lossy());
    let here = normalised(&root.dir.to_string_lossy());
    let folders = match directory.split_once(&here) {
        Some((_, inside)) => vec![inside],
        // On another machine, the top of our tree is one of the folders above it.
        None => [0]
            .into_iter()
            .chain(directory.match_indices('/').map(|it| it.0))
            .map(|at| &directory[at..])
            .collect(),
    };
    let in_directory = folders.into_iter().filter(|it| !it.is_empty()).find_map(file);
    let is_scanned = |found: &RepoPath| root.scanned.iter().any(|it| found.is_within(it));
    in_directory.or_else(|| {
        let folders =
            [root.prefix.as_str(), ""].into_iter().chain(root.scanned.iter().map(RepoPath::as_str));
        folders.filter_map(file).find(is_scanned)
    })
}

fn files_by_name(root: &Root) -> FxHashMap<String, Vec<RepoPath>> {
    let mut files = FxHashMap::<_, Vec<_>>::default();
    for path in root.files.all() {
        files.entry(path.file_name().to_owned()).or_default().push(path);
    }
    files
}

/// The one file whose path ends so, as for `org/shop/Cart.java` under `src/main/java`.
fn only_ending(written: &str, files: &FxHashMap<String, Vec<RepoPath>>) -> Option<RepoPath> {
    let ending = format!("/{}", normalised(written));
    let named = files.get(ending.rsplit('/').next()?)?;
    named.iter().filter(|it| it.as_str().ends_with(&ending)).exactly_one().ok().cloned()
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
    if let Some(path) =
        [written.into(), RepoPath::from_bytes(&bytes)].into_iter().find(|it| root.files.has(it))
    {
        return Spelling::Ours(path);
    }
    match locate(written, top, root) {
        Spelling::Ours(path) if root.files.has(&path) => Spelling::Ours(path),
        Spelling::Foreign(path, starts) if !starts.is_empty() => Spelling::Foreign(path, starts),
        _ => match bytes.strip_prefix(format!("file://{top}").as_bytes()) {
            Some(inside) => Spelling::Ours(RepoPath::from_bytes(inside)),
            None => locate(&String::from_utf8_lossy(&bytes), top, root),
        },
    }
}

fn locate(written: &str, top: &str, root: &Root) -> Spelling {
    let path = normalised(written.strip_prefix("file:").unwrap_or(written));
    // CodeQL writes `file:/` for a result that it cannot place.
    if let Some(inside) = format!("{path}/").strip_prefix(top).or((path == "/").then_some("")) {
        return Spelling::Ours(inside.trim_end_matches('/').into());
    }
    let exists = |path: &&str| root.files.has(&(*path).into());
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
