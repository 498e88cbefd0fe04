//! Headers, indices and comments of tables: none is taken for data, or dropped, without a word.

mod common;

use common::Folder;

/// What `selp text` prints for `in.csv` with this after its name, and what it notes.
#[track_caller]
fn read(file: &str, rest: &str) -> (String, String) {
    let folder = Folder::new();
    folder.write("in.csv", file);
    let printed = folder.run(&format!("text in.csv{rest}"));
    let notes = printed.stderr.lines().filter(|line| line.starts_with("note"));
    (printed.stdout, notes.collect())
}

/// Each case is a file, what follows its name, its values, and its note, if it has one.
#[track_caller]
fn check(cases: &[(&str, &str, &str, &str)]) {
    for &(file, rest, values, note) in cases {
        let (printed, notes) = read(file, rest);
        assert_eq!(printed, values, "{file:?}{rest}");
        assert!(notes.contains(note) && notes.is_empty() == note.is_empty(), "{file:?}: {notes}");
    }
}

#[test]
fn an_index_is_left_out() {
    check(&[
        (",a\n0,1.5\n2,2.5\n900,3.5\n", "", "1.5\n2.5\n3.5\n", "column 1 has no heading"),
        (",a,b\n# sorted\n0.5,1,2\nnext,3,4\n", "", "1,2\n3,4\n", "column 1 has no heading"),
        (",a\nnorth,1\nsouth,2\n", "", "1\n2\n", "column 1 holds text"),
        (",0\n7,1\n9,2\n", "", "1\n2\n", "line 1 has numbers, and is taken as a header"),
        ("\"V1\" \"V2\"\n\"1\" 10 20\n\"2\" 30 40\n", "", "10,20\n30,40\n", "numbers the rows"),
        ("\"V1\"\n\"4\" 10\n\"9\" 30\n", "", "10\n30\n", "column 1 has no heading"),
        ("\"V1\"\n\"Fiat 128\" 10\n\"Volvo\" 30\n", "", "10\n30\n", "column 1 holds text"),
        ("V1 V2\n4 10 20\n9 30 40\n", "", "4,10,20\n9,30,40\n", "--header 1 leaves it out"),
        ("V1 V2\n4 10 20\n9 30 40\n", " --header 1", "10,20\n30,40\n", "column 1"),
        // The empty cell is the first column's unit, not its heading.
        ("id,depth,width\n,m,m\n7,1,2\n", "", "7,1,2\n", "values start on line 3"),
    ]);
}

#[test]
fn a_row_that_may_be_a_header_gets_a_note_and_a_flag_settles_it() {
    let (numbered, doubt) = ("0,1,2\n5,6,7\n", "--header 1 or --header none");
    check(&[
        (numbered, "", numbered, doubt),
        (numbered, " --header none", numbered, ""),
        (numbered, " --header x=1", "5,6,7\n", ""),
        ("1,2,3\n5,6,7\n", "", "1,2,3\n5,6,7\n", ""),
        ("0\n1.5\n", "", "0.0\n1.5\n", doubt),
        ("2019,2020\n5,6\n", "", "2019,2020\n5,6\n", doubt),
        ("country,2019,2020\nw,1.5,2\n", "", "1.5,2.0\n", doubt),
        ("place,crop,crop\nw,2019,2020\nx,5,6\n", "", "2019,2020\n5,6\n", "--header 2 or"),
        ("site,a,b\nw,2019,2020\n", "", "2019,2020\n", "column 1 holds text"),
        ("north,1,2\nsouth,3,4\n", " --header none", "1,2\n3,4\n", "column 1 holds text"),
        ("1,2\n\n450,550,650\n5,6,7\n", " --header 3", "5,6,7\n", ""),
    ]);
    let folder = Folder::new();
    folder.write("in.csv", "\n1,2\n");
    folder.fails("text in.csv --header 1", &["line 1 has no headings"]);
    folder.fails("text in.csv --header 0", &["counted from 1"]);
    folder.fails("text in.csv --header b=2", &["`b`"]);
}

#[test]
fn a_row_that_begins_with_a_hash_does_not_vanish() {
    let folder = Folder::new();
    for error in ["#NAME?", "#NULL!", "#SPILL!", "#WERT!", "#¡VALOR!", "#NV"] {
        folder.write("in.csv", format!("a,b\n1,2\n{error},400\n5,6\n"));
        folder.fails("text in.csv", &["line 3", error]);
    }
    check(&[
        ("a,b\n#12,400\n5,6\n", "", "5,6\n", "line 2 begins with #"),
        ("1,2\n####,4\n#5,6\n7,8\n", "", "1,2\n7,8\n", "2 lines begin with #"),
        ("# made by hand\n1,2\n# a remark\n7,8\n", "", "1,2\n7,8\n", ""),
    ]);
}

#[test]
fn true_and_false_make_a_grid_of_conditions() {
    let folder = Folder::new();
    for file in [
        "a,b\nTrue,False\nTrue,True\n",
        "TRUE\tFALSE\nTRUE\tTRUE\n",
        ",a,b\n0,True,False\n1,True,True\n",
    ] {
        folder.write("in.csv", file);
        folder.run("eval -i a=in.csv -e a -o out.npy");
        assert_eq!(folder.load::<u8>("out.npy"), (vec![2, 2], vec![1, 0, 1, 1]), "{file:?}");
    }
    check(&[("a,b\n5,True\n6,False\n", "", "5\n6\n", "column 2 holds text")]);
    folder.write("in.csv", "a\n5\nTrue\n");
    folder.fails("text in.csv", &["line 3", "True"]);
}

#[test]
fn a_heading_picks_a_column() {
    let file = "Survey\nsite,Depth,code,2019,a:b,wet\nnorth,1.5,7,3,5,True\nsouth,,x,4,6,False\n";
    for (rest, values) in [
        (":Depth", "1.5\n\n"),
        (":depth", "1.5\n\n"),
        (":=2019", "3\n4\n"),
        (":a:b", "5\n6\n"),
        (":wet", "1\n0\n"),
    ] {
        assert_eq!(read(file, rest).0, values, "{rest}");
    }
    check(&[
        ("a;b\nm;s\n1,5;2,000\n", ":b", "2.0\n", "line 2 is taken as units"),
        ("\"a\" \"b\"\n\"1\" 10 20\n", ":a", "10\n", ""),
    ]);

    let folder = Folder::new();
    folder.write("in.csv", file);
    folder.run(
        "eval -i a=in.csv:=2019 -i b=in.csv:a:b --table t=in.csv:a:b -e a*b+lookup(t,1) -o o.csv",
    );
    assert_eq!(folder.read_text("o.csv"), "21.0\n30.0\n");
    folder.fails("text in.csv:height", &["\"height\"", "site, Depth, code"]);
    folder.fails("text in.csv:2019", &["in.csv:=2019"]);
    folder.fails("text in.csv:code", &["line 4", "\"x\""]);
    folder.fails("text absent.csv:code", &["cannot read absent.csv:", "No such file"]);
    folder.save("a.npy", &[1], &[1u8]);
    folder.fails("text a.npy:code", &["no table"]);
    folder.write("in.csv", "depth\n1,5\n");
    folder.fails("text in.csv:depth", &["line 1", "1 heading"]);
}

#[test]
fn bodies_from_pandas_and_r_lose_their_header_and_index() {
    let folder = Folder::new();
    for (file, flags, note) in [
        (",0,1,2,3\n0,0.0,0.0,0.0,8.0\n1,0.0,0.0,2.0,1.0\n", "", "both are left out"),
        ("0,1,2,3\n0,0,0,8\n0,0,2,1\n", "--header 1", ""),
        ("\"x\" \"y\" \"z\" \"m\"\n\"1\" 0 0 0 8\n\"2\" 0 0 2 1\n", "", ""),
        ("0,0,0,8\n#1,1,1,1\n0,0,2,1\n", "", "line 2 begins with #"),
    ] {
        folder.write("in.csv", file);
        assert!(folder.run(&format!("nbody in.csv -o out.csv {flags}")).stderr.contains(note));
        assert_eq!(folder.read_text("out.csv"), "-0.5\n-4.0\n", "{file:?}");
    }
    folder.write("in.csv", "0,1,2,3\n0,0,0,8\n");
    assert!(folder.run("nbody in.csv -o out.csv").stderr.contains("may be a header"));
}

#[test]
fn repeated_notes_are_counted() {
    let (values, notes) = read(&format!("1,2{}\n", ",".repeat(16_000)), "");
    assert_eq!(values, "1,2\n");
    assert!(notes.contains("16000 columns are empty") && notes.len() < 200, "{notes}");
}
