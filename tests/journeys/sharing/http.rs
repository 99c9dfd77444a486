//! Syncing over a real transport: `git http-backend` behind a small server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;

use super::{Sharing, output, retry, shop};
use crate::support::{BINARY, TestRepo};

/// `user:open-sesame`.
const CREDENTIALS: &str = "Basic dXNlcjpvcGVuLXNlc2FtZQ==";

/// Serves the repository until the test ends, and returns its address.
fn serve(origin: &TestRepo) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let origin = origin.clone();
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            if !answer(&origin, stream.unwrap()) {
                return;
            }
        }
    });
    address.to_string()
}

/// Returns false for a connection that asks nothing, which is the sign to stop.
fn answer(origin: &TestRepo, mut stream: TcpStream) -> bool {
    let mut reader = BufReader::new(stream.try_clone().unwrap());
    let head: Vec<_> =
        (&mut reader).lines().map(Result::unwrap).take_while(|it| !it.is_empty()).collect();
    let Some(request) = head.first() else { return false };
    let header = |name: &str| head.iter().find_map(|it| it.strip_prefix(&format!("{name}: ")));
    let mut body = vec![0; header("Content-Length").map_or(0, |it| it.parse().unwrap())];
    reader.read_exact(&mut body).unwrap();
    if header("Authorization") != Some(CREDENTIALS) {
        let refusal = "HTTP/1.0 401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"git\"\r\n\r\n";
        return stream.write_all(refusal.as_bytes()).is_ok();
    }
    let words: Vec<_> = request.split(' ').collect();
    let (path, query) = words[1].split_once('?').unwrap_or((words[1], ""));
    let mut backend = origin.command("git");
    backend
        .arg("http-backend")
        .env("GIT_PROJECT_ROOT", &origin.dir)
        .env("GIT_HTTP_EXPORT_ALL", "1");
    backend.envs([
        ("REQUEST_METHOD", words[0]),
        ("PATH_INFO", path),
        ("QUERY_STRING", query),
        ("REMOTE_USER", "user"),
    ]);
    let passed = [
        ("CONTENT_TYPE", "Content-Type"),
        ("HTTP_CONTENT_ENCODING", "Content-Encoding"),
        ("GIT_PROTOCOL", "Git-Protocol"),
    ];
    backend.envs(passed.into_iter().filter_map(|(variable, name)| Some((variable, header(name)?))));
    let mut child = backend.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(&body).unwrap();
    let reply = child.wait_with_output().unwrap().stdout;
    stream.write_all(&[b"HTTP/1.0 200 OK\r\n".as_slice(), &reply].concat()).is_ok()
}

#[test]
fn clones_sync_over_http_and_the_background_never_asks_for_a_password() {
    let (repo, origin) = shop();
    let other = origin.clone_as("other", &[]);
    let address = serve(&origin);
    repo.git(&["remote", "set-url", "origin", &format!("http://user:open-sesame@{address}/")]);
    other.git(&["remote", "set-url", "origin", &format!("http://user@{address}/")]);
    let asked = other.outside("asked");
    other.script("../askpass", &format!("touch {}; echo open-sesame", asked.display()));
    other.git(&["config", "core.askPass", other.outside("askpass").to_str().unwrap()]);
    let run = repo.sampled(retry());
    repo.sync();

    output(other.command(BINARY).arg("sync").env("GIT_REVIEW_BACKGROUND", "1"), "")
        .exits(2)
        .says("cannot reach origin");
    assert!(!asked.exists());

    other.sync();
    other.decide(&run, "deferred", "later");
    other.sync();
    repo.sync();
    assert_eq!(repo.states(), ["deferred Retry can charge twice"]);
    assert_eq!(origin.heads().len(), 1);
    TcpStream::connect(address).unwrap();
}
