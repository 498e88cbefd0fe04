//! The numbers that `-s` and `--scalars` give.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::arguments::{ProgramArguments, read_program};
use crate::arguments::{Setting, is_name};
use crate::formats::Number;

/// Those of `-s`, and those of the files that the program's texts mention and that no other flag names.
pub fn scalars(
    arguments: &ProgramArguments,
    texts: &[(String, String)],
    taken: &[&str],
) -> Result<Vec<(String, Number)>> {
    let scalar = |Setting { name, value }: &Setting<Number>| {
        Ok((name.clone().with_context(|| format!("-s {value} is not NAME=NUMBER"))?, *value))
    };
    let mut scalars = arguments.scalars.iter().map(scalar).collect::<Result<Vec<_>>>()?;
    let code = texts
        .iter()
        .flat_map(|(_, text)| text.split(['\n', '\r']))
        .flat_map(|line| line.split('#').next());
    let mut wanted =
        BTreeSet::from_iter(code.flat_map(|line| {
            line.split(|letter: char| letter != '_' && !letter.is_alphanumeric())
        }));
    wanted.retain(|name| !taken.contains(name) && scalars.iter().all(|(given, _)| given != name));

    let mut found = BTreeMap::<String, (Number, String)>::new();
    for path in &arguments.scalar_files {
        for (line, name, text) in
            assignments(path).with_context(|| format!("cannot read {}", path.display()))?
        {
            if !wanted.contains(&*name) {
                continue;
            }
            let place = format!("line {line} of {}", path.display());
            let number = Number::parse(&text)
                .with_context(|| format!("`{name}` is {text:?} in {place}, which is no number"))?;
            match found.get(&name) {
                Some((earlier, at))
                    if !earlier.marks(number) && earlier.to_f64() != number.to_f64() =>
                {
                    bail!(
                        "`{name}` is {earlier} in {at}, and {number} in {place}: choose with -s {name}=NUMBER"
                    )
                }
                _ => found.insert(name, (number, place)),
            };
        }
    }
    scalars.extend(found.into_iter().map(|(name, (number, _))| (name, number)));
    Ok(scalars)
}

/// The number, the name and the value of each line that has those.
fn assignments(path: &Path) -> Result<Vec<(usize, String, String)>> {
    let text = read_program(path)?.replace("\r\n", "\n");
    let assignment = |(line, number): (&str, usize)| {
        let (name, value) = line.split('#').next()?.split_once('=')?;
        let value = value.trim().trim_end_matches(';').trim_end().trim_matches('"');
        is_name(name.trim()).then(|| (number, name.trim().to_owned(), value.to_owned()))
    };
    let found = Vec::from_iter(text.split(['\n', '\r']).zip(1..).filter_map(assignment));
    ensure!(!found.is_empty(), "it has no line of the form `NAME = number`");
    Ok(found)
}
