//! `--scalars`, and `-q`.

mod common;

use common::Folder;

#[test]
fn a_file_gives_the_scalars_that_the_program_names() {
    let folder = Folder::new();
    let lines = [
        "\u{feff}GROUP = A",
        "  gain = 2.5E0 # a remark",
        "bias=\"-1\";",
        "DATE = 2016-02-09",
        "twice = 1",
        "twice = 2",
        "END",
    ];
    for end in ["\n", "\r\n", "\r"] {
        folder.write("m.txt", lines.join(end));
        let printed = folder.run("eval -q --scalars m.txt -e gain*2+bias");
        assert_eq!((&*printed.stdout, &*printed.stderr), ("4.0\n", ""));
    }
    assert_eq!(folder.run("eval --scalars m.txt -s twice=3 -e twice").stdout, "3\n");
    folder.fails("eval --scalars m.txt -e twice", &["line 5 of m.txt", "line 6", "-s twice="]);
    folder.fails("eval --scalars m.txt -e DATE", &["2016-02-09", "no number"]);
    folder.write("m.txt", "gain: 2");
    folder.fails("eval --scalars m.txt -e gain", &["m.txt", "NAME = number"]);
}

#[test]
fn quiet_keeps_the_warnings() {
    let printed = Folder::new().run("eval -q -s k=1 -e 2");
    assert_eq!(printed.stderr, "warning: `k` is never used\n");
}
