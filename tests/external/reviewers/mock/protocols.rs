//! Replies and errors in each provider's own form. Every reply counts 100 tokens in and 20 out.

use serde_json::{Value, json};

use super::{Reply, Request};

const HALF_AN_ANSWER: &str = r#"{"findings": [{"title": "Half"#;

#[derive(Clone, Copy, PartialEq)]
pub enum Protocol {
    Messages,
    Responses,
    Gemini,
    Chat,
}

enum Content {
    Text(String),
    Tool { name: &'static str, id: String, input: Value },
}

#[derive(Clone, Copy, PartialEq)]
enum Stop {
    Done,
    Length,
    Refusal,
    Cut,
}

impl Protocol {
    pub fn at(path: &str) -> Option<Self> {
        match path.split('?').next()? {
            "/v1/messages" => Some(Self::Messages),
            "/v1/responses" => Some(Self::Responses),
            "/v1/chat/completions" => Some(Self::Chat),
            path => path.ends_with(":streamGenerateContent").then_some(Self::Gemini),
        }
    }

    pub fn respond(
        self,
        reply: &Reply,
        request: &Request,
        turn: usize,
    ) -> (u16, &'static str, String) {
        let tool = |name, input: &Value| Content::Tool {
            name,
            id: format!("call_{turn}"),
            input: input.clone(),
        };
        let has_schema = request.tools().iter().any(|name| name == "StructuredOutput");
        let (content, stop) = match reply {
            Reply::Answer(answer) if has_schema => {
                (tool("StructuredOutput", &marked(answer, request)), Stop::Done)
            }
            Reply::Answer(answer) => {
                (Content::Text(marked(answer, request).to_string()), Stop::Done)
            }
            Reply::Text(text) => (Content::Text(text.clone()), Stop::Done),
            Reply::Tool(name, input) => (tool(name, input), Stop::Done),
            Reply::Truncated => (Content::Text(HALF_AN_ANSWER.into()), Stop::Length),
            Reply::Cut => (Content::Text(HALF_AN_ANSWER.into()), Stop::Cut),
            Reply::Refusal => (Content::Text(String::new()), Stop::Refusal),
            Reply::BadKey | Reply::RateLimit | Reply::QuotaSpent => {
                let (status, error) = self.error(reply);
                return (
                    status,
                    "application/json",
                    json!({"type": "error", "error": error}).to_string(),
                );
            }
        };
        let is_streamed = self != Self::Chat || request.body["stream"] == true;
        if let (Content::Text(text), false) = (&content, is_streamed) {
            let choice = json!({"message": {"content": text}, "finish_reason": "stop"});
            return (200, "application/json", json!({"choices": [choice]}).to_string());
        }
        let events = match self {
            Self::Messages => messages(content, stop, turn),
            Self::Responses => responses(content, stop),
            Self::Gemini => gemini(content, stop),
            Self::Chat => chat(content, stop),
        };
        let frame = |event: &Value| match event["type"].as_str() {
            Some(kind) => format!("event: {kind}\ndata: {event}\n\n"),
            None => format!("data: {event}\n\n"),
        };
        let end = if self == Self::Chat && stop != Stop::Cut { "data: [DONE]\n\n" } else { "" };
        (200, "text/event-stream", events.iter().map(frame).collect::<String>() + end)
    }

    fn error(self, reply: &Reply) -> (u16, Value) {
        let (status, kind, message) = match (self, reply) {
            (Self::Messages, Reply::BadKey) => (401, "authentication_error", "invalid x-api-key"),
            (Self::Messages, Reply::RateLimit) => (429, "rate_limit_error", "Too many requests"),
            (Self::Messages, _) => (400, "invalid_request_error", "Your credit balance is too low"),
            (Self::Gemini, Reply::BadKey) => (400, "INVALID_ARGUMENT", "API key not valid."),
            (Self::Gemini, Reply::RateLimit) => (429, "RESOURCE_EXHAUSTED", "Too many requests"),
            (Self::Gemini, _) => (429, "RESOURCE_EXHAUSTED", "You exceeded your current quota"),
            (_, Reply::BadKey) => (401, "invalid_api_key", "Incorrect API key provided"),
            (_, Reply::RateLimit) => (429, "rate_limit_exceeded", "Rate limit reached"),
            _ => (429, "insufficient_quota", "You exceeded your current quota"),
        };
        if self != Self::Gemini {
            return (status, json!({"type": kind, "code": kind, "message": message}));
        }
        let daily = json!({
            "@type": "type.googleapis.com/google.rpc.QuotaFailure",
            "violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}],
        });
        let details = Vec::from_iter(matches!(reply, Reply::QuotaSpent).then_some(daily));
        (status, json!({"code": status, "status": kind, "message": message, "details": details}))
    }
}

/// Repeats the mark at the prompt's start, as a model does that has read it.
fn marked(answer: &Value, request: &Request) -> Value {
    let (mut answer, body) = (answer.clone(), request.body.to_string());
    if let Some((_, rest)) = body.split_once(" in your answer to ") {
        answer["mark"] = rest.split(|c: char| !c.is_ascii_hexdigit()).next().into();
    }
    answer
}

fn messages(content: Content, stop: Stop, turn: usize) -> Vec<Value> {
    let (block, delta, done) = match content {
        Content::Text(text) => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        ),
        Content::Tool { name, id, input } => (
            json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
    };
    let mut events = vec![
        json!({"type": "message_start", "message": {
            "id": format!("msg_{turn}"), "type": "message", "role": "assistant",
            "model": "claude-sonnet-4-5", "content": [],
            "usage": {"input_tokens": 100, "output_tokens": 1},
        }}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
    ];
    let reason = match stop {
        Stop::Done => done,
        Stop::Length => "max_tokens",
        Stop::Refusal => "refusal",
        Stop::Cut => return events,
    };
    events.push(json!({"type": "content_block_stop", "index": 0}));
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 20}}));
    events.push(json!({"type": "message_stop"}));
    events
}

fn responses(content: Content, stop: Stop) -> Vec<Value> {
    let item = match content {
        Content::Text(text) => json!({
            "type": "message", "id": "msg_1", "role": "assistant",
            "content": [{"type": "output_text", "text": text}],
        }),
        Content::Tool { name, id, input } => {
            let (namespace, name) =
                name.split_once('.').map_or((None, name), |(a, b)| (Some(a), b));
            json!({
                "type": "function_call", "call_id": id, "namespace": namespace, "name": name,
                "arguments": input.to_string(),
            })
        }
    };
    let mut events = vec![json!({"type": "response.created", "response": {"id": "resp_1"}})];
    let (kind, reason) = match stop {
        Stop::Done => ("response.completed", None),
        Stop::Length => ("response.incomplete", Some("max_output_tokens")),
        Stop::Refusal => ("response.incomplete", Some("content_filter")),
        Stop::Cut => return events,
    };
    events.push(json!({"type": "response.output_item.done", "output_index": 0, "item": item}));
    events.push(json!({"type": kind, "response": {
        "id": "resp_1", "incomplete_details": reason.map(|reason| json!({"reason": reason})),
        "usage": {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120},
    }}));
    events
}

fn gemini(content: Content, stop: Stop) -> Vec<Value> {
    let part = match content {
        Content::Text(text) => json!({"text": text}),
        Content::Tool { name, input, .. } => json!({"functionCall": {"name": name, "args": input}}),
    };
    let reason = match stop {
        Stop::Done => Some("STOP"),
        Stop::Length => Some("MAX_TOKENS"),
        Stop::Refusal => Some("SAFETY"),
        Stop::Cut => None,
    };
    vec![json!({
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": reason}],
        "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120},
    })]
}

fn chat(content: Content, stop: Stop) -> Vec<Value> {
    let (delta, done) = match content {
        Content::Text(text) => (json!({"role": "assistant", "content": text}), "stop"),
        Content::Tool { name, id, input } => {
            let function = json!({"name": name, "arguments": input.to_string()});
            let call = json!({"index": 0, "id": id, "type": "function", "function": function});
            (json!({"role": "assistant", "tool_calls": [call]}), "tool_calls")
        }
    };
    let mut events = vec![json!({"id": "chat_1", "choices": [{"index": 0, "delta": delta}]})];
    let reason = match stop {
        Stop::Done => done,
        Stop::Length => "length",
        Stop::Refusal => "content_filter",
        Stop::Cut => return events,
    };
    events.push(
        json!({"id": "chat_1", "choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}),
    );
    events.push(json!({"id": "chat_1", "choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 20}}));
    events
}
