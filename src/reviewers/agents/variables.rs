//! The variables through which each agent finds its provider, its login and its opt-outs.
//! A name that ends in `*` is a prefix.

use std::path::PathBuf;

use itertools::Itertools;

use super::own_folder;
use crate::model::{Agent, is_forge_token};
use crate::reviewers::environment::is_named;

const OPT_OUTS: &[&str] = &["DO_NOT_TRACK", "OTEL_*"];
const AWS: &[&str] = &["AWS_*"];
#[rustfmt::skip]
const GOOGLE_CLOUD: &[&str] = &[
    "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_*", "GOOGLE_VERTEX_*", "GCLOUD_PROJECT",
    "CLOUDSDK_*", "CLOUD_ML_REGION", "VERTEX_*",
];
const AZURE: &[&str] = &["AZURE_*"];

#[rustfmt::skip]
const CLAUDE: &[&str] = &[
    "ANTHROPIC_*", "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_*", "CLAUDE_CODE_USE_*",
    "CLAUDE_CODE_SKIP_*", "CLAUDE_CODE_DISABLE_*", "CLAUDE_CODE_ENABLE_TELEMETRY",
    "CLAUDE_CODE_API_*", "CLAUDE_CODE_CLIENT_*", "CLAUDE_CODE_CERT_STORE", "CLAUDE_CODE_PROXY_*",
    "CLAUDE_CODE_EXTRA_BODY", "CLAUDE_CODE_MAX_OUTPUT_TOKENS", "MAX_THINKING_TOKENS",
    "API_TIMEOUT_MS", "DISABLE_*",
];
#[rustfmt::skip]
const CODEX: &[&str] = &[
    "OPENAI_*", "AZURE_OPENAI_*", "CODEX_HOME", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "CODEX_OSS_*",
    "CODEX_CA_CERTIFICATE",
];
#[rustfmt::skip]
const GEMINI: &[&str] = &[
    "GEMINI_API_*", "GEMINI_MODEL", "GEMINI_DEFAULT_AUTH_TYPE", "GEMINI_TELEMETRY_*",
    "GEMINI_CLI_HOME", "GEMINI_CLI_CUSTOM_HEADERS", "GEMINI_CLI_USE_COMPUTE_ADC",
    "GEMINI_CLI_SYSTEM_*", "GOOGLE_API_KEY", "GOOGLE_GEMINI_*", "GOOGLE_GENAI_*", "CODE_ASSIST_*",
];
/// It knows some 200 providers. Any other gets the variables that start with its name.
#[rustfmt::skip]
const OPENCODE: &[&str] = &[
    "OPENCODE_API_KEY", "OPENCODE_AUTH_CONTENT", "OPENCODE_CONFIG*", "OPENCODE_DISABLE_*",
    "OPENCODE_MODELS_*", "ANTHROPIC_*", "OPENAI_*", "OPENROUTER_*", "GEMINI_API_KEY",
    "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "AZURE_API_KEY", "AZURE_OPENAI_*",
    "AZURE_RESOURCE_NAME", "AI_GATEWAY_API_KEY", "CEREBRAS_API_KEY", "DASHSCOPE_API_KEY",
    "DEEPINFRA_API_KEY", "DEEPSEEK_API_KEY", "FIREWORKS_API_KEY", "GROQ_API_KEY", "KIMI_API_KEY",
    "MINIMAX_API_KEY", "MISTRAL_API_KEY", "MOONSHOT_API_KEY", "OLLAMA_API_KEY", "TOGETHER_API_KEY",
    "XAI_API_KEY", "ZHIPU_API_KEY",
];

/// A cloud's account opens more than a model, so an agent gets it only if it is set up for that
/// cloud: if one of these words is in its settings.
#[rustfmt::skip]
const CLOUDS: &[(&str, &[&str])] = &[
    ("bedrock", AWS), ("use_mantle", AWS), ("anthropic_aws", AWS), ("vertex", GOOGLE_CLOUD),
    ("foundry", AZURE), ("azure", AZURE), ("huggingface", &["HF_TOKEN"]), ("cloudflare", &["CLOUDFLARE_*"]),
];

/// The names of those of our own variables that the agent needs.
pub fn of(agent: Agent, model: Option<&str>, args: &[String]) -> Vec<String> {
    let present = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()).collect_vec();
    let settings =
        settings_files(agent).into_iter().filter_map(|it| std::fs::read_to_string(it).ok());
    let inline = std::env::var("OPENCODE_CONFIG_CONTENT").ok().filter(|_| agent == Agent::Opencode);
    let chosen = model.map(String::from).into_iter().chain(args.iter().cloned());
    wanted(agent, present, &settings.chain(inline).chain(chosen).join("\n"))
}

/// `settings` is the text of the agent's own files, and of the model and arguments that we give it.
fn wanted(agent: Agent, mut present: Vec<String>, settings: &str) -> Vec<String> {
    let own = match agent {
        Agent::Claude => CLAUDE.to_vec(),
        Agent::Codex => CODEX.to_vec(),
        Agent::Gemini => [GEMINI, GOOGLE_CLOUD].concat(),
        Agent::Opencode => OPENCODE.to_vec(),
    };
    let is_switch = |name: &&String| match agent {
        Agent::Claude => name.starts_with("CLAUDE_CODE_USE_"),
        Agent::Opencode => {
            ["AWS_BEARER_TOKEN_BEDROCK", "GOOGLE_VERTEX_PROJECT"].contains(&name.as_str())
        }
        Agent::Codex | Agent::Gemini => false,
    };
    let words = format!("{settings} {}", present.iter().filter(is_switch).join(" ")).to_lowercase();
    let clouds = CLOUDS.iter().filter(|(word, _)| words.contains(word)).flat_map(|it| it.1);
    let patterns = own.iter().chain(OPT_OUTS).chain(clouds).collect_vec();
    let is_referred_to = |name: &str| match agent {
        Agent::Codex => {
            ['"', '\''].iter().any(|quote| settings.contains(&format!("{quote}{name}{quote}")))
        }
        Agent::Opencode => {
            settings.contains(&format!("{{env:{name}}}")) || is_of_provider(name, &words)
        }
        Agent::Claude | Agent::Gemini => false,
    };
    present.retain(|name| {
        patterns.iter().any(|pattern| is_named(name, pattern))
            || is_referred_to(name) && !is_forge_token(name)
    });
    present
}

/// Whether the settings have a model `acme/large` or a provider `"acme"` for `ACME_API_KEY`.
fn is_of_provider(variable: &str, settings: &str) -> bool {
    let endings = ["_API_KEY", "_API_TOKEN", "_TOKEN", "_KEY", "_HOST"];
    let provider = endings.iter().find_map(|ending| variable.strip_suffix(ending));
    provider.map(|it| it.to_lowercase().replace('_', "-")).is_some_and(|provider| {
        let mut words = settings.split(['"', '\n', '=']);
        words.any(|word| word.split('/').next() == Some(&provider))
    })
}

fn settings_files(agent: Agent) -> Vec<PathBuf> {
    let within = |folder: Option<PathBuf>, names: &[&str]| {
        folder.iter().cartesian_product(names).map(|(folder, name)| folder.join(name)).collect_vec()
    };
    match agent {
        Agent::Claude => {
            let managed = ["/etc/claude-code", "/Library/Application Support/ClaudeCode"];
            let managed = managed.map(|it| PathBuf::from(it).join("managed-settings.json"));
            [within(own_folder("CLAUDE_CONFIG_DIR", ".claude"), &["settings.json"]), managed.into()]
                .concat()
        }
        Agent::Codex => within(own_folder("CODEX_HOME", ".codex"), &["config.toml"]),
        Agent::Gemini => Vec::new(),
        Agent::Opencode => {
            let names = ["config.json", "opencode.json", "opencode.jsonc"];
            let named = |variable| std::env::var_os(variable).map(PathBuf::from);
            let usual = own_folder("XDG_CONFIG_HOME", ".config").map(|it| it.join("opencode"));
            let single =
                named("OPENCODE_CONFIG").into_iter().chain(super::opencode::recent_models_file());
            [within(usual, &names), within(named("OPENCODE_CONFIG_DIR"), &names), single.collect()]
                .concat()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_gets_the_account_of_the_provider_that_it_is_set_up_for_and_no_other() {
        let others =
            "AWS_PROFILE CLOUD_ML_REGION ACME_API_KEY GATEWAY_KEY STRIPE_API_KEY GITHUB_TOKEN";
        for (agent, switch, settings, expected) in [
            (Agent::Claude, "DISABLE_TELEMETRY", "", "DISABLE_TELEMETRY"),
            (Agent::Claude, "CLAUDE_CODE_USE_BEDROCK", "", "CLAUDE_CODE_USE_BEDROCK AWS_PROFILE"),
            (Agent::Claude, "X", r#"{"env": {"CLAUDE_CODE_USE_VERTEX": "1"}}"#, "CLOUD_ML_REGION"),
            (
                Agent::Codex,
                "X",
                "env_key = 'GATEWAY_KEY'\nenv_vars = ['GITHUB_TOKEN']",
                "GATEWAY_KEY",
            ),
            (Agent::Gemini, "GEMINI_SYSTEM_MD", "", "CLOUD_ML_REGION"),
            (Agent::Opencode, "OPENCODE_PERMISSION", "acme/large", "ACME_API_KEY"),
            (
                Agent::Opencode,
                "X",
                r#""amazon-bedrock/x" "{env:GATEWAY_KEY}""#,
                "AWS_PROFILE GATEWAY_KEY",
            ),
        ] {
            let present = [switch].into_iter().chain(others.split(' ')).map(String::from).collect();
            assert_eq!(wanted(agent, present, settings).join(" "), expected);
        }
    }
}
