//! The dates on the ledger's commits. Records hold their own times, so these serve only git.
//!
//! `git log --all` goes by date, and should start with the user's commits. But on each fetch and
//! push, git walks every commit that is newer than the ones it transfers. So the ledger keeps a
//! bounded distance behind the code, and its dates always rise, which lets that walk stop early.

use anyhow::Result;
use jiff::Timestamp;

use super::Ledger;
use crate::repo::storage::Author;

/// The ledger is dated before this many of HEAD's commits.
const COMMITS_AHEAD: usize = 1000;
const DAY_SECONDS: i64 = 24 * 60 * 60;
/// Room for 600,000 ledger commits, a second apart.
const MARGIN_SECONDS: i64 = 7 * DAY_SECONDS;

impl Ledger {
    /// `after_parents` is dated a second after the new commit's latest parent.
    pub(super) fn commit_date(&self, after_parents: Option<Author>) -> Result<i64> {
        let now = Timestamp::now().as_second();
        let key = format!("date before the code, on day {}", now / DAY_SECONDS);
        let before_code = self.memo(&key).get_or(|| self.date_before_code(now))?;
        // One clone with a wrong clock must not keep everybody's ledger in the future.
        let earliest = after_parents.map(|it| it.seconds()).filter(|&it| it < now + DAY_SECONDS);
        Ok(before_code.max(earliest.unwrap_or(0)))
    }

    fn date_before_code(&self, now: i64) -> Result<i64> {
        let (mut date, mut next) = (now, self.repo.head()?);
        for _ in 0..COMMITS_AHEAD {
            let Some(commit) = next.map(|id| self.repo.commit(id)).transpose()?.flatten() else {
                break;
            };
            (date, next) = (commit.time.min(now), commit.parents.first().copied());
        }
        Ok(date.saturating_sub(MARGIN_SECONDS))
    }
}
