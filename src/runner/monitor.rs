//! Watches one review, and says when it should stop.

use std::time::Duration;

use parking_lot::Mutex;

use super::queue::{Lease, Queue};
use crate::model::Spend;
use crate::model::{Budget, CancelReason, RunId, Usage};
use crate::reviewers::Watch;
use crate::rules::schedule::is_hung;

/// How often readers are told of activity, and the run's relevance is checked.
const TICK: Duration = Duration::from_secs(1);

pub struct Monitor<'a> {
    pub queue: &'a Queue,
    /// That of its job, if it is one.
    pub lease: Option<&'a Lease>,
    pub run: RunId,
    pub budget: Budget,
    /// How long the reviewer may give no sign of life.
    pub patience: Duration,
    /// The time since the start. It stands still while the machine sleeps.
    pub clock: &'a (dyn Fn() -> Duration + Sync),
    /// Why nobody needs the run any more, if that is so.
    pub needless: &'a (dyn Fn() -> Option<CancelReason> + Sync),
    /// Writes down the run's total, and returns the day's. `None` if it cannot.
    pub note_spending: &'a (dyn Fn(Usage) -> Option<Spend> + Sync),
    pub spend: Mutex<Option<Spend>>,
    pub seen: Mutex<Seen>,
}

#[derive(Default)]
pub struct Seen {
    active: Duration,
    checked: Duration,
    over_budget: bool,
    needless: Option<CancelReason>,
}

impl Monitor<'_> {
    /// A reason counts once two checks in a row give it, since refs pass through odd states.
    fn confirmed_needless(&self, now: Duration) -> Option<CancelReason> {
        if now.saturating_sub(self.seen.lock().checked) < TICK {
            return None;
        }
        let reason = (self.needless)();
        let mut seen = self.seen.lock();
        seen.checked = now;
        std::mem::replace(&mut seen.needless, reason).filter(|&before| Some(before) == reason)
    }
}

impl Watch for Monitor<'_> {
    fn active(&self) {
        let now = (self.clock)();
        let before = std::mem::replace(&mut self.seen.lock().active, now);
        if now.as_secs() != before.as_secs() {
            self.lease.inspect(|lease| lease.touch());
        }
    }

    fn spent(&self, total: Usage) {
        if self.budget == Budget::default() && total == Usage::default() {
            return;
        }
        let spend = (self.note_spending)(total);
        *self.spend.lock() = spend;
        // Spending that cannot be written down cannot be capped.
        self.seen.lock().over_budget =
            spend.is_none_or(|it| it.forbids_going_on(&self.budget).is_some());
    }

    fn cost_left(&self) -> Option<u64> {
        let spent = self.spend.lock().and_then(|it| it.cost_micros.known);
        Some(self.budget.cost_micros?.saturating_sub(spent.unwrap_or(0)))
    }

    fn should_stop(&self) -> Option<CancelReason> {
        let now = (self.clock)();
        if self.queue.stop_request(self.run).is_some() {
            Some(CancelReason::UserStop)
        } else if self.seen.lock().over_budget {
            Some(CancelReason::BudgetExhausted)
        } else if is_hung(now.saturating_sub(self.seen.lock().active), self.patience) {
            Some(CancelReason::Inactive)
        } else {
            self.confirmed_needless(now)
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    use super::*;

    const MINUTE: u64 = 60;

    /// Calls `test` with a monitor, and with a way to move its clock on by some seconds.
    fn watch(
        needless: &(dyn Fn() -> Option<CancelReason> + Sync),
        test: impl FnOnce(&Monitor, &dyn Fn(u64)),
    ) {
        let folder = tempfile::tempdir().unwrap();
        // State is kept only inside a git folder.
        std::fs::write(folder.path().join("HEAD"), "").unwrap();
        let queue = Queue::in_folder(folder.path().into());
        let run = RunId::of(["run"]);
        let lease = queue.lock().unwrap().lease(run).unwrap();
        let seconds = AtomicU64::new(0);
        let monitor = Monitor {
            queue: &queue,
            lease: Some(&lease),
            run,
            note_spending: &|total| Some(Spend::of(&[total])),
            spend: Mutex::default(),
            budget: Budget { cost_micros: Some(100), ..Budget::default() },
            patience: Duration::from_secs(30 * MINUTE),
            clock: &|| Duration::from_secs(seconds.load(Relaxed)),
            needless,
            seen: Mutex::default(),
        };
        test(&monitor, &|more| _ = seconds.fetch_add(more, Relaxed));
    }

    #[test]
    fn l4_a_review_that_talks_for_ten_hours_is_left_alone() {
        watch(&|| None, |monitor, pass| {
            for _ in 0..30 {
                pass(20 * MINUTE);
                assert_eq!(monitor.should_stop(), None);
                monitor.active();
            }
            pass(30 * MINUTE);
            assert_eq!(monitor.should_stop(), Some(CancelReason::Inactive));
        });
    }

    #[test]
    fn spending_stops_the_run_at_the_cap() {
        watch(&|| None, |monitor, _| {
            let cost = |micros| Usage { cost_micros: Some(micros), ..Usage::default() };
            monitor.spent(cost(99));
            assert_eq!(monitor.should_stop(), None);
            monitor.spent(cost(100));
            assert_eq!(monitor.should_stop(), Some(CancelReason::BudgetExhausted));
            assert_eq!(monitor.cost_left(), Some(0));
        });
    }

    #[test]
    fn a_run_that_looks_obsolete_for_a_moment_goes_on() {
        let obsolete = Some(CancelReason::Obsolete);
        let answers = Mutex::new([obsolete, None, obsolete, obsolete].into_iter());
        watch(&|| answers.lock().next().unwrap(), |monitor, pass| {
            for expected in [None, None, None, obsolete] {
                pass(1);
                assert_eq!(monitor.should_stop(), expected);
            }
        });
    }
}
