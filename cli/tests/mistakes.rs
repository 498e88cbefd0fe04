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
