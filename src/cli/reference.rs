//! The manual's page on commands, from their help.

use std::collections::BTreeMap;

use clap::{Arg, Command, CommandFactory};
use itertools::Itertools;

use crate::reference::{assert_current, table};

const INTRODUCTION: &str = "# Commands

Every command works from a subfolder and without `init`, and explains itself with `-h`. Ids
abbreviate as git's do, down to four digits. `git review -V` prints the version.
[Scripts](../scripts.md) has the exit codes and the JSON.
";

#[test]
fn the_page_on_commands_is_current() {
    let mut root = super::Arguments::command().disable_help_subcommand(true);
    root.build();
    let global = root.get_arguments().filter(|it| it.is_global_set()).map(row);
    let mut page = format!("{INTRODUCTION}\n{}", table(&["For all", "Meaning"], global));
    let mut first_use = BTreeMap::new();
    for (name, command) in subcommands(&root) {
        page += &section(&name, command, &mut first_use);
    }
    assert_current("commands.md", &page);
}

fn subcommands(parent: &Command) -> Vec<(String, &Command)> {
    let mut all = Vec::new();
    for command in parent.get_subcommands().filter(|it| !it.is_hide_set()) {
        let name = command.get_name();
        all.push((name.to_owned(), command));
        all.extend(subcommands(command).into_iter().map(|(sub, it)| (format!("{name} {sub}"), it)));
    }
    all
}

/// An argument that an earlier command has too is named, and not explained again.
fn section(name: &str, command: &Command, first_use: &mut BTreeMap<[String; 2], String>) -> String {
    let is_own = |it: &&Arg| !it.is_global_set() && !it.is_hide_set() && it.get_id() != "help";
    let (mut rows, mut repeated) = (Vec::new(), BTreeMap::<String, Vec<String>>::new());
    for row in command.get_arguments().filter(is_own).map(row) {
        match first_use.entry(row.clone()).or_insert(name.into()) {
            first if first == name => rows.push(row),
            first => repeated.entry(first.clone()).or_default().push(row[0].clone()),
        }
    }
    rows.extend(repeated.into_iter().map(|(first, arguments)| {
        [arguments.join(", "), format!("As for [`{first}`](#{})", first.replace(' ', "-"))]
    }));
    let mut text = format!("\n## {name}\n\n{}.\n", command.get_about().unwrap());
    if !rows.is_empty() {
        text += &format!("\n{}", table(&["Argument", "Meaning"], rows));
    }
    text
}

fn row(argument: &Arg) -> [String; 2] {
    let written = argument.to_string().replace(['<', '>'], "");
    let short = argument.get_short().filter(|_| argument.get_long().is_some());
    let short = short.map(|letter| format!("`-{letter}`, ")).unwrap_or_default();
    let mut meaning =
        argument.get_help().unwrap_or_else(|| panic!("{written} needs a comment")).to_string();
    if argument.get_action().takes_values() {
        let values = argument.get_possible_values();
        if !values.is_empty() {
            meaning += &format!(": {}", values.iter().map(|it| it.get_name()).join(", "));
        }
        for default in argument.get_default_values().iter().filter(|it| !it.is_empty()) {
            meaning += &format!(" [default: {}]", default.display());
        }
    }
    let required = if argument.is_required_set() { " (required)" } else { "" };
    [format!("{short}`{written}`{required}"), meaning]
}
