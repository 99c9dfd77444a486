//! A server that speaks OpenAI's chat completions: Ollama, llama.cpp, or a hosted one.

use std::io::{BufRead, BufReader, Read};
use std::sync::mpsc::{RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};

use super::Fault;
use crate::formats;
use crate::model::{Tool, Usage, micros};
use crate::reviewers::ReviewJob;
use crate::reviewers::process::{POLL, Supervisor};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const RESPONSE_LIMIT: u64 = 32 << 20;
/// A small model can repeat itself for ever.
const ANSWER_LIMIT: usize = 256 << 10;
/// No model's context is shorter, so a smaller count of tokens says nothing about a cut.
const SHORTEST_CONTEXT: u64 = 1_000;

pub fn review(job: &mut ReviewJob, url: &str, key_env: Option<&str>) -> Result<()> {
    let unset = |name| format!("{name} is not set; it should hold the endpoint's key");
    let key = key_env.map(|name| std::env::var(name).with_context(|| unset(name))).transpose()?;
    let endpoint = Endpoint::new(url, key)?;
    job.tool = Some(Tool { name: "endpoint".into(), version: job.reviewer.model.clone() });
    super::review(job, |job, prompt| endpoint.ask(job, prompt))
}

#[derive(Clone)]
struct Endpoint {
    agent: ureq::Agent,
    url: Uri,
    key: Option<String>,
}

enum Event {
    /// One event of a stream, or all of a reply that is not a stream.
    Data(String),
    Rejected {
        status: u16,
        pause: Option<Duration>,
        body: String,
    },
    Broken(String),
}

#[derive(Default)]
struct Reply {
    text: String,
    ending: Option<String>,
    usage: Usage,
    fault: Option<Fault>,
    /// How long the server asks us to wait.
    pause: Option<Duration>,
    rejects_schema: bool,
}

impl Endpoint {
    fn new(base: &str, key: Option<String>) -> Result<Self> {
        let url = completions_url(base)?;
        let is_local = matches!(url.host(), Some("localhost" | "127.0.0.1" | "[::1]"));
        #[expect(
            deprecated,
            reason = "it lacks post-quantum key exchange, but is far smaller than aws-lc"
        )]
        let provider = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(provider.into())
            .root_certs(RootCerts::PlatformVerifier);
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .http_status_as_error(false)
            // Code goes to the address that was approved, and to no other.
            .max_redirects(0)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .proxy(ureq::Proxy::try_from_env().filter(|_| !is_local));
        Ok(Self { agent: config.build().into(), url, key })
    }

    fn ask(&self, job: &ReviewJob, prompt: &str) -> Result<String> {
        let schema = json!({"name": "review", "strict": true, "schema": formats::answer_schema()});
        let mut body = json!({
            "model": job.reviewer.model,
            "messages": [{"role": "user", "content": prompt}],
            "response_format": {"type": "json_schema", "json_schema": schema},
            "stream": true,
            "stream_options": {"include_usage": true},
        });
        let mut retries = 0..job.reviewer.retries;
        loop {
            let reply = self.call(&job.supervisor, &body)?;
            job.supervisor.spend(reply.usage);
            // Such a server is asked once more, without the schema.
            if reply.rejects_schema
                && let Some(fields) = body.as_object_mut()
                && fields.remove("response_format").is_some()
            {
                continue;
            }
            let Some(fault) = reply.fault(prompt) else { return Ok(reply.text) };
            let Some(retry) = retries.next().filter(|_| fault.may_pass()) else {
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

    /// Another thread does the reading, which blocks, so that a stop is seen at once.
    fn call(&self, supervisor: &Supervisor, body: &Value) -> Result<Reply> {
        supervisor.check_stop()?;
        let (sender, events) = sync_channel(64);
        let (endpoint, body) = (self.clone(), body.to_string());
        std::thread::spawn(move || {
            if let Err(error) = endpoint.post(&body, &sender) {
                let _ = sender.send(Event::Broken(format!("connection: {error}")));
            }
        });
        let mut reply = Reply::default();
        while reply.fault.is_none() {
            match events.recv_timeout(POLL) {
                Ok(event) => reply.take(event, supervisor),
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
        let is_stream = body.mime_type() == Some("text/event-stream");
        let mut reader = BufReader::new(body.into_reader().take(RESPONSE_LIMIT));
        let send = |event| events.send(event).ok().context("nobody is listening");
        if head.status.is_success() && is_stream {
            return reader.lines().try_for_each(|line| match line?.strip_prefix("data:") {
                Some(data) => send(Event::Data(data.to_owned())),
                None => Ok(()),
            });
        }
        let mut body = String::new();
        reader.read_to_string(&mut body)?;
        if head.status.is_success() {
            return send(Event::Data(body));
        }
        let seconds = head.headers.get("retry-after").and_then(|it| it.to_str().ok()?.parse().ok());
        send(Event::Rejected {
            status: head.status.as_u16(),
            pause: seconds.map(Duration::from_secs),
            body,
        })
    }
}

impl Reply {
    fn take(&mut self, event: Event, supervisor: &Supervisor) {
        supervisor.watch.active();
        match event {
            Event::Data(data) => {
                supervisor.log(format!("{data}\n").as_bytes());
                self.read(&serde_json::from_str(&data).unwrap_or_default());
            }
            Event::Rejected { status, pause, body } => {
                supervisor.log(body.as_bytes());
                let json: Value = serde_json::from_str(&body).unwrap_or_default();
                let message = format!("HTTP {status}: {}", error_message(&json).unwrap_or(&body));
                self.fault = Some(Fault::new(Some(status.into()), &message));
                self.pause = pause;
                let names_schema = body.contains("response_format") || body.contains("json_schema");
                self.rejects_schema = matches!(status, 400 | 422) && names_schema;
            }
            Event::Broken(message) => self.fault = Some(Fault::new(None, &message)),
        }
    }

    fn read(&mut self, data: &Value) {
        let choice = &data["choices"][0];
        let message =
            if choice["delta"].is_object() { &choice["delta"] } else { &choice["message"] };
        self.text.push_str(message["content"].as_str().unwrap_or_default());
        if let Some(reason) = choice["finish_reason"].as_str().filter(|it| !it.is_empty()) {
            self.ending.get_or_insert(reason.to_owned());
        }
        if message["refusal"].as_str().is_some_and(|refusal| !refusal.is_empty()) {
            self.ending = Some("refusal".into());
        }
        if let usage @ Value::Object(_) = &data["usage"] {
            self.usage = Usage {
                cost_micros: usage["cost"].as_f64().map(micros),
                input_tokens: usage["prompt_tokens"].as_u64(),
                output_tokens: usage["completion_tokens"].as_u64(),
            };
        }
        if let Some(message) = error_message(data) {
            self.fault = Some(Fault::new(data["error"]["code"].as_u64(), message));
        } else if self.text.len() > ANSWER_LIMIT {
            self.fault = Fault::of_ending("length");
        }
    }

    fn fault(&self, prompt: &str) -> Option<Fault> {
        let ended = || Fault::of_ending(self.ending.as_deref().unwrap_or("none"));
        // Some servers drop what does not fit without a word. Every word takes at least a token.
        let words =
            prompt.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty()).count();
        let read =
            self.usage.input_tokens.filter(|it| (SHORTEST_CONTEXT..words as u64).contains(it));
        let cut = read
            .map(|it| Fault::new(None, &format!("its context size let it read only {it} tokens")));
        self.fault.clone().or_else(ended).or(cut)
    }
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

fn error_message(data: &Value) -> Option<&str> {
    data["error"]["message"].as_str().or(data["error"].as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_that_drops_part_of_the_prompt_has_not_reviewed_it() {
        let mut reply = Reply::default();
        reply.read(&json!({
            "choices": [{"message": {"content": "{}"}, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 2048},
        }));
        assert_eq!(reply.fault(&"word ".repeat(1500)), None);
        let fault = reply.fault(&"word ".repeat(5000)).unwrap();
        assert!(fault.to_string().starts_with("the prompt does not fit"), "{fault}");
    }

    #[test]
    fn the_address_may_be_written_in_any_usual_way() {
        for base in ["http://h", "http://h/v1", "http://h/v1/", "http://h/v1/chat/completions"] {
            assert_eq!(completions_url(base).unwrap(), "http://h/v1/chat/completions");
        }
        assert_eq!(completions_url("https://h/a?v=2").unwrap(), "https://h/a/chat/completions?v=2");
    }
}
