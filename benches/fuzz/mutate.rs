//! Small random edits, most of which keep JSON well-formed so that they reach past its parser.

use fastrand::Rng;

const NUMBERS: &[&str] =
    &["0", "1", "-1", "255", "65536", "4294967295", "18446744073709551615", "1e99", "null"];
const PIECES: &[&str] = &[
    "",
    "\n",
    "\r",
    "\"",
    "'",
    "\\\\",
    "{",
    "}",
    "[",
    "]",
    "{0}",
    "{{",
    ":",
    ",",
    "=",
    "é",
    "😀",
    "\\u0000",
    "\u{feff}",
    "\u{202e}",
    "\u{200b}",
    "../",
    "/",
    "C:\\\\",
    "file://",
    "%",
    "%ff",
    "&#x0;",
    "<",
    "```json\n",
];

pub fn mutated(seeds: &[Vec<u8>], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = seeds[rng.usize(..seeds.len())].clone();
    for _ in 0..rng.usize(1..4) {
        let start = rng.usize(..=bytes.len());
        let end = bytes.len().min(start + rng.usize(..24));
        let piece = PIECES[rng.usize(..PIECES.len())].as_bytes();
        let (range, new) = match rng.u8(..8) {
            0 => (start..end, Vec::new()),
            1 => (start..start, vec![rng.u8(..)]),
            2 => (start..start, bytes[start..end].repeat(rng.usize(1..200))),
            3 => (start..start, excerpt(&seeds[rng.usize(..seeds.len())], rng)),
            4 => (start..start, piece.into()),
            5 => (run(&bytes, start, |byte| *byte != b'"'), piece.into()),
            _ => {
                (run(&bytes, start, u8::is_ascii_digit), NUMBERS[rng.usize(..NUMBERS.len())].into())
            }
        };
        bytes.splice(range, new);
    }
    bytes
}

fn excerpt(other: &[u8], rng: &mut Rng) -> Vec<u8> {
    other.iter().skip(rng.usize(..=other.len())).take(rng.usize(..80)).copied().collect()
}

/// The next stretch of bytes of one kind.
fn run(bytes: &[u8], from: usize, is: fn(&u8) -> bool) -> std::ops::Range<usize> {
    let start = from + bytes[from..].iter().take_while(|byte| !is(byte)).count();
    start..start + bytes[start..].iter().take_while(|byte| is(byte)).count()
}

pub fn secret_texts() -> Vec<Vec<u8>> {
    let mut rng = Rng::with_seed(0);
    let mut random = |length| (0..length).map(|_| rng.alphanumeric()).collect::<String>();
    let marker = |word| format!("-----{word} PRIVATE KEY-----\n");
    let texts = [
        format!("{}{}\n{}==\n{}", marker("BEGIN"), random(64), random(10), marker("END")),
        format!("  token = 'ghp_{}'\nurl = \"https://ann:{}@db\"\n", random(36), random(9)),
        format!("{{\"password\": \"é{}\", \"user\": \"admin\"}}\nPASSWORD=swordfish\n", random(4)),
        format!("{} a\né\n{}\nb\u{200b}c\n{} d\n", "<".repeat(7), "=".repeat(7), ">".repeat(7)),
    ];
    texts.map(String::into_bytes).into()
}
