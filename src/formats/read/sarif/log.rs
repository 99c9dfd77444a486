//! The parts of a SARIF 2.1.0 log that bear on a review. All else is skipped unread.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::formats::read::values::{BoundedList, Item, Number, Str, first};

#[derive(Deserialize)]
pub struct SarifLog<'a> {
    #[serde(borrow)]
    pub version: Option<Str<'a>>,
    #[serde(default)]
    pub runs: BoundedList<SarifRun<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SarifRun<'a> {
    #[serde(borrow)]
    pub tool: SarifTool<'a>,
    pub results: Option<BoundedList<SarifResult<'a>>>,
    pub column_kind: Option<Str<'a>>,
    pub invocations: BoundedList<Invocation<'a>>,
    pub artifacts: BoundedList<Artifact<'a>>,
    pub original_uri_base_ids: Option<BTreeMap<Str<'a>, ArtifactLocation<'a>>>,
    pub external_property_file_references: Option<ExternalFiles>,
    pub properties: Option<RunProperties<'a>>,
    pub automation_details: Option<AutomationDetails<'a>>,
    pub version_control_provenance: BoundedList<Provenance<'a>>,
}

#[derive(Deserialize)]
pub struct AutomationDetails<'a> {
    /// A category, a slash, and the id of this one run.
    #[serde(borrow)]
    pub id: Option<Str<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Provenance<'a> {
    #[serde(borrow)]
    pub revision_id: Option<Str<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ScannedCommit {
    pub commit_sha: Option<String>,
}

#[derive(Deserialize)]
pub struct ExternalFiles {
    pub results: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub struct RunProperties<'a> {
    /// Bandit's, by file. Other tools may put anything under this name.
    #[serde(borrow)]
    pub metrics: Option<&'a RawValue>,
    /// Trivy's.
    #[serde(rename = "imageName")]
    pub image_name: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SarifTool<'a> {
    #[serde(borrow)]
    pub driver: Component<'a>,
    pub extensions: BoundedList<Component<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Component<'a> {
    #[serde(borrow)]
    pub name: Option<Str<'a>>,
    pub version: Option<Str<'a>>,
    pub semantic_version: Option<Str<'a>>,
    pub rules: BoundedList<SarifRule<'a>>,
    pub notifications: BoundedList<SarifRule<'a>>,
    pub global_message_strings: Option<BTreeMap<Str<'a>, SarifMessage<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SarifRule<'a> {
    #[serde(borrow)]
    pub id: Option<Str<'a>>,
    pub short_description: Option<SarifMessage<'a>>,
    pub message_strings: Option<BTreeMap<Str<'a>, SarifMessage<'a>>>,
    pub default_configuration: Option<Configuration>,
    pub properties: Option<Scored<'a>>,
}

#[derive(Deserialize)]
pub struct Configuration {
    pub level: Option<SarifLevel>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SarifLevel {
    #[serde(alias = "None", alias = "NONE")]
    None,
    #[serde(alias = "Note", alias = "NOTE", alias = "info")]
    Note,
    #[serde(alias = "Warning", alias = "WARNING")]
    Warning,
    #[serde(alias = "Error", alias = "ERROR")]
    Error,
}

#[derive(Deserialize)]
pub struct Scored<'a> {
    /// A CVSS score, usually in quotes.
    #[serde(borrow, rename = "security-severity")]
    pub security_severity: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SarifMessage<'a> {
    #[serde(borrow)]
    pub text: Option<Str<'a>>,
    pub markdown: Option<Box<Str<'a>>>,
    pub id: Option<Box<Str<'a>>>,
    pub arguments: Option<Box<BoundedList<Str<'a>>>>,
}

/// A `result`. There may be a million, so what is rare is boxed.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SarifResult<'a> {
    #[serde(borrow)]
    pub rule_id: Option<Str<'a>>,
    pub rule_index: Number,
    pub rule: Option<Box<Reference<'a>>>,
    pub kind: Option<ResultKind>,
    pub level: Option<SarifLevel>,
    pub message: SarifMessage<'a>,
    #[serde(rename = "locations", deserialize_with = "first")]
    pub location: Option<SarifLocation<'a>>,
    pub fingerprints: Option<&'a RawValue>,
    pub partial_fingerprints: Option<&'a RawValue>,
    pub suppressions: BoundedList<Suppression<'a>>,
    pub baseline_state: Option<BaselineState>,
    pub fixes: Option<&'a RawValue>,
    pub properties: Option<Scored<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ResultKind {
    Fail,
    Open,
    Review,
    Pass,
    NotApplicable,
    Informational,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum BaselineState {
    Absent,
    #[serde(other)]
    Present,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Reference<'a> {
    #[serde(borrow)]
    pub id: Option<Str<'a>>,
    pub index: Number,
    pub tool_component: Option<Indexed>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Indexed {
    pub index: Number,
}

#[derive(Deserialize)]
pub struct Suppression<'a> {
    #[serde(borrow)]
    pub kind: Option<Str<'a>>,
    pub status: Option<Str<'a>>,
    pub justification: Option<Str<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SarifLocation<'a> {
    #[serde(borrow)]
    pub physical_location: Option<PhysicalLocation<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PhysicalLocation<'a> {
    #[serde(borrow)]
    pub artifact_location: Option<ArtifactLocation<'a>>,
    pub region: Option<SarifRegion<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ArtifactLocation<'a> {
    #[serde(borrow)]
    pub uri: Option<Str<'a>>,
    pub uri_base_id: Option<Str<'a>>,
    pub index: Number,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SarifRegion<'a> {
    pub start_line: Number,
    pub start_column: Number,
    pub end_line: Number,
    pub end_column: Number,
    #[serde(borrow)]
    pub snippet: Option<Box<SarifMessage<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Artifact<'a> {
    #[serde(borrow)]
    pub location: Option<ArtifactLocation<'a>>,
    pub roles: BoundedList<Str<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Invocation<'a> {
    pub execution_successful: Option<bool>,
    #[serde(borrow)]
    pub tool_execution_notifications: BoundedList<Notification<'a>>,
    pub tool_configuration_notifications: BoundedList<Notification<'a>>,
    pub working_directory: Option<ArtifactLocation<'a>>,
    pub rule_configuration_overrides: BoundedList<Override<'a>>,
}

#[derive(Deserialize)]
pub struct Override<'a> {
    #[serde(borrow)]
    pub descriptor: Reference<'a>,
    pub configuration: Configuration,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Notification<'a> {
    #[serde(borrow)]
    pub descriptor: Reference<'a>,
    pub level: Option<SarifLevel>,
    pub message: SarifMessage<'a>,
    #[serde(rename = "locations", deserialize_with = "first")]
    pub location: Option<SarifLocation<'a>>,
}

impl Item for SarifRun<'_> {
    fn weight(&self) -> usize {
        self.results.as_ref().map_or(0, |results| results.len()).max(1)
    }
}

impl Item for Artifact<'_> {}
impl Item for Provenance<'_> {}
impl Item for Component<'_> {}
impl Item for Invocation<'_> {}
impl Item for Notification<'_> {}
impl Item for SarifResult<'_> {}
impl Item for Override<'_> {}
impl Item for SarifRule<'_> {}
impl Item for Suppression<'_> {}
