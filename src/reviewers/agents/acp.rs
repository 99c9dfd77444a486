//! Any agent that speaks the Agent Client Protocol. It may read its checkout, and nothing more.

use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::sync::mpsc::{Sender, channel};

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{
    AGENT_METHOD_NAMES, CLIENT_METHOD_NAMES, ContentBlock, Error, InitializeRequest,
    NewSessionRequest, NewSessionResponse, PermissionOptionKind, PromptRequest, PromptResponse,
    RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse,
    SelectedPermissionOutcome, SessionId, SessionNotification, SessionUpdate, StopReason,
    ToolCallId, ToolCallStatus, ToolKind,
};
use anyhow::{Context, Result, bail, ensure};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Fault, opencode, variables};
use crate::model::{Agent, Usage, micros};
use crate::reviewers::process::Stream;
use crate::reviewers::{ReviewJob, environment};

const ONLY_READ: &str = "You may only read and search this folder. Any other tool is refused.";
/// Some agents end their turn at a refusal. They are told this often to go on.
const MOST_RESUMPTIONS: u32 = 3;

/// The request that we wait on. It is also that request's id.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    Initialize,
    NewSession,
    Prompt,
    Done,
}

struct Conversation<'a> {
    to_agent: Sender<String>,
    checkout: &'a Path,
    prompt: &'a str,
    step: Step,
    session: Option<SessionId>,
    /// How many refusals have not been followed by a request to go on, and how many such requests there were.
    refusals: u32,
    resumptions: u32,
    answer: String,
    usage: Usage,
    /// The calls of tools that can write or execute, and whether we have refused each.
    forbidden: FxHashMap<ToolCallId, bool>,
}

pub fn ask(job: &ReviewJob, words: &[String], prompt: &str) -> Result<String> {
    let (supervisor, checkout) = (&job.supervisor, job.request.checkout);
    let (stdin, mut pipe) = std::io::pipe()?;
    let (to_agent, lines) = channel::<String>();
    // Writing blocks while the agent does not read. It fails once the agent has gone, which its exit tells.
    std::thread::spawn(move || lines.iter().try_for_each(|line| writeln!(pipe, "{line}")));
    let mut conversation = Conversation {
        to_agent,
        checkout,
        prompt,
        step: Step::Initialize,
        session: None,
        refusals: 0,
        resumptions: 0,
        answer: String::new(),
        usage: Usage::default(),
        forbidden: FxHashMap::default(),
    };
    // By default it offers neither files nor a terminal.
    let hello = InitializeRequest::new(ProtocolVersion::V1);
    conversation.request(Step::Initialize, AGENT_METHOD_NAMES.initialize, hello);
    let before = supervisor.usage();
    let mut listen = |stream, line: &[u8]| {
        if stream == Stream::Stdout {
            let taken = conversation.take(&serde_json::from_slice(line).unwrap_or_default());
            supervisor.set_usage(before.plus(conversation.usage));
            taken?;
        }
        // The agent is a server, which runs until it is stopped.
        ensure!(conversation.step != Step::Done, "the turn is over");
        Ok(())
    };
    let output = supervisor.converse(command(job, words)?, stdin.into(), Some(&mut listen));
    if conversation.step == Step::Done {
        return Ok(conversation.answer);
    }
    Err(Fault::new(None, &output?.failure().to_string()).into())
}

/// An agent that we know by name gets its provider's variables, as it does without the protocol.
fn command(job: &ReviewJob, words: &[String]) -> Result<Command> {
    let (name, args) = words.split_first().context("`acp` names no program")?;
    let program = environment::find(name).with_context(|| format!("{name} is not on PATH"))?;
    let known: Option<Agent> = name.rsplit('/').next().and_then(|name| name.parse().ok());
    let own = known.map(|agent| variables::of(agent, None, args)).unwrap_or_default();
    let wanted = own.iter().chain(&job.reviewer.env).map(String::as_str);
    let mut command = environment::command(program, job.request.checkout, &[], wanted);
    command.args(args);
    if known == Some(Agent::Opencode) {
        opencode::restrict_for_acp(&mut command, job)?;
    }
    Ok(command)
}

impl Conversation<'_> {
    fn send(&self, message: Value) {
        // If the agent has gone, its exit tells why.
        let _ = self.to_agent.send(message.to_string());
    }

    fn request(&mut self, step: Step, method: &str, params: impl Serialize) {
        self.step = step;
        self.send(json!({"jsonrpc": "2.0", "id": step as u8, "method": method, "params": params}));
    }

    fn take(&mut self, message: &Value) -> Result<()> {
        let (id, params) = (&message["id"], &message["params"]);
        match message["method"].as_str() {
            None if *id == self.step as u8 => return self.take_response(message),
            None => {}
            Some(method) if method == CLIENT_METHOD_NAMES.session_update => {
                // A later version of the protocol may have more kinds of update.
                if let Ok(notification) = SessionNotification::deserialize(params) {
                    return self.take_update(notification.update);
                }
            }
            Some(method) if method == CLIENT_METHOD_NAMES.session_request_permission => {
                let request = RequestPermissionRequest::deserialize(params).ok();
                let option = request.and_then(|request| self.choose(request));
                let outcome = option.map_or(
                    RequestPermissionOutcome::Cancelled,
                    RequestPermissionOutcome::Selected,
                );
                let result = RequestPermissionResponse::new(outcome);
                self.send(json!({"jsonrpc": "2.0", "id": id, "result": result}));
            }
            Some(_) if id.is_null() => {}
            Some(_) => {
                self.send(json!({"jsonrpc": "2.0", "id": id, "error": Error::method_not_found()}))
            }
        }
        Ok(())
    }

    fn take_response(&mut self, message: &Value) -> Result<()> {
        let (result, error) = (&message["result"], &message["error"]);
        if !error.is_null() {
            let data = Some(&error["data"]).filter(|it| !it.is_null()).map(Value::to_string);
            let words = format!("{} {}", super::text(&error["message"]), data.unwrap_or_default());
            return Err(Fault::new(error["code"].as_u64(), &words).into());
        }
        match self.step {
            Step::Initialize => {
                let version = &result["protocolVersion"];
                ensure!(
                    *version == json!(ProtocolVersion::V1),
                    "the agent speaks version {version} of ACP, and we speak 1"
                );
                self.request(
                    Step::NewSession,
                    AGENT_METHOD_NAMES.session_new,
                    NewSessionRequest::new(self.checkout),
                );
            }
            Step::NewSession => {
                self.session = Some(NewSessionResponse::deserialize(result)?.session_id);
                self.say(format!("{}{ONLY_READ}\n", self.prompt))?;
            }
            Step::Prompt => self.end_turn(PromptResponse::deserialize(result)?)?,
            Step::Done => {}
        }
        Ok(())
    }

    fn say(&mut self, text: String) -> Result<()> {
        let session = self.session.clone().context("the agent has no session")?;
        (self.answer, self.refusals) = (String::new(), 0);
        self.request(
            Step::Prompt,
            AGENT_METHOD_NAMES.session_prompt,
            PromptRequest::new(session, vec![text.into()]),
        );
        Ok(())
    }

    fn end_turn(&mut self, response: PromptResponse) -> Result<()> {
        if let Some(usage) = response.usage {
            // These are the totals of the session.
            self.usage.input_tokens = Some(usage.input_tokens);
            self.usage.output_tokens = Some(usage.output_tokens);
        }
        if self.refusals > 0 && !self.answer.contains('{') && self.resumptions < MOST_RESUMPTIONS {
            self.resumptions += 1;
            return self
                .say(format!("{ONLY_READ} Go on without it, and answer as you were asked."));
        }
        if response.stop_reason != StopReason::EndTurn {
            let reason = json!(response.stop_reason);
            let fault = Fault::of_ending(super::text(&reason));
            bail!(
                fault.unwrap_or_else(|| Fault::new(
                    None,
                    &format!("the agent stopped with {reason}")
                ))
            );
        }
        self.step = Step::Done;
        Ok(())
    }

    fn take_update(&mut self, update: SessionUpdate) -> Result<()> {
        let (id, kind, status) = match update {
            SessionUpdate::AgentMessageChunk(chunk) => {
                if let ContentBlock::Text(content) = chunk.content {
                    self.answer.push_str(&content.text);
                }
                return Ok(());
            }
            SessionUpdate::UsageUpdate(usage) => {
                // An agent says 0 for a model whose price it does not know.
                let cost = usage.cost.filter(|cost| cost.currency == "USD" && cost.amount > 0.0);
                self.usage.cost_micros =
                    cost.map(|it| micros(it.amount)).or(self.usage.cost_micros);
                return Ok(());
            }
            SessionUpdate::ToolCall(call) => {
                // What it said before using a tool was not its answer.
                self.answer.clear();
                (call.tool_call_id, Some(call.kind), Some(call.status))
            }
            SessionUpdate::ToolCallUpdate(it) => {
                (it.tool_call_id, it.fields.kind, it.fields.status)
            }
            _ => return Ok(()),
        };
        if matches!(
            kind,
            Some(ToolKind::Edit | ToolKind::Delete | ToolKind::Move | ToolKind::Execute)
        ) {
            self.forbidden.entry(id.clone()).or_insert(false);
        }
        ensure!(
            status != Some(ToolCallStatus::Completed) || self.forbidden.get(&id) != Some(&false),
            "the agent wrote or executed something without asking; make it ask first, or take those tools away"
        );
        Ok(())
    }

    /// Allows only reading and searching, where all that it names is in the checkout.
    fn choose(&mut self, request: RequestPermissionRequest) -> Option<SelectedPermissionOutcome> {
        use PermissionOptionKind::{AllowOnce, RejectAlways, RejectOnce};
        let call = request.tool_call;
        let top = dunce::canonicalize(self.checkout).ok()?;
        let is_inside =
            |path: &Path| dunce::canonicalize(top.join(path)).is_ok_and(|it| it.starts_with(&top));
        let places = call.fields.locations.unwrap_or_default();
        let is_allowed = matches!(call.fields.kind, Some(ToolKind::Read | ToolKind::Search))
            && !places.is_empty()
            && places.iter().all(|place| is_inside(&place.path));
        if !is_allowed {
            self.forbidden.insert(call.tool_call_id, true);
            self.refusals += 1;
        }
        let wanted: &[_] = if is_allowed { &[AllowOnce] } else { &[RejectOnce, RejectAlways] };
        let option =
            wanted.iter().find_map(|kind| request.options.iter().find(|it| it.kind == *kind))?;
        Some(SelectedPermissionOutcome::new(option.option_id.clone()))
    }
}
