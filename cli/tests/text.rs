//! `selp text`.

mod common;

use std::io::Read;
use std::process::Stdio;

use common::Folder;

#[test]
fn a_row_is_a_line_and_one_axis_has_a_value_a_line() {
    let folder = Folder::new();
    folder.save("a.npy", &[2, 3], &[0u8, 7, 10, 100, 255, 1]);
    folder.save("b.npy", &[3], &[1.123_456_8f32, -0.0, f32::INFINITY]);
    folder.save::<i32>("none.npy", &[0, 4], &[]);
    assert_eq!(folder.run("text a.npy").stdout, "0,7,10\n100,255,1\n");
    assert_eq!(folder.run(r"text a.npy --sep \t").stdout, "0\t7\t10\n100\t255\t1\n");
    assert_eq!(folder.run("text b.npy").stdout, "1.1234568\n-0.0\ninf\n");
    assert_eq!(folder.run("text none.npy").stdout, "");
}

#[test]
fn the_outputs_name_chooses_the_separator_or_stdout() {
    let folder = Folder::new();
    folder.save("a.npy", &[1, 2], &[1u8, 2]);
    assert_eq!(folder.run("text a.npy -o -").stdout, "1,2\n");
    assert_eq!(folder.names(), ["a.npy"]);
    for (name, flags, text) in
        [("a.TSV", "", "1\t2\n"), ("a.tsv", "--sep ;", "1;2\n"), ("a", "", "1,2\n")]
    {
        folder.run(&format!("text a.npy -o {name} {flags}"));
        assert_eq!(folder.read_text(name), text);
    }
}

#[test]
fn programs_conditions_and_nodata() {
    let folder = Folder::new();
    folder.save("a.npy", &[2, 2], &[-9999i16, 1, 2, 5]);
    let text = |program| {
        folder.run(&format!("text -e '{program}' -i a=a.npy --input-nodata -9999")).stdout
    };
    assert_eq!(text("a / 4"), ",0.25\n0.5,1.25\n");
    assert_eq!(text("a > 1"), ",0\n1,1\n");
    assert_eq!(folder.run("text -e '1 / 4'").stdout, "0.25\n");
}

#[test]
fn the_text_does_not_depend_on_the_size_of_a_piece() {
    let mut folder = Folder::new();
    let values: Vec<i64> = (0..7 * 13).map(|index| (index - 40i64).pow(11)).collect();
    folder.save("a.npy", &[7, 13], &values);
    let line = |row: &[i64]| row.iter().map(i64::to_string).collect::<Vec<_>>().join(" | ") + "\n";
    let expected: String = values.chunks(13).map(line).collect();
    for bytes in [1, 200, 1200, 1 << 20] {
        folder.set_piece_bytes(bytes);
        assert_eq!(folder.run("text a.npy --sep ' | ' -o a.txt").stdout, "");
        assert_eq!(folder.read_text("a.txt"), expected, "pieces of {bytes} bytes");
        assert_eq!(folder.run("text a.npy --at 4,9").stdout, format!("{}\n", values[4 * 13 + 9]));
    }
}

#[test]
fn bad_arguments_are_named_and_leave_no_file() {
    let folder = Folder::new();
    folder.save("a.npy", &[2, 3], &[0u8; 6]);
    folder.save("z.npy", &[1], &[[1.0f32, 2.0]]);
    folder.fails("text a.npy --at 2,0 -o out.txt", &["[2, 0]", "[2, 3]"]);
    folder.fails("text a.npy --at 1", &["an index for each axis"]);
    folder.fails("text a.npy --sep 123456789 -o out.txt", &["separator", "8"]);
    folder.fails("text a.npy --sep ''", &["--sep is empty"]);
    folder.fails("text a.npy -o out.tif", &["out.tif", "selp eval"]);
    folder.fails("text z.npy -o out.txt", &["cf32", "real"]);
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let folder = Folder::new();
    folder.save("a.npy", &[300, 1000], &vec![255u8; 300_000]);
    let mut command = folder.command("text a.npy --device cpu");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut start = [0; 4];
    child.stdout.take().unwrap().read_exact(&mut start).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(&start, b"255,");
    assert!(output.status.success(), "{output:?}");
    assert!(!String::from_utf8_lossy(&output.stderr).contains("error"), "{output:?}");
}

#[test]
fn one_element_still_warns_of_rounding() {
    let folder = Folder::new();
    folder.save("a.npy", &[2], &[16_777_217i32, 0]);
    let printed = folder.run("text -i a=a.npy -e a+0.5 --precision f32 --at 0");
    assert!(printed.stderr.contains("rounded the integer"), "{}", printed.stderr);
}
