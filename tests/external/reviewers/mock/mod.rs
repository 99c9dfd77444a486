//! A model server on loopback that speaks each agent's protocol and plays a script.

mod protocols;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::Path;
use std::sync::{Arc, Mutex};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::Value;

use protocols::Protocol;

#[derive(Clone, Debug)]
pub enum Reply {
    /// A final answer in JSON, in the form that the request asks for.
    Answer(Value),
    Text(String),
    /// A call of the tool with this name. For Codex, an MCP tool is `NAMESPACE.NAME`.
    Tool(&'static str, Value),
    /// Half an answer, ended by the limit on output.
    Truncated,
    /// Half an answer, and then the connection closes.
    Cut,
    Refusal,
    BadKey,
    RateLimit,
    QuotaSpent,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub headers: String,
    pub body: Value,
}

pub struct Mock {
    /// `http://127.0.0.1:PORT`.
    pub url: String,
    state: Arc<Mutex<State>>,
}

struct State {
    script: Vec<Reply>,
    requests: Vec<Request>,
}

impl Mock {
    /// Gives the replies in order, and the last one from then on.
    pub fn start(script: Vec<Reply>) -> Self {
        Self::listen(script, None)
    }

    /// The same over HTTPS, with a certificate and its key from PEM files.
    pub fn start_secure(script: Vec<Reply>, certificate: &Path, key: &Path) -> Self {
        let chain = vec![CertificateDer::from_pem_file(certificate).unwrap()];
        let key = PrivateKeyDer::from_pem_file(key).unwrap();
        #[expect(deprecated, reason = "it takes the one provider that is built in")]
        let tls = ServerConfig::builder().with_no_client_auth().with_single_cert(chain, key);
        Self::listen(script, Some(tls.unwrap().into()))
    }

    fn listen(script: Vec<Reply>, tls: Option<Arc<ServerConfig>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State { script, requests: Vec::new() }));
        let served = state.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (state, tls) = (served.clone(), tls.clone());
                std::thread::spawn(move || {
                    let Some(tls) = tls else { return serve(stream, &state) };
                    let mut stream = StreamOwned::new(ServerConnection::new(tls).unwrap(), stream);
                    serve(&mut stream, &state)?;
                    stream.conn.send_close_notify();
                    stream.flush().ok()
                });
            }
        });
        Self { url, state }
    }

    /// Starts over with another script.
    pub fn play(&self, script: Vec<Reply>) {
        *self.state.lock().unwrap() = State { script, requests: Vec::new() };
    }

    /// The calls to the model so far.
    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().requests.clone()
    }

    /// All that the model was sent, as one text.
    pub fn seen(&self) -> String {
        self.requests().iter().map(|request| request.body.to_string()).collect()
    }
}

impl Request {
    /// The names of the tools that the model was offered, sorted.
    pub fn tools(&self) -> Vec<String> {
        fn list(value: &Value) -> Vec<&Value> {
            value.as_array().into_iter().flatten().collect()
        }
        let tools = list(&self.body["tools"]).into_iter().flat_map(|tool| {
            [
                list(&tool["functionDeclarations"]),
                list(&tool["tools"]),
                vec![tool, &tool["function"]],
            ]
        });
        let names = tools.flatten().filter_map(|tool| Some(tool["name"].as_str()?.to_owned()));
        let mut names: Vec<_> = names.collect();
        names.sort();
        names
    }
}

fn serve(mut stream: impl Read + Write, state: &Mutex<State>) -> Option<()> {
    let request = read_request(&mut stream)?;
    let path = request.headers.split(' ').nth(1)?;
    let (status, kind, body) = match Protocol::at(path) {
        None => (404, "application/json", "{}".to_owned()),
        Some(protocol) => {
            let mut state = state.lock().unwrap();
            let turn = state.requests.len();
            state.requests.push(request.clone());
            protocol.respond(state.script.get(turn).or(state.script.last())?, &request, turn)
        }
    };
    let head = format!("HTTP/1.1 {status} Mock\r\ncontent-type: {kind}\r\nconnection: close");
    write!(stream, "{head}\r\n\r\n{body}").ok()
}

fn read_request(stream: impl Read) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let mut headers = String::new();
    while reader.read_line(&mut headers).ok()? > 2 {}
    let lower = headers.to_lowercase();
    let length = lower.lines().find_map(|line| line.strip_prefix("content-length:"));
    let mut body = vec![0; length.map_or(Ok(0), |it| it.trim().parse()).ok()?];
    reader.read_exact(&mut body).ok()?;
    Some(Request { headers, body: serde_json::from_slice(&body).unwrap_or_default() })
}
