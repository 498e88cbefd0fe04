//! `selp hist`.

mod common;

use common::{Folder, shared};
use serde_json::{Value, json};

fn channels(folder: &Folder, line: &str) -> Value {
    let printed = folder.run(&format!("hist {line} --json")).stdout;
    serde_json::from_str::<Value>(&printed).unwrap()["channels"].take()
}

fn one(counts: Value, edges: Value, [below, above, missing]: [u64; 3]) -> Value {
    json!([{"counts": counts, "edges": edges, "below": below, "above": above, "missing": missing}])
}

#[test]
fn every_sample_is_accounted_for() {
    let folder = Folder::new();
    folder.save("x.npy", &[7], &[-2f32, -1.0, 0.7, 1.0, f32::NAN, f32::INFINITY, -9999.0]);
    let found = |line: &str| channels(&folder, &format!("x.npy --input-nodata -9999 {line}"));
    let halves = json!([-1.0, 0.0, 1.0]);
    assert_eq!(found("--bins 2 --range -1 1"), one(json!([1, 2]), halves.clone(), [1, 1, 2]));
    assert_eq!(found("--bins 2 --range -1e0 1 --half-open"), one(json!([1, 1]), halves, [1, 2, 2]));
    assert_eq!(found("--bins 1"), one(json!([4]), json!([-2.0, 1.0]), [0, 1, 2]));
    assert_eq!(found("--bins 1 --where 'x > -2'"), one(json!([3]), json!([-1.0, 1.0]), [0, 1, 0]));
    let edges = json!(["-inf", f64::from(0.7f32), "inf"]);
    assert_eq!(found("--edges -inf,0.7,inf"), one(json!([2, 3]), edges, [0, 0, 2]));
}

#[test]
fn constant_and_empty_data_have_a_range() {
    let folder = Folder::new();
    folder.save("fives.npy", &[3], &[5u8; 3]);
    folder.save::<f64>("none.npy", &[0], &[]);
    assert_eq!(
        channels(&folder, "fives.npy --bins 2"),
        one(json!([0, 3]), json!([4.5, 5, 5.5]), [0; 3])
    );
    assert_eq!(channels(&folder, "none.npy --bins 1"), one(json!([0]), json!([0.0, 1.0]), [0; 3]));
    let conditions = channels(&folder, "-e 'x > 1' -i x=fives.npy --edges 0,1,2");
    assert_eq!(conditions, one(json!([0, 3]), json!([0, 1, 2]), [0; 3]));
}

#[test]
fn limits_of_64_bits_are_integers() {
    let (folder, big) = (Folder::new(), 1i64 << 60);
    folder.save("x.npy", &[4], &[big, big + 1, big + 2, big + 3]);
    let expected = one(json!([1, 2]), json!([big + 1, big + 2, big + 3]), [1, 0, 0]);
    assert_eq!(
        channels(&folder, &format!("x.npy --bins 2 --range {} {}", big + 1, big + 3)),
        expected
    );
    assert_eq!(
        channels(&folder, &format!("x.npy --edges {},{},{}", big + 1, big + 2, big + 3)),
        expected
    );
    assert_eq!(channels(&folder, "x.npy --bins 3")[0]["counts"], json!([1, 1, 2]));
}

#[test]
fn counts_do_not_depend_on_the_pieces() {
    let mut folder = Folder::new();
    let values: Vec<f32> = (0..5000).map(|nth| (nth * 37 % 4999) as f32).collect();
    folder.save("x.npy", &[50, 100], &values);
    let line = "-e 'x / 2' -i x=x.npy --bins 2 --where 'x >= 1000'";
    let upper = values.iter().filter(|&&x| x >= 2999.0).count();
    let expected = one(json!([1999, upper]), json!([500.0, 1499.5, 2499.0]), [0; 3]);
    assert_eq!(channels(&folder, line), expected);
    folder.set_piece_bytes(2000);
    assert_eq!(channels(&folder, line), expected);
}

#[test]
fn each_band_is_a_channel() {
    let Some(shared) = shared("each_band_is_a_channel") else { return };
    let (folder, scene) = (Folder::new(), shared.join("data/l7_olinda/L7_ETMs.tif"));
    let all = channels(&folder, &format!("'{}' --bins 8", scene.display()));
    assert_eq!(all.as_array().unwrap().len(), 6);
    assert_eq!(all[3], channels(&folder, &format!("'{}:4' --bins 8", scene.display()))[0]);
    let counts = all[3]["counts"].as_array().unwrap().iter().map(|count| count.as_u64().unwrap());
    assert_eq!(counts.sum::<u64>(), 349 * 352);
}

#[test]
fn bars_and_a_plot() {
    let folder = Folder::new();
    folder.save("x.npy", &[18], &[&[0u8; 16][..], &[10, 11]].concat());
    let bars = format!(
        "[ 0,  2)  16  {}\n[ 2,  8)   0\n[ 8, 10]   1  ██▌\nbelow 0, above 1, missing 0\n",
        "█".repeat(40)
    );
    assert_eq!(folder.run("hist x.npy --bins 5 --range 0 10 --plot x.svg").stdout, bars);
    assert!(folder.read_text("x.svg").contains("x.npy"));
}

#[test]
fn bad_bins_are_refused() {
    let folder = Folder::new();
    folder.save("x.npy", &[1], &[1f32]);
    for (flags, word) in [
        ("", "--bins"),
        ("--bins 0", "at least one bin"),
        ("--bins 99999999999", "too much memory"),
        ("--bins 100000000", "too much memory"),
        ("--bins 4 --range 176 8", "reversed"),
        ("--bins 4 --range 1 1", "empty"),
        ("--bins 4 --range 0 inf", "not finite"),
        ("--bins 4 --edges 0,1", "cannot be used with"),
        ("--edges 0,1 --range 0 1", "cannot be used with"),
        ("--edges 0,2,1", "not sorted"),
        ("--edges 0,nan", "NaN"),
        ("--edges 1", "two edges"),
        ("--bins 4 --plot x.pdf", ".svg"),
    ] {
        folder.fails(&format!("hist x.npy {flags}"), &[word]);
    }
    folder.fails("hist -e 'complex(x, x)' -i x=x.npy --bins 2 --plot x.svg", &["order"]);
}
