//! Private keys: whole, cut off at either end, or quoted a line at a time.

use super::{Pattern, Secret, SecretKind};

pub(super) const TRIGGERS: &[&str] = &["private key"];

/// After a header come optional fields, then base64 with whatever quotes, escapes, comment marks
/// and diff signs a program or a patch puts between its lines.
static BLOCK: Pattern = Pattern::new(
    r#"(?x)
    -----BEGIN[A-Z0-9\ ]*\ PRIVATE\ KEY(?:\ BLOCK)?-----
    (?:[^A-Za-z0-9]|\\[rn]|(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]*)*
    ( [A-Za-z0-9+/]{16,}
      (?: (?:[\s"'`,+\#>*/\\]|\\[rn]|\n-)+ [A-Za-z0-9+/]{16,} )*
      (?: (?:[\s"'`,+\#>*/\\]|\\[rn]|\n-)* [A-Za-z0-9+/=]{1,16} ){0,2}?
    ) (?:[\s"'`,+\#>*/\\]|\\[rn])* -{5,6}END
    |
    -----BEGIN[A-Z0-9\ ]*\ PRIVATE\ KEY(?:\ BLOCK)?-----
    (?:[^A-Za-z0-9]|\\[rn]|(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]*)*
    ( [A-Za-z0-9+/]{16,} (?: (?:[\s"'`,+\#>*/\\]|\\[rn]|\n-)+ [A-Za-z0-9+/]{16,} )* =* )
    |
    ([A-Za-z0-9+/]{8,}=*) (?:[\s"'`,+\#>*/\\]|\\[rn])* -{5,6}END[A-Z0-9\ ]*\ PRIVATE\ KEY"#,
);

/// The shortest real key, Ed25519 in PKCS#8, has this much base64.
const SHORTEST_KEY: usize = 64;

pub(super) fn find_blocks(text: &str, found: &mut Vec<Secret>) {
    for groups in BLOCK.regex().captures_iter(text.as_bytes()) {
        let Some(body) = groups.iter().skip(1).flatten().next() else { continue };
        let is_key = groups.get(3).is_none() && body.len() >= SHORTEST_KEY;
        let kind = if is_key { SecretKind::PrivateKey } else { SecretKind::Likely };
        found.push(Secret { bytes: body.range(), kind });
    }
}

/// A key's lines have no marks of their own, but PEM and OpenSSH wrap them at fixed widths.
pub(super) fn find_stray_lines(text: &str, found: &mut Vec<Secret>) {
    const WIDTHS: [usize; 2] = [64, 70];
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/');
    let bytes = text.as_bytes();
    let mut start = 0;
    // Looks at the far end of each window first, so ordinary text is passed in long strides.
    while let Some(window) = bytes.get(start..start + WIDTHS[0]) {
        if let Some(other) = window.iter().rposition(|byte| !is_base64(byte)) {
            start += other + 1;
            continue;
        }
        let length = bytes[start..].iter().take_while(|byte| is_base64(byte)).count();
        let in_patch = usize::from(window[0] == b'+');
        if (WIDTHS.contains(&length) || WIDTHS.contains(&(length - in_patch))) && is_mixed(window) {
            let sign = usize::from(!WIDTHS.contains(&length));
            found.push(Secret { bytes: start + sign..start + length, kind: SecretKind::Likely });
        }
        start += length;
    }
}

/// Tells random base64 from a commit id, a path or a long name.
fn is_mixed(window: &[u8]) -> bool {
    let count = |is: fn(&u8) -> bool| window.iter().filter(|byte| is(byte)).count();
    count(u8::is_ascii_uppercase) >= 14
        && count(u8::is_ascii_lowercase) >= 10
        && count(u8::is_ascii_digit) >= 1
}
