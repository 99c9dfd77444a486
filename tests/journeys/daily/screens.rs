//! The main screens, word for word. After a change: `INSTA_UPDATE=always cargo test screens`.

use std::fmt::Write;

use regex::{Captures, Regex};

use super::*;
use crate::runs::model::Reviewed;

/// What was typed and printed, without what differs from one run of the test to the next.
struct Transcript<'a> {
    repo: &'a TestRepo,
    text: String,
}

impl Transcript<'_> {
    fn enter(&mut self, line: &str) {
        let done = self.repo.review(&line.split_whitespace().collect::<Vec<_>>());
        // Lines of progress come only on a slow machine.
        let said = done.stderr.split_inclusive('\n').filter(|it| !it.starts_with("Reviewing: "));
        let printed = done.stdout + &said.collect::<String>();
        writeln!(self.text, "$ git review {line}\n{printed}[exit {}]\n", done.code).unwrap();
    }

    fn steady(&self) -> String {
        let mut text = self.text.replace(self.repo.dir.to_str().unwrap(), "REPO");
        for (varying, steady) in [
            (r" \([0-9.]+s\)|, [0-9.]+s\b", ""),
            (r"\([0-9.]+s, ", "("),
            (r"[0-9]{4}-[0-9]{2}-[0-9]{2}:", "DATE:"),
            ("[0-9]+ minutes? ago", "just now"),
            ("[0-9a-f]{20,}", "ID"),
        ] {
            text =
                Regex::new(&format!("(?-u){varying}")).unwrap().replace_all(&text, steady).into();
        }
        let mut seen = Vec::new();
        let numbered = |id: &Captures| {
            if !seen.contains(&id[0].to_owned()) {
                seen.push(id[0].to_owned());
            }
            let number = seen.iter().position(|it| *it == id[0]).unwrap() + 1;
            format!("{number:0>0$}", id[0].len())
        };
        Regex::new(r"(?-u)\b[0-9a-f]{7,8}\b").unwrap().replace_all(&text, numbered).into()
    }
}

#[test]
fn a_branch_from_its_first_review_to_a_passing_gate() {
    let repo = TestRepo::from_script("shop.sh");
    let mut screen = Transcript { repo: &repo, text: String::new() };
    let at = |title: &str, severity: &str, line: u32| json!({"title": title, "severity": severity, "path": "src/pay.py", "line": line});
    screen.enter("status");
    let retry = at("Retry can charge the card twice", "high", 6);
    repo.sampled(json!([
        retry,
        at("Session token is logged", "high", 11),
        at("The amount is unchecked", "low", 4)
    ]));
    screen.enter("status");
    screen.enter("check");
    let logged = "    logging.info(\"connecting with %s\", session.token)\n";
    repo.commit("Log less", &[("src/pay.py", &repo.read("src/pay.py").replace(logged, ""))]);
    screen.enter("check");
    let run = &repo.sampled(json!([retry]))[..8];
    screen.enter("reconcile");
    screen.enter(&format!("show {run}/F1"));
    screen.enter(&format!("decide {run} deferred -m Later"));
    screen.enter(&format!("decide {run}/F1 deferred --until 2999-01-01 -m Later --as person"));
    screen.enter("check");
    screen.enter("findings --all");
    screen.enter("runs");
    insta::assert_snapshot!(screen.steady());
}

#[test]
fn reviews_that_find_something_and_reviews_that_fail() {
    let repo = Reviewed::on_branch();
    let mut screen = Transcript { repo: &repo, text: String::new() };
    repo.commit("Add", &[("a.py", "BUG in the sums\n")]);
    screen.enter("run");
    screen.enter("run");
    repo.write("b.py", "BUG with the dates\n");
    screen.enter("run --dirty");
    screen.enter("status");
    repo.habit("echo 'no key is set' >&2; exit 1");
    repo.commit("Add more", &[("c.py", "fine\n")]);
    screen.enter("run");
    screen.enter("status");
    screen.enter("check");
    insta::assert_snapshot!(screen.steady());
}
