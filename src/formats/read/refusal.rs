//! Prose in which a model says that it did not review.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

/// The group `harmless` tells "I could not find any bugs" from "I could not read the diff".
static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?xi)
        \b (?: I (?:'m|\ am|\ was|\ have\ been)? \ (?: unable\ to | not\ able\ to | wasn't\ able\ to )
             | I\ (?: can(?:'t|\ ?not) | could(?:n't|\ not) | won't | will\ not ) )
           (?<harmless> \ (?:find|see|spot|identify|detect)\ (?:any|a\b|fault|issues|problems|bugs|defects) )?
        | \b I\ (?:must\ |have\ to\ )?(?:decline|refuse) | \b I(?:'m|\ am)\ sorry
        | \b (?:unable\ to|cannot|could\ not|did\ not|didn't)\ (?:review|analy[sz]e)
        | \b (?:reached|exceeded|hit)\ your\ [a-z\ ]{0,20}(?:quota|limit)
        | \b (?:quota|rate\ limit|usage\ limit)\ (?:exceeded|reached)";
    RegexBuilder::new(pattern).unicode(false).build().expect("the tests compile it")
});

/// The first line that refuses.
pub fn find(prose: &str) -> Option<&str> {
    prose.lines().find(|line| {
        let line = line.replace('’', "'");
        REFUSAL.captures_iter(line.as_bytes()).any(|found| found.name("harmless").is_none())
    })
}
