//! Cargo's `--message-format json`: rustc's and clippy's diagnostics, one event a line.

use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::Result;
use super::collector::Collector;
use super::values::{self, BoundedList, Item, Number, Str};
use crate::model::TextPosition::Column;
use crate::model::{Replaced, Replacement, Reported, Severity, TextUnit};

#[derive(Deserialize)]
pub struct CargoEvent<'a> {
    #[serde(borrow)]
    reason: Str<'a>,
    message: Option<CargoDiagnostic<'a>>,
    success: Option<bool>,
}

#[derive(Deserialize)]
struct CargoDiagnostic<'a> {
    #[serde(borrow)]
    message: Str<'a>,
    level: Str<'a>,
    code: Option<CargoCode<'a>>,
    #[serde(default)]
    spans: BoundedList<CargoSpan<'a>>,
    #[serde(default)]
    children: BoundedList<Remark<'a>>,
}

#[derive(Deserialize)]
struct Remark<'a> {
    #[serde(borrow)]
    message: Str<'a>,
    level: Str<'a>,
    #[serde(default)]
    spans: BoundedList<CargoSpan<'a>>,
}

#[derive(Deserialize)]
struct CargoCode<'a> {
    #[serde(borrow)]
    code: Str<'a>,
}

#[derive(Deserialize)]
struct CargoSpan<'a> {
    #[serde(borrow)]
    file_name: Str<'a>,
    #[serde(default)]
    is_primary: bool,
    line_start: Number,
    #[serde(default)]
    line_end: Number,
    #[serde(default)]
    column_start: Number,
    #[serde(default)]
    column_end: Number,
    label: Option<Str<'a>>,
    expansion: Option<&'a RawValue>,
    suggested_replacement: Option<Str<'a>>,
    suggestion_applicability: Option<Str<'a>>,
}

#[derive(Deserialize)]
struct Expansion<'a> {
    #[serde(borrow)]
    span: CargoSpan<'a>,
}

impl Item for CargoSpan<'_> {}
impl Item for Remark<'_> {}

/// A file, a line and a column.
type Start<'a> = (Str<'a>, Number, Number);

/// What has to be remembered from one event to the next.
#[derive(Default)]
pub struct Build<'a> {
    is_running: bool,
    /// Each target that includes a file repeats its diagnostics.
    seen: FxHashSet<(Str<'a>, Option<Start<'a>>)>,
}

impl<'a> Build<'a> {
    pub fn collect(&mut self, event: CargoEvent<'a>, collector: &mut Collector) -> Result<()> {
        collector.begin(Some("cargo"), None, None);
        self.is_running = &*event.reason != "build-finished";
        if event.success == Some(false) {
            collector.fail("the build failed, so some code was not checked");
        }
        event.message.map_or(Ok(()), |diagnostic| self.add(diagnostic, collector))
    }

    pub fn finish(self, collector: &mut Collector) {
        if self.is_running {
            collector.fail("cargo's output ends before the build did");
        }
    }

    fn add(&mut self, diagnostic: CargoDiagnostic<'a>, collector: &mut Collector) -> Result<()> {
        let primary = diagnostic.spans.0.into_iter().find(|place| place.is_primary);
        let label = primary.as_ref().and_then(|place| place.label.as_deref().map(String::from));
        let place = primary.map(call_site);
        let is_summary = place.is_none() && diagnostic.code.is_none();
        let start = place.as_ref().map(|it| (it.file_name.clone(), it.line_start, it.column_start));
        if is_summary || !self.seen.insert((diagnostic.message.clone(), start)) {
            return Ok(());
        }
        // Only a lint's first diagnostic says where it was switched on.
        let remarks = diagnostic.children.iter().filter(|it| !it.message.contains("`#["));
        let remarks = remarks.map(|remark| format!("{}: {}", &*remark.level, &*remark.message));
        let severity = values::severity(&diagnostic.level).unwrap_or(Severity::High);
        let finding = Reported {
            edits: place
                .as_ref()
                .and_then(|it| edits(&diagnostic.children, it))
                .unwrap_or_default(),
            body: label.into_iter().chain(remarks).join("\n"),
            path: place.as_ref().and_then(|place| collector.paths.note(&place.file_name)),
            span: place.and_then(|it| {
                values::span((it.line_start, it.column_start), (it.line_end, it.column_end))
            }),
            rule: diagnostic.code.map(|code| code.code.0.into()),
            ..Reported::new(diagnostic.message.0, severity)
        };
        collector.add(finding)
    }
}

/// The first suggestion that is whole code, in the file of its diagnostic.
fn edits(remarks: &[Remark], place: &CargoSpan) -> Option<Vec<Replacement>> {
    let edit = |span: &CargoSpan| {
        let is_code = matches!(
            span.suggestion_applicability.as_deref()?,
            "MachineApplicable" | "MaybeIncorrect"
        );
        let from = Column(span.line_start.0?, span.column_start.0?);
        let of = Replaced::Between(
            from,
            Column(span.line_end.0?, span.column_end.0?),
            TextUnit::Character,
        );
        let text = span.suggested_replacement.as_deref()?.to_owned();
        (is_code && span.file_name == place.file_name).then_some(Replacement { of, text })
    };
    let fix = |remark: &Remark| remark.spans.iter().map(edit).collect::<Option<Vec<_>>>();
    // Several at one place are alternatives.
    let is_one_fix =
        |edits: &Vec<Replacement>| !edits.is_empty() && edits.iter().map(|it| &it.of).all_unique();
    remarks.iter().filter_map(fix).find(is_one_fix)
}

/// Follows a diagnostic out of other crates' macros, to the workspace's code that used them.
fn call_site(mut place: CargoSpan) -> CargoSpan {
    const DEEPEST_MACRO: usize = 128;
    for _ in 0..DEEPEST_MACRO {
        let is_outside = place.file_name.starts_with(['/', '<']) || place.file_name.contains(":\\");
        let expansion = place.expansion.filter(|_| is_outside);
        match expansion.and_then(|raw| serde_json::from_str::<Expansion>(raw.get()).ok()) {
            Some(expansion) => place = expansion.span,
            None => break,
        }
    }
    place
}
