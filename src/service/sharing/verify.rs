//! The ledger's part of `git review doctor`.

use anyhow::Result;
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::Serialize;

use super::remote;
use crate::ledger::{Damage, Harm, Peer};
use crate::workspace::Workspace;

/// Each round can uncover damage that was hidden behind what it mended.
const ROUNDS: usize = 8;
const REPAIR: &str = "git review doctor";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Flaw {
    pub what: String,
    pub remedy: Option<String>,
    pub repaired: bool,
}

/// Reads the whole ledger. With `repair`, mends what can be mended without dropping a record.
pub fn verify(ws: &Workspace, repair: bool) -> Result<Vec<Flaw>> {
    let found = ws.ledger()?.verify()?;
    let mut failure = None;
    let left = match repair.then(|| mend(ws, found.clone())) {
        None => found.clone(),
        Some(Ok(left)) => left,
        Some(Err(error)) => {
            let what = format!("the repair stopped: {error:#}");
            failure = Some(Flaw { what, remedy: Some(REPAIR.into()), repaired: false });
            ws.ledger()?.verify()?
        }
    };
    let was_tried = repair && failure.is_none();
    let unmended: FxHashSet<_> = left.iter().map(|it| &it.problem.record).collect();
    let mended = found.iter().filter(|it| !unmended.contains(&it.problem.record));
    let mended = mended.map(|it| Flaw { what: describe(it), remedy: None, repaired: true });
    let left = left.iter().map(|it| Flaw {
        what: describe(it),
        remedy: Some(remedy(it, was_tried)),
        repaired: false,
    });
    Ok(mended.chain(failure).chain(left).collect())
}

/// Returns the damage that is left.
pub(super) fn mend(ws: &Workspace, mut damage: Vec<Damage>) -> Result<Vec<Damage>> {
    let ledger = ws.ledger()?;
    let has = |damage: &[Damage], test: fn(Harm) -> bool| damage.iter().any(|it| test(it.harm));
    for _ in 0..ROUNDS {
        if damage.is_empty() {
            break;
        }
        ledger.repair(&damage)?;
        if has(&damage, |harm| matches!(harm, Harm::History(_) | Harm::Object(_))) {
            refetch(ws)?;
        }
        let mut left = ledger.verify()?;
        // What a shallow clone lacks is not here to be salvaged.
        if has(&left, |harm| matches!(harm, Harm::History(_))) && !ws.repo.is_shallow() {
            ledger.repair(&left)?;
            ledger.salvage()?;
            left = ledger.verify()?;
        }
        if std::mem::replace(&mut damage, left) == damage {
            break;
        }
    }
    Ok(damage)
}

fn refetch(ws: &Workspace) -> Result<()> {
    let Some(name) = remote::usual(&ws.repo).map(|it| it.0).or(remote::visited(ws)?.pop()) else {
        return Ok(());
    };
    let peer = Peer::new(&ws.repo, &name)?;
    ws.ledger()?.exchange(&peer, &|_| {})?.refetch()
}

fn describe(Damage { problem, harm }: &Damage) -> String {
    match harm {
        Harm::Index | Harm::Purged => format!("{} is wrong: {}", problem.record, problem.why),
        _ => problem.to_string(),
    }
}

fn remedy(damage: &Damage, was_tried: bool) -> String {
    match damage.harm {
        Harm::History(_) if was_tried => "git review sync --fetch-only".into(),
        Harm::Object(_) if !was_tried => REPAIR.into(),
        Harm::History(_) | Harm::Index | Harm::Purged => REPAIR.into(),
        Harm::Object(_) | Harm::Content => "git review purge --damaged".into(),
        Harm::Later => "install a newer git review".into(),
        Harm::Ref => {
            "delete that ref with `git update-ref -d`, and on the remote with `git push -d`".into()
        }
    }
}
