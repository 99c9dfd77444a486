//! A real Gitea on loopback. It refuses to run as root, so it runs as `nobody`.

use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use super::harness::tools;
use crate::support::output;

const NOBODY: u32 = 65534;
pub const USERS: [&str; 5] = ["lead", "dev", "ci-bot", "coderabbitai", "stranger"];

pub struct Gitea {
    pub server: Child,
    pub port: u16,
    /// In the order of `USERS`.
    pub tokens: Vec<String>,
    _home: TempDir,
}

impl Gitea {
    pub fn start() -> Self {
        let home = tempfile::tempdir().unwrap();
        let (folder, port) = (home.path().display(), free_port());
        // The tools' folder may be closed to that user.
        std::fs::copy(tools().join("conda/bin/gitea"), home.path().join("gitea")).unwrap();
        let settings = format!(
            "RUN_USER = nobody\nWORK_PATH = {folder}\n\
             [server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = http://127.0.0.1:{port}/\n\
             DISABLE_SSH = true\nOFFLINE_MODE = true\n\
             [database]\nDB_TYPE = sqlite3\nPATH = {folder}/gitea.db\nSQLITE_TIMEOUT = 30000\n\
             [security]\nINSTALL_LOCK = true\n[picture]\nDISABLE_GRAVATAR = true\n\
             [cron.update_checker]\nENABLED = false\n[actions]\nENABLED = false\n\
             [api]\nMAX_RESPONSE_ITEMS = 3\n[log]\nMODE = console\nLEVEL = Info\n"
        );
        std::fs::write(home.path().join("app.ini"), settings).unwrap();
        for path in [home.path(), &home.path().join("app.ini")] {
            std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let run = |line: &str| output(&mut command(home.path(), line), "").success().stdout;
        run("migrate");
        let token = |user| {
            let said = run(&format!(
                "admin user create --username {user} --email {user}@example.invalid --random-password \
                 --must-change-password=false --access-token --access-token-scopes all"
            ));
            let is_token =
                |word: &&str| word.len() == 40 && word.bytes().all(|it| it.is_ascii_hexdigit());
            said.split_whitespace().find(is_token).unwrap().to_owned()
        };
        let tokens = USERS.map(token).into();
        let mut server = command(home.path(), "web").stdout(Stdio::piped()).spawn().unwrap();
        let mut log =
            std::io::BufRead::lines(std::io::BufReader::new(server.stdout.take().unwrap()));
        assert!(log.any(|line| line.unwrap().contains("Starting new Web server")));
        std::thread::spawn(move || log.count());
        while std::net::TcpStream::connect(("127.0.0.1", port)).is_err() {
            assert!(server.try_wait().unwrap().is_none(), "Gitea has ended");
            std::thread::yield_now();
        }
        Self { server, port, tokens, _home: home }
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

fn command(home: &Path, line: &str) -> Command {
    let mut gitea = Command::new(home.join("gitea"));
    gitea.uid(NOBODY).gid(NOBODY).current_dir(home).env_clear();
    gitea
        .env("HOME", home)
        .env("USER", "nobody")
        .env("PATH", "/usr/bin:/bin")
        .env("GITEA_WORK_DIR", home);
    gitea.arg("-c").arg(home.join("app.ini")).args(line.split_whitespace());
    gitea
}
