//! Reads a comment as findings, by the table of how each bot writes.

use std::collections::HashMap;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::bytes::{Captures, Regex, RegexBuilder};
use serde::Deserialize;

use crate::forge::{Comment, is_same_login};
use crate::model::{RepoPath, Reported, Severity, Span};

const TITLE_LENGTH: usize = 160;

static AUTHORS: LazyLock<Vec<Author>> = LazyLock::new(|| {
    let mut table: HashMap<String, _> =
        toml::from_str(include_str!("bots.toml")).expect("a test reads it");
    table.remove("author").unwrap_or_default()
});

/// Hidden comments, images, and the tags that bots lay out their text with.
static MARKUP: LazyLock<Pattern> = LazyLock::new(|| {
    let tags = "a|img|picture|source|div|p|sub|sup|h2|br|dl|dd|blockquote|strong";
    let source = format!(
        r"(?s)<!--.*?-->|\[!\[[^\]]*\]\([^)]*\)\]\([^)]*\)|!\[[^\]]*\]\([^)]*\)|</?({tags})( [^<>]*)?/?>|&nbsp;"
    );
    Pattern::try_from(source).expect("a test reads it")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Author {
    logins: Vec<String>,
    #[serde(default)]
    severities: Vec<(Severity, Pattern)>,
    title: Option<Pattern>,
    noise: Option<Pattern>,
    list: Option<List>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct List {
    /// A heading. Its group is looked up in `sections`, and other sections are passed over.
    section: Pattern,
    sections: HashMap<String, Severity>,
    /// A heading that names the file of the items below it.
    file: Option<Pattern>,
    /// The start of an item's first line.
    item: Pattern,
    place: Pattern,
    /// The first line after an item.
    end: Pattern,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(source: String) -> Result<Self, regex::Error> {
        RegexBuilder::new(&source).unicode(false).build().map(Self)
    }
}

impl Pattern {
    fn find<'a>(&self, text: &'a str) -> Option<Captures<'a>> {
        self.0.captures(text.as_bytes())
    }

    fn group(&self, text: &str) -> Option<String> {
        Some(String::from_utf8_lossy(self.find(text)?.get(1)?.as_bytes()).trim().into())
    }

    fn removed_from(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.0.replace_all(text.as_bytes(), &b""[..])).trim().into()
    }
}

pub fn is_bot(comment: &Comment) -> bool {
    comment.is_app || is_bots_login(&comment.author)
}

/// GitLab calls the users of its access tokens `project_7_bot_…`.
pub fn is_bots_login(login: &str) -> bool {
    let is_named_so =
        login.to_ascii_lowercase().split(['-', '_', '[', ']']).any(|word| word == "bot");
    is_named_so || Author::of(login).is_known()
}

impl Author {
    pub fn of(login: &str) -> &'static Self {
        let is_it = |it: &&Self| {
            it.logins.is_empty() || it.logins.iter().any(|it| is_same_login(it, login))
        };
        AUTHORS.iter().find(is_it).expect("the last entry is for everybody")
    }

    pub fn is_known(&self) -> bool {
        !self.logins.is_empty()
    }

    /// `None` if the text says nothing. `severity` holds unless the text names another.
    pub fn finding(&self, text: &str, severity: Severity) -> Option<Reported> {
        let text = text.trim().replace("\r\n", "\n");
        let named = self.severities.iter().find(|(_, pattern)| pattern.find(&text).is_some());
        let mut body = if self.is_known() {
            MARKUP.removed_from(&without_details(&text))
        } else {
            text.clone()
        };
        body = self.noise.iter().fold(body, |body, noise| noise.removed_from(&body));
        let title = match self
            .title
            .as_ref()
            .and_then(|it| Some((it.group(&body)?, it.find(&body)?.get(0)?.range())))
        {
            Some((title, range)) => {
                body = [body.get(..range.start)?, body.get(range.end..)?].concat().trim().into();
                title
            }
            None => first_sentence(&MARKUP.removed_from(&body))?,
        };
        if body == title {
            body.clear();
        }
        Some(Reported { body, ..Reported::new(title, named.map_or(severity, |it| it.0)) })
    }

    /// The findings that a review's body or a general comment lists.
    pub fn listed(&self, text: &str) -> Vec<Reported> {
        let Some(list) = &self.list else { return Vec::new() };
        let (mut severity, mut file, mut is_in_item) = (None, None, false);
        let mut items: Vec<(Severity, Option<String>, String)> = Vec::new();
        for line in
            text.lines().map(|it| it.strip_prefix("> ").or(it.strip_prefix('>')).unwrap_or(it))
        {
            if let Some(name) = list.section.group(line) {
                (severity, file, is_in_item) = (list.sections.get(&name).copied(), None, false);
            } else if let Some(path) = list.file.as_ref().and_then(|it| it.group(line)) {
                (file, is_in_item) = (Some(path), false);
            } else if let Some(severity) = severity.filter(|_| list.item.find(line).is_some()) {
                items.push((severity, file.clone(), line.into()));
                is_in_item = true;
            } else if list.end.find(line).is_some() {
                is_in_item = false;
            } else if let Some((.., text)) = items.last_mut().filter(|_| is_in_item) {
                text.extend(["\n", line]);
            }
        }
        let finding = |(severity, file, text): (Severity, Option<String>, String)| {
            let place = list.place.find(&text);
            let part = |name| Some(String::from_utf8_lossy(place.as_ref()?.name(name)?.as_bytes()));
            let [line, end] = ["line", "end"].map(|name| part(name)?.parse::<u32>().ok());
            let path = part("path")
                .map(|it| percent_encoding::percent_decode_str(&it).decode_utf8_lossy().into());
            let path = path.or(file).map(|it| RepoPath::from(it.as_str()));
            let span = line
                .filter(|&it| it > 0 && path.is_some())
                .map(|it| Span::lines(it, end.unwrap_or(it)));
            let said = list.item.removed_from(&text);
            Some(Reported {
                path,
                span,
                ..self.finding(said.trim_end_matches(['-', '\n']), severity)?
            })
        };
        items.into_iter().filter_map(finding).collect()
    }
}

/// Bots fold away their scripts and prompts. The blocks may be nested.
fn without_details(text: &str) -> String {
    let mut depth = 0_usize;
    let is_shown = |line: &&str| {
        depth += line.matches("<details").count();
        let is_shown = depth == 0;
        depth = depth.saturating_sub(line.matches("</details>").count());
        is_shown
    };
    text.lines().filter(is_shown).join("\n")
}

fn first_sentence(text: &str) -> Option<String> {
    let line = text.lines().map(str::trim).find(|it| !it.is_empty() && !it.starts_with('>'))?;
    if line.starts_with("```suggestion") {
        return Some("Suggested change".into());
    }
    let line = line.trim_start_matches(['#', ' ']).replace("**", "");
    let ends = line.match_indices(". ").chain(line.match_indices("? ")).map(|(at, _)| at + 1);
    // An abbreviation near the start ends no sentence.
    let sentence = &line[..ends.filter(|&at| at > 20).min().unwrap_or(line.len())];
    let kept = &sentence[..sentence.floor_char_boundary(TITLE_LENGTH)];
    (!kept.is_empty()).then(|| if kept == sentence { kept.into() } else { format!("{kept}…") })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_bots_severity_and_title_are_read() {
        for (login, text, expected) in [
            (
                "coderabbitai[bot]",
                "_⚠️ Potential issue_ | _🟠 Major_\n\n<details>\n**Script**\n<details>\n</details>\n</details>\n\n**Close the file.**\n\nIt leaks.\n<!-- id -->",
                "high|Close the file.|It leaks.",
            ),
            (
                "cursor",
                "### Close the file\n\n**High Severity**\n\n<!-- DESCRIPTION START -->\nIt leaks.\n<!-- DESCRIPTION END -->\n<!-- LOCATIONS START\na.py#L1-L2\nLOCATIONS END -->\n<p><a href=\"x\"><img alt=\"Fix\"></a></p>",
                "high|Close the file|It leaks.",
            ),
            (
                "chatgpt-codex-connector",
                "**<sub><sub>![P1 Badge](x)</sub></sub>  Close the file**\n\nIt leaks.\n\nUseful? React with a thumb.",
                "high|Close the file|It leaks.",
            ),
            (
                "greptile-apps",
                "<a href=\"#\"><img alt=\"P2\" src=\"x\"></a> **Close the file**\n\nIt leaks.",
                "medium|Close the file|It leaks.",
            ),
            (
                "gemini-code-assist",
                "![critical](x/critical.svg)\n\nClose the file",
                "critical|Close the file|",
            ),
            ("claude", "🟡 **Nit:** Close the file", "low|Close the file|"),
            ("ann", "nit: use a Vec<T> here", "low|nit: use a Vec<T> here|"),
            (
                "ann",
                "> quoted\r\n\r\nWhy is the file left open? It leaks.",
                "medium|Why is the file left open?|> quoted\n\nWhy is the file left open? It leaks.",
            ),
        ] {
            let found = Author::of(login).finding(text, Severity::Medium).unwrap();
            assert_eq!(format!("{}|{}|{}", found.severity, found.title, found.body), expected);
        }
        assert_eq!(Author::of("ann").finding(" <!-- hidden --> ", Severity::Medium), None);
    }

    #[test]
    fn findings_are_taken_from_a_reviews_body() {
        let rabbit = "**Actionable comments posted: 1**\n\
            > <details>\n> <summary>⚠️ Outside diff range comments (1)</summary><blockquote>\n\
            > <details>\n> <summary>src/a.py (1)</summary><blockquote>\n>\n\
            > `12-13`: _⚠️ Potential issue_ | _🔴 Critical_\n>\n> **Close the file.**\n> </blockquote></details>\n\
            <summary>🧹 Nitpick comments (2)</summary>\n<summary>b.py (2)</summary>\n\
            `3-3`: **Rename it.**\n\nIt misleads.\n\n---\n\n`c.py:9`\n**Minor** · **Style**\n\n**Sort them.**\n</blockquote></details>\n\
            <summary>🔇 Additional comments (1)</summary>\n<summary>b.py (1)</summary>\n`5-6`: **LGTM!**\n";
        let claude = format!(
            "### Code review\n\nFound 1 issue:\n\n1. The name is misspelt\n\nhttps://forge.invalid/a/b/blob/{}/a%20b.py#L7-L9\n\nGenerated with it",
            "a".repeat(40)
        );
        let found = [("coderabbitai", rabbit), ("claude", &claude), ("cursor", rabbit)]
            .into_iter()
            .flat_map(|(login, text)| Author::of(login).listed(text))
            .map(|it| {
                format!(
                    "{} {}:{} {} {}",
                    it.severity,
                    it.path.unwrap(),
                    it.span.unwrap().line,
                    it.title,
                    it.body
                )
            });
        let expected = [
            "critical src/a.py:12 Close the file. ",
            "low b.py:3 Rename it. It misleads.",
            "low c.py:9 Sort them. ",
            "medium a b.py:7 The name is misspelt ",
        ];
        assert_eq!(found.collect_vec(), expected);
    }
}
