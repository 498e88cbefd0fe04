//! Programs that were stored with the first release still give what it gave.
//!
//! Beside each program in `released` is what `selp text` at commit `88bea81` printed for each of
//! its names. Those files are never written anew.

mod common;

use common::Folder;

macro_rules! stored {
    ($name:expr) => {
        include_str!(concat!("released/", $name))
    };
}

fn check(program: &str, printed: &str) {
    let folder = Folder::new();
    folder.write("stored.selp", program);
    folder.write("a.csv", stored!("a.csv"));
    folder.write("b.csv", stored!("b.csv"));
    folder.write("table.csv", stored!("table.csv"));
    let names = printed.lines().map(|line| line.split_once(' ').unwrap().0);
    let flags = "-f stored.selp -i a=a.csv -i b=b.csv --table table=table.csv --precision f32";
    let line_of =
        |name| format!("{name} {}", folder.run(&format!("text {flags} -e {name}")).stdout);
    assert!(!printed.is_empty());
    for (found, expected) in names.map(line_of).zip(printed.lines()) {
        assert_eq!(found.trim_end(), expected);
    }
}

#[test]
fn each_function_gives_the_same_values() {
    check(stored!("functions.selp"), stored!("functions.txt"));
}

#[test]
fn operators_group_as_they_did() {
    check(stored!("operators.selp"), stored!("operators.txt"));
}

#[test]
fn no_name_has_become_reserved() {
    check(stored!("names.selp"), stored!("names.txt"));
}
