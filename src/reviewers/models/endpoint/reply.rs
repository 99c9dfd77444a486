//! What a server sent back, in any of the ways that servers do.

use std::time::Duration;

use serde_json::Value;

use super::Fault;
use crate::formats;
use crate::model::{Usage, micros};

/// A small model can repeat itself for ever.
const ANSWER_LIMIT: usize = 256 << 10;

#[derive(Default)]
pub struct Reply {
    pub text: String,
    pub usage: Usage,
    /// How long the server asks us to wait.
    pub pause: Option<Duration>,
    ending: Option<String>,
    failure: Option<Failure>,
}

struct Failure {
    fault: Fault,
    status: Option<u64>,
    body: String,
}

impl Reply {
    /// Takes one event of a stream, or all of a reply that is not a stream.
    pub fn read(&mut self, data: &str) {
        if data.trim() == "[DONE]" {
            self.ending.get_or_insert_default();
        }
        let data = parsed(data);
        let choice = &data["choices"][0];
        let message =
            if choice["delta"].is_object() { &choice["delta"] } else { &choice["message"] };
        self.text.extend(texts(&message["content"]));
        let ending = choice["finish_reason"].as_str().filter(|it| !it.is_empty());
        if message["refusal"].as_str().is_some_and(|refusal| !refusal.is_empty()) {
            self.ending = Some("refusal".into());
        } else if let Some(reason) = ending.or(choice["message"].is_object().then_some("")) {
            self.ending.get_or_insert(reason.to_owned());
        }
        if let usage @ Value::Object(_) = &data["usage"] {
            self.usage = Usage {
                cost_micros: usage["cost"].as_f64().map(micros),
                input_tokens: usage["prompt_tokens"].as_u64(),
                output_tokens: usage["completion_tokens"].as_u64(),
            };
        }
        let is_error = data["object"] == "error" || data["type"] == "error";
        let holder = [&data, choice].into_iter().find(|it| !it["error"].is_null());
        if let Some(holder) = holder.or(is_error.then_some(&data)) {
            self.fail(None, &holder.to_string());
        } else if self.text.len() > ANSWER_LIMIT {
            self.ending = Some("length".into());
        }
    }

    /// `status` is that of the response. An error within a stream may name its own.
    pub fn fail(&mut self, status: Option<u64>, body: &str) {
        let data = parsed(body);
        let error = if data["error"].is_null() { &data } else { &data["error"] };
        let message =
            [&error["message"], error, &data["detail"]].into_iter().find_map(Value::as_str);
        let message = message.unwrap_or(body);
        let shown = status.map_or(message.to_owned(), |status| format!("HTTP {status}: {message}"));
        let number = |it: &Value| it.as_u64().or_else(|| it.as_str()?.parse().ok());
        let named = ["code", "status", "status_code"].iter().filter_map(|key| number(&error[key]));
        let status = status.or(named.into_iter().find(|code| (400..600).contains(code)));
        // A server may echo the request, whose words say nothing of the error.
        let details = ["code", "type", "details", "metadata"].map(|key| error[key].to_string());
        let delays = error["details"].as_array().into_iter().flatten();
        let mut delays =
            delays.filter_map(|it| seconds(it["retryDelay"].as_str()?.strip_suffix('s')?));
        self.pause = self.pause.or(delays.next());
        let fault = Fault::with_details(status, &shown, &details.join(" "));
        self.failure = Some(Failure { fault, status, body: body.to_lowercase() });
    }

    /// Whether reading on is of no use.
    pub fn has_failed(&self) -> bool {
        self.failure.is_some() || self.text.len() > ANSWER_LIMIT
    }

    /// The server's words, if it may have turned the request down for an option that it lacks.
    pub fn objection(&self) -> Option<&str> {
        let Failure { fault, status, body } = self.failure.as_ref()?;
        let is_about_request = matches!(status, Some(400 | 415 | 422 | 501))
            && fault.is_unexplained()
            || !matches!(status, Some(401 | 429)) && super::names_an_option(body);
        (is_about_request && self.text.is_empty()).then_some(body)
    }

    /// A whole answer is paid for, so it counts whatever went wrong after it.
    pub fn fault(&self) -> Option<Fault> {
        let ended = || self.ending.as_deref().map_or(Some(Fault::broken_off()), Fault::of_ending);
        let fault = self.failure.as_ref().map(|it| it.fault.clone()).or_else(ended);
        fault.filter(|fault| fault.is_refusal() || !formats::is_whole_answer(&self.text))
    }
}

pub fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}

/// Google wraps an error in a list.
fn parsed(text: &str) -> Value {
    match serde_json::from_str(text).unwrap_or_default() {
        Value::Array(items) => items.into_iter().next().unwrap_or_default(),
        value => value,
    }
}

/// Content is a string, or a list of chunks in which the thoughts have a type of their own.
fn texts(content: &Value) -> impl Iterator<Item = &str> {
    let chunks = content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice);
    let is_thought = |chunk: &Value| {
        let kind = chunk["type"].as_str().unwrap_or_default();
        kind.contains("think") || kind.contains("reason") || chunk["thought"] == true
    };
    let said = chunks.iter().filter(move |chunk| !is_thought(chunk));
    said.filter_map(|chunk| chunk.as_str().or(chunk["text"].as_str()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn delta(content: Value, ending: Option<&str>) -> Value {
        json!({"choices": [{"delta": {"content": content}, "finish_reason": ending}]})
    }

    #[test]
    fn a_whole_answer_counts_and_half_of_one_never_does() {
        let (whole, half) = (r#"{"findings": []}"#, r#"{"findings": ["#);
        let chunks = json!([{"type": "thinking", "text": "Hm."}, {"type": "text", "text": whole}]);
        let busy = json!({"error": {"code": "429", "message": "Later"}});
        for (events, cause) in [
            (vec![delta(chunks, Some("stop"))], ""),
            (vec![delta(whole.into(), Some("eos_token"))], ""),
            (vec![delta(whole.into(), Some("length"))], ""),
            (vec![delta(whole.into(), None), busy.clone()], ""),
            (vec![delta(whole.into(), Some("content_filter"))], "the model refused"),
            (
                vec![delta(format!("I might say {whole}").into(), Some("length"))],
                "the answer was cut",
            ),
            (vec![delta(half.into(), None)], "the connection failed"),
            (vec![delta(half.into(), None), busy], "rate limited"),
            (
                vec![json!({"object": "error", "message": "Engine died", "code": 500})],
                "the connection",
            ),
            (vec![json!({"choices": [{"error": {"code": 402, "message": "Pay"}}]})], "the quota"),
            (
                vec![json!([{"error": {"code": 429, "details": [{"quotaId": "PerDay"}]}}])],
                "the quota",
            ),
        ] {
            let mut reply = Reply::default();
            events.iter().for_each(|event| reply.read(&event.to_string()));
            let fault = reply.fault().map(|it| it.to_string()).unwrap_or_default();
            assert!(
                fault.starts_with(cause) && fault.is_empty() == cause.is_empty(),
                "{events:?}: {fault}"
            );
        }
    }
}
