//! Real agent CLIs with a scratch home and a made-up key, where only our mock can be reached.

use std::process::Command;

use serde_json::json;

use super::mock::Mock;
use crate::support::{TestRepo, output};

pub const KEY: &str = "made-up-0123456789";
const INSIDE: &str = "IN_NETWORK_NAMESPACE";

/// Runs the calling test again, in a network namespace that has only loopback.
pub fn isolated(test: impl FnOnce()) {
    if std::env::var_os(INSIDE).is_some() {
        return test();
    }
    let thread = std::thread::current();
    let mut command = Command::new("unshare");
    command.args([
        "--map-root-user",
        "--net",
        "sh",
        "-c",
        r#"ip link set lo up && exec "$@""#,
        "sh",
    ]);
    command.arg(std::env::current_exe().unwrap()).args(["--exact", thread.name().unwrap()]);
    output(command.env(INSIDE, "1"), "").success().says(" 1 passed");
}

/// Writes the agent's own settings in the scratch home, and returns the variables that it needs.
pub fn point_at(repo: &TestRepo, agent: &str, mock: &Mock) -> Vec<(&'static str, String)> {
    let home = repo.at(repo.outside("home"));
    let (url, key) = (mock.url.clone(), KEY.to_owned());
    match agent {
        "claude" => vec![("ANTHROPIC_BASE_URL", url), ("ANTHROPIC_API_KEY", key)],
        "codex" => {
            let provider = format!(
                "name = 'mock', base_url = '{url}/v1', env_key = 'OPENAI_API_KEY', \
                 request_max_retries = 0, stream_max_retries = 1"
            );
            let settings = format!(
                "model = 'm'\nmodel_provider = 'mock'\nanalytics.enabled = false\n\
                 model_providers.mock = {{ {provider} }}\n"
            );
            home.write(".codex/config.toml", settings);
            vec![("OPENAI_API_KEY", key)]
        }
        "gemini" => {
            let settings = json!({
                "model": {"name": "gemini-2.5-pro"},
                "privacy": {"usageStatisticsEnabled": false},
                "security": {"auth": {"selectedType": "gemini-api-key"}},
            });
            home.write(".gemini/settings.json", settings.to_string());
            vec![("GOOGLE_GEMINI_BASE_URL", url), ("GEMINI_API_KEY", key)]
        }
        "opencode" => {
            let provider = json!({
                "npm": "@ai-sdk/openai-compatible",
                "options": {"baseURL": format!("{url}/v1"), "apiKey": "{env:OPENAI_API_KEY}"},
                "models": {"m": {}},
            });
            let settings = json!({"model": "mock/m", "provider": {"mock": provider}});
            home.write(".config/opencode/opencode.json", settings.to_string());
            vec![("OPENAI_API_KEY", key)]
        }
        _ => panic!("no such agent: {agent}"),
    }
}
