//! The ledger's part of `git review doctor`.

use anyhow::Result;
use rustc_hash::FxHashSet;

use crate::ledger::remotes;
use crate::ledger::{Damage, Harm, Peer};
use crate::workspace::Workspace;

/// Each round can uncover damage that was hidden behind what it mended.
const ROUNDS: usize = 8;
const REPAIR: &str = "git review doctor";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Flaw {
    Repaired(String),
    Left { what: String, remedy: &'static str },
}

/// Reads the whole ledger, and mends what can be mended without dropping a record.
pub fn repair(ws: &Workspace) -> Result<Vec<Flaw>> {
    let found = ws.ledger()?.verify()?;
    let (left, failure) = match mend(ws, found.clone()) {
        Ok(left) => (left, None),
        Err(error) => (ws.ledger()?.verify()?, Some(format!("the repair stopped: {error:#}"))),
    };
    let unmended: FxHashSet<_> = left.iter().map(|it| &it.problem.record).collect();
    let mended = found.iter().filter(|it| !unmended.contains(&it.problem.record));
    let mended = mended.map(|it| Flaw::Repaired(describe(it)));
    let left = left.iter().map(|it| {
        // A repair that runs to its end may yet fetch the object.
        let may_heal = failure.is_some() && is_lost_object(it);
        Flaw::Left { what: describe(it), remedy: if may_heal { REPAIR } else { remedy(it.harm) } }
    });
    let stopped = failure.clone().map(|what| Flaw::Left { what, remedy: REPAIR });
    Ok(mended.chain(stopped).chain(left).collect())
}

fn is_lost_object(damage: &Damage) -> bool {
    matches!(damage.harm, Harm::History(_) | Harm::Object(_))
}

/// Returns the damage that is left.
pub(super) fn mend(ws: &Workspace, mut damage: Vec<Damage>) -> Result<Vec<Damage>> {
    let ledger = ws.ledger()?;
    for _ in 0..ROUNDS {
        if damage.is_empty() {
            break;
        }
        ledger.repair(&damage)?;
        if damage.iter().any(is_lost_object) {
            refetch(ws)?;
        }
        let mut left = ledger.verify()?;
        // What a shallow clone lacks is not here to be salvaged.
        if left.iter().any(|it| matches!(it.harm, Harm::History(_))) && !ws.repo.is_shallow() {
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
    let Some(name) =
        remotes::usual(&ws.repo).map(|it| it.0).or(remotes::visited(ws.ledger()?)?.pop())
    else {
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

fn remedy(harm: Harm) -> &'static str {
    match harm {
        Harm::History(_) => "git review sync --fetch-only",
        Harm::Index | Harm::Purged => REPAIR,
        Harm::Object(_) | Harm::Content => "git review purge --damaged",
        Harm::Later => "install a newer git review",
        Harm::Ref => {
            "delete that ref with `git update-ref -d`, and on the remote with `git push -d`"
        }
    }
}
