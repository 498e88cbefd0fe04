//! Files of an odd shape take bounded memory, or are refused before they take any.

#![cfg(target_os = "linux")]

mod common;

use std::os::unix::process::CommandExt;

use common::Folder;

/// Runs a command that may allocate only 256 MiB, and gives its exit status and all that it printed.
fn run_capped(folder: &Folder, line: &str) -> (Option<i32>, String) {
    let mut command = folder.command(&format!("{line} --device cpu"));
    let limit = libc::rlimit { rlim_cur: 256 << 20, rlim_max: 256 << 20 };
    // SAFETY: `setrlimit` is safe between fork and exec, and the closure owns `limit`.
    unsafe {
        command.pre_exec(move || {
            libc::setrlimit(libc::RLIMIT_DATA, &limit);
            Ok(())
        })
    };
    command.env("RAYON_NUM_THREADS", "2").env("SELP_PIECE_BYTES", "8000000");
    let output = command.output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn the_padding_of_a_narrow_tiff_is_not_held() {
    // Its tiles take 400 MB in all.
    let values: Vec<f64> = (0..200_000).map(f64::from).collect();
    let folder = Folder::new();
    folder.save("a.npy", &[values.len(), 1], &values);
    for line in ["eval -i a=a.npy -e a -o a.tif", "eval -i a=a.tif -e a -o b.npy"] {
        let (status, printed) = run_capped(&folder, line);
        assert_eq!(status, Some(0), "{printed}");
    }
    assert!(folder.load::<f64>("b.npy").1 == values);
}

#[test]
fn a_line_of_commas_is_refused() {
    let folder = Folder::new();
    folder.write("in.csv", ",".repeat(60 << 20) + "1\n");
    let (status, printed) = run_capped(&folder, "stats in.csv");
    assert!(status == Some(1) && printed.contains("line 1 has more cells"), "{printed}");
}

/// Eight planar bands of 32,768 × 32,768 bytes, each one Deflate strip with this offset and length.
fn eight_huge_strips(offset: u32, length: u32) -> Vec<u8> {
    let side = 1 << 15;
    let tags = [(256, 1, side), (257, 1, side), (258, 1, 8), (259, 1, 8), (262, 1, 1)];
    let tags = tags.into_iter().chain([(273, 8, 8), (277, 1, 8), (279, 8, 40), (284, 1, 2)]);
    let lists = [[offset; 8], [length; 8]];
    let mut bytes = [&b"II*\0\x48\0\0\0"[..], bytemuck::cast_slice(&lists), &[9, 0]].concat();
    for (code, count, value) in tags {
        bytes.extend(bytemuck::cast_slice::<u32, u8>(&[code | 4 << 16, count, value]));
    }
    bytes.extend([0; 4]);
    bytes
}

#[test]
fn huge_strips_take_no_memory_if_sparse_and_are_refused_if_not() {
    let folder = Folder::new();
    folder.write("sparse.tif", eight_huge_strips(0, 0));
    // This decodes all eight, as `hist` does, but stops after the first piece.
    let bands: String = (1..=8).map(|band| format!("-i b{band}=sparse.tif:{band} ")).collect();
    let line = format!("text {bands} -e b1+b2+b3+b4+b5+b6+b7+b8+7 --at 0,0");
    let (status, printed) = run_capped(&folder, &line);
    assert!(status == Some(0) && printed.starts_with("7.0\n"), "{printed}");

    folder.write("stored.tif", eight_huge_strips(8, 16));
    for (path, cause) in [("stored.tif", "8 bands takes 8192 MiB"), ("stored.tif:1", "no memory")] {
        let (status, printed) = run_capped(&folder, &format!("hist {path} --bins 2 --range 0 1"));
        assert!(status == Some(1) && printed.contains(cause), "{printed}");
    }
}
