//! Secrets are put together at run time, so that this file holds none.

use super::*;
use crate::model::{Reported, Severity, Span};

fn random(seed: u64, length: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..length).map(|_| rng.alphanumeric()).collect()
}

fn key_lines() -> Vec<String> {
    let marker = |word: &str| format!("-----{word} RSA PRIVATE KEY-----");
    let body = (0..6).map(|seed| random(seed, 64)).chain([random(9, 10) + "=="]);
    [marker("BEGIN")].into_iter().chain(body).chain([marker("END")]).collect()
}

#[test]
fn known_tokens_go_wherever_they_stand() {
    let tokens = [
        format!("ghp_{}", random(1, 36)),
        format!("AKIA{}", random(2, 16).to_uppercase()),
        format!("sk-ant-api03-{}", random(3, 90)),
        format!("xoxb-1234567-{}", random(4, 24)),
        format!("glpat-{}", random(5, 20)),
        format!("eyJ{}.eyJ{}.{}", random(6, 20), random(7, 30), random(8, 43)),
    ];
    for token in tokens {
        assert_eq!(redact(&format!("é uses `{token}`, é")), "é uses `[REDACTED]`, é");
    }
}

#[test]
fn values_of_secret_like_names_go() {
    for template in [
        r#"password = "@""#,
        r#"DB_PASSWORD: str = '@'"#,
        r#"const API_KEY: &'static str = "@";"#,
        r#"{"clientSecret": "@", "user": "ann"}"#,
        r#"{\"password\": \"@\"}"#,
        r#"if auth_token == "@":"#,
        r#"env["SECRET_KEY_BASE"] = "@""#,
        "export AWS_SECRET_ACCESS_KEY=@",
        "  password: @",
        "Server=db;Pwd=@;",
        "password: |\n+  @\nuser: ann",
        "secret = (\n    \"@\"\n)",
        "<password>@</password>",
        "curl -s -u admin:@ example.com",
        "mysql -u root -p@ shop",
        "docker login --password @",
        "Possible hardcoded password: '@'",
        r#"password: Optional[str] = f"@""#,
        r#"val password: String? = """@""""#,
        r#"user.setPassword("@")"#,
        r#"getenv('DB_PASSWORD', '@')"#,
        r#"<add key="Password" value="@"/>"#,
        r#"#define PASSWORD "@""#,
        "ENV DB_PASSWORD @",
        "machine db login ann password @",
        "CREATE USER ann IDENTIFIED BY '@';",
        "sshpass -p @ ssh db",
        r#"{"user": "ann", "pass": "@"}"#,
        "https://example.com/a?access_token=@&b=1",
    ] {
        assert_eq!(redact(&template.replace('@', "hünter2222")), template.replace('@', MASK));
    }
    assert_eq!(redact("db:\r\n  password: swordfish\r\n"), "db:\r\n  password: [REDACTED]\r\n");
    assert_eq!(redact("PASSWORD=swordfish"), "PASSWORD=[REDACTED]");
    assert_eq!(redact("postgres://ann:p@ss@db/shop"), "postgres://ann:[REDACTED]@db/shop");
    assert_eq!(redact("Authorization: Basic YW5uOnB3ZA=="), "Authorization: Basic [REDACTED]");
}

#[test]
fn random_values_go_from_places_that_say_less() {
    for template in [
        "Cookie: session=@",
        "https://example.com/a?v=1&sig=@&b=2",
        "STRIPE_KEY = '@'",
        "AUTH_TOKEN_PROD=@",
        r#"{"auth": "@"}"#,
    ] {
        let value = format!("q7{}", random(1, 22));
        assert_eq!(redact(&template.replace('@', &value)), template.replace('@', MASK));
        let harmless = template.replace('@', "theNameOfSomethingQuiteLong");
        assert_eq!(redact(&harmless), harmless);
    }
    assert_eq!(redact("Authorization: Bearer q7Zp1xLw"), "Authorization: Bearer [REDACTED]");
    assert_eq!(redact("DB_PASSWORD=a&b;c(d\n"), "DB_PASSWORD=[REDACTED]\n");
    assert_eq!(redact(r"password = 'it\'s mine'"), "password = '[REDACTED]'");
}

#[test]
fn a_password_is_not_taken_for_a_type() {
    for template in [
        "password: @ # prod",
        "password: @ user=bob",
        r#"password: @ user="bob""#,
        "password: '@' ssl=true",
        "password: '@' ssl='on'",
        r#"password:SecretString="@""#,
        r#"password: str | None = "@""#,
        r#"const SECRET: &[u8] = b"@";"#,
    ] {
        for value in ["Xk29fjq81Lm", "c2VjcmV0cGFzc3dvcmQ=", "cGFzcGFzcw=="] {
            assert_eq!(redact(&template.replace('@', value)), template.replace('@', MASK));
        }
    }
    assert!(!redact(r#"["password: c2VjcmV0cGFzc3dvcmQ=", "a"]"#).contains("c2Vj"));
}

#[test]
fn a_quoted_value_may_start_with_any_character() {
    for template in [r#"password = "@""#, r#"{"secret": "@"}"#, "password: '@'"] {
        for value in [" hunter2", " open sesame", ",sesame", ")sesame", ";sesame"] {
            assert_eq!(redact(&template.replace('@', value)), template.replace('@', MASK));
        }
    }
    assert_eq!(redact("Don't set password=' hunter2'"), "Don't set password='[REDACTED]'");
}

#[test]
fn prose_types_paths_and_field_names_stay() {
    for text in [
        r#"Users are identified by "email""#,
        r#"The user is identified by "email", and a grant is identified by 'id'."#,
        "Set-Cookie: id=abc; Max-Age=3600; Secure is missing so it leaks",
        "public_key: Ed25519PublicKeyParameters",
        r#"tokenizer = "models/llama3/tokenizer/default""#,
        r#"s3_key = "uploads/2024/images/avatars/original""#,
        r#"["password", "password2"]"#,
        "fields = ('email', 'old_password', 'new_password1')",
        "secret: Base64Bytes = load()",
        r#"Both `password:` and `user:` are read by input("Password: ") or "none""#,
    ] {
        assert_eq!(redact(text), text);
    }
}

#[test]
fn secrets_in_the_places_of_such_harmless_text_go() {
    for (template, value) in [
        ("create user ann\n  identified by '@'", "swordfish"),
        ("grant all on shop.* to ann identified by '@'", "swordfish"),
        ("  IDENTIFIED BY '@'", "swordfish"),
        ("Set-Cookie: id=@; Max-Age=3600; Secure is missing", "q7Zp1xLw"),
        ("Set-Cookie: a=b; Path=/, id=@; Path=/", "q7Zp1xLw"),
        ("Cookie: theme=@ is sent in clear", "dark; beta; id=q7Zp1xLw"),
        ("s3_key = '@'", "q7Zp/1xLwR4tb/Yk29fjq81Lm"),
        ("jwt_key: @", "SuperSecret123SigningKey"),
        (r#"settings.get("password", "@")"#, "password2"),
        (r#"["password", "@"]"#, "password123"),
    ] {
        assert_eq!(redact(&template.replace('@', value)), template.replace('@', MASK));
    }
}

#[test]
fn ordinary_code_and_commit_ids_stay() {
    for text in [
        "token = next_token(stream2)",
        "  password: string\n  secret = loaded\n  token: tokenizer\n",
        r#"fields = ["password", "username"]; cache_key = "user-profile-v2-of-today""#,
        "def login(password: str, token=None):",
        "dot2_token: node.dot2_token, const SECRET_MAGIC: u32 = 1397048141;",
        "connect(password=password, secret=self.secret2)",
        r#"TOKEN_ADD = "add"; token == "name""#,
        r#"password_file = "/etc/pw"; password = "${PASSWORD}""#,
        r#"print("Password: " + shown + "!")"#,
        "https://example.com:8080/a@b ssh://git@example.com/x",
        "fixed in 9f31c2a7be0d4c55a1e0b6f3d2c8e7a9b4d5f601",
        "9f31c2a7be0d4c55a1e0b6f3d2c8e7a99f31c2a7be0d4c55a1e0b6f3d2c8e7a9",
        "the risk-assessment-for-the-quarter task-1234567890123456789",
        "password = \"[REDACTED]\"",
    ] {
        assert!(matches!(redact(text), Cow::Borrowed(_)), "{text} became {}", redact(text));
    }
}

#[test]
fn no_part_of_a_private_key_survives_in_any_wrapping() {
    let lines = key_lines();
    let body = &lines[1..lines.len() - 1];
    for separator in ["\n", "\r\n", "\\n", "\\n\" +\n  \"", "\n+", "\n-", "\n# ", " "] {
        for part in [&lines[..], &lines[..3]] {
            let text = part.join(separator);
            let safe = redact(&text);
            assert!(body.iter().all(|line| !safe.contains(&line[..8])), "{safe}");
            assert_eq!(safe.lines().count(), text.lines().count());
        }
    }
    for part in [&lines[2..4], &lines[5..]] {
        let text = part.join("\n");
        assert!(body.iter().all(|line| !redact(&text).contains(&line[..8])), "{text}");
    }
}

#[test]
fn code_that_only_names_a_key_header_stays() {
    let text = format!("if line == \"{}\":\n    parse(line)\n", key_lines()[0]);
    assert_eq!(redact(&text), text);
}

fn pointing(rule: Option<&str>, title: &str, line: &str) -> Redactor {
    let finding = Reported {
        path: Some("a.py".into()),
        span: Some(Span::lines(1, 1)),
        rule: rule.map(Into::into),
        ..Reported::new(title, Severity::High)
    };
    Redactor::for_report(&[finding], |_, _| Some(line.into()))
}

#[test]
fn what_a_secret_rule_points_at_goes_everywhere() {
    let redactor = pointing(Some("generic-api-key"), "Found one", r#"login("q7Zp1xLw")"#);
    assert_eq!(redactor.redact("It sends q7Zp1xLw twice"), "It sends [REDACTED] twice");
}

#[test]
fn a_value_that_is_hidden_in_a_nearby_line_is_hidden_in_the_message() {
    let place = Reported {
        path: Some("a.py".into()),
        span: Some(Span::lines(4, 4)),
        ..Reported::new("", Severity::Low)
    };
    let finding = Reported { body: "It sends q7Zp1xLw".into(), rule: Some("R1".into()), ..place };
    let line_of = |_: &_, line| Some(if line == 1 { "DB_PASS=q7Zp1xLw\r" } else { "" }.into());
    assert_eq!(Redactor::for_report(&[finding], line_of).redact("q7Zp1xLw"), MASK);
}

#[test]
fn a_plain_word_goes_only_from_its_line_and_its_message() {
    let (title, line) = ("The password admin is hard-coded", r#"    login("admin")"#);
    let redactor = pointing(None, title, line);
    assert_eq!(redactor.redact(title), "The password [REDACTED] is hard-coded");
    assert_eq!(redactor.redact(line), r#"    login("[REDACTED]")"#);
    assert_eq!(redactor.redact("import admin"), "import admin");
}

#[test]
fn a_finding_about_password_logic_teaches_nothing() {
    let line = r#"digest = hash("sha256", password)"#;
    for title in ["Password is not salted", "Duplicate key detected"] {
        assert_eq!(pointing(None, title, line).redact(line), line);
    }
}

#[test]
fn any_text_keeps_its_lines() {
    let pieces = ["password", "=", ": ", "\"", "'", "\n", "\r\n", "é", "a1b2c3", "://", "@", "\\"];
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..2000 {
        let text: String = (0..12).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        assert_eq!(redact(&text).matches('\n').count(), text.matches('\n').count(), "{text:?}");
    }
}
