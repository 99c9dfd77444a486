//! From reported findings to stored ones.

use super::*;
use crate::model::{Finding, Source};

fn anchored(project: &Project, reported: Reported) -> Finding {
    anchor(RunId::of(["run"]), vec![reported], project).remove(0)
}

#[test]
fn a_quotation_corrects_the_line_however_it_is_spelled() {
    let project = Project::with(&[("shop.py", SHOP)]);
    let quotes = [
        "order=eval( body.strip() )",
        "`eval(body.strip())`",
        "+    order = eval(body.strip())\n+    return order",
        "order = eval(...strip())",
    ];
    for quote in quotes {
        let reported = Reported { quote: Some(quote.into()), ..project.remark("import", "Unsafe") };
        assert_eq!(anchored(&project, reported).place.unwrap().line(), Some(6), "{quote}");
    }
}

#[test]
fn an_excerpt_of_a_one_line_file_is_short_and_shows_the_finding() {
    let filler = "é=1;".repeat(50_000);
    let project = Project::with(&[("a.js", &format!("{filler}eval(x);{filler}"))]);
    let finding = anchored(&project, project.search("eval").remove(0));
    let lines = &finding.text.claim().excerpt.as_ref().unwrap().lines;
    assert!(lines.len() < 300 && lines.contains("eval(x)"), "{lines}");
}

#[test]
fn a_secret_reaches_neither_the_claim_nor_a_hash() {
    let key = format!("AKIA{}", "Q7ZP4RTX2MWB5KCD");
    let project = Project::with(&[("a.py", &format!("key = '{key}'\neval(x)\n"))]);
    let reported = Reported {
        body: format!("Near {key}"),
        fingerprint: Some(ShortHash::of([&key])),
        ..project.search("eval").remove(0)
    };
    let finding = anchored(&project, reported);
    assert!(!format!("{finding:?}").contains(&key));
    assert_eq!(finding.text.claim().fingerprint, None);
    assert_eq!(finding.place.unwrap().source, Source::Withheld);
}

#[test]
fn a_line_far_past_the_end_is_kept_but_unanchored() {
    let project = Project::with(&[("shop.py", SHOP)]);
    let reported =
        Reported { span: Some(Span::lines(999, 999)), ..project.remark("eval", "Unsafe") };
    let place = anchored(&project, reported).place.unwrap();
    assert_eq!((place.source, place.line()), (Source::Missing, Some(999)));
}
