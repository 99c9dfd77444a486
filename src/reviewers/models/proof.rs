//! Tells whether a model read the start of its prompt. Some servers, Ollama among them, drop what
//! does not fit without a word, and the model then finds nothing wrong in what is left.

use super::{Answer, Fault};
use crate::formats;
use crate::model::{RunId, ShortHash};

/// This fits the 4,096 tokens that Ollama has by default, whatever the tokenizer.
const ALWAYS_FITS: usize = 8_000;
/// Code takes fewer bytes to a token than this.
const MOST_BYTES_PER_TOKEN: u64 = 5;
/// No usual context is shorter, so a smaller count of tokens says nothing about a cut.
const SHORTEST_CONTEXT: u64 = 1_000;

/// It stands once, at the very start of the prompt, and the answer has to repeat it.
pub fn mark(run: RunId) -> String {
    ShortHash::of([b"start", run.as_ref()]).short()
}

/// `None` if the model is known to have read all of the prompt.
pub fn cut(prompt: &str, mark: &str, answer: &Answer) -> Option<Fault> {
    let repeated = formats::repeated_mark(&answer.text).map(|it| it.contains(mark));
    let only = |tokens| Fault::prompt_cut(&format!("the server read only {tokens} tokens"));
    let unproven = Fault::prompt_cut("the answer does not repeat the mark at the prompt's start");
    let is_long = prompt.len() > ALWAYS_FITS;
    let tokens = match answer {
        // An agent's count takes in its own prompt and its tools.
        Answer { is_from_agent: true, .. } => {
            return (repeated == Some(false) && is_long).then_some(unproven);
        }
        Answer { input_tokens, .. } => input_tokens.unwrap_or(0),
    };
    // A server that drops the middle keeps the mark. Every word takes at least a token.
    let words = prompt.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty()).count();
    let is_enough = tokens.saturating_mul(MOST_BYTES_PER_TOKEN) >= prompt.len() as u64;
    let fills_a_context = (8..24).any(|power| tokens.abs_diff(1 << power) <= 8);
    match repeated {
        _ if (SHORTEST_CONTEXT..words as u64).contains(&tokens) => Some(only(tokens)),
        Some(true) => None,
        _ if fills_a_context || tokens >= SHORTEST_CONTEXT && !is_enough => Some(only(tokens)),
        None if is_enough => None,
        _ => is_long.then_some(unproven),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_the_mark_only_a_short_prompt_or_a_full_count_will_do() {
        for (bytes, repeated, input_tokens, is_cut) in [
            (20_000, Some("m1"), None, false),
            (20_000, Some("m1"), Some(4_096), false),
            (20_000, Some("m1"), Some(1_500), true),
            (20_000, Some("guess"), Some(6_000), true),
            (20_000, None, None, true),
            (20_000, None, Some(2_050), true),
            (20_000, None, Some(4_096), true),
            (20_000, None, Some(6_000), false),
            (4_000, None, None, false),
            (4_000, Some("guess"), Some(1_200), false),
            (4_000, None, Some(514), true),
        ] {
            let text = serde_json::json!({"mark": repeated}).to_string();
            let answer = Answer { text, input_tokens, is_from_agent: false };
            let fault = cut(&"long_name_1 ".repeat(bytes / 12).replace('_', "x"), "m1", &answer);
            assert_eq!(fault.is_some(), is_cut, "{bytes} {repeated:?} {input_tokens:?}");
        }
    }
}
