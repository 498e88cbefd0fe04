//! `selp eval`, `selp demo` and `selp devices`, from the outside.

mod common;

use common::{Folder, Stored};

/// Runs `eval` with `a` and `b`, in that order, and gives the result and stderr.
#[track_caller]
fn eval<In: Stored, Out: Stored>(inputs: &[&[In]], flags: &str) -> (Vec<Out>, String) {
    let (folder, mut line) = (Folder::new(), format!("eval -o out.npy {flags}"));
    for (name, values) in ["a", "b"].into_iter().zip(inputs) {
        folder.save(&format!("{name}.npy"), &[values.len()], values);
        line += &format!(" -i {name}={name}.npy");
    }
    let stderr = folder.run(&line).stderr;
    (folder.load("out.npy").1, stderr)
}

#[track_caller]
fn gives<In: Stored, Out: Stored + std::fmt::Debug>(
    inputs: &[&[In]],
    flags: &str,
    expected: &[Out],
) {
    let (values, stderr) = eval::<In, Out>(inputs, flags);
    assert_eq!(format!("{values:?}"), format!("{expected:?}"), "{flags}");
    assert!(!stderr.contains("warning"), "{flags}\n{stderr}");
}

#[test]
fn integers_neither_wrap_nor_lose_digits() {
    gives(&[&[1u16], &[2]], "-e (a-b)/(a+b)", &[-0.33333334f32]);
    gives(&[&[200u8]], "-e (2*a+1)**2", &[160801f32]);
    gives(&[&[11u16]], "-e 'a & 2'", &[2u16]);
    gives(&[&[11u16]], "-e 'a & 4 == 0'", &[1u8]);
    gives(&[&[1i64 << 60], &[(1 << 60) + 1]], "-e a==b", &[0u8]);
    gives(&[&[1i64 << 60], &[(1 << 60) + 1]], "-e max(a,b)", &[(1i64 << 60) + 1]);
    let (_, stderr) = eval::<i64, f64>(&[&[(1 << 60) + 1, 3, (1 << 60) + 3]], "-e a+1");
    assert!(stderr.contains("2 values: arithmetic rounded the integer `a`"), "{stderr}");
}

#[test]
fn the_cast_comes_last_and_rounds() {
    gives(&[&[0.3f32]], "-e 'a > 0 ? 1 : 0' --type u8", &[1u8]);
    let all: Vec<u16> = (0..=10_000).collect();
    gives(&[&all], "-e a*1e-4*1e4 --type UInt16", &all);
    let (values, stderr) = eval::<f32, u8>(&[&[-7.0, 254.6, 1e9]], "-e a --type u8");
    assert!(values == [0, 255, 255] && stderr.contains("2 values: in out.npy, a result saturated"));
    let (values, stderr) = eval::<f32, u8>(&[&[f32::NAN, 3.0, f32::NAN]], "-e a --type u8");
    assert!(values == [0, 3, 0] && stderr.contains("2 values: in out.npy, NaN or nodata became 0"));
}

#[test]
fn precision_and_zero_safety_follow_the_flags() {
    gives(&[&[1.5f32]], "-e a*(2.0*h) -s h=-0.25", &[-0.75f32]);
    gives(&[&[2.99f32]], "-e a>2.99", &[0u8]);
    gives(&[&[2.99f32]], "-e a>2.99 --precision f64", &[1u8]);
    gives(&[&[0f32, 10.0]], "-e 'where(a > 0, ln(a), 0)'", &[0.0, std::f32::consts::LN_10]);
    gives(&[&[0f32, 4.0]], "-e 1/a --zero-safe", &[0.0f32, 0.25]);
}

#[test]
fn nodata_spreads_and_can_be_handled() {
    let a: &[&[i16]] = &[&[-9999, 7]];
    let with = |flags| format!("--input-nodata -9999 {flags}");
    gives(a, &with("-e a+1"), &[f32::NAN, 8.0]);
    gives(a, &with("-e 'a > 0 ? 1 : 0' --type i16 --nodata -1e3"), &[-1000i16, 1]);
    gives(a, &with("-e max(fill(a,25),25)"), &[25i16, 25]);
    gives(a, &with("-e isnodata(a)"), &[1u8, 0]);
    gives(a, &with("--input-nodata a=none -e a+1"), &[-9998f32, 8.0]);
    gives(a, "-e 'a < 0 ? nodata : a' --nodata -1", &[-1i16, 7]);
    gives(&[&[f32::NAN]], "-e isnodata(a)", &[0u8]);
    gives(&[&[f32::NAN]], "-e isnodata(a) --input-nodata nan", &[1u8]);
    gives(
        &[&[-1.7e308f64, -1.6e308]],
        "-e isnodata(a) --input-nodata -1.7e308 --precision f32",
        &[1u8, 0],
    );
}

#[test]
fn what_an_output_loses_is_counted() {
    let a: &[&[i16]] = &[&[-9999, 7, 7, -9999, -9999]];
    let (values, stderr) = eval::<_, i16>(a, "--input-nodata -9999 -e a --nodata 7");
    assert!(values == [7; 5] && stderr.contains("2 values: in out.npy, a valid result equals"));
    let (values, stderr) = eval::<_, u8>(a, "--input-nodata -9999 -e a>0");
    assert!(values[..2] == [255, 1] && stderr.contains("3 values: in out.npy, nodata became 255"));
    assert_eq!(eval::<_, i16>(a, "--input-nodata -9999 -e a").0, a[0]);
}

#[test]
fn a_program_without_arrays_prints_one_value() {
    let folder = Folder::new();
    for (flags, printed) in [
        ("-e -2**2", "-4.0\n"),
        ("-e 2**-1", "0.5\n"),
        ("-e 1/h -s h=3", "0.33333334\n"),
        ("-e 1<2", "1\n"),
        ("-e nodata+1", "nodata\n"),
    ] {
        assert_eq!(folder.run(&format!("eval {flags}")).stdout, printed);
    }
}

#[test]
fn parts_join_in_order_and_paths_may_hold_anything() {
    let folder = Folder::new();
    folder.save("año 1=a:2.NPY", &[2, 1, 2], &[1u8, 2, 3, 4]);
    folder.write("steps.selp", "\u{feff}# doubles\r\nb = b * 2\r\n");
    folder.write("classes.csv", "weight\n0.5\n1.5\n2.5\n3.5\n");
    let printed = folder.run(
        "eval -i 'a=año 1=a:2.NPY:2' -s spare=1 --table t=classes.csv -e b=a+1 -f steps.selp \
         -e c=lookup(t,a) -o 'b=x=1 é.Npy' -o ./y=2.npy --type b=i32",
    );
    assert_eq!(folder.load("x=1 é.Npy"), (vec![1, 2], vec![8i32, 10]));
    assert_eq!(format!("{:?}", folder.load::<f32>("y=2.npy").1), "[3.5, NaN]");
    assert!(printed.stderr.contains("`spare` is never used"));
    assert!(printed.stderr.contains("device: cpu"), "a small job needs no GPU");
}

#[test]
fn npy_headers_of_other_programs_are_read() {
    let folder = Folder::new();
    for header in [
        "{'descr': '>i2', 'fortran_order': True, 'shape': (2L, 2L), }",
        r#"{"shape":(2,2),"fortran_order" : True,"descr":">i2"}"#,
    ] {
        let start = [&b"\x93NUMPY\x02\x00"[..], &[header.len() as u8, 0, 0, 0]].concat();
        folder.write("a.npy", [&start, header.as_bytes(), &[0, 1, 0, 2, 0, 3, 0, 4]].concat());
        assert_eq!(folder.run("text a.npy").stdout, "1,3\n2,4\n", "{header}");
    }
}

#[test]
fn results_do_not_depend_on_the_size_of_a_piece() {
    let mut folder = Folder::new();
    let values: Vec<i32> = (0..300 * 41).map(|index| index % 1009).collect();
    folder.save("a.npy", &[300, 41], &values);
    let results = |folder: &Folder| {
        let inputs = "-i a=a.npy --input-nodata 5 -e sqrt(a)";
        folder.run(&format!("eval {inputs} -o out.npy"));
        folder.run(&format!("eval {inputs} -o out.tif -o out.csv"));
        folder.run("eval -i a=out.tif -i b=out.csv -e a+b -o sum.npy");
        ["out.npy", "out.tif", "out.csv", "sum.npy"].map(|name| folder.read(name))
    };
    let whole = results(&folder);
    for bytes in [300, 10_000, 230_000] {
        folder.set_piece_bytes(bytes);
        assert!(results(&folder) == whole, "pieces of {bytes} bytes");
    }
}

#[test]
fn each_mistake_is_named_and_leaves_no_file() {
    let folder = Folder::new();
    folder.save("a.npy", &[2, 3], &[0f32; 6]);
    folder.save("b.npy", &[3, 2], &[0f32; 6]);
    folder.save("z.npy", &[2, 3], &[[0f32; 2]; 6]);
    for (flags, words) in [
        ("-i b=b.npy -e a+b", &["a.npy", "[2, 3]", "b.npy", "[3, 2]"][..]),
        ("-e ndvi=a;nvdi", &["unknown name `nvdi`", "`ndvi`", "^"]),
        ("-e 'a > 0 & a < 5'", &["&&"]),
        ("-e a<<1", &["f32"]),
        ("-i b=absent.tif -e a+b", &["absent.tif", "No such file"]),
        ("-f absent.selp", &["absent.selp"]),
        ("-i b=a.npy:2 -e a+b", &["no band 2"]),
        ("-i b=a.npy:0 -e a+b", &["count from 1"]),
        ("-i a.npy -e a", &["NAME=PATH"]),
        ("-e a --device gpu:99", &["GPU"]),
        ("-e lai=a -o lia=lai.npy", &["`lia`", "`lai`"]),
        ("-e a --type u7", &["u8"]),
        ("-e lai=a --type ndvi=u8", &["`ndvi`", "lai"]),
        ("-e a --type u8 --nodata -1", &["u8", "cannot hold"]),
        ("-e a --input-nodata b=0", &["`b`"]),
        ("-e lookup(t,a) --table t=b.npy", &["one row or one column"]),
        ("-i z=z.npy -e z*a -o z.tif", &["z.tif", "complex"]),
        ("", &["no program"]),
    ] {
        folder.fails(&format!("eval -i a=a.npy -o out.npy {flags}"), words);
    }
    folder.fails("eval -i a=a.npy -e a", &["-o PATH"]);
}

#[test]
fn demo_and_devices_name_the_device() {
    let folder = Folder::new();
    let demo = folder.run("demo --side 100 --device cpu").stdout;
    assert!(demo.contains("all 10000 pixels match") && demo.contains("device  cpu"), "{demo}");
    assert!(folder.run("devices").stdout.starts_with("cpu ("));
}

#[test]
fn every_command_has_an_example() {
    let folder = Folder::new();
    let help = folder.run("--help").stdout;
    let listed =
        help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    for command in listed.filter_map(|line| line.split_whitespace().next()).filter(|&c| c != "help")
    {
        let help = folder.run(&format!("{command} --help")).stdout;
        assert!(help.split("Example").nth(1).unwrap().contains(&format!("selp {command}")));
    }
}

#[test]
fn a_table_of_several_bands_is_refused() {
    let folder = Folder::new();
    folder.save("bands.npy", &[3, 1, 1], &[1f32, 2.0, 3.0]);
    folder.run("eval -i a=bands.npy -e a -o bands.tif");
    folder.fails("eval --table t=bands.tif -e lookup(t,1) -o x.npy", &["bands.tif", "3 bands"]);
}

#[test]
fn a_world_file_of_nan_is_not_taken_for_a_place() {
    let folder = Folder::new();
    folder.save("a.npy", &[2, 2], &[1f32; 4]);
    folder.run("eval -i a=a.npy -e a -o a.tif");
    folder.write("a.tfw", "nan\n0\n0\n-30\n500\n900\n");
    let stderr = folder.output("eval -i a=a.tif -e a -o b.tif").stderr;
    assert!(String::from_utf8_lossy(&stderr).contains("six numbers"));
}

#[test]
fn deeply_nested_xml_beside_a_file_does_no_harm() {
    let folder = Folder::new();
    folder.save("a.npy", &[1, 1], &[7u8]);
    folder.run("eval -i a=a.npy -e a -o a.tif");
    folder.write("a.tif.aux.xml", "<a>".repeat(100_000) + &"</a>".repeat(100_000));
    assert_eq!(folder.run("text a.tif").stdout, "7\n");
}
