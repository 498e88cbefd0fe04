//! `selp stats`.

mod common;

use common::Folder;
use serde_json::{Value, json};

#[track_caller]
fn stats(folder: &Folder, arguments: &str) -> Value {
    serde_json::from_str(&folder.run(&format!("stats {arguments} --json")).stdout).unwrap()
}

#[test]
fn every_statistic_of_a_file_as_json_and_as_a_table() {
    let folder = Folder::new();
    folder.save("a.npy", &[2, 3], &[2.0f32, f32::NAN, 8.0, -9.0, 0.0, 2.0]);
    let arguments = "a.npy --input-nodata -9 --quantiles '1, 0.75'";
    let expected = json!({
        "count": 4, "missing": 2, "min": 0.0, "max": 8.0, "argmin": [1, 1], "argmax": [0, 2],
        "sum": 12.0, "mean": 3.0, "std": 3.0, "quantiles": [8.0, 3.5],
    });
    assert_eq!(stats(&folder, arguments), expected);
    for (method, expected) in [("lower", 2.0), ("higher", 8.0)] {
        let found = stats(&folder, &format!("{arguments} --quantile-method {method}"));
        assert_eq!(found["quantiles"], json!([8.0, expected]));
    }

    folder.save("b.npy", &[2], &[0.1f32, 0.7]);
    let table = folder.run("stats b.npy --quantiles 1").stdout;
    for line in ["count       2", "min         0.1", "argmax      [1]", "quantile 1  0.7"] {
        assert!(table.lines().any(|found| found == line), "{line:?} is not in\n{table}");
    }
}

#[test]
fn missing_counts_only_what_meets_the_condition() {
    let folder = Folder::new();
    folder.save("a.npy", &[5], &[1.0, f64::NAN, 4.0, f64::NAN, 9.0]);
    folder.save("m.npy", &[5], &[0u8, 0, 1, 1, 1]);
    let found = stats(&folder, "-e 'sqrt(a)' -i a=a.npy -i m=m.npy --where m --quantiles 0.5");
    let names = ["count", "missing", "argmin", "quantiles"];
    assert_eq!(json!(names.map(|name| &found[name])), json!([2, 1, [2], [2.5]]));
    let found = stats(&folder, "a.npy --where '2 > 1'");
    assert_eq!(json!(names.map(|name| &found[name])), json!([3, 2, [0], []]));
}

#[test]
fn an_assignment_is_no_condition() {
    let folder = Folder::new();
    folder.save("a.npy", &[3], &[1u8, 2, 3]);
    folder.fails("stats a.npy --where x=1", &["--where", "`x`", "=="]);
    assert_eq!(stats(&folder, "a.npy --where y=2*x;y==4")["sum"], 2);
}

#[test]
fn a_value_without_arrays_stands_for_every_element() {
    let mut folder = Folder::new();
    folder.save("a.npy", &[100], &[1u8; 100]);
    folder.set_piece_bytes(16);
    for program in ["-e 'b = a; 2'", "-e 2 --where 'a > 0'"] {
        let found = stats(&folder, &format!("{program} -i a=a.npy"));
        assert_eq!(
            (&found["count"], found["sum"].as_f64()),
            (&json!(100), Some(200.0)),
            "{program}"
        );
    }
    assert_eq!(stats(&folder, "-e 2")["argmin"], json!([]));
}

#[test]
fn json_is_valid_for_empty_missing_and_infinite_data() {
    let folder = Folder::new();
    for (values, missing) in [(&[][..], 0), (&[f32::NAN; 3], 3)] {
        folder.save("a.npy", &[values.len()], values);
        let expected = json!({
            "count": 0, "missing": missing, "min": null, "max": null, "argmin": null,
            "argmax": null, "sum": 0.0, "mean": null, "std": null, "quantiles": [null],
        });
        assert_eq!(stats(&folder, "a.npy --quantiles 0.5"), expected);
    }
    folder.save("a.npy", &[3], &[f64::INFINITY, 1.0, f64::NEG_INFINITY]);
    let expected = json!({
        "count": 3, "missing": 0, "min": "-inf", "max": "inf", "argmin": [2], "argmax": [0],
        "sum": null, "mean": null, "std": null, "quantiles": ["-inf", 1.0, "inf"],
    });
    assert_eq!(stats(&folder, "a.npy --quantiles 0.25,0.5,1"), expected);
}

#[test]
fn integers_and_conditions_print_exactly() {
    let folder = Folder::new();
    folder.save("a.npy", &[3], &[u64::MAX, u64::MAX - 1, 7]);
    let text = folder.run("stats a.npy --quantiles 0.5 --json").stdout;
    assert!(text.contains("\"sum\": 36893488147419103236,"), "{text}");
    assert!(text.contains("\"quantiles\": [18446744073709551614]"), "{text}");
    let found = stats(&folder, "-e 'a > 7' -i a=a.npy");
    assert_eq!(json!([found["min"], found["max"], found["sum"]]), json!([0, 1, 2]));
}

#[test]
fn results_do_not_depend_on_the_size_of_a_piece() {
    let mut folder = Folder::new();
    let values: Vec<f64> =
        (0..3000).map(|at| f64::from(at).sin() * f64::from(at % 97).exp2().sqrt().sqrt()).collect();
    folder.save("a.npy", &[30, 100], &values);
    let line = "stats a.npy --where 'x < 1000' --quantiles 0.3 --json";
    let whole = folder.run(line).stdout;
    for bytes in [2000, 7000] {
        folder.set_piece_bytes(bytes);
        assert_eq!(folder.run(line).stdout, whole, "pieces of {bytes} bytes");
    }
}

#[test]
fn bad_quantiles_and_complex_values_are_errors() {
    let folder = Folder::new();
    folder.save("z.npy", &[1], &[[1f32, 2.0]]);
    for probability in ["1.5", "-0.1", "NaN", "50"] {
        folder
            .fails(&format!("stats z.npy --quantiles {probability},0.5"), &["0 to 1", probability]);
    }
    folder.fails("stats z.npy --quantiles half", &["--quantiles", "half"]);
    folder.fails("stats z.npy", &["complex", "abs"]);
}

#[test]
fn groups_as_json_as_csv_and_as_a_table() {
    let mut folder = Folder::new();
    folder.save("a.npy", &[2, 3], &[2.0f32, f32::NAN, 8.0, 5.0, 7.0, 4.0]);
    folder.save("zone.npy", &[2, 3], &[7i64 << 40, -3, 7 << 40, 0, -3, 99]);
    let arguments =
        "a.npy -i zone=zone.npy --input-nodata zone=0 --by zone --where x!=4 --quantiles 0.25";
    let expected = json!({"groups": [
        {"key": -3, "count": 1, "missing": 1, "min": 7.0, "max": 7.0, "argmin": [1, 1], "argmax": [1, 1],
         "sum": 7.0, "mean": 7.0, "std": 0.0, "quantiles": [7.0]},
        {"key": 7i64 << 40, "count": 2, "missing": 0, "min": 2.0, "max": 8.0, "argmin": [0, 0], "argmax": [0, 2],
         "sum": 10.0, "mean": 5.0, "std": 3.0, "quantiles": [3.5]},
    ]});
    assert_eq!(stats(&folder, arguments), expected);
    folder.set_piece_bytes(8);
    assert_eq!(stats(&folder, arguments), expected);

    let csv = folder.run(&format!("stats {arguments} --csv")).stdout;
    let lines = [
        "key,count,missing,min,max,argmin,argmax,sum,mean,std,quantile 0.25",
        r#"-3,1,1,7.0,7.0,"[1, 1]","[1, 1]",7.0,7.0,0.0,7.0"#,
    ];
    assert!(csv.lines().take(2).eq(lines), "{csv}");
    let table = folder.run(&format!("stats {arguments}")).stdout;
    assert!(
        table.lines().count() == 3
            && table.lines().all(|line| line.len() == table.find('\n').unwrap()),
        "{table}"
    );

    assert_eq!(stats(&folder, "a.npy --by x>0 --where x>99"), json!({"groups": []}));
    folder.fails("stats a.npy --by x/2", &["keys are integers", "f32"]);
}

#[test]
fn integers_that_an_f64_rounds_never_pass_for_exact() {
    let folder = Folder::new();
    folder.save("a.npy", &[2], &[(1i64 << 53) + 1, (1 << 53) + 5]);
    let by_groups = folder.run("stats a.npy --by x>0 --quantiles 0 --quantile-method lower --csv");
    assert!(by_groups.stdout.trim_end().ends_with(",9007199254740992.0"), "{}", by_groups.stdout);
    for line in ["stats a.npy --by x*1.5>0 --where x>0", "eval -i x=a.npy -e max(x)*1.5"] {
        assert!(folder.run(line).stderr.contains("arithmetic rounded the integer"), "{line}");
    }
}
