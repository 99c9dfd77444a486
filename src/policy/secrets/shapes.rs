//! Secrets that can be told by their shape alone.

use super::{Kind, Pattern, Secret, is_stand_in};

pub(super) struct Shape {
    kind: Kind,
    /// Every match holds one of these, in any case.
    pub(super) triggers: &'static [&'static str],
    /// The secret is its first group, or else all of it.
    pattern: Pattern,
}

impl Shape {
    pub(super) fn find(&self, text: &str, found: &mut Vec<Secret>) {
        for groups in self.pattern.regex().captures_iter(text.as_bytes()) {
            let secret = groups.get(1).unwrap_or_else(|| groups.get_match());
            if !is_stand_in(secret.as_bytes()) {
                found.push(Secret { bytes: secret.range(), kind: self.kind });
            }
        }
    }
}

const fn token(name: &'static str, triggers: &'static [&str], pattern: &'static str) -> Shape {
    Shape { kind: Kind::Token(name), triggers, pattern: Pattern::new(pattern) }
}

const fn likely(triggers: &'static [&str], pattern: &'static str) -> Shape {
    Shape { kind: Kind::Likely, triggers, pattern: Pattern::new(pattern) }
}

pub(super) const SHAPE_COUNT: usize = 40;

pub(super) static SHAPES: [Shape; SHAPE_COUNT] = [
    token("AWS access key", &["akia"], r"\bAKIA[A-Z0-9]{16}\b"),
    token(
        "AWS secret key",
        &["aws_secret"],
        r#"(?i)aws_secret\w*["']? *[:=] *["']?([a-z0-9/+]{40})(?:[\s"']|$)"#,
    ),
    token("Google API key", &["aiza"], r"\bAIza[\w-]{35}"),
    token("GitHub token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], r"gh[pousr]_[A-Za-z0-9]{30,}"),
    token("GitHub token", &["github_pat_"], r"github_pat_[A-Za-z0-9]{20,}_\w{30,}"),
    token(
        "GitLab token",
        &["glpat-", "gldt-", "glrt-", "glptt-"],
        r"gl(?:pat|dt|rt|ptt)-[\w-]{20,}(?:\.[\w-]+)*",
    ),
    token("Anthropic key", &["sk-ant-"], r"sk-ant-[a-z]+\d\d-[\w-]{20,}"),
    token("OpenAI key", &["sk-"], r"\bsk-(?:(?:proj|svcacct|admin)-[\w-]{32,}|[A-Za-z0-9]{48}\b)"),
    token("OpenRouter key", &["sk-or-"], r"sk-or-v1-[a-f0-9]{64}"),
    token("Groq key", &["gsk_"], r"\bgsk_[A-Za-z0-9]{52}\b"),
    token("Hugging Face token", &["hf_"], r"\bhf_[A-Za-z0-9]{34}\b"),
    token("Slack token", &["xox", "xapp-"], r"(?:xox[abeprs]|xapp)-\d+-[A-Za-z0-9-]{10,}"),
    token("Slack webhook", &["hooks.slack.com"], r"hooks\.slack\.com/services/(T\w+/B\w+/\w{20,})"),
    token(
        "Discord webhook",
        &["/api/webhooks/"],
        r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{60,})",
    ),
    token("Stripe key", &["k_live_"], r"[sr]k_live_[A-Za-z0-9]{20,}"),
    token("Google client secret", &["gocspx-"], r"GOCSPX-[\w-]{28}"),
    token("npm token", &["npm_"], r"\bnpm_[A-Za-z0-9]{36}\b"),
    token("PyPI token", &["pypi-age"], r"pypi-AgE[\w-]{50,}"),
    token("RubyGems key", &["rubygems_"], r"rubygems_[a-f0-9]{48}"),
    token("Docker Hub token", &["dckr_pat_"], r"dckr_pat_[\w-]{27,}"),
    token("SendGrid key", &["sg."], r"\bSG\.[\w-]{22}\.[\w-]{43}"),
    token("Shopify token", &["shpat_", "shpss_", "shpca_"], r"shp(?:at|ss|ca)_[a-fA-F0-9]{32}"),
    token("DigitalOcean token", &["_v1_"], r"\bdo[opr]_v1_[a-f0-9]{64}"),
    token("Vault token", &["hvs.", "hvb."], r"\bhv[sb]\.[\w-]{24,}"),
    token("Terraform Cloud token", &[".atlasv1."], r"[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{60,}"),
    token("Atlassian token", &["atatt3"], r"ATATT3[\w=-]{100,}"),
    token("Grafana token", &["glsa_"], r"glsa_[A-Za-z0-9]{32}_[a-f0-9]{8}"),
    token("age key", &["age-secret-key-1"], r"AGE-SECRET-KEY-1[A-Z0-9]{58}"),
    // These expire within hours, and signed URLs carry them.
    likely(&["asia"], r"\bASIA[A-Z0-9]{16}\b"),
    likely(
        &["password>", "passphrase>", "secret>", "token>", "apikey>"],
        r"(?i)<[\w.:-]*(?:password|passphrase|secret|token|apikey)>([^<\n]+)</",
    ),
    likely(&["curl "], r#"\bcurl [^\n]{0,200}?(?:-u ?|--user[ =])["']?[^\s:"']+:([^\s"']+)"#),
    likely(&["mysql"], r#"\bmysql\w* (?:[^\n]{0,200}? )?-p["']?([^\s"']{4,})"#),
    likely(&["--password ", "--token "], r#"--(?:password|token) ["']?([^\s"'-]*\d[^\s"']*)"#),
    likely(&["ya29."], r"\bya29\.[\w.-]{20,}"),
    likely(&["sk-"], r"\bsk-(?:ant-[\w-]{12,}|[\w-]*\d[\w-]{15,}|[\w-]{15,}\d[\w-]*)"),
    likely(&["k_test_", "whsec_"], r"\b(?:[sr]k_test|whsec)_[A-Za-z0-9]{16,}"),
    likely(&["eyj"], r"\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*"),
    likely(&["://"], r#"://[^\s:/"'<>]*:([^\s/"'<>]+)@[\w\[]"#),
    likely(&["://"], r"https?://([A-Za-z0-9_-]{20,})@\w"),
    likely(
        &["bearer ", "authorization"],
        r#"(?i)(?:authorization["'\]]*[ ]*[:=,][ ]*["']?(?:basic|token|bearer)|\bbearer) ([\w.~+/-]{16,}=*|[\w.~+/-]{6,}=+)"#,
    ),
];

#[test]
fn every_pattern_compiles() {
    assert!(SHAPES.iter().all(|shape| !shape.pattern.regex().is_match(b"")));
}
