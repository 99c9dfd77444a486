//! Telling a provider's errors apart, so that each comes with the right remedy.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Authentication,
    Quota,
    RateLimit,
    Refusal,
    Truncated,
    TooLong,
    Connection,
    Other,
}

/// Providers agree on no codes, so their wording decides. The first kind that matches wins.
const SIGNS: &[(Kind, &[&str])] = &[
    // Before the quota, since a passing limit often comes with advice on billing.
    (Kind::RateLimit, &["rate limit", "rate_limit", "retry in", "retrying after", "per minute"]),
    (
        Kind::Quota,
        &[
            "quota",
            "credit balance",
            "billing",
            "usage limit",
            "insufficient balance",
            "maximum budget",
        ],
    ),
    (
        Kind::Authentication,
        &[
            "api key",
            "api-key",
            "api_key",
            "unauthorized",
            "authenticat",
            "auth method",
            "logged in",
            "/login",
        ],
    ),
    (Kind::RateLimit, &["too many requests", "overloaded"]),
    (
        Kind::Refusal,
        &["refusal", "content_filter", "content-filter", "content filter", "safety settings"],
    ),
    (Kind::TooLong, &["context length", "context size", "context window", "prompt is too long"]),
    (Kind::Truncated, &["max_output_tokens", "output token maximum", "limit on output"]),
    (
        Kind::Connection,
        &["stream ended", "stream_truncated", "connect", "network", "timed out", "fetch failed"],
    ),
];

/// A failed call to a model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    kind: Kind,
    message: String,
}

impl Fault {
    pub fn new(status: Option<u64>, message: &str) -> Self {
        let lower = message.to_lowercase();
        let worded = SIGNS.iter().find(|(_, signs)| signs.iter().any(|sign| lower.contains(sign)));
        let kind = match (worded.map(|(kind, _)| *kind), status) {
            (Some(Kind::Quota), _) | (_, Some(402)) => Kind::Quota,
            (_, Some(401 | 403)) => Kind::Authentication,
            (_, Some(429 | 529)) => Kind::RateLimit,
            (None, Some(408 | 500..)) => Kind::Connection,
            (worded, _) => worded.unwrap_or(Kind::Other),
        };
        Self { kind, message: message.split_whitespace().collect::<Vec<_>>().join(" ") }
    }

    /// From the reason that a model gives for ending its answer, unless that is a normal end.
    pub fn of_ending(reason: &str) -> Option<Self> {
        let kind = match reason {
            "stop" | "tool-calls" | "end_turn" | "eos" => return None,
            "length" => Kind::Truncated,
            "refusal" | "content_filter" | "content-filter" => Kind::Refusal,
            _ => Kind::Connection,
        };
        Some(Self { kind, message: format!("the answer ended with reason `{reason}`") })
    }

    /// Whether the same request may work a moment later.
    pub fn may_pass(&self) -> bool {
        matches!(self.kind, Kind::RateLimit | Kind::Connection)
    }

    /// Whether no retry can help, even though an agent would try.
    pub fn is_final(&self) -> bool {
        self.kind == Kind::Quota
    }
}

impl std::error::Error for Fault {}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let summary = match self.kind {
            Kind::Authentication => "authentication failed; log in again, or check the key",
            Kind::Quota => "the quota is spent; add credit, or wait until it is renewed",
            Kind::RateLimit => "rate limited; try again in a few minutes",
            Kind::Refusal => "the model refused; try another model, or exclude the file",
            Kind::Truncated => "the answer was cut off at the limit on output; lower `part-bytes`",
            Kind::TooLong => "the prompt does not fit the model's context; lower `part-bytes`",
            Kind::Connection => "the connection failed; try again",
            Kind::Other => "the call failed",
        };
        write!(f, "{summary} ({})", self.message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wording_and_status_decide_together() {
        for (status, message, kind) in [
            (Some(429), "You exceeded your current quota", Kind::Quota),
            (Some(429), "Slow down", Kind::RateLimit),
            (Some(429), "You exceeded your current quota. Please retry in 30s", Kind::RateLimit),
            (None, "unknown option --output-format stream-json", Kind::Other),
            (Some(400), "API key not valid", Kind::Authentication),
            (Some(403), "Forbidden", Kind::Authentication),
            (Some(400), "the request exceeds the available context size", Kind::TooLong),
            (Some(503), "Loading model", Kind::Connection),
            (None, "stream disconnected: reason: content_filter", Kind::Refusal),
            (Some(404), "No such model", Kind::Other),
        ] {
            assert_eq!(Fault::new(status, message).kind, kind, "{message}");
        }
    }
}
