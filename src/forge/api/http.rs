//! Requests to one forge: pages, rate limits and failures.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::http::{HeaderMap, Method, Request};

use crate::redact::{MASK, redact};
use crate::reviewers::http_settings;

const CALL_TIMEOUT: Duration = Duration::from_secs(60);
/// How long all waits for a rate limit may take together.
const PATIENCE: Duration = Duration::from_secs(300);
/// GitHub asks for a minute where it names no time.
const UNNAMED_PAUSE: Duration = Duration::from_secs(60);
const READ_ATTEMPTS: u32 = 3;
const LIMITED_ATTEMPTS: u32 = 6;
const RESPONSE_LIMIT: u64 = 64 << 20;
pub const PAGE_SIZE: usize = 100;
pub const PAGE_LIMIT: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ForgeError {
    #[error("the forge does not accept the token, which may have expired")]
    BadToken,
    #[error("the token lacks the right to do that: {0}")]
    Forbidden(String),
    #[error("the forge does not have that, or hides it from this token")]
    NotFound,
    #[error("the forge does not offer that here")]
    NotOffered,
    #[error("the repository has moved; correct the remote's address")]
    Moved,
    #[error("the forge rejected it: {0}")]
    Rejected(String),
    #[error("the forge's rate limit does not end within five minutes")]
    Limited,
    /// A write may have been made all the same.
    #[error("the forge did not answer: {0}")]
    Down(String),
}

impl ForgeError {
    pub fn of(error: &anyhow::Error) -> Option<&Self> {
        error.downcast_ref()
    }
}

/// `None` where the forge has no such thing.
pub fn if_found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if ForgeError::of(&error) == Some(&ForgeError::NotFound) => Ok(None),
        result => result.map(Some),
    }
}

pub fn encoded(text: &str) -> String {
    const KEPT: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    percent_encoding::utf8_percent_encode(text, KEPT).to_string()
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Read,
    /// It is never repeated after a failure that leaves open whether it was made.
    Write,
}

pub struct Client {
    agent: ureq::Agent,
    /// Every request goes below this. No address in a reply is followed.
    root: String,
    /// The scheme of the `Authorization` header, and the token.
    token: Option<(&'static str, String)>,
    between_writes: Duration,
    last_write: Cell<Option<Instant>>,
    waited: Cell<Duration>,
}

struct Response {
    status: u16,
    headers: HeaderMap,
    body: Value,
}

impl Client {
    pub fn new(root: String, token: Option<(&'static str, String)>) -> Self {
        let host = root.parse::<ureq::http::Uri>().ok();
        let settings = http_settings(host.as_ref().and_then(|it| it.host()));
        let agent =
            settings.timeout_global(Some(CALL_TIMEOUT)).user_agent("git-review").build().into();
        let (between_writes, last_write, waited) = Default::default();
        Self { agent, root, token, between_writes, last_write, waited }
    }

    pub fn pausing(self, between_writes: Duration) -> Self {
        Self { between_writes, ..self }
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        understood(self.call(Method::GET, path, None, Effect::Read)?.body, path)
    }

    /// Every page of a list. `size` is the forge's name for the length of a page.
    pub fn list<T: DeserializeOwned>(&self, path: &str, size: &str) -> Result<Vec<T>> {
        let (mut all, joint) = (Vec::new(), if path.contains('?') { '&' } else { '?' });
        for page in 1..=PAGE_LIMIT {
            let paged = format!("{path}{joint}{size}={PAGE_SIZE}&page={page}");
            let response = self.call(Method::GET, &paged, None, Effect::Read)?;
            let length = response.body.as_array().map_or(0, Vec::len);
            let has_more = length > 0 && response.has_more(length, all.len() + length);
            all.extend(understood::<Option<Vec<T>>>(response.body, path)?.into_iter().flatten());
            if !has_more {
                return Ok(all);
            }
        }
        anyhow::bail!("{path} has more than {PAGE_LIMIT} pages")
    }

    pub fn write(&self, method: Method, path: &str, body: Option<Value>) -> Result<()> {
        self.call(method, path, body, Effect::Write).map(drop)
    }

    /// GraphQL reports its failures in a reply whose status is 200.
    pub fn graphql(&self, path: &str, request: Value, effect: Effect) -> Result<Value> {
        let mut response = self.call(Method::POST, path, Some(request), effect)?;
        let Some(error) = response.body["errors"].get(0) else {
            return Ok(response.body["data"].take());
        };
        let message = self.shown(&error["message"]);
        Err(match error["type"].as_str() {
            Some("FORBIDDEN" | "INSUFFICIENT_SCOPES") => ForgeError::Forbidden(message),
            Some("NOT_FOUND") => ForgeError::NotFound,
            _ => ForgeError::Rejected(message),
        }
        .into())
    }

    fn call(
        &self,
        method: Method,
        path: &str,
        body: Option<Value>,
        effect: Effect,
    ) -> Result<Response> {
        let (mut failures, mut limits) = (0, 0);
        let error = loop {
            let sent = self.send(&method, path, body.as_ref(), effect);
            if let Some(pause) = sent.as_ref().ok().and_then(|it| it.asked_pause(Timestamp::now()))
            {
                limits += 1;
                let waited = self.waited.get().saturating_add(pause);
                if limits == LIMITED_ATTEMPTS || waited > PATIENCE {
                    break ForgeError::Limited;
                }
                self.waited.set(waited);
                std::thread::sleep(pause);
                continue;
            }
            failures += 1;
            match sent.and_then(|response| self.checked(response)) {
                Ok(response) => return Ok(response),
                Err(ForgeError::Down(_)) if effect == Effect::Read && failures < READ_ATTEMPTS => {
                    std::thread::sleep(Duration::from_millis(500) * failures);
                }
                Err(error) => break error,
            }
        };
        let asked = path.split('?').next().unwrap_or(path);
        Err(anyhow::Error::new(error).context(format!("{method} {}{asked}", self.root)))
    }

    fn send(
        &self,
        method: &Method,
        path: &str,
        body: Option<&Value>,
        effect: Effect,
    ) -> Result<Response, ForgeError> {
        if let Some(last) = self.last_write.get().filter(|_| effect == Effect::Write) {
            std::thread::sleep(self.between_writes.saturating_sub(last.elapsed()));
        }
        let mut request = Request::builder().method(method).uri(format!("{}{path}", self.root));
        request = request.header("accept", "application/json");
        if let Some((scheme, token)) = &self.token {
            request = request.header("authorization", format!("{scheme} {token}"));
        }
        let exchange = || -> Result<Response, ureq::Error> {
            let response = match body {
                Some(body) => self.agent.run(
                    request.header("content-type", "application/json").body(body.to_string())?,
                )?,
                None => self.agent.run(request.body(())?)?,
            };
            let (head, mut body) = response.into_parts();
            let text =
                body.with_config().limit(RESPONSE_LIMIT).lossy_utf8(true).read_to_string()?;
            let body = serde_json::from_str(&text).unwrap_or(Value::String(text));
            Ok(Response { status: head.status.as_u16(), headers: head.headers, body })
        };
        let response = exchange().map_err(|error| ForgeError::Down(error.to_string()));
        if effect == Effect::Write {
            self.last_write.set(Some(Instant::now()));
        }
        response
    }

    fn checked(&self, response: Response) -> Result<Response, ForgeError> {
        let said = || self.shown(response.body.get("message").unwrap_or(&response.body));
        Err(match response.status {
            200..300 => return Ok(response),
            300..400 => ForgeError::Moved,
            401 => ForgeError::BadToken,
            403 => ForgeError::Forbidden(said()),
            404 => ForgeError::NotFound,
            405 => ForgeError::NotOffered,
            400..500 => ForgeError::Rejected(said()),
            status => ForgeError::Down(format!("status {status}")),
        })
    }

    /// A forge's own words, which may repeat the token.
    fn shown(&self, said: &Value) -> String {
        let text = said.as_str().map_or_else(|| said.to_string(), String::from);
        let text = self.token.iter().fold(text, |text, (_, token)| text.replace(token, MASK));
        redact(&text).chars().take(300).collect()
    }
}

fn understood<T: DeserializeOwned>(body: Value, path: &str) -> Result<T> {
    anyhow::ensure!(!body.is_string(), "the reply to {path} is not JSON; is --forge right?");
    serde_json::from_value(body).with_context(|| format!("cannot understand the reply to {path}"))
}

impl Response {
    fn header(&self, name: &str) -> Option<&str> {
        Some(self.headers.get(name)?.to_str().ok()?.trim())
    }

    fn has_more(&self, on_page: usize, so_far: usize) -> bool {
        let by_link = || self.header("link").map(|link| link.contains("rel=\"next\""));
        let by_count = || Some(so_far < self.header("x-total-count")?.parse().ok()?);
        let by_page = self.header("x-next-page").map(|page| !page.is_empty());
        by_page.or_else(by_link).or_else(by_count).unwrap_or(on_page == PAGE_SIZE)
    }

    /// How long to wait, if a rate limit turned the request away.
    fn asked_pause(&self, now: Timestamp) -> Option<Duration> {
        let is_used_up = self.header("x-ratelimit-remaining") == Some("0");
        let says_so = self.body["message"].as_str().is_some_and(|it| it.contains("rate limit"));
        let is_limited = match self.status {
            429 => true,
            403 => is_used_up || says_so || self.header("retry-after").is_some(),
            503 => self.header("retry-after").is_some(),
            _ => matches!(
                self.body["errors"][0]["type"].as_str(),
                Some("RATE_LIMITED" | "RATE_LIMIT")
            ),
        };
        let until =
            |second: i64| u64::try_from(second.saturating_sub(now.as_second())).unwrap_or(0) + 1;
        let named = self.header("retry-after").and_then(|it| {
            let date =
                || jiff::fmt::rfc2822::parse(it).ok().map(|it| until(it.timestamp().as_second()));
            it.parse().ok().or_else(date)
        });
        let reset = (self.header("x-ratelimit-reset").filter(|_| is_used_up))
            .or(self.header("ratelimit-reset"))
            .and_then(|it| it.parse().ok());
        is_limited.then(|| named.or(reset.map(until)).map_or(UNNAMED_PAUSE, Duration::from_secs))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn response(status: u16, headers: &[(&'static str, &str)], body: Value) -> Response {
        let headers = headers.iter().map(|(name, it)| (name.parse().unwrap(), it.parse().unwrap()));
        Response { status, headers: headers.collect(), body }
    }

    #[test]
    fn each_form_of_rate_limit_names_a_pause() {
        let used_up = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1010")];
        for (status, headers, body, seconds) in [
            (429, &[("retry-after", "7")][..], json!(null), Some(7)),
            (429, &[("retry-after", "Thu, 01 Jan 1970 00:16:45 GMT")], json!(null), Some(6)),
            (403, &used_up, json!(null), Some(11)),
            (200, &used_up, json!({"errors": [{"type": "RATE_LIMITED"}]}), Some(11)),
            (403, &[], json!({"message": "You have exceeded a secondary rate limit"}), Some(60)),
            (200, &used_up, json!([]), None),
            (403, &[], json!({"message": "Resource not accessible"}), None),
        ] {
            let pause = response(status, headers, body).asked_pause(Timestamp::constant(1000, 0));
            assert_eq!(pause, seconds.map(Duration::from_secs), "{status} {headers:?}");
        }
    }

    #[test]
    fn a_short_page_is_not_the_last_if_the_forge_says_so() {
        for (headers, on_page, expected) in [
            (&[("x-total-count", "70")][..], 50, true),
            (&[("x-next-page", "2")], 20, true),
            (&[("x-next-page", "")], 100, false),
            (&[("link", "<a>; rel=\"prev\"")], 100, false),
            (&[], 100, true),
            (&[], 99, false),
        ] {
            assert_eq!(response(200, headers, json!([])).has_more(on_page, on_page), expected);
        }
    }
}
