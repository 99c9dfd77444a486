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
#[rustfmt::skip]
const SIGNS: &[(Kind, &[&str])] = &[
    // These two are worded as rate limits, and no short wait helps.
    (Kind::TooLong, &["request too large", "request_too_large", "request entity too large"]),
    (Kind::Quota, &["insufficient_quota", "per day", "perday", "per-day", "per month", "limit: 0"]),
    // Before the quota, since a passing limit often comes with advice on billing.
    (Kind::RateLimit, &[
        "rate limit", "rate_limit", "retry in", "retry after", "retrying after", "retrydelay",
        "per minute", "perminute", "per_minute", "check quota",
    ]),
    (Kind::Quota, &[
        "quota", "credit balance", "billing", "usage limit", "insufficient balance",
        "insufficient credits", "spending limit", "maximum budget", "budget has been exceeded",
    ]),
    (Kind::Authentication, &[
        "api key", "api-key", "api_key", "unauthorized", "authenticat", "auth method", "logged in",
        "/login",
    ]),
    (Kind::RateLimit, &["too many requests", "overloaded", "throttl"]),
    (Kind::Refusal, &["refusal", "content_filter", "content-filter", "content filter", "safety settings"]),
    (Kind::TooLong, &[
        "context length", "context_length", "context size", "context window", "prompt is too long",
        "input is too long", "maximum number of tokens allowed",
    ]),
    (Kind::Truncated, &["max_output_tokens", "output token maximum", "limit on output"]),
    (Kind::Connection, &[
        "stream ended", "stream_truncated", "connect", "network", "timed out", "fetch failed",
        "server_error", "internal server error",
    ]),
];

/// Reasons for which an answer ends early. There is no list of the normal ones, so any other is that.
#[rustfmt::skip]
const EARLY_ENDINGS: &[(Kind, &[&str])] = &[
    (Kind::Truncated, &["length", "max_tokens", "max_output", "limit", "context"]),
    (Kind::Refusal, &["refus", "filter", "safety", "recitation", "block", "prohibited", "guardrail", "sensitive"]),
    (Kind::Connection, &["error", "abort", "cancel", "timeout", "insufficient"]),
];

/// A failed call to a model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    kind: Kind,
    message: String,
}

fn kind_by(table: &[(Kind, &[&str])], text: &str) -> Option<Kind> {
    let lower = text.to_lowercase();
    let worded = table.iter().find(|(_, signs)| signs.iter().any(|sign| lower.contains(sign)));
    worded.map(|(kind, _)| *kind)
}

impl Fault {
    pub fn new(status: Option<u64>, message: &str) -> Self {
        Self::with_details(status, message, "")
    }

    /// The `details` help to tell its kind, and are not shown.
    pub fn with_details(status: Option<u64>, message: &str, details: &str) -> Self {
        let kind = match (kind_by(SIGNS, &format!("{message} {details}")), status) {
            (Some(Kind::Quota), _) | (_, Some(402)) => Kind::Quota,
            (Some(Kind::TooLong), _) | (_, Some(413)) => Kind::TooLong,
            (_, Some(401 | 403)) => Kind::Authentication,
            (_, Some(429 | 529)) => Kind::RateLimit,
            (None, Some(408 | 500..)) => Kind::Connection,
            (worded, _) => worded.unwrap_or(Kind::Other),
        };
        Self { kind, message: message.split_whitespace().collect::<Vec<_>>().join(" ") }
    }

    /// From the reason that a model gives for ending its answer, unless that is a normal end.
    pub fn of_ending(reason: &str) -> Option<Self> {
        let kind = kind_by(EARLY_ENDINGS, reason)?;
        Some(Self { kind, message: format!("the answer ended with reason `{reason}`") })
    }

    pub fn broken_off() -> Self {
        Self { kind: Kind::Connection, message: "the answer broke off".into() }
    }

    pub fn prompt_cut(sign: &str) -> Self {
        Self { kind: Kind::TooLong, message: format!("{sign}; or raise the server's context size") }
    }

    /// Whether the same request may work a moment later.
    pub fn may_pass(&self) -> bool {
        matches!(self.kind, Kind::RateLimit | Kind::Connection)
    }

    /// Whether no retry can help, even though an agent would try.
    pub fn is_final(&self) -> bool {
        self.kind == Kind::Quota
    }

    pub fn is_refusal(&self) -> bool {
        self.kind == Kind::Refusal
    }

    /// Whether its words point to none of the usual causes.
    pub fn is_unexplained(&self) -> bool {
        matches!(self.kind, Kind::Other | Kind::Connection)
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
            (Some(429), "Resource has been exhausted (e.g. check quota).", Kind::RateLimit),
            (Some(429), "Quota exceeded for requests_per_minute_per_project", Kind::RateLimit),
            (Some(429), "Rate limit reached on tokens per day (TPD). Try again in 5h", Kind::Quota),
            (Some(429), "Request too large on tokens per min. rate_limit_exceeded", Kind::TooLong),
            (Some(413), "Payload", Kind::TooLong),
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

    #[test]
    fn an_unknown_ending_is_a_normal_one() {
        for (reason, kind) in [
            ("eos_token", None),
            ("STOP", None),
            ("stop_sequence", None),
            ("MAX_TOKENS", Some(Kind::Truncated)),
            ("model_length", Some(Kind::Truncated)),
            ("content-filter", Some(Kind::Refusal)),
            ("abort", Some(Kind::Connection)),
        ] {
            assert_eq!(Fault::of_ending(reason).map(|it| it.kind), kind, "{reason}");
        }
    }
}
