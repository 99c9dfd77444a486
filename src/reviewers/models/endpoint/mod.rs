//! A server that speaks OpenAI's chat completions: Ollama, llama.cpp, or a hosted one.

mod reply;

use std::io::{BufRead, BufReader, Read};
use std::sync::mpsc::{RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use ureq::http::Uri;

use super::{Answer, Fault};
use crate::reviewers::process::{POLL, Supervisor};
use crate::reviewers::{ReviewJob, http_settings};
use reply::{Reply, seconds};

const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const RESPONSE_LIMIT: u64 = 32 << 20;

const SCHEMA: &str = "response_format";
const USAGE: &str = "stream_options";
/// What a request leaves out for a server that turns it down, in the order of trying.
const FALLBACKS: &[&[&str]] =
    &[&[], &[SCHEMA], &[USAGE], &[SCHEMA, USAGE], &[SCHEMA, USAGE, "stream"]];
/// The words by which a server names each option. They only spare some tries.
const OPTION_NAMES: &[(&str, &[&str])] = &[
    (USAGE, &[USAGE, "include_usage"]),
    (SCHEMA, &[SCHEMA, "schema", "grammar", "structured output"]),
];

pub struct Endpoint {
    client: Client,
    /// The position in `FALLBACKS` that the server has accepted so far.
    fallback: usize,
}

#[derive(Clone)]
struct Client {
    agent: ureq::Agent,
    url: Uri,
    key: Option<String>,
}

enum Event {
    Data(String),
    Failed { status: Option<u64>, pause: Option<Duration>, body: String },
}

impl Endpoint {
    pub fn new(base: &str, key_env: Option<&str>) -> Result<Self> {
        let unset = |name| format!("{name} is not set; it should hold the endpoint's key");
        let key = key_env.map(|it| std::env::var(it).with_context(|| unset(it))).transpose()?;
        Ok(Self { client: Client::new(base, key)?, fallback: 0 })
    }

    pub fn ask(&mut self, job: &ReviewJob, prompt: &str, schema: &Value) -> Result<Answer> {
        let schema = json!({"name": "review", "strict": true, "schema": schema});
        let mut retries = 0..job.reviewer.retries;
        loop {
            let mut body = json!({
                "model": job.reviewer.model,
                "messages": [{"role": "user", "content": prompt}],
                SCHEMA: {"type": "json_schema", "json_schema": schema},
                "stream": true,
                USAGE: {"include_usage": true},
            });
            if let Some(fields) = body.as_object_mut() {
                fields.retain(|name, _| !FALLBACKS[self.fallback].contains(&name.as_str()));
            }
            let reply = self.client.call(&job.supervisor, &body)?;
            job.supervisor.spend(reply.usage);
            if let Some(next) = reply.objection().and_then(|it| next_fallback(self.fallback, it)) {
                self.fallback = next;
                continue;
            }
            let Some(fault) = reply.fault() else {
                let input_tokens = reply.usage.input_tokens;
                return Ok(Answer { text: reply.text, input_tokens, is_from_agent: false });
            };
            let is_worth_it = reply.pause <= Some(LONGEST_PAUSE * job.reviewer.retries);
            let Some(retry) = retries.next().filter(|_| fault.may_pass() && is_worth_it) else {
                return Err(fault.into());
            };
            let pause = reply.pause.unwrap_or(Duration::from_secs(1 << retry.min(6)));
            let until = Instant::now() + pause.min(LONGEST_PAUSE);
            while Instant::now() < until {
                job.supervisor.check_stop()?;
                std::thread::sleep(POLL);
            }
        }
    }
}

fn named_option(objection: &str) -> Option<&'static str> {
    let named =
        OPTION_NAMES.iter().find(|(_, words)| words.iter().any(|it| objection.contains(it)));
    named.map(|(option, _)| *option)
}

fn names_an_option(objection: &str) -> bool {
    named_option(objection).is_some()
}

fn next_fallback(current: usize, objection: &str) -> Option<usize> {
    let named = named_option(objection);
    (current + 1..FALLBACKS.len()).find(|&at| named.is_none_or(|it| FALLBACKS[at].contains(&it)))
}

impl Client {
    fn new(base: &str, key: Option<String>) -> Result<Self> {
        let url = completions_url(base)?;
        let config = http_settings(url.host());
        Ok(Self { agent: config.build().into(), url, key })
    }

    /// Another thread does the reading, which blocks, so that a stop is seen at once.
    fn call(&self, supervisor: &Supervisor, body: &Value) -> Result<Reply> {
        supervisor.check_stop()?;
        let (sender, events) = sync_channel(64);
        let (client, body) = (self.clone(), body.to_string());
        std::thread::spawn(move || {
            if let Err(error) = client.post(&body, &sender) {
                let body = format!("connection: {error}");
                let _ = sender.send(Event::Failed { status: None, pause: None, body });
            }
        });
        let mut reply = Reply::default();
        while !reply.has_failed() {
            match events.recv_timeout(POLL) {
                Ok(event) => {
                    let (Event::Data(text) | Event::Failed { body: text, .. }) = &event;
                    supervisor.watch.active();
                    supervisor.log(format!("{text}\n").as_bytes());
                    match event {
                        Event::Data(data) => reply.read(&data),
                        Event::Failed { status, pause, body } => {
                            reply.pause = pause;
                            reply.fail(status, &body);
                        }
                    }
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            supervisor.check_stop()?;
        }
        Ok(reply)
    }

    fn post(&self, body: &str, events: &SyncSender<Event>) -> Result<()> {
        let mut request = self.agent.post(&self.url).content_type("application/json");
        if let Some(key) = &self.key {
            request = request.header("authorization", format!("Bearer {}", key.trim()));
        }
        let (head, body) = request.send(body)?.into_parts();
        let mut reader = BufReader::new(body.into_reader().take(RESPONSE_LIMIT));
        let send = |event| events.send(event).ok().context("nobody is listening");
        // Servers are not exact about the type of the content, so its first byte decides.
        let start = reader.fill_buf()?.trim_ascii_start().first().copied();
        let is_stream = match start {
            Some(byte) => !matches!(byte, b'{' | b'['),
            None => head
                .headers
                .get("content-type")
                .is_some_and(|it| it.as_bytes().starts_with(b"text/")),
        };
        if head.status.is_success() && is_stream {
            return read_stream(reader, send);
        }
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes)?;
        let body = String::from_utf8_lossy(&bytes).into_owned();
        if head.status.is_success() {
            return send(Event::Data(body));
        }
        let pause = head.headers.get("retry-after").and_then(|it| seconds(it.to_str().ok()?));
        send(Event::Failed { status: Some(head.status.as_u16().into()), pause, body })
    }
}

/// An error comes as data, as an event named `error`, or from llama.cpp as a field of that name.
fn read_stream(reader: impl BufRead, send: impl Fn(Event) -> Result<()>) -> Result<()> {
    let failed = |body: &str| Event::Failed { status: None, pause: None, body: body.to_owned() };
    let mut is_error = false;
    for line in reader.lines() {
        match line?.split_once(':') {
            Some(("event", name)) => is_error = name.trim() == "error",
            Some(("data", data)) if !is_error => send(Event::Data(data.to_owned()))?,
            Some(("data" | "error", body)) => send(failed(body))?,
            _ => {}
        }
    }
    Ok(())
}

/// The address may end with the host, with `/v1`, or with the whole path.
fn completions_url(base: &str) -> Result<Uri> {
    let given: Uri = base.parse()?;
    let path = given.path().trim_end_matches('/').trim_end_matches("/chat/completions");
    let path = if path.is_empty() { "/v1" } else { path };
    let query = given.query().map(|query| format!("?{query}")).unwrap_or_default();
    let path = format!("{path}/chat/completions{query}");
    Ok(ureq::http::uri::Builder::from(given).path_and_query(path).build()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_loses_only_the_options_that_it_rejects_in_whatever_words() {
        for rejected in &FALLBACKS[1..] {
            for objection in ["bad request", rejected[0]] {
                let mut tried = std::iter::successors(Some(0), |&at| next_fallback(at, objection));
                let accepted =
                    tried.find(|&at| rejected.iter().all(|it| FALLBACKS[at].contains(it)));
                assert_eq!(accepted.map(|at| FALLBACKS[at]), Some(*rejected), "{objection}");
            }
        }
    }

    #[test]
    fn the_address_may_be_written_in_any_usual_way() {
        for base in ["http://h", "http://h/v1", "http://h/v1/", "http://h/v1/chat/completions"] {
            assert_eq!(completions_url(base).unwrap(), "http://h/v1/chat/completions");
        }
        assert_eq!(completions_url("https://h/a?v=2").unwrap(), "https://h/a/chat/completions?v=2");
    }
}
