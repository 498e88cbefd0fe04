//! Which input's own values a statement gives, so that a file can keep what they mean.

use rustc_hash::FxHashMap;

use super::Program;
use super::loops::assigned;
use super::parser::{Item, ItemKind};

/// A statement's value, or one part of its `stack`.
#[derive(Clone, Default)]
pub struct Origin {
    /// The name that a part has in the `stack`.
    pub name: Option<String>,
    /// The name from outside the program among whose values it only selects, if there is one.
    pub input: Option<String>,
    /// Whether a value may have come from another place on the input's first axis.
    pub is_moved: bool,
    is_nodata: bool,
}

/// Where a statement's values come from.
#[derive(Clone, Default)]
pub struct Origins {
    /// All of them.
    pub whole: Origin,
    /// Each part, if it is a `stack`.
    pub parts: Option<Vec<Origin>>,
}

impl Origin {
    /// That of a choice between the two.
    fn or(&self, other: &Self) -> Self {
        match (self.is_nodata, other.is_nodata) {
            (true, _) => Self { name: None, ..other.clone() },
            (_, true) => Self { name: None, ..self.clone() },
            _ => Self {
                input: self.input.clone().filter(|_| self.input == other.input),
                is_moved: self.is_moved || other.is_moved,
                ..Self::default()
            },
        }
    }
}

impl Origins {
    fn of(whole: Origin) -> Self {
        Self { whole: Origin { name: None, ..whole }, parts: None }
    }

    fn or(&self, other: &Self) -> Self {
        let masked =
            [(self, other), (other, self)].into_iter().find(|(_, mask)| mask.whole.is_nodata);
        Self {
            whole: self.whole.or(&other.whole),
            parts: masked.and_then(|(own, _)| own.parts.clone()),
        }
    }
}

/// Those of the last statement that assigns `name`, or else of the last of all.
pub fn origins(program: &Program, name: Option<&str>) -> Origins {
    let (text, mut known, mut last) =
        (&program.sources.text, FxHashMap::<&str, Origins>::default(), Origins::default());
    for statement in &program.statements {
        let mut carried = Vec::new();
        statement.repeat.iter().for_each(|looped| assigned(text, &looped.body, &mut carried));

        known.extend(carried.into_iter().map(|name| (name, Origins::default())));
        last = traced(text, &statement.items, &known);
        known.extend(statement.name.clone().map(|name| (&text[name], last.clone())));
    }
    name.and_then(|name| known.remove(name)).unwrap_or(last)
}

fn traced(text: &str, items: &[Item], known: &FxHashMap<&str, Origins>) -> Origins {
    let mut stack = Vec::<Origins>::new();
    for Item { kind, span, .. } in items {
        let (word, mut operands) =
            (&text[span.clone()], stack.split_off(stack.len() - kind.operand_count()));
        if let ItemKind::Call { arguments, keywords } = kind {
            operands.truncate(arguments - keywords.len());
        }
        stack.push(match (kind, word, &operands[..]) {
            (ItemKind::Name, "nodata", _) => {
                Origins::of(Origin { is_nodata: true, ..Origin::default() })
            }
            (ItemKind::Name, ..) => {
                let outside =
                    || Origins::of(Origin { input: Some(word.into()), ..Origin::default() });
                let mut named = known.get(word).cloned().unwrap_or_else(outside);
                named.whole.name = Some(word.into());
                named
            }
            (ItemKind::Select, _, [_, a, b])
            | (ItemKind::Call { .. }, "where" | "select", [_, a, b])
            | (
                ItemKind::Call { .. },
                "fill" | "min" | "max" | "nanmin" | "nanmax" | "minimum" | "maximum",
                [a, b],
            ) => a.or(b),
            (ItemKind::Call { .. }, "neighbor", [x, ..]) => x.or(x),
            (ItemKind::Call { .. }, "at" | "min" | "max" | "compress", [x, ..]) => {
                Origins::of(Origin { is_moved: true, ..x.whole.clone() })
            }
            (ItemKind::Call { .. }, "stack", [first, ..]) => {
                let whole =
                    operands.iter().fold(first.whole.clone(), |all, part| all.or(&part.whole));
                Origins {
                    whole: Origin { is_moved: true, ..whole },
                    parts: Some(operands.into_iter().map(|part| part.whole).collect()),
                }
            }
            _ => Origins::default(),
        });
    }
    stack.pop().unwrap_or_default()
}
