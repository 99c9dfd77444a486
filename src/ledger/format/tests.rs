//! Frozen records with every field and variant. A change to a stored type may add lines to their
//! file, and never changes one.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::*;
use crate::model::{Correction, Decision, Evidence, FixLoop, Rename, Run};

const RECORDS: &str = include_str!("../../../fixtures-repos/version-1.jsonl");

fn written_again<T: Body>(line: &str, salt: Option<&Salt>) -> String {
    let body: T = decode(RecordId::of_record(line.as_bytes()), line.as_bytes()).unwrap();
    let encoded = encode(&body, salt, "", gix::hash::Kind::Sha1).unwrap();
    String::from_utf8(encoded.bytes.to_vec()).unwrap()
}

#[test]
fn every_frozen_record_is_read_and_written_back_byte_for_byte() {
    for line in RECORDS.lines() {
        let record: Value = serde_json::from_str(line).unwrap();
        let salt: Option<Salt> = serde_json::from_value(record["salt"].clone()).unwrap();
        let write = match check_record(line.as_bytes()).expect(line) {
            Kind::Abridged => written_again::<Abridged>,
            Kind::EntryPage => written_again::<EntryPage>,
            Kind::Correction => written_again::<Correction>,
            Kind::Decision => written_again::<Decision>,
            Kind::ResolvedNode => written_again::<ResolvedNode>,
            Kind::Fix => written_again::<FixLoop>,
            Kind::Judgment => written_again::<JudgmentRecord>,
            Kind::ThreadChunk => written_again::<ThreadChunk>,
            Kind::Purge => written_again::<Purge>,
            Kind::Rename => written_again::<Rename>,
            Kind::Run => written_again::<Run>,
            Kind::OpenIndex => written_again::<OpenIndex>,
            Kind::Text => written_again::<Texts>,
        };
        assert_eq!(write(line, salt.as_ref()), line);
    }
}

/// The names of the fields and variants in a schema.
fn names_in(schema: &Value) -> BTreeSet<String> {
    let fields = schema["properties"].as_object().into_iter().flat_map(|it| it.keys().cloned());
    let variants = schema["enum"].as_array().into_iter().flatten().chain([&schema["const"]]);
    let variants = variants.filter_map(Value::as_str).map(str::to_owned);
    let members = schema.as_object().into_iter().flat_map(|it| it.values());
    let inner = members.chain(schema.as_array().into_iter().flatten()).flat_map(names_in);
    fields.chain(variants).chain(inner).collect()
}

#[test]
fn the_frozen_records_use_every_field_and_variant() {
    let names = names_in(schema().as_value());
    assert!(names.contains("code-deleted") && names.contains("supersedes"));
    let unused = names.iter().filter(|name| !RECORDS.contains(&format!("\"{name}\"")));
    assert_eq!(unused.collect::<Vec<_>>(), [] as [&String; 0]);
}

#[test]
fn only_evidence_that_a_later_release_added_is_unknown() {
    let read = |value: Value| serde_json::from_value::<Evidence>(value).unwrap();
    assert_eq!(read(json!({"kind": "omen", "weight": 3})), Evidence::Later { kind: "omen".into() });
    let records = RECORDS.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let forms = records.filter_map(|it| it["body"]["forms"].as_array().cloned()).flatten();
    let frozen: Vec<_> = forms.flat_map(|it| it["evidence"].as_array().unwrap().clone()).collect();
    assert!(!frozen.is_empty());
    for evidence in frozen {
        assert!(!matches!(read(evidence.clone()), Evidence::Later { .. }), "{evidence}");
    }
}
