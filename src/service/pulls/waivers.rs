//! Under the `waive` setting, a waiver counts only if the forge shows who stands behind it.

use std::collections::{HashMap, hash_map};

use anyhow::Result;
use itertools::Itertools;

use super::PullSession;
use super::listing::Listing;
use super::remarks::RESOLVED;
use crate::forge::{self, Conversation, Posts, Voucher, is_bot, is_bots_login, is_same_login};
use crate::history::{self, Closed, ThreadList, Tracked};
use crate::model::{Change, Decision, Gate, ThreadId, Waiver, WaiverKind};
use crate::rules::gate::verdict;
use crate::workspace::Workspace;

impl PullSession<'_> {
    /// The threads of those waivers that nobody who may waive has made or approved.
    pub fn unvouched(&self, waivers: &[Waiver]) -> Result<Vec<ThreadId>> {
        let mut approvals = Vec::new();
        for approval in self.connection.forge.approvals(self.pull, &self.conversation)? {
            let voucher = Voucher { login: &approval.login, is_bot: approval.is_bot };
            approvals.extend(self.may_vouch(voucher)?.then_some(approval));
        }
        let listing = self.listing()?;
        let (groups, mut others, mut unvouched) = (listing.groups(), HashMap::new(), Vec::new());
        for waiver in waivers {
            let tracked = listing.thread(waiver.thread);
            let decided = tracked.and_then(|it| it.decisions.iter().map(|it| it.at).max());
            let mut is_vouched = approvals.iter().any(|it| forge::approves_decision(it, decided));
            for (tracked, decision) in
                tracked.iter().flat_map(|it| in_force(it, waiver).map(move |made| (it, made)))
            {
                let group = groups
                    .iter()
                    .filter(|group| group.iter().any(|it| it.id == tracked.id))
                    .flatten();
                let alike = group.map(|it| it.id).chain([tracked.id]).collect_vec();
                is_vouched = is_vouched
                    || self.was_resolved_by_voucher(tracked, decision)?
                    || self.was_commanded(decision, &alike, &listing, &mut others)?;
            }
            unvouched.extend((!is_vouched).then_some(waiver.thread));
        }
        Ok(unvouched)
    }

    fn may_vouch(&self, voucher: Voucher) -> Result<bool> {
        Ok(forge::may_vouch(&self.ws.settings()?.waive, &self.pull.author, voucher)
            && self.connection.may_write(voucher.login)?)
    }

    /// A record only says where to look. The command must be there, and be about this defect.
    fn was_commanded(
        &self,
        decision: &Decision,
        alike: &[ThreadId],
        listing: &Listing,
        others: &mut HashMap<u64, Conversation>,
    ) -> Result<bool> {
        let Some(source) = &decision.comment else { return Ok(false) };
        let conversation = match others.entry(source.pull) {
            _ if source.pull == self.pull.number => &self.conversation,
            hash_map::Entry::Occupied(read) => read.into_mut(),
            hash_map::Entry::Vacant(unread) => {
                let Some(pull) = forge::if_found(self.connection.forge.pull(source.pull))? else {
                    return Ok(false);
                };
                unread.insert(self.connection.read(&pull)?)
            }
        };
        let Some(command) =
            forge::commands(conversation).into_iter().find(|it| it.name == source.id)
        else {
            return Ok(false);
        };
        let Ok(order) = self.authorised(&command)? else { return Ok(false) };
        let posts = Posts::find(conversation, &listing.defects, self.change.head.commit);
        let rows = self.subject(&command, order, conversation, listing, &posts).unwrap_or_default();
        Ok(order.decision == decision.decision
            && listing.threads_in(&rows).any(|it| alike.contains(&it.thread))
            && self.may_vouch(Voucher {
                login: &command.comment.author,
                is_bot: is_bot(command.comment),
            })?)
    }

    /// Whoever made a comment may also take it back.
    fn was_resolved_by_voucher(&self, tracked: &Tracked, decision: &Decision) -> Result<bool> {
        let source = tracked.thread.text.claim().comment.as_ref();
        let source = source.filter(|it| it.pull == self.pull.number && decision.reason == RESOLVED);
        let discussion = source.and_then(|source| {
            self.conversation.discussions.iter().find(|it| it.first.id.has_part(&source.id))
        });
        let Some((discussion, login)) =
            discussion.and_then(|it| Some((it, it.resolved_by.as_deref()?)))
        else {
            return Ok(false);
        };
        let voucher = Voucher { login, is_bot: is_bots_login(login) };
        Ok(discussion.is_resolved
            && (is_same_login(login, &discussion.first.author) || self.may_vouch(voucher)?))
    }
}

/// The waiving decisions since the thread was last reopened, on the code that it has now.
fn in_force<'a>(tracked: &'a Tracked, waiver: &'a Waiver) -> impl Iterator<Item = &'a Decision> {
    let newest_first =
        tracked.decisions.iter().chain(&tracked.superseded).sorted_by_key(|it| it.at).rev();
    let waiving = newest_first.map(|it| &it.record).take_while(|it| it.decision.waives());
    waiving.filter(|it| {
        waiver.kind == WaiverKind::Suppressed
            || it.code_hash == tracked.thread.code_hash && it.severity >= tracked.thread.severity
    })
}

/// Makes blockers of the waivers on these threads.
pub fn disallow_waivers(
    ws: &Workspace,
    change: &Change,
    gate: &mut Gate,
    threads: &[ThreadId],
) -> Result<()> {
    if threads.is_empty() {
        return Ok(());
    }
    let disallowed = gate.waivers.extract_if(.., |it| threads.contains(&it.thread)).collect_vec();
    let paths = disallowed.iter().filter_map(|it| it.path.clone()).collect();
    let list = ThreadList::with_threshold(ws, change, gate.fail_on);
    let mut tracked = list.load(None, Closed::Near(paths))?;
    if tracked.iter().filter(|it| threads.contains(&it.id)).count() < disallowed.len() {
        tracked = list.load(None, Closed::All)?;
    }
    tracked.retain(|it| threads.contains(&it.id));
    gate.blockers.extend(history::list(ws, &mut tracked)?);
    let who = &ws.settings()?.waive;
    gate.warnings.extend(disallowed.iter().map(|Waiver { thread, kind, by, .. }| {
        format!("{kind} on {} by {by} does not count: the forge does not show that {who} made or approved it", thread.short())
    }));
    gate.verdict = verdict(gate.blockers.len().max(disallowed.len()), gate.shortfalls.len());
    Ok(())
}
