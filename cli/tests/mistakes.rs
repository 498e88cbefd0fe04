//! Commands that are easy to type, and must neither lose anything nor leave the user guessing.

mod common;

use common::Folder;

#[test]
fn no_integer_is_written_to_text_as_nodata() {
    let folder = Folder::new();
    folder.save("a.npy", &[1, 3], &[1u8, 2, 255]);
    for (flags, expected) in [
        ("-e 'a == 1 ? nodata : a'", "NA,2,255\n"),
        ("-e 'fill(a, 255) == 2 ? nodata : fill(a, 255)' --input-nodata 255", "1,NA,255\n"),
        ("-e 'a == 1 ? nodata : -a' --type i8", "NA,-2,-128\n"),
    ] {
        let stderr = folder.run(&format!("eval -i a=a.npy {flags} -o out.csv")).stderr;
        assert_eq!(folder.read_text("out.csv"), expected);
        assert!(!stderr.contains("equals the nodata"), "{stderr}");
    }
}

/// Runs a program on a = [NaN, -1, 2] and b = [5, 5, NaN], where NaN is nodata.
fn run_on_gaps(program: &str, flags: &str) -> (String, String) {
    let folder = Folder::new();
    folder.save("a.npy", &[1, 3], &[f32::NAN, -1.0, 2.0]);
    folder.save("b.npy", &[1, 3], &[5.0, 5.0, f32::NAN]);
    folder.write("p.selp", program);
    let line = format!("eval -i a=a.npy --input-nodata nan -f p.selp -o out.csv {flags}");
    let stderr = folder.run(&line).stderr;
    (folder.read_text("out.csv").trim_end().into(), stderr)
}

#[test]
fn a_program_that_misleads_keeps_its_result_and_is_told_its_cure() {
    for (program, result, warning, cure, cured) in [
        ("a == nodata ? 0 : a", "NA,NA,NA", "`isnodata(a)`", "isnodata(a) ? 0 : a", "0.0,-1.0,2.0"),
        (
            "isnodata(a) || a < 0 ? 0 : a",
            "NA,0.0,2.0",
            "`fill(condition, 1)`",
            "fill(a < 0, 1) ? 0 : a",
            "0.0,0.0,2.0",
        ),
        (
            "nanmax(a, b)",
            "NA,5.0,NA",
            "NaN is nodata",
            "max(fill(a, b), fill(b, a))",
            "5.0,5.0,2.0",
        ),
        ("isnan(a)", "NA,0,0", "`isnodata(a)`", "isnodata(a)", "1,0,0"),
        ("nan_to_num(a)", "NA,-1.0,2.0", "`fill(a, 0)`", "fill(a, 0)", "0.0,-1.0,2.0"),
        (
            "rn = 2 * a\n  - 0.5 * a\nrn + 1",
            "NA,-1.0,5.0",
            "a statement of its own",
            "rn = (2 * a\n  - 0.5 * a)\nrn + 1",
            "NA,-0.5,4.0",
        ),
    ] {
        let flags = if program.contains('b') { "-i b=b.npy" } else { "" };
        let (values, stderr) = run_on_gaps(program, flags);
        assert_eq!(values, result, "{program}");
        assert!(stderr.contains("warning: ") && stderr.contains(warning), "{program}\n{stderr}");
        let (values, stderr) = run_on_gaps(cure, flags);
        assert_eq!(values, cured, "{cure}");
        assert!(!stderr.contains("warning"), "{cure}\n{stderr}");
    }
}

#[test]
fn every_command_warns_of_a_program_that_misleads() {
    let folder = Folder::new();
    folder.save("a.npy", &[2], &[1u8, 2]);
    for command in ["stats", "hist --bins 2", "text"] {
        let stderr = folder.run(&format!("{command} -i a=a.npy -e a==nodata?0:a")).stderr;
        assert_eq!(stderr.matches("use `isnodata(a)`").count(), 1, "{command}\n{stderr}");
    }
}

#[test]
fn saturated_values_are_counted_over_all_pieces() {
    let mut folder = Folder::new();
    folder.set_piece_bytes(60);
    let ndvi: Vec<f32> = (-50..50).map(|hundredths| hundredths as f32 / 100.0).collect();
    folder.save("ndvi.npy", &[100], &ndvi);
    let run = |factor| folder.run(&format!("eval -i n=ndvi.npy -e n*{factor} --type i16 -o o.npy"));
    assert!(!run(10_000).stderr.contains("warning"));
    // From -0.50 to -0.33, and from 0.33 to 0.49.
    assert!(run(100_000).stderr.contains("35 values: in o.npy, a result saturated, as i16"));
    assert_eq!(folder.load::<i16>("o.npy").1[17..19], [i16::MIN, -32_000]);
}

#[test]
fn a_number_that_f32_rounds_suggests_f64() {
    let folder = Folder::new();
    let printed = folder.run("eval -e 2**31-1");
    assert_eq!(printed.stdout, "2147483600.0\n");
    assert!(printed.stderr.contains("2147483647.0: use --precision f64"), "{}", printed.stderr);
    assert_eq!(folder.run("eval -e 2**31-1 --precision f64").stdout, "2147483647.0\n");

    folder.save("a.npy", &[1], &[1u8]);
    let stderr = folder.run("text -i a=a.npy -e a+16777217").stderr;
    assert!(stderr.contains("rounds 16777217 to 16777216"), "{stderr}");
    for sound in ["eval -e 1/3", "eval -e sin(52.7*pi/180)", "text -i a=a.npy -e a*1000000000000"] {
        assert!(!folder.run(sound).stderr.contains("warning"), "{sound}");
    }
}

#[test]
fn the_functions_of_other_calculators_suggest_ours() {
    let folder = Folder::new();
    for (typed, ours) in [
        ("if(1,2,3)", "`where("),
        ("Con(1,2,3)", "`where("),
        ("isnull(1)", "`isnodata("),
        ("float(1)", "`f32("),
    ] {
        folder.fails(&format!("eval -e {typed}"), &[ours]);
    }
}

#[test]
fn several_names_before_an_output_suggest_stack() {
    let folder = Folder::new();
    let stderr = folder.run("eval -e a=1;b=2 -o a,b=rgb.tif").stderr;
    assert!(stderr.contains("one file with an odd name") && stderr.contains("stack(a, b)"));
    assert_eq!(folder.names(), ["a,b=rgb.tif"]);
    assert!(!folder.run("eval -e a=1;b=2 -o ./a,b=rgb.tif").stderr.contains("warning"));
}

#[test]
fn other_formats_and_urls_get_the_command_that_converts_them() {
    let folder = Folder::new();
    for ending in ["jp2", "nc", "vrt", "HDF"] {
        folder.write(&format!("my scene.{ending}"), "data");
        let command = format!("gdal_translate 'my scene.{ending}' 'my scene.tif'");
        folder.fails(&format!("stats 'my scene.{ending}'"), &[&command]);
        folder.fails(&format!("eval -i 'a=my scene.{ending}:2' -e a -o a.npy"), &[&command]);
    }
    // selp opens no connection, so these only have to look like addresses.
    for (url, source) in [
        ("https://example.invalid:8443/b4.tif", "/vsicurl/https://example.invalid:8443/b4.tif"),
        ("s3://bucket/b4.tif:1", "/vsis3/bucket/b4.tif"),
    ] {
        folder.fails(&format!("stats {url}"), &[&format!("gdal_translate {source} local.tif")]);
    }
}

#[cfg(unix)]
#[test]
fn stdout_by_name_is_appended_to() {
    let folder = Folder::new();
    folder.write("log", "earlier\n");
    for name in ["/dev/stdout", "/dev/fd/1"] {
        let log = std::fs::File::options().append(true).open(folder.path("log")).unwrap();
        let output = folder.command(&format!("text -e 1.5 -o {name}")).stdout(log).output();
        assert!(output.unwrap().status.success());
    }
    assert_eq!(folder.read_text("log"), "earlier\n1.5\n1.5\n");
}
