//! `api/command-line.txt` follows from the definition of the flags, so that no break passes unseen.

use std::path::Path;

use clap::{Arg, ArgAction, Command, CommandFactory};

use super::{CommandLine, VARIABLES};

const HEAD: &str = "\
# What scripts may rely on. A release may add to this, but neither removes nor changes anything.
# Written by `SELP_WRITE_DOCS=1 cargo test -p selp-cli --bin selp listing`.
";

/// `--name`, or the value's name where there is no flag.
fn name(argument: &Arg) -> String {
    argument.get_long().map_or_else(|| argument.to_string(), |long| format!("--{long}"))
}

fn sorted(names: impl IntoIterator<Item = String>) -> String {
    let mut names: Vec<_> = names.into_iter().collect();
    names.sort();
    names.join(" ")
}

/// One line for each fact, so that an addition changes no line that is there.
fn facts(command: &Command, argument: &Arg) -> Vec<String> {
    let mut facts = vec![String::new()];
    let shorts = argument
        .get_short()
        .into_iter()
        .chain(argument.get_all_short_aliases().unwrap_or_default());
    facts.extend(shorts.map(|short| format!("is also -{short}")));
    let longs = argument.get_all_aliases().unwrap_or_default();
    facts.extend(longs.iter().map(|long| format!("is also --{long}")));
    if let Some(names) = argument.get_value_names().filter(|_| argument.get_action().takes_values())
    {
        facts.extend(argument.get_long().map(|_| format!("takes {}", names.join(" "))));
        facts.extend(
            argument.get_value_delimiter().map(|mark| format!("is a list parted by {mark}")),
        );
        let defaults = argument.get_default_values().iter();
        facts.extend(defaults.map(|value| format!("defaults to {}", value.display())));
        for value in argument.get_possible_values() {
            facts.extend(value.get_name_and_aliases().map(|word| format!("accepts {word}")));
        }
    }
    facts.extend(argument.get_env().map(|variable| format!("reads {}", variable.display())));
    let traits = [
        (argument.is_required_set(), "is required"),
        (argument.is_global_set(), "works in every command"),
        (argument.is_allow_hyphen_values_set(), "may have a value that starts with -"),
        (matches!(argument.get_action(), ArgAction::Append), "may be repeated"),
    ];
    facts.extend(traits.iter().filter(|(holds, _)| *holds).map(|(_, fact)| fact.to_string()));
    let rivals = command.get_arg_conflicts_with(argument);
    facts.extend(rivals.into_iter().map(|rival| format!("excludes {}", name(rival))));
    facts
}

fn list(command: &Command, path: &str, lines: &mut Vec<String>) {
    lines.extend([String::new(), path.into()]);
    lines.extend(command.get_all_aliases().map(|alias| format!("{path} is also {alias}")));
    let mut arguments: Vec<_> = command.get_arguments().collect();
    arguments.retain(|argument| {
        path == "selp" || !argument.is_global_set() && argument.get_id() != "help"
    });
    arguments.sort_by_key(|argument| (argument.get_long(), argument.get_index()));
    for &argument in &arguments {
        let line = |fact| format!("{path} {} {fact}", name(argument)).trim_end().into();
        lines.extend(facts(command, argument).into_iter().map(line));
    }
    for group in command.get_groups().filter(|group| group.is_required_set()) {
        let members =
            arguments.iter().filter(|argument| group.get_args().any(|id| id == argument.get_id()));
        lines.push(format!("{path} needs one of {}", sorted(members.map(|member| name(member)))));
    }
    let mut commands: Vec<_> =
        command.get_subcommands().filter(|_| command.get_name() != "help").collect();
    commands.sort_by_key(|command| command.get_name());
    for command in commands {
        list(command, &format!("{path} {}", command.get_name()), lines);
    }
}

fn listing() -> String {
    let (mut command, mut lines) = (CommandLine::command(), Vec::new());
    command.build();
    list(&command, "selp", &mut lines);
    lines.push(String::new());
    lines.extend(VARIABLES.map(|(name, _)| format!("selp reads {name}")));
    format!("{HEAD}{}\n", lines.join("\n"))
}

#[test]
fn the_listing_is_up_to_date() {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (path, listing) = (package.join("../api/command-line.txt"), listing());
    if std::env::var_os("SELP_WRITE_DOCS").is_some() {
        return std::fs::write(path, listing).unwrap();
    }
    // Only a package that cargo has packed has this file, and it has left the listing behind.
    if package.join("Cargo.toml.orig").exists() {
        return;
    }
    let kept = std::fs::read_to_string(path).unwrap();
    let only_in = |one: &str, other: &str| -> Vec<String> {
        one.lines().filter(|&line| other.lines().all(|it| it != line)).map(Into::into).collect()
    };
    assert!(
        kept.lines().eq(listing.lines()),
        "gone, which breaks scripts: {:#?}\nnew: {:#?}\nThe head of api/command-line.txt says how to write it again.",
        only_in(&kept, &listing),
        only_in(&listing, &kept),
    );
}
