//! Dates as people type them.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

/// A date, or a span from now.
pub fn in_future(text: &str) -> Result<Timestamp, &'static str> {
    parse(text, Timestamp::now(), |span| span)
        .ok_or("give a date such as 2027-03-01, or a span such as 30d or 2w")
}

/// A date, or a span before now.
pub fn in_past(text: &str) -> Option<Timestamp> {
    parse(text, Timestamp::now(), |span| -span.abs())
}

/// A date stands for its start in UTC, so that it is the same moment for a whole team.
fn parse(text: &str, now: Timestamp, direction: fn(Span) -> Span) -> Option<Timestamp> {
    let text = text.trim();
    let date = || text.parse::<Date>().ok()?.to_zoned_datetime(TimeZone::UTC).ok();
    let span = || {
        // Git users write `2.weeks.ago`.
        let span = text.parse().or_else(|_| text.replace('.', " ").parse()).ok()?;
        now.to_zoned_datetime(TimeZone::UTC).checked_add(direction(span)).ok()
    };
    text.parse().ok().or_else(|| Some(date().or_else(span)?.timestamp()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_times_and_spans_are_read() {
        let now = "2027-01-15T12:00:00Z".parse().unwrap();
        for (text, expected) in [
            ("2027-03-01", Some("2027-03-01T00:00:00Z")),
            ("2027-03-01T10:00:00+02:00", Some("2027-03-01T08:00:00Z")),
            ("10d", Some("2027-01-05T12:00:00Z")),
            ("2 weeks ago", Some("2027-01-01T12:00:00Z")),
            ("1.month.ago", Some("2026-12-15T12:00:00Z")),
            ("2027-02-30", None),
            ("soon", None),
        ] {
            let parsed = parse(text, now, |span| -span.abs()).map(|it| it.to_string());
            assert_eq!(parsed.as_deref(), expected, "{text}");
        }
    }
}
