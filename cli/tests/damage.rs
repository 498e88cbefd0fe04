//! Cut-off and corrupt files get an error that names them: never a crash, nor a partial output.
//!
//! `PROPTEST_CASES=100000 cargo test -p selp-cli --test damage` makes this a long fuzzing run.

mod common;

use common::{Folder, npy};
use proptest::prelude::*;
use proptest::sample::{Index, select};

/// A little-endian TIFF of 4 × 2 bytes, with some of its tags set otherwise.
fn tiff(changes: &[(u16, u32)]) -> Vec<u8> {
    let mut tags = std::collections::BTreeMap::from([(256, 4), (257, 2), (258, 8), (259, 1)]);
    tags.extend([(262, 1), (273, 8), (278, 2), (279, 8)].iter().chain(changes).copied());
    let mut bytes = [&b"II*\0\x10\0\0\0"[..], b"abcdefgh", &[tags.len() as u8, 0]].concat();
    for (code, value) in tags {
        bytes.extend([&code.to_le_bytes()[..], &[4, 0, 1, 0, 0, 0], &value.to_le_bytes()].concat());
    }
    bytes.extend([0; 4]);
    bytes
}

fn png() -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = png::Encoder::new(&mut bytes, 4, 2).write_header().unwrap();
    writer.write_image_data(b"abcdefgh").unwrap();
    drop(writer);
    bytes
}

/// Sound files of every format.
fn samples() -> Vec<(&'static str, Vec<u8>)> {
    let folder = Folder::new();
    folder.save("in.npy", &[2, 3], &[1i16, 2, 3, 4, 5, 6]);
    folder.run("eval -i a=in.npy -e a --nodata 9 -o tiled.tif");
    let mut samples = vec![
        ("in.npy", folder.read("in.npy")),
        ("in.npy", npy(">f2", true, &[2, 2, 2], &[60; 16])),
        ("in.tif", tiff(&[])),
        ("in.tif", folder.read("tiled.tif")),
        ("in.png", png()),
        ("in.csv", b"Title\r\nx;y;z;mass\r\n1,5;\"2\";-3e2;4\r\n5;6;;1.000,5\r\n".to_vec()),
        ("in.csv", b"# x y z mass\n1 2 3 4\n5.5 6 7 8\n".to_vec()),
    ];
    if let Some(shared) = common::shared("mutating real GeoTIFFs") {
        let gdal =
            ["byte_LERC", "byte_zstd", "byte_point", "byte_NONE_tiled", "bigtiff_one_strip_long"];
        let read = |name| std::fs::read(shared.join(format!("data/gdal/{name}.tif"))).unwrap();
        samples.extend(gdal.map(|name| ("in.tif", read(name))));
    }
    samples
}

#[test]
fn what_a_header_claims_is_checked_before_it_is_believed() {
    let folder = Folder::new();
    let huge = 1 << 21;
    for (name, bytes, cause) in [
        ("in.npy", npy("<f4", false, &[1 << 40, 1 << 40], &[]), "limit"),
        ("in.npy", npy("<f4", false, &[1 << 35], &[0; 4]), "cut off"),
        ("in.npy", npy("<f4", false, &[1; 65], &[0; 4]), "65 axes"),
        ("in.npy", npy("|O", false, &[1], &[0; 8]), "not a number"),
        ("in.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff{".to_vec(), "limit"),
        ("in.npy", npy("<f4', 'shape': (1 1), '", false, &[1], &[0; 44]), "damaged"),
        ("in.npy", b"\x93NUMPY\x01\x00\x11\x00{'descr': '<f4'}\n".to_vec(), "fortran_order"),
        ("in.npy", b"\x93NUMPY\x01\x00\x1a\x00{'descr': [('a', '<f4')]}\n".to_vec(), "records"),
        ("in.npy", b"\x93NUMPY\x04\x00\xff\xff\xff\xff{".to_vec(), "version 4"),
        ("in.npy", Vec::new(), "empty"),
        ("in.tif", tiff(&[(256, u32::MAX), (257, u32::MAX)]), "limits"),
        ("in.tif", tiff(&[(256, huge), (257, 4096), (278, 4096), (259, 8)]), "limit is 1024 MiB"),
        ("in.tif", tiff(&[(257, huge)]), "lists 1 strips"),
        ("in.tif", tiff(&[(273, 1000)]), "cut off"),
        ("in.tif", tiff(&[(259, 8)]), "damaged"),
        ("in.tif", tiff(&[(259, 34712)]), "not supported"),
        ("in.tif", png(), "not a TIFF"),
        ("in.png", png()[..50].to_vec(), "cut off"),
        ("in.csv", tiff(&[]), "binary"),
    ] {
        folder.write(name, bytes);
        folder.fails(&format!("eval -i a={name} -e a -o out.npy"), &[name, cause]);
    }
}

#[test]
fn mutated_files_give_a_result_or_an_error() {
    let byte = prop_oneof![any::<u8>(), select(b"\0\x01\xff\n\r\t ,;.\"#-09e()".to_vec())];
    let edits = prop::collection::vec((any::<Index>(), byte, 0..8), 1..5);
    let outcome = common::seeded(200).run(&(select(samples()), edits), |(sample, edits)| {
        let (name, mut bytes) = sample;
        for (place, byte, kind) in edits {
            let place = place.index(bytes.len());
            match kind {
                0 => bytes.truncate(place + 1),
                1 => bytes.insert(place, byte),
                _ => bytes[place] = byte,
            }
        }
        let folder = Folder::new();
        folder.write(name, bytes);
        let output = folder.output(&format!("eval -i a={name} -e a -o out.tif"));
        let message = String::from_utf8_lossy(&output.stderr);
        if output.status.success() {
            prop_assert_eq!(folder.names(), [name, "out.tif"]);
        } else {
            prop_assert!(
                output.status.code() == Some(1)
                    && (message.contains(name) || message.contains("out.tif")),
                "{message}"
            );
            prop_assert_eq!(folder.names(), [name]);
        }
        Ok(())
    });
    outcome.unwrap();
}
