//! Made-up Python with planted defects. Each has a name of its own, so a search finds them all.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// The file that defines the `helper_N` and `option_N` functions.
pub const SHARED: &str = "shared.py";

pub type Files = BTreeMap<String, Vec<String>>;
pub type Names = BTreeSet<String>;

#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reviewer {
    Lint,
    Model,
    Audit,
}

/// A kind of defect. In its texts, `@` stands for the defect's name.
#[derive(Debug, PartialEq)]
pub struct Kind {
    pub rule: &'static str,
    pub reviewer: Reviewer,
    pub broken: &'static str,
    /// `None` for a call that is broken from a distance, while [`SHARED`] lacks the function.
    pub mended: Option<&'static str>,
    /// A model's last title is too unlike the others for a sure link. Only a flaky one uses it.
    pub titles: &'static [&'static str],
}

#[rustfmt::skip]
pub static KINDS: [Kind; 8] = {
    use Reviewer::*;
    [
        Kind { rule: "eval", reviewer: Lint, broken: "eval(@)", mended: Some("json.loads(@)"),
            titles: &["Use of eval on `@`"] },
        Kind { rule: "pickle", reviewer: Lint, broken: "pickle.loads(@)", mended: Some("decode(@)"),
            titles: &["`@` is unpickled"] },
        Kind { rule: "md5", reviewer: Lint, broken: "hashlib.md5(@)", mended: Some("digest(@)"),
            titles: &["Weak hash of `@`"] },
        Kind { rule: "undefined", reviewer: Lint, broken: "@()", mended: None,
            titles: &["Undefined function `@`"] },
        Kind { rule: "tls", reviewer: Audit, broken: "http.get(@, verify=False)",
            mended: Some("http.get(@)"), titles: &["No certificate check for `@`"] },
        Kind { rule: "option", reviewer: Audit, broken: "configure(@)", mended: None,
            titles: &["Unknown option `@`"] },
        Kind { rule: "query", reviewer: Model, broken: "db.run('DELETE FROM t WHERE id = ' + @)",
            mended: Some("db.run('DELETE FROM t WHERE id = ?', [@])"),
            titles: &["SQL injection through `@`", "`@` is pasted into SQL, which allows injection",
                "The SQL query is open to injection by `@`", "The query does not escape `@`"] },
        Kind { rule: "shell", reviewer: Model, broken: "os.system('gzip ' + @)",
            mended: Some("subprocess.run(['gzip', @], check=True)"),
            titles: &["Shell injection through `@`", "`@` goes unquoted to a shell, which allows injection",
                "The shell command is open to injection by `@`", "A shell gets `@` without quotes"] },
    ]
};

pub fn kind(rule: &str) -> &'static Kind {
    KINDS.iter().find(|kind| kind.rule == rule).expect("a known rule")
}

/// The first defect's name in a line of code or a title.
pub fn name_in(text: &str) -> Option<&str> {
    text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').find(|word| {
        matches!(word.split_once('_'), Some(("raw" | "helper" | "option", n)) if n.parse::<u32>().is_ok())
    })
}

#[derive(Clone, Debug, PartialEq)]
pub struct Defect {
    pub kind: &'static Kind,
    pub path: String,
    pub line: usize,
}

#[derive(Clone)]
pub struct Code {
    pub files: Files,
    pub defects: BTreeMap<String, Defect>,
}

impl Code {
    pub fn search(files: Files) -> Self {
        let defined: Vec<_> = files[SHARED].iter().filter_map(|line| name_in(line)).collect();
        let mut defects = BTreeMap::new();
        for (path, lines) in &files {
            for (line, text) in (1..).zip(lines) {
                let Some(name) = name_in(text).filter(|it| !defined.contains(it)) else { continue };
                let shape = text.trim().replace(name, "@");
                if let Some(kind) = KINDS.iter().find(|kind| kind.broken == shape) {
                    let twin =
                        defects.insert(name.into(), Defect { kind, path: path.clone(), line });
                    assert_eq!(twin, None, "{name} is in the code twice");
                }
            }
        }
        Self { files, defects }
    }

    pub fn read(folder: &Path) -> Self {
        let names = fs::read_dir(folder).unwrap().map(|it| it.unwrap().file_name());
        let names = names.map(|it| it.into_string().unwrap()).filter(|it| it.ends_with(".py"));
        let files = names.map(|name| {
            let text = fs::read_to_string(folder.join(&name)).unwrap();
            (name, text.lines().map(String::from).collect())
        });
        Self::search(files.collect())
    }

    /// The defects that this code has and `other` lacks.
    pub fn beyond(&self, other: &Self) -> Names {
        self.defects.keys().filter(|it| !other.defects.contains_key(*it)).cloned().collect()
    }
}

/// Turns a folder that holds `old` into one that holds `new`.
pub fn write(folder: &Path, old: &Files, new: &Files) {
    for path in old.keys().filter(|path| !new.contains_key(*path)) {
        fs::remove_file(folder.join(path)).unwrap();
    }
    for (path, lines) in new.iter().filter(|(path, lines)| old.get(*path) != Some(lines)) {
        fs::write(folder.join(path), lines.join("\n") + "\n").unwrap();
    }
}
