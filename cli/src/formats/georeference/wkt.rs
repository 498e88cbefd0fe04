//! A CRS as well-known text gives it, in ESRI's dialect or in either of OGC's.

use super::crs::{self, Crs, Fact};

/// `KEYWORD[values, and other nodes]`.
struct Node<'a> {
    keyword: &'a str,
    parent: Option<usize>,
    values: Vec<&'a str>,
}

/// The nodes in the order in which they open.
fn nodes(text: &str) -> Vec<Node<'_>> {
    let (mut nodes, mut open) = (Vec::<Node>::new(), None);
    let (mut start, mut is_quoted) = (0, false);
    for (index, mark) in text.match_indices(['"', '[', ']', ',']) {
        is_quoted ^= mark == "\"";
        if is_quoted || mark == "\"" {
            continue;
        }
        let word = text[start..index].trim().trim_matches('"');
        start = index + 1;
        if mark == "[" {
            nodes.push(Node { keyword: word, parent: open, values: Vec::new() });
            open = Some(nodes.len() - 1);
        } else if let Some(node) = open.map(|index| &mut nodes[index]) {
            node.values.push(word);
            open = if mark == "]" { node.parent } else { open };
        }
    }
    nodes
}

pub fn crs(text: &str) -> Crs {
    let nodes = nodes(text);
    let mut crs = Crs {
        code: text.strip_prefix("EPSG:").and_then(|code| code.parse().ok()),
        name: nodes.first().and_then(|root| root.values.first()).unwrap_or(&text).to_string(),
        wording: text.split_whitespace().collect(),
        ..Crs::default()
    };
    let is_horizontal =
        |node: &Node| ["PROJCS", "PROJCRS", "GEOGCS", "GEOGCRS"].contains(&node.keyword);
    let horizontal = nodes.iter().position(is_horizontal);
    for node in &nodes {
        // Where a CRS is bound to another, its own facts come first.
        let mut learn = |name: &str, fact: Option<Fact>| {
            if let Some(fact) = fact {
                crs.facts.entry(name.into()).or_insert(fact);
            }
        };
        let number = |text: &str| text.parse().ok().map(Fact::Number);
        let plain = |name: &str| name.to_lowercase().replace('_', " ");
        match (node.keyword, &node.values[..]) {
            ("PROJCS" | "PROJCRS", _) => learn(crs::KIND, Some(Fact::Word("projected"))),
            ("GEOGCS" | "GEOGCRS", _) => learn(crs::KIND, Some(Fact::Word("geographic"))),
            ("PROJECTION" | "METHOD", [name, ..]) => {
                learn(crs::PROJECTION, crs::projection_by_name(&plain(name)).map(Fact::Word));
            }
            ("SPHEROID" | "ELLIPSOID", [_, axis, flattening, ..]) => {
                learn(crs::SEMI_MAJOR_AXIS, number(axis));
                learn(crs::INVERSE_FLATTENING, number(flattening));
            }
            ("PARAMETER", [name, value, ..]) => learn(&plain(name), number(value)),
            ("AUTHORITY" | "ID", ["EPSG", code, ..]) if node.parent == horizontal => {
                crs.code = code.parse().ok();
            }
            _ => {}
        }
    }
    crs
}
