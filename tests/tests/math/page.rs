//! The reference page's table follows from the table of operations and the recorded errors.

use std::fmt::Write;

use crate::record::recorded;

const PAGE: &str = include_str!("../../../docs/operations.md");
const HEADER: &str = "| operation | types | result | worst error, in ulps |\n|---|---|---|---|\n";

/// A role, a name, a class of types, the operands, and the lines that describe it.
type Row = (&'static str, &'static str, &'static str, &'static [&'static str], &'static str);

macro_rules! rows {
    ($($(#[doc = $doc:literal])* $role:ident $name:ident<T: $class:tt>($($operand:ident: $type:ty),*) -> $result:ty = $function:path;)*) => {
        &[$((stringify!($role), stringify!($name), stringify!($class), &[$(stringify!($operand)),*], concat!($($doc),*))),*]
    };
}
const ROWS: &[Row] = selp_kernels::operations!(rows);

pub fn has_short_body(name: &str) -> bool {
    ROWS.iter().any(|row| row.1.strip_suffix("_short") == Some(name))
}

fn types(class: &str) -> &'static str {
    match class {
        "Element" => "all",
        "Number" => "all but complex",
        "Ordered" => "integer, real",
        "Bitwise" => "condition, integer",
        "Integer" => "integer",
        "Field" => "real, complex",
        "Real" => "real",
        _ => panic!("the page has no words for the class {class}"),
    }
}

fn errors(name: &str) -> String {
    let known = ["f32", "f64", "cf32", "cf64"]
        .into_iter()
        .filter_map(|dtype| Some(format!("{dtype} {:.2}", recorded(name, dtype)?)));
    known.collect::<Vec<_>>().join(", ")
}

fn table() -> String {
    let mut table = String::from(HEADER);
    for &(role, name, class, operands, doc) in ROWS.iter().filter(|row| row.0 != "internal") {
        let call = match role {
            "function" | "cast" => format!("{name}({})", operands.join(", ")),
            _ => name.to_owned(),
        };
        let doc = doc.trim().trim_end_matches('.').replace('|', "\\|");
        writeln!(table, "| `{call}` | {} | {doc} | {} |", types(class), errors(name)).unwrap();
    }
    table
}

#[test]
fn the_reference_page_is_up_to_date() {
    let (before, rest) = PAGE.split_once(HEADER).expect("the page has the table's header");
    let after: String =
        rest.split_inclusive('\n').skip_while(|line| line.starts_with('|')).collect();
    let page = format!("{before}{}{after}", table());
    if std::env::var_os("SELP_WRITE_DOCS").is_some() {
        std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/operations.md"), page)
            .unwrap();
    } else {
        assert!(page == PAGE, "run `SELP_WRITE_DOCS=1 cargo test -p selp-tests --test math page`");
    }
}

#[test]
fn the_reference_page_gives_the_domain_of_every_short_body() {
    let (_, section) = PAGE.split_once("## Short bodies").expect("the page has the section");
    let rows = section.lines().skip_while(|line| !line.starts_with('|'));
    let table: String = rows.take_while(|line| line.starts_with('|')).collect();
    for &(_, name, ..) in ROWS.iter().filter(|row| row.0 != "internal") {
        assert_eq!(table.contains(&format!("`{name}`")), has_short_body(name), "{name}");
    }
}
