//! Forges: what a CI job tells us, the commits that its checkout lacks, and pull requests.
//!
//! Only `api`, `checkout` and `job` do any I/O. `heard` reads what others wrote, `post` plans what we
//! write, and `waiving` says whose word counts.

mod api;
mod checkout;
mod heard;
mod job;
mod marker;
mod post;
mod pull;
mod waiving;

pub use api::{Address, Forge, ForgeError, PullApproval, connect, has_token_variable, if_found};
pub use checkout::{PullCheckout, fetch_commits};
pub use heard::{
    BadCommand, Command, ParsedCommand, Remark, commands, commands_in, is_bot, is_bots_login,
    reference, remarks,
};
pub use job::{CiJob, JobBase, JobSubject};
pub use marker::{Identity, Marker, Reply};
pub use post::{Answer, Defect, DiffLines, Facts, NewComment, Posts, Write, code_key, plan, prose};
pub use pull::*;
pub use waiving::{Voucher, approves_decision, may_vouch};
