//! What to know before choosing a reviewer.

use crate::model::{Agent, Program};

impl Program {
    /// Whether it is known to run the code that it reviews. Its caution then says so.
    pub fn executes_code(&self) -> bool {
        matches!(self, Self::Linter(_)) && self.caution().is_some_and(|it| it.contains("executes"))
    }

    /// What somebody who chooses it should know: what it sends away, and what it executes.
    pub fn caution(&self) -> Option<String> {
        Some(match self {
            Self::Builtin | Self::Command { .. } => return None,
            Self::Linter(linter) => return linter.caution.clone(),
            Self::Agent(Agent::Claude) => "sends code to Anthropic".into(),
            Self::Agent(Agent::Codex) => "sends code to OpenAI".into(),
            Self::Agent(Agent::Gemini) => "sends code to Google".into(),
            Self::Agent(Agent::Opencode) => {
                "sends code to the provider that opencode is set up for".into()
            }
            Self::Acp { .. } => "sends code to that agent's provider; check that the agent asks before it writes or executes".into(),
            Self::Endpoint { url, .. } => format!("sends code to {url}"),
        })
    }
}
