//! Our own report, which scripts and models write.

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::Result;
use super::collector::{Collector, clipped};
use super::values::{self, BoundedList, Item, Number, Str};
use super::{not_a_review, unreadable};
use crate::model::{
    Replaced, Replacement, Reported, ReviewerKind, Severity, Usage, Verdict, VerdictKind, micros,
};

#[derive(Deserialize)]
pub struct NativeReport<'a> {
    #[serde(borrow)]
    findings: Option<BoundedList<NativeFinding<'a>>>,
    #[serde(default)]
    verdicts: BoundedList<NativeVerdict<'a>>,
    covered: Option<BoundedList<Str<'a>>>,
    complete: Option<bool>,
    usage: Option<NativeUsage<'a>>,
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct NativeFinding<'a> {
    title: Option<String>,
    body: Option<String>,
    #[serde(default, deserialize_with = "severity")]
    severity: Option<Severity>,
    #[serde(borrow)]
    path: Option<Str<'a>>,
    #[serde(default)]
    line: Number,
    #[serde(default)]
    end_line: Number,
    rule: Option<String>,
    quote: Option<String>,
    same_as: Option<String>,
    #[serde(default, deserialize_with = "suppression")]
    suppressed: Option<String>,
    edits: Option<Vec<NativeEdit>>,
}

#[derive(Deserialize)]
struct NativeEdit {
    old: Option<String>,
    new: Option<String>,
}

impl NativeEdit {
    fn replacement(self) -> Option<Replacement> {
        Some(Replacement { of: Replaced::Code(self.old?), text: self.new? })
    }
}

#[derive(Deserialize)]
struct NativeVerdict<'a> {
    thread: String,
    #[serde(borrow)]
    verdict: Str<'a>,
    reason: Option<Str<'a>>,
    path: Option<Str<'a>>,
    quote: Option<Str<'a>>,
}

#[derive(Deserialize)]
struct NativeUsage<'a> {
    #[serde(default)]
    input_tokens: Number,
    #[serde(default)]
    output_tokens: Number,
    #[serde(borrow)]
    cost_usd: Option<&'a RawValue>,
}

impl Item for NativeFinding<'_> {}
impl Item for NativeVerdict<'_> {}

/// An unknown word is refused, since a guess could let a grave finding through the gate.
fn severity<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Severity>, D::Error> {
    let word = Option::<Str>::deserialize(from)?.filter(|word| !word.trim().is_empty());
    let parsed = word.map(|word| values::severity(&word).map_or_else(|| word.parse(), Ok));
    parsed.transpose().map_err(serde::de::Error::custom)
}

fn suppression<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "\"suppressed\" is a reason in words")]
    enum ReasonOrFlag {
        Reason(String),
        Flag(bool),
    }

    Ok(match Option::deserialize(from)? {
        Some(ReasonOrFlag::Reason(reason)) => Some(reason),
        Some(ReasonOrFlag::Flag(true)) => Some("filtered by the reviewer".into()),
        Some(ReasonOrFlag::Flag(false)) | None => None,
    })
}

pub fn collect(document: NativeReport, collector: &mut Collector) -> Result<()> {
    let findings = document.findings.ok_or_else(|| not_a_review("its \"findings\" is null"))?;
    collector.kind = ReviewerKind::Sampled;
    let covered =
        document.covered.map(|all| all.iter().flat_map(|it| collector.paths.note(it)).collect());
    collector.begin(None, None, covered);
    for (index, finding) in findings.0.into_iter().enumerate() {
        let finding = reported(finding, collector);
        if finding.title.trim().is_empty() && finding.body.trim().is_empty() {
            return Err(unreadable(&format!("finding {} has no title and no body", index + 1)));
        }
        collector.add(finding)?;
    }
    for said in document.verdicts.0 {
        let verdict = verdict(said, collector);
        collector.verdicts.push(verdict);
    }
    if let Some(error) = document.error.filter(|error| !["false", "\"\""].contains(&error.get())) {
        collector.fail(&format!("it reported an error: {error}"));
    }
    collector.claims_complete = document.complete == Some(true);
    if document.complete == Some(false) {
        collector.gap(None, "the reviewer says that it did not finish");
    }
    if let Some(spent) = document.usage {
        let cost = spent.cost_usd.map(|raw| raw.get().trim_matches('"').parse::<f64>()).transpose();
        let cost = cost.map_err(|_| unreadable("\"cost_usd\" is not a number"))?;
        collector.usage = collector.usage.plus(Usage {
            cost_micros: cost.filter(|usd| (0.0..1e9).contains(usd)).map(micros),
            input_tokens: spent.input_tokens.0.map(u64::from),
            output_tokens: spent.output_tokens.0.map(u64::from),
        });
    }
    Ok(())
}

fn reported(finding: NativeFinding, collector: &mut Collector) -> Reported {
    let unknown = Number::default();
    let edits = finding.edits.into_iter().flatten().map(NativeEdit::replacement);
    Reported {
        title: finding.title.unwrap_or_default(),
        body: finding.body.unwrap_or_default(),
        severity: finding.severity.unwrap_or(Severity::Medium),
        path: finding.path.and_then(|path| collector.paths.note(&path)),
        span: values::span((finding.line, unknown), (finding.end_line, unknown)),
        rule: finding.rule,
        quote: finding.quote,
        comment: None,
        fingerprint: None,
        same_as: finding.same_as,
        suppressed: finding.suppressed,
        edits: edits.collect::<Option<_>>().unwrap_or_default(),
    }
}

fn verdict(said: NativeVerdict, collector: &mut Collector) -> Verdict {
    let short = |text: Str| clipped(&text, 4096).into_owned();
    Verdict {
        thread: said.thread.trim().into(),
        verdict: said.verdict.trim().parse().unwrap_or(VerdictKind::Unsure),
        reason: said.reason.map(short).unwrap_or_default(),
        path: said.path.and_then(|path| collector.paths.note(&path)),
        quote: said.quote.filter(|quote| !quote.trim().is_empty()).map(short),
    }
}
