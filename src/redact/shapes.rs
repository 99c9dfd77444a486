//! Secrets that can be told by their shape alone.

use super::{Pattern, Secret, SecretKind, is_placeholder};

pub(super) struct Shape {
    kind: SecretKind,
    /// Every match holds one of these, in any case.
    pub(super) triggers: &'static [&'static str],
    /// The secret is the first group that took part, or else all of the match. So a branch with
    /// an empty group passes over harmless text that a later branch would match.
    pattern: Pattern,
    /// A test of the value, for a pattern that also matches harmless text.
    accepts: fn(&[u8]) -> bool,
}

impl Shape {
    pub(super) fn find(&self, text: &str, found: &mut Vec<Secret>) {
        for groups in self.pattern.regex().captures_iter(text.as_bytes()) {
            let secret = groups.iter().skip(1).flatten().next().unwrap_or(groups.get_match());
            if !is_placeholder(secret.as_bytes()) && (self.accepts)(secret.as_bytes()) {
                found.push(Secret { bytes: secret.range(), kind: self.kind });
            }
        }
    }
}

const fn token(name: &'static str, triggers: &'static [&str], pattern: &'static str) -> Shape {
    Shape {
        kind: SecretKind::Token(name),
        triggers,
        pattern: Pattern::new(pattern),
        accepts: |_| true,
    }
}

const fn likely(triggers: &'static [&str], pattern: &'static str) -> Shape {
    Shape { kind: SecretKind::Likely, triggers, pattern: Pattern::new(pattern), accepts: |_| true }
}

const fn if_random(triggers: &'static [&str], pattern: &'static str) -> Shape {
    Shape {
        kind: SecretKind::Likely,
        triggers,
        pattern: Pattern::new(pattern),
        accepts: looks_random,
    }
}

const fn if_opaque(triggers: &'static [&str], pattern: &'static str) -> Shape {
    Shape { kind: SecretKind::Likely, triggers, pattern: Pattern::new(pattern), accepts: is_opaque }
}

fn looks_random(value: &[u8]) -> bool {
    value.iter().any(u8::is_ascii_digit) && value.iter().any(u8::is_ascii_alphabetic)
}

/// Random, and neither a path of words nor a type that is named after an algorithm or a width.
fn is_opaque(value: &[u8]) -> bool {
    static PATH_OR_TYPE: Pattern = Pattern::new(
        r"(?x) ^ (?: (?:[a-z]+[_-])? (?: [a-z]*\d*[a-z]* / )+ [a-z]*\d{0,4}[a-z]*
            | (?:[A-Z][a-z]{2,})* [A-Z]{1,4}[a-z]* (?:25519|448|509|128|256|384|512|32|64|8|2)
              (?:[A-Z][a-z]{2,})+ ) $",
    );
    looks_random(value) && !PATH_OR_TYPE.regex().is_match(value)
}

pub(super) const SHAPE_COUNT: usize = 50;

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
    if_random(
        &["authorization"],
        r#"(?i)authorization["'\]]* *[:=,] *["']?(?:basic|token|bearer) ([\w.~+/=-]{6,})"#,
    ),
    // A response sets one cookie, and attributes follow it. A request lists several cookies.
    if_random(
        &["cookie: "],
        r#"(?i)set-cookie: [\w.-]+=([^\s;"'`]{8,}|)|cookie: [\w.-]+=([^\s;"'`]*(?:(?:; *[^\s;="'`]+)+=[^\s;"'`]*)*)"#,
    ),
    // HTTP clients join several `Set-Cookie` headers with commas.
    if_random(
        &["set-cookie: "],
        r#"(?i), ?[\w.-]+=([^\s;"'`]{8,}); ?(?:path|domain|expires|max-age|secure|httponly|samesite)"#,
    ),
    if_random(&["sig=", "signature="], r"(?i)[?&](?:sig|[\w-]*signature)=([\w%+/=-]{20,})"),
    likely(&["sshpass"], r#"(?i)sshpass -p ?["']?([^\s"']+)"#),
    // These words are plain English too, so something has to show that they are SQL.
    likely(
        &["identified by"],
        r#"(?ix) (?: (?-i:IDENTIFIED\ BY)
            | (?: \b(?:create|alter|replace)\ (?:user|role)\b [^;]{0,200}? | \bgrant\b [^;]{0,200}? \bto\ \S+\s+ | @\S+\s+ )
              identified\ by ) \ ["']([^\s"']+)
            | identified\ by\ '([^\s"']+)';"#,
    ),
    // In a `.env` file, the value runs to the end of the line.
    likely(
        &["password=", "secret="],
        r#"(?m)^[+-]?(?:export )?[A-Z0-9_]*(?:PASSWORD|SECRET)=([^\s"'$`]\S{3,})\r?$"#,
    ),
    // The name and the value stand side by side, as arguments, attributes or words. The first
    // branch passes over a list of a form's fields.
    if_random(
        &["passw", "secret", "api_key", "apikey"],
        r#"(?:[\[{,\s]|[\s=]\()["'][a-z_]*password["'], *["'][a-z_]*password_?[12]["']()|(?i)(?:passw(?:or)?d|secret|api_?key)(?:["'], *|["'] value=|\(| )["']([^\s"']{6,})["']|(?:\benv \w*(?:password|secret|api_key)|\blogin \S+ password) (\S{6,})"#,
    ),
    if_random(
        &["pass=", "pass =", "pass:", "pass\"", "pass'"],
        r#"(?i)\bpass["']?(?:=|: | *[:=] *["'])([^\s"'()]{6,})(?:["'\s]|$)"#,
    ),
    // Most things called a key or a token are harmless, but not with a long random value.
    if_opaque(
        &["_key", "token", "secret_id", "auth\""],
        r#"(?i)(?:_key|token\w*|secret_id|"auth)["']?(?:=|: | *[:=] *["'])((?:\w+[:_-])?[a-z0-9+/]{20,}=*)(?:["'\s]|$)"#,
    ),
];

#[test]
fn every_pattern_compiles() {
    assert!(SHAPES.iter().all(|shape| !shape.pattern.regex().is_match(b"")));
}
