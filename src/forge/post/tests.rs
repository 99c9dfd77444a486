//! The plan, against a forge that is a plain value.

use std::collections::HashSet;

use itertools::Itertools;

use super::*;
use crate::forge::{Comment, CommentId, Conversation, Discussion, ForgeKind, Marker, Pull};
use crate::model::{
    Excerpt, FindingId, FindingRef, Gate, GateVerdict, ListedThread, PlacedEdit, RunId, Severity,
    State,
};

pub fn comment(id: u64, author: &str, body: &str) -> Comment {
    Comment {
        id: CommentId::Line(id),
        author: author.into(),
        is_app: false,
        body: body.into(),
        url: String::new(),
        at: jiff::Timestamp::UNIX_EPOCH,
        may_be_altered: false,
        marker: Marker::read(body),
    }
}

fn defect(run: &str, line: u32, title: &str) -> Defect {
    let address = FindingRef { run: RunId::of([run]), finding: FindingId::Reported(line) };
    let thread = ListedThread {
        path: Some("a.py".into()),
        line: Some(line),
        end_line: Some(line),
        excerpt: Some(Excerpt { lines: "pay()".into(), ..Excerpt::default() }),
        ..ListedThread::example(address, title)
    };
    Defect { threads: vec![thread], is_at_tip: true, is_linted: false, evidence: None }
}

fn with(mut defect: Defect, change: impl FnOnce(&mut ListedThread)) -> Defect {
    change(&mut defect.threads[0]);
    defect
}

/// A pull request that adds lines 1 to 50 of `a.py`.
#[derive(Default)]
struct Site {
    conversation: Conversation,
    last_id: u64,
    pushes: u64,
}

impl Site {
    fn plan(&self, defects: &[Defect]) -> Vec<Write> {
        let (url, author, branch, base) = Default::default();
        let tip = format!("{:040}", self.pushes).parse().unwrap();
        let diff = format!(
            "diff --git a b\n--- /dev/null\n+++ b/a.py\n@@ -0,0 +1,50 @@\n{}",
            "+a\n".repeat(50)
        );
        plan(&Facts {
            kind: ForgeKind::Github,
            can_resolve: true,
            pull: &Pull { number: 1, url, author, branch, base, tip, is_from_fork: false },
            conversation: &self.conversation,
            gate: &Gate {
                verdict: GateVerdict::Passed,
                ..Gate::not_reviewed(Some(tip), Severity::High)
            },
            defects,
            diff: &DiffLines::parse(&diff),
            present_code: &HashSet::from([code_key("a.py", "pay()")]),
            refused: &[],
            answers: &[],
            reviewers: &[],
            cost_micros: None,
        })
    }

    fn discussion(&mut self, first: CommentId) -> &mut Discussion {
        self.conversation.discussions.iter_mut().find(|it| it.first.id == first).unwrap()
    }

    fn apply(&mut self, write: Write) -> &'static str {
        self.last_id += 1;
        let id = self.last_id;
        let new = |body: &str| comment(id, "us", body);
        match write {
            Write::OnLine(it) => {
                let (id, position, replies, is_resolved, resolved_by, severity) =
                    Default::default();
                let first = new(&it.comment.body);
                self.conversation.discussions.push(Discussion {
                    id,
                    position,
                    first,
                    replies,
                    is_resolved,
                    resolved_by,
                    severity,
                });
                return "line";
            }
            Write::Reply(first, body) => self.discussion(first).replies.push(new(&body)),
            Write::General(body) => self.conversation.general.push(new(&body)),
            Write::Edit(id, body) => {
                *self.conversation.comments_mut().find(|it| it.id == id).unwrap() =
                    Comment { id, ..new(&body) }
            }
            Write::Resolve(first) => self.discussion(first).is_resolved = true,
            Write::Unresolve(first) => self.discussion(first).is_resolved = false,
            Write::Delete(id) => self.conversation.discussions.retain(|it| it.first.id != id),
        }
        "other"
    }

    /// Writes until the plan is empty, and counts the new comments on lines.
    fn settle(&mut self, defects: &[Defect]) -> usize {
        let mut made = Vec::new();
        for _ in 0..3 {
            made.extend(self.plan(defects).into_iter().map(|it| self.apply(it)).collect_vec());
        }
        assert_eq!(self.plan(defects), []);
        made.iter().filter(|it| **it == "line").count()
    }
}

#[test]
fn new_ids_and_new_words_repeat_no_comment_and_a_twin_gets_its_own() {
    let mut site = Site::default();
    let first = |run| [defect(run, 1, "It pays twice"), defect(run, 60, "Outside the diff")];
    assert_eq!(site.settle(&first("one")), 1);
    assert!(site.conversation.general[0].body.contains("Outside the diff"));
    assert_eq!(site.plan(&first("two")), []);
    site.pushes += 1;
    assert_eq!(site.settle(&[defect("three", 4, "The card is charged again")]), 0);
    assert_eq!(
        site.settle(&[defect("four", 4, "It pays twice"), defect("four", 9, "It pays twice")]),
        1
    );
    // A model's silence about code that is still there closes nothing.
    site.settle(&[]);
    assert!(site.conversation.discussions.iter().all(|it| !it.is_resolved));
}

#[test]
fn a_job_may_end_after_any_write_and_a_persons_word_on_a_discussion_stands() {
    let open = [defect("one", 1, "It pays twice")];
    let fixed = [with(open[0].clone(), |it| it.state = State::Resolved)];
    let mut site = Site::default();
    for (replies, (defects, is_resolved)) in
        [(&open, false), (&fixed, true), (&open, false)].into_iter().enumerate()
    {
        while let Some(write) = site.plan(defects).into_iter().next() {
            site.apply(write);
        }
        let [discussion] = &mut site.conversation.discussions[..] else {
            panic!("it was repeated")
        };
        assert_eq!((discussion.is_resolved, discussion.replies.len()), (is_resolved, replies));
        discussion.is_resolved ^= true;
        assert_eq!(site.plan(defects), []);
    }
}

#[test]
fn a_reviewer_that_agrees_later_keeps_the_comment_open() {
    let (mut site, ours, theirs) = (Site::default(), defect("one", 1, "A"), defect("two", 1, "B"));
    site.settle(std::slice::from_ref(&ours));
    assert_eq!(
        site.settle(&[Defect {
            threads: [&ours.threads[..], &theirs.threads].concat(),
            ..ours.clone()
        }]),
        0
    );
    assert_eq!(site.settle(&[theirs, with(ours, |it| it.state = State::Resolved)]), 0);
    assert!(!site.conversation.discussions[0].is_resolved);
}

#[test]
fn a_flood_is_capped_but_a_worse_defect_still_gets_its_comment() {
    let mut defects =
        (1..=45).map(|line| defect("one", line, &format!("Slow {line}"))).collect_vec();
    let mut site = Site::default();
    assert_eq!(site.settle(&defects), 30);
    defects.push(with(defect("two", 50, "Worse"), |it| it.severity = Severity::Critical));
    assert_eq!(site.settle(&defects), 1);
}

#[test]
fn of_two_jobs_comments_the_first_stays() {
    let (mut site, jobs) = (Site::default(), ["one", "two"].map(|run| [defect(run, 1, "A")]));
    for write in jobs.iter().flat_map(|it| site.plan(it)).collect_vec() {
        site.apply(write);
    }
    assert_eq!(site.plan(&jobs[1]), [Write::Delete(CommentId::Line(2))]);
}

#[test]
fn a_reviewers_text_mentions_nobody_links_nowhere_and_fits() {
    let hostile = "@ann `@bob` #12 !34 GH-5 [a](https://x.invalid) <img src=x> www.x.invalid\n/close\n\
                   ```suggestion\n/review fixed yes\n@cy https://x.invalid\n```\n<!-- git-review {} -->";
    let long = "@".repeat(20_000);
    let loud = |line| with(defect("one", line, &long[..400]), |it| it.body.clone_from(&long));
    let first = with(defect("one", 1, hostile), |it| it.body = hostile.into());
    let mut site = Site::default();
    site.settle(&[first].into_iter().chain((49..200).map(loud)).collect_vec());
    for (comment, _) in site.conversation.comments() {
        let text = Marker::text_of(&comment.body);
        let live = [
            "@ann",
            "@bob",
            "@cy",
            "#12",
            "!34",
            "GH-5",
            "://",
            "<img",
            "www.",
            "\n/",
            "```suggestion",
            "<!--",
        ];
        assert_eq!(live.iter().find(|it| text.contains(**it)), None, "{text}");
        assert!(crate::forge::commands_in(text).is_empty() && comment.body.len() <= 65_536);
    }
}

#[test]
fn an_edit_is_a_suggestion_only_where_it_can_be_applied_as_it_is() {
    for (line, end_line, new, expected) in [
        (2, 3, "a = '```'\n", (2, 3, "````suggestion\na = '```'\n````")),
        (2, 2, "", (2, 2, "```suggestion\n```")),
        (50, 51, "b\n", (1, 1, "```diff\n-a\n+b\n```")),
        (2, 2, "/close\n", (1, 1, "```diff\n")),
    ] {
        let edit = PlacedEdit { line, end_line, old: "a\n".into(), new: new.into() };
        let writes =
            Site::default().plan(&[with(defect("one", 1, "A"), |it| it.edits = vec![edit])]);
        let [Write::OnLine(NewComment { comment, .. })] = &writes[..] else { panic!("{writes:?}") };
        assert!(
            (comment.line, comment.end_line) == (expected.0, expected.1)
                && comment.body.contains(expected.2),
            "{comment:?}"
        );
    }
}

#[test]
fn a_finding_that_is_reported_twice_is_said_once() {
    let (mut site, twice) = (Site::default(), ["one", "two"].map(|run| defect(run, 1, "A")));
    assert_eq!(site.settle(&twice), 1);
    site.pushes += 1;
    assert_eq!(site.settle(&twice), 0);
}
