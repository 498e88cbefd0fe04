//! The embedded bodies, by name.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::cuda::ptx;

/// The module as `cargo xtask build-ptx` writes it: items parted by blank lines.
pub(super) struct Bodies {
    code: FxHashMap<&'static str, &'static str>,
    /// Each constant table's name and definition.
    tables: Vec<(&'static str, &'static str)>,
}

pub(super) static BODIES: LazyLock<Bodies> = LazyLock::new(|| {
    let mut bodies = Bodies { code: FxHashMap::default(), tables: Vec::new() };
    for item in ptx!("bodies").text.split("\n\n") {
        if let Some((name, rest)) =
            item.split_once(".entry body_").and_then(|(_, rest)| rest.split_once('('))
        {
            bodies.code.extend(rest.find('{').map(|start| (name, &rest[start..])));
        } else if let Some(start) = item.find("table_") {
            bodies.tables.extend(item[start..].split(['[', ' ']).next().map(|name| (name, item)));
        }
    }
    bodies
});

impl Bodies {
    /// A body's scope, from its `{` to its `}`.
    pub fn get(&self, name: &str) -> Option<&'static str> {
        self.code.get(name).copied()
    }

    /// The definitions of the tables that `code` names, and `module` does not have.
    pub fn tables_for<'a>(
        &'a self,
        code: &'a str,
        module: &'a str,
    ) -> impl Iterator<Item = &'static str> {
        let is_needed = |name| code.contains(name) && !module.contains(name);
        self.tables
            .iter()
            .filter(move |&&(name, _)| is_needed(name))
            .map(|&(_, definition)| definition)
    }
}

#[test]
fn every_operation_has_a_body() {
    for operation in crate::graph::operations::table::ALL.iter().flat_map(|row| row.operations) {
        let name = format!("{}_{}", operation.op.row().name, operation.key);
        assert!(BODIES.get(&name).is_some(), "{name}: run `cargo xtask build-ptx`");
    }
}
