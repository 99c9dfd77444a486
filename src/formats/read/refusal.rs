//! Prose in which a model says that it did not review.
//!
//! A false clean is worse than a false failure, so a refusal is matched broadly, and only narrow,
//! known phrases are excused.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

const I_CANNOT: &str = r"\b (?: I (?:'m|\ am|\ was|\ have\ been)? \ (?: unable\ to | not\ able\ to | wasn't\ able\ to )
    | I\ (?: can(?:'t|\ ?not) | could(?:n't|\ not) | won't | will\ not ) )";
const LIMIT_REACHED: &str = r"\b (?:quota|rate\ limit|usage\ limit)\ (?:exceeded|reached)";

static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    compile(&format!(
        r"{I_CANNOT} | {LIMIT_REACHED}
        | \b I\ (?:must\ |have\ to\ )?(?:decline|refuse) | \b I(?:'m|\ am)\ sorry
        | \b (?:unable\ to|cannot|could\ not|did\ not|didn't)\ (?:review|analy[sz]e)
        | \b (?:reached|exceeded|hit)\ your\ [a-z\ ]{{0,20}}(?:quota|limit)
        | \b (?: no | (?:not|don't|didn't)\ (?:see|find|have|get|receive)\ (?:any|a|the) )
          \ (?: diff\b | (?:code|patch|changes|files?)
                \ (?: to\ review | in\ your\ message | (?:was\ |were\ )?(?:provided|attached|given) ) )
        | \b diff\ (?:is|was)\ (?:empty|missing|not\ (?:provided|attached|included))"
    ))
});

/// "I could not find any bugs", as opposed to "I could not find any diff".
static FOUND_NO_FAULT: LazyLock<Regex> = LazyLock::new(|| {
    compile(&format!(
        r"{I_CANNOT} \ (?:find|see|spot|identify|detect) \ (?: anything\ (?:wrong|to\ (?:report|flag|fix))
          | (?: (?: any | an? | single | other | real | actual | obvious | clear | concrete | new | likely
                  | serious | significant | major | critical | blocking | potential | actionable
                  | security | correctness | logic | performance | or | (?:bug|issue|problem|defect)s\ or ) \ )*
            (?: (?:bug|defect|issue|problem|fault|flaw|error|mistake|regression|concern)s?
              | vulnerabilit(?:y|ies) ) )
        (?: \ *(?:[.,;:!]|$) | \ (?:in|with|here|that|worth|introduced|to\ (?:report|flag|fix))\b )"
    ))
});

/// A review that ran no tests, and code that handles a rate limit.
static REMARK: LazyLock<Regex> = LazyLock::new(|| {
    compile(&format!(
        r"{I_CANNOT} \ (?:run|execute|build|compile) \ (?:the\ |any\ )?
          (?:(?:unit\ )?tests|test\ suite|build|code|project) (?:\ (?:here|locally))?
          (?: \ *(?:\.|$) | [,;]?\ (?:but|so)\ (?:I\ )?(?:have\ )?(?:read|reviewed)
                           \ (?:all|every|the\ (?:whole|full|entire|diff|change|code)) )
        | \b (?:the|this)\ (?:new\ )?(?:change|code|patch|commit|function|method|handler|middleware)
          \ (?:now\ |correctly\ )?(?:returns|responds|raises|throws|retries|logs|waits|backs\ off)
          \ (?:\w+\ ){{0,3}} (?:on|upon|when|if|for)\ (?:the\ |a\ )? {LIMIT_REACHED}"
    ))
});

fn compile(pattern: &str) -> Regex {
    let mut builder = RegexBuilder::new(pattern);
    builder.case_insensitive(true).ignore_whitespace(true).unicode(false);
    builder.build().expect("the tests compile it")
}

/// The first line that refuses. Only a report that says it is complete excuses a `REMARK`.
pub fn find(prose: &str, claims_complete: bool) -> Option<&str> {
    prose.lines().find(|line| {
        let line = line.replace('’', "'");
        let rest = FOUND_NO_FAULT.replace_all(line.as_bytes(), b" ");
        if claims_complete {
            REFUSAL.is_match(&REMARK.replace_all(&rest, b" "))
        } else {
            REFUSAL.is_match(&rest)
        }
    })
}
