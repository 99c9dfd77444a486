//! Writes the project's first version, and then one edit at a time.

use fastrand::Rng;
use itertools::Itertools;

use crate::code::{Code, Files, Names, SHARED, kind, name_in};
use crate::plan::{Feature, Plan};

const NOUNS: [&str; 10] =
    ["seat", "fare", "route", "crew", "gate", "cargo", "permit", "meal", "berth", "voyage"];
const VERBS: [&str; 8] = ["book", "fetch", "weigh", "split", "quote", "assign", "sort", "audit"];
const LAST_LINE: &str = "    return request";

pub struct Author {
    rng: Rng,
    count: u32,
    /// The rules to plant, the likelier ones more than once.
    rules: Vec<&'static str>,
    has_options: bool,
    /// A function moves only once: if two branches moved it, their merge would hold it twice.
    moved: Names,
    /// Defects that somebody chose to live with.
    pub spared: Names,
}

impl Author {
    pub fn new(plan: &Plan, rng: Rng) -> Self {
        let mut rules = vec!["eval", "query", "query", "shell"];
        rules.extend(["pickle", "md5"].iter().filter(|_| plan.has(Feature::Versions)));
        rules.extend(["tls", "tls"].iter().filter(|_| plan.has(Feature::Imports)));
        let has_options = plan.has(Feature::Imports);
        Self { rng, count: 0, rules, has_options, moved: Names::new(), spared: Names::new() }
    }

    pub fn name(&mut self, stem: &str) -> String {
        self.count += 1;
        format!("{stem}_{}", self.count)
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    fn statements(&mut self, count: usize) -> Vec<String> {
        let statement = |_| {
            let (result, verb, noun) = (self.pick(&NOUNS), self.pick(&VERBS), self.pick(&NOUNS));
            format!("    {result} = {verb}_{noun}({noun}, {})", self.name("key"))
        };
        (0..count).map(statement).collect()
    }

    fn function(&mut self, middle: Option<String>) -> Vec<String> {
        let stem = format!("{}_{}", self.pick(&VERBS), self.pick(&NOUNS));
        let header = vec![format!("def {}(request):", self.name(&stem))];
        let end = [LAST_LINE, "", ""].map(String::from).to_vec();
        [header, self.statements(4), Vec::from_iter(middle), self.statements(4), end].concat()
    }

    /// Six modules. Each calls into [`SHARED`], and has an old defect that no model has seen.
    pub fn project(&mut self) -> Files {
        let top = || ["import os", "", ""].map(String::from).to_vec();
        let mut files = Files::from([(SHARED.into(), top())]);
        let old = self.rules.iter().filter(|it| !["query", "shell"].contains(it)).copied();
        for (noun, rule) in NOUNS[..6].iter().zip(old.collect_vec().into_iter().cycle()) {
            let mut middles =
                vec![None, Some(line(kind(rule).broken, &self.name("raw"))), None, None];
            let calls = [(0, "undefined", "helper"), (3, "option", "option")];
            for (at, rule, stem) in calls.into_iter().take(1 + usize::from(self.has_options)) {
                let name = self.name(stem);
                middles[at] = Some(line(kind(rule).broken, &name));
                define(&mut files, &name);
            }
            let functions = middles.into_iter().flat_map(|middle| self.function(middle));
            files.insert(format!("{noun}.py"), top().into_iter().chain(functions).collect());
        }
        files
    }

    /// The next version of `code`, and what was done to it.
    pub fn edit(&mut self, code: &Code) -> (Files, String) {
        let mut files = code.files.clone();
        let places = code.files.iter().flat_map(|(path, lines)| {
            lines.iter().positions(|line| line.contains("key_")).map(move |at| (path, at))
        });
        let places = places.collect_vec();
        let (path, at) = self.pick(&places);
        let lines = files.get_mut(path).unwrap();
        let start = lines[..at].iter().rposition(|line| line.starts_with("def ")).unwrap();
        let end = at + lines[at..].iter().position(|line| line == LAST_LINE).unwrap() + 3;
        let mendable = code.defects.iter().filter(|it| !self.spared.contains(it.0)).collect_vec();
        let defined = code.files[SHARED].iter().positions(|it| name_in(it).is_some()).collect_vec();
        let what = match self.rng.u8(..16) {
            0..5 => {
                let (name, rule) = (self.name("raw"), self.pick(&self.rules.clone()));
                lines.splice(at..at + self.rng.usize(..2), [line(kind(rule).broken, &name)]);
                format!("plant {name} ({rule}) in {path}")
            }
            5..9 if !mendable.is_empty() => {
                // The younger of two, so that a change often mends what it brought.
                let number = |name: &str| name.split_once('_').unwrap().1.parse::<u32>().unwrap();
                let pair = [self.pick(&mendable), self.pick(&mendable)];
                let (name, defect) = pair.into_iter().max_by_key(|it| number(it.0)).unwrap();
                if let Some(mended) = defect.kind.mended {
                    let new = (self.rng.u8(..3) > 0).then(|| line(mended, name));
                    files.get_mut(&defect.path).unwrap().splice(defect.line - 1..defect.line, new);
                } else {
                    define(&mut files, name);
                }
                format!("mend {name}")
            }
            9 if self.moved.insert(lines[start].clone()) => {
                let function = lines.drain(start..end).collect_vec();
                let (target, _) = self.pick(&places);
                files.get_mut(target).unwrap().extend(function);
                format!("move a function from {path} to {target}")
            }
            10 => {
                let noun = self.pick(&NOUNS);
                let (target, lines) = (self.name(noun) + ".py", files.remove(path).unwrap());
                files.insert(target.clone(), lines);
                format!("rename {path} to {target}")
            }
            11 if places.len() > 50 => {
                lines.drain(start..end);
                format!("delete a function of {path}")
            }
            12 if !defined.is_empty() => {
                let at = self.pick(&defined);
                files.get_mut(SHARED).unwrap().drain(at..at + 4);
                format!("undefine {}", name_in(&code.files[SHARED][at]).unwrap())
            }
            _ => {
                let count = self.pick(&[1, 3]);
                lines.splice(at..at, self.statements(count));
                format!("add lines to {path}")
            }
        };
        if files == code.files { self.edit(code) } else { (files, what) }
    }
}

fn line(template: &str, name: &str) -> String {
    format!("    {}", template.replace('@', name))
}

fn define(files: &mut Files, name: &str) {
    let body = format!("    return os.getenv('{}')", name.to_uppercase());
    files.get_mut(SHARED).unwrap().extend([format!("def {name}():"), body, "".into(), "".into()]);
}
