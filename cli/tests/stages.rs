//! Programs of several passes: statistics in formulas, loops and selections.

mod common;

use common::{Folder, shared};

fn with_grid() -> Folder {
    let folder = Folder::new();
    folder.save("a.npy", &[50, 40], &Vec::from_iter((0..2000).map(|at| (at * 37 % 2000) as f32)));
    folder
}

#[test]
fn evapotranspiration_has_the_reference_values_in_any_pieces() {
    let Some(shared) = shared("evapotranspiration_has_the_reference_values") else { return };
    let (mut folder, flags) = (Folder::new(), common::evapotranspiration(&shared));
    let run = |folder: &Folder, more: &str| {
        folder.run(&format!(
            "eval {flags} --precision f64 -o et=et.npy -o hot=hot.npy -o cold=cold.npy {more}"
        ));
        (
            [folder.load::<i64>("hot.npy").1, folder.load("cold.npy").1].concat(),
            folder.load::<f64>("et.npy").1,
        )
    };
    let (anchors, et) = run(&folder, "");
    assert_eq!(anchors, [20595, 9791]);
    let [least, greatest] =
        [f64::min, f64::max].map(|pick| et.iter().copied().reduce(pick).unwrap());
    let mean = et.iter().sum::<f64>() / et.len() as f64;
    assert!(least == 0.0 && (greatest - 7.186367069520886).abs() < 1e-11, "{least} {greatest}");
    assert!((mean - 3.9234411414091057).abs() < 1e-11, "{mean}");

    folder.set_piece_bytes(100_000);
    for memory in ["--memory 0", "--memory 500k", ""] {
        assert!(run(&folder, memory) == (anchors.clone(), et.clone()), "{memory}");
    }
}

#[test]
fn a_result_of_one_value_is_printed() {
    let mut folder = with_grid();
    folder.set_piece_bytes(1000);
    for (program, value) in [
        ("median(a)", "999.5"),
        ("count(a>mean(a)+std(a))", "423"),
        ("at(-a,argmax(a))", "-1999.0"),
        ("max(a,where=a<0)", "nodata"),
    ] {
        assert_eq!(folder.run(&format!("eval -i a=a.npy -e {program}")).stdout.trim(), value);
    }
    folder.fails("eval -i a=a.npy -e sum(a,axis=0)", &["add -o PATH"]);
}

#[test]
fn a_selection_is_written_with_its_own_length() {
    let mut folder = with_grid();
    folder.set_piece_bytes(1000);
    let program = "top=a>max(a)-3;kept=compress(a,top);places=nonzero(top);none=nonzero(a<0)";
    folder.run(&format!(
        "eval -i a=a.npy -e {program} -o kept=kept.npy -o places=places.csv -o none=none.npy"
    ));
    assert_eq!(folder.load::<f32>("kept.npy"), (vec![3], vec![1998.0, 1999.0, 1997.0]));
    assert_eq!(folder.read_text("places.csv"), "54\n1027\n1081\n");
    assert_eq!(folder.load::<i64>("none.npy").0, [0]);
    folder.fails("stats -i a=a.npy -e compress(a,a>3)", &["depends on the data"]);
}

#[test]
fn an_explanation_counts_the_passes_and_writes_nothing() {
    let folder = with_grid();
    let printed =
        folder.run("eval -i a=a.npy -e '(a - mean(a)) / std(a)' -o z.npy --explain").stdout;
    let lines = [
        "pass 1  `mean(a)`, `std(a)`; reads a",
        "pass 2  the result, [50, 40]; reads a",
        "2 passes in all",
    ];
    assert!(printed.lines().eq(lines), "{printed}");
    assert_eq!(folder.names(), ["a.npy"]);
}

#[test]
fn mistakes_name_their_cause() {
    let folder = with_grid();
    for (flags, words) in [
        ("-e mean(a,window=4)", "odd"),
        ("-e mean(a,window=3,axis=0)", "line 1"),
        ("-e 'repeat 2.5 { a = a + 1 }; a'", "whole number"),
        ("-e a --memory lots", "--memory"),
    ] {
        folder.fails(&format!("eval -i a=a.npy {flags} -o out.npy"), &[words]);
    }
}
