//! `selp nbody`.

mod common;

use common::Folder;

/// Two bodies in one place, and a third at distance 2.
const BODIES: [f32; 12] = [0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 3.0, 0.0, 2.0, 0.0, 8.0];

fn folder() -> Folder {
    let folder = Folder::new();
    folder.save("bodies.npy", &[3, 4], &BODIES);
    folder
}

#[test]
fn results_have_a_row_for_each_body_in_the_files_precision() {
    let folder = folder();
    folder.run("nbody bodies.npy -o p.npy");
    assert_eq!(folder.load::<f32>("p.npy"), (vec![3], vec![-4.0, -4.0, -2.0]));
    folder.run("nbody bodies.npy -o a.npy --quantity acceleration --precision f64");
    let accelerations = vec![0.0, 2.0, 0.0, 0.0, 2.0, 0.0, 0.0, -1.0, 0.0];
    assert_eq!(folder.load::<f64>("a.npy"), (vec![3, 3], accelerations));

    folder.save("whole.npy", &[3, 4], &BODIES.map(|value| value as i32));
    folder.run("nbody whole.npy -o p.npy");
    assert_eq!(folder.load::<f64>("p.npy").1, [-4.0, -4.0, -2.0]);
    folder.save::<f32>("none.npy", &[0, 4], &[]);
    folder.run("nbody none.npy -o a.npy --quantity acceleration");
    assert_eq!(folder.load::<f32>("a.npy"), (vec![0, 3], vec![]));
}

#[test]
fn softening_counts_bodies_in_one_place() {
    let folder = folder();
    folder.run("nbody bodies.npy -o p.npy --softening 1.5");
    let expected = [-3.0 / 1.5 - 8.0 / 2.5, -1.0 / 1.5 - 8.0 / 2.5, -4.0 / 2.5];
    let found = folder.load::<f32>("p.npy").1;
    assert!((0..3).all(|body| (found[body] / expected[body] - 1.0).abs() < 1e-6), "{found:?}");
}

#[test]
fn a_table_is_read_by_its_headings() {
    let folder = Folder::new();
    folder.write("bodies.csv", "name,Mass (kg),x,y,z\nSun,8,0,0,0\nEarth,1,0,0,2\n");
    folder.run("nbody bodies.csv -o a.csv --quantity acceleration");
    assert_eq!(folder.read_text("a.csv"), "0.0,0.0,0.25\n0.0,0.0,-2.0\n");
}

#[test]
fn bad_input_is_named_and_leaves_no_file() {
    let folder = folder();
    folder.save("three.npy", &[4, 3], &BODIES);
    folder.write("three.csv", "1,2,3\n4,5,6\n");
    folder.save("nan.npy", &[2, 4], &[0.0, 0.0, 0.0, 1.0, 1.0, f32::NAN, 0.0, 1.0]);
    folder.write("infinite.csv", "0,0,0,1\n1,0,0,1\n2,0,0,inf\n");
    folder.write("wide.csv", "0,0,0,1\n1e60,0,0,1\n");
    folder.save("close.npy", &[2, 4], &[0.0, 0.0, 0.0, 1e30f32, 1e-30, 0.0, 0.0, 1e30]);
    for (arguments, words) in [
        ("three.npy", &["three.npy", "4 columns"][..]),
        ("three.csv", &["line 1", "need 4"]),
        ("nan.npy", &["nan.npy", "row 1", "NaN"]),
        ("infinite.csv", &["row 2", "inf"]),
        ("wide.csv --precision f32", &["x in row 1", "--precision f64"]),
        ("close.npy", &["row 0", "out of range", "f64"]),
        ("bodies.npy --input-nodata 8", &["mass in row 2", "nodata"]),
        ("bodies.npy --softening -1e-3", &["softening", "negative"]),
        ("bodies.npy --softening 1e-60", &["softening", "--precision f64"]),
        ("absent.npy", &["absent.npy"]),
    ] {
        folder.fails(&format!("nbody {arguments} -o out.npy"), words);
    }
    folder.fails("nbody bodies.npy -o out.png", &["picture"]);
}
