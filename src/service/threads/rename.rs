//! What becomes of a reviewer's threads when it is renamed or removed.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;

use super::{Attribution, DecideRequest, Decided, Filter, decide, findings};
use crate::model::{DecisionKind, Rename, ReviewerName};
use crate::workspace::Workspace;

/// From now on, in every clone, the threads of `from` are those of `to`.
pub fn rename_reviewer(ws: &Workspace, from: &ReviewerName, to: &ReviewerName) -> Result<()> {
    let ledger = ws.ledger()?;
    let mut writer = ledger.lock()?;
    let involved = BTreeSet::from([from, to]);
    let earlier = ledger.renames()?.into_iter().filter(|rename| involved.contains(&rename.from));
    let supersedes = earlier.map(|rename| rename.id).collect();
    writer.add_rename(&Rename { from: from.clone(), supersedes, to: to.clone() })?;
    writer.commit(&format!("Rename reviewer {from} to {to}"))
}

/// Sets aside a reviewer's active threads at HEAD as accepted risks, since nothing showed them fixed.
pub fn retire_reviewer(
    ws: &Workspace,
    reviewer: &ReviewerName,
    word: Attribution,
) -> Result<Vec<Decided>> {
    let active = findings(ws, &Filter { reviewer: Some(reviewer.clone()), ..Filter::default() })?;
    let findings =
        active.iter().map(|it| (it.run.to_string(), it.finding.to_string())).collect_vec();
    decide(
        ws,
        &DecideRequest {
            findings,
            decision: DecisionKind::AcceptedRisk,
            word,
            of: None,
            until: None,
        },
    )
}
