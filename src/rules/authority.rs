//! Who may take a would-be blocker off the list without fixing it.

use crate::model::{Role, Severity};

/// An agent may only propose to waive what blocks at `threshold`, or what is high or critical.
pub fn may_waive(role: Role, severity: Severity, threshold: Severity) -> bool {
    match role {
        Role::Person => true,
        Role::Agent => severity < threshold.min(Severity::High),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Severity::*;

    #[test]
    fn an_agent_waives_only_what_neither_blocks_nor_is_serious() {
        for (role, severity, threshold, allowed) in [
            (Role::Person, Critical, Info, true),
            (Role::Agent, Medium, High, true),
            (Role::Agent, High, High, false),
            (Role::Agent, Medium, Medium, false),
            (Role::Agent, Low, Medium, true),
            (Role::Agent, High, Critical, false),
        ] {
            assert_eq!(
                may_waive(role, severity, threshold),
                allowed,
                "{role} {severity} {threshold}"
            );
        }
    }
}
