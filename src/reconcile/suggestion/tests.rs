use super::*;
use crate::model::TextPosition::{Column, EndOfLine, Offset};
use crate::model::TextUnit::{Byte, Character, Utf16};
use crate::model::{Replaced, Replacement};
use crate::reconcile::source::Document;

fn stored(text: &str, line: u32, edits: &[(Replaced, &str)]) -> Option<Vec<SuggestedEdit>> {
    let replacement =
        |(of, text): &(Replaced, &str)| Replacement { of: of.clone(), text: (*text).into() };
    let document = Document::new(&"a.py".into(), text.into());
    whole_lines(&document, line, &edits.iter().map(replacement).collect_vec())
}

fn applied(text: &str, line: u32, edits: &[SuggestedEdit]) -> Result<String, NotApplicable> {
    let text = EditableText::new(text);
    text.place(line, edits).map(|placed| text.with(&placed))
}

#[test]
fn every_kind_of_position_gives_the_same_file() {
    let between = Replaced::Between;
    for (before, edit, text, after) in [
        ("a\n😀 == b\n", between(Column(2, 3), Column(2, 5), Character), "is", "a\n😀 is b\n"),
        ("a\n😀 == b\n", between(Column(2, 4), Column(2, 6), Utf16), "is", "a\n😀 is b\n"),
        ("a\n😀 == b\n", between(Column(2, 6), Column(2, 8), Byte), "is", "a\n😀 is b\n"),
        ("a\n😀 == b\n", between(Offset(5), Offset(7), Utf16), "is", "a\n😀 is b\n"),
        ("a\nb\nc\n", between(Column(2, 1), Column(3, 1), Byte), "", "a\nc\n"),
        ("a\nb\nc\n", between(EndOfLine(2), Column(3, 1), Byte), " ", "a\nb c\n"),
        ("a\nb\n", between(Column(2, 1), Column(3, 1), Byte), "", "a\n"),
        ("a\nb\n", between(Column(3, 1), Column(3, 1), Byte), "c\n", "a\nb\nc\n"),
        ("a\nb", between(EndOfLine(2), EndOfLine(2), Byte), "\n", "a\nb\n"),
        ("a\nb\nc\n", Replaced::Lines(2, 2), "x\ny", "a\nx\ny\nc\n"),
        ("a\nb\nc\n", Replaced::Lines(2, 3), "", "a\n"),
        ("b\nb\nc\n", Replaced::Code("b".into()), "x", "b\nx\nc\n"),
        (
            "\u{feff}a\r\nb\r\nc\r\n",
            Replaced::Code("b\nc".into()),
            "x\ny",
            "\u{feff}a\r\nx\r\ny\r\n",
        ),
    ] {
        let edits = stored(before, 2, &[(edit.clone(), text)]).unwrap();
        assert_eq!(applied(before, 2, &edits).as_deref(), Ok(after), "{edit:?}");
    }
}

#[test]
fn an_edit_that_does_not_fit_its_file_is_not_kept() {
    let code = |text: &str| Replaced::Code(text.into());
    for edits in [
        vec![(code("absent"), "x")],
        vec![(code("b"), "x")],
        vec![(code("a"), "x"), (Replaced::Lines(3, 3), "x")],
        vec![(Replaced::Lines(1, 2), "x"), (Replaced::Lines(2, 2), "y")],
        vec![(Replaced::Between(Column(1, 9), Column(1, 10), Byte), "x")],
        vec![(Replaced::Between(Column(2, 2), Column(1, 1), Byte), "x")],
    ] {
        assert_eq!(stored("a\nb b\n", 2, &edits), None, "{edits:?}");
    }
    let unknown = Replaced::Between(Column(1, 3), Column(1, 4), crate::model::TextUnit::Unknown);
    assert!(stored("e = 1\n", 1, &[(unknown.clone(), "is")]).is_some());
    assert_eq!(stored("é = 1\n", 1, &[(unknown, "is")]), None);
}

#[test]
fn an_import_and_its_use_are_found_apart_and_made_once() {
    let import = (Replaced::Between(Column(1, 1), Column(1, 1), Byte), "import os\n");
    let edits =
        stored("top\nuse(x)\n", 2, &[import, (Replaced::Code("x".into()), "os.x")]).unwrap();
    for (now, line, expected) in [
        ("top\nmore\nuse(x)\n", 3, Ok("import os\ntop\nmore\nuse(os.x)\n")),
        ("import os\ntop\nuse(x)\n", 3, Ok("import os\ntop\nuse(os.x)\n")),
        ("import os\ntop\nuse(os.x)\n", 3, Err(NotApplicable::AlreadyMade)),
        ("top\nuse(y)\nuse(x)\n", 2, Err(NotApplicable::CodeChanged)),
        ("other\nuse(x)\n", 2, Err(NotApplicable::CodeChanged)),
    ] {
        assert_eq!(applied(now, line, &edits), expected.map(String::from), "{now}");
    }
}
