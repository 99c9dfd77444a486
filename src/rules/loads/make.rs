//! Which recipes of a Makefile a call of `make` runs.

use std::collections::BTreeMap;

/// Lines that may add rules, or change how they are read.
const DIRECTIVES: &[&str] =
    &["include ", "-include ", "sinclude ", "define ", ".DEFAULT_GOAL", ".RECIPEPREFIX"];

#[derive(Default)]
struct Rule<'a> {
    prerequisites: Vec<&'a str>,
    recipe: Vec<&'a str>,
}

/// The recipes of the targets among `arguments`, or of the first, and of their prerequisites.
/// `None` if reading alone cannot tell.
pub fn recipes(makefile: &str, arguments: &[String]) -> Option<String> {
    let text = makefile.replace("\\\n", " ").replace("$(MAKE)", "make").replace("${MAKE}", "make");
    let (mut rules, first) = rules(&text)?;
    let goals = arguments.iter().filter(|it| !it.starts_with('-') && !it.contains('='));
    let mut waiting: Vec<_> = goals.map(String::as_str).collect();
    if waiting.is_empty() {
        waiting.extend(first);
    }
    if !waiting.iter().all(|goal| rules.contains_key(goal)) {
        return None;
    }
    // A pattern, a suffix rule or a computed name may stand for any prerequisite.
    waiting.extend(rules.keys().filter(|it| !is_plain(it) && **it != ".PHONY"));
    let mut lines = Vec::new();
    while let Some(target) = waiting.pop() {
        let Rule { prerequisites, recipe } = rules.remove(target).unwrap_or_default();
        if prerequisites.iter().any(|it| it.contains('$')) {
            return None;
        }
        waiting.extend(prerequisites);
        lines.extend(recipe);
    }
    Some(lines.join("\n"))
}

/// The rules by target, and the default target.
fn rules(text: &str) -> Option<(BTreeMap<&str, Rule<'_>>, Option<&str>)> {
    let (mut rules, mut first, mut targets) = (BTreeMap::<_, Rule>::new(), None, Vec::new());
    for line in text.lines().filter(|line| !line.trim_start().starts_with('#')) {
        if DIRECTIVES.iter().any(|it| line.trim_start().starts_with(it)) {
            return None;
        }
        let (prerequisites, recipe) = match line.split_once(':') {
            _ if line.starts_with('\t') => ("", line),
            Some((names, rest)) if !names.contains('=') && !rest.starts_with('=') => {
                targets = names.split_whitespace().collect();
                first = first.or(targets.iter().copied().find(|it| is_plain(it)));
                let rest = rest.trim_start_matches(':');
                rest.split_once(';').unwrap_or((rest, ""))
            }
            _ => continue,
        };
        for &target in &targets {
            let rule = rules.entry(target).or_default();
            let names = prerequisites.split_whitespace().take_while(|it| !it.starts_with('#'));
            rule.prerequisites.extend(names);
            rule.recipe.push(recipe);
        }
    }
    Some((rules, first))
}

fn is_plain(target: &str) -> bool {
    !target.starts_with('.') && !target.contains(['%', '$'])
}
