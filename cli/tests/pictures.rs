//! Maps.

mod common;

use common::Folder;

/// A PNG's width and its RGBA pixels.
fn decode(bytes: Vec<u8>) -> (usize, Vec<[u8; 4]>) {
    let mut reader = png::Decoder::new(std::io::Cursor::new(bytes)).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let width = reader.next_frame(&mut pixels).unwrap().width as usize;
    (width, pixels.as_chunks().0.to_vec())
}

#[test]
fn a_map_runs_from_purple_to_yellow_and_leaves_nodata_clear() {
    let folder = Folder::new();
    folder.save("a.npy", &[2, 2], &[10i16, 20, -9999, 15]);
    folder.run("eval -i a=a.npy --input-nodata -9999 -e a -o map.PNG");
    let (width, pixels) = decode(folder.read("map.PNG"));
    let (purple, teal, yellow) = ([68, 1, 84, 255], [33, 145, 140, 255], [253, 231, 37, 255]);
    let cell = |row: usize, column: usize| pixels[(120 + 240 * row) * width + 120 + 240 * column];
    assert_eq!([cell(0, 0), cell(0, 1), cell(1, 0)], [purple, yellow, [0; 4]]);
    assert!(cell(1, 1).iter().zip(teal).all(|(&ours, viridis)| ours.abs_diff(viridis) <= 2));

    let bar: Vec<_> = pixels.chunks(width).map(|row| row[480 + 20]).collect();
    let place = |colour| bar.iter().position(|&pixel| pixel == colour).unwrap();
    assert!(place(yellow) + 400 < place(purple));
}

#[test]
fn a_large_layer_is_thinned_the_same_in_any_pieces() {
    let mut folder = Folder::new();
    folder.save("a.npy", &[7, 5000], &(0..35_000).collect::<Vec<u16>>());
    folder.run("eval -i a=a.npy -e a -o whole.png");
    folder.set_piece_bytes(5000);
    folder.run("eval -i a=a.npy -e a -o pieces.png");
    assert_eq!(folder.read("whole.png"), folder.read("pieces.png"));
    assert!((1667..1900).contains(&decode(folder.read("whole.png")).0));
}

#[test]
fn a_map_needs_two_axes() {
    let folder = Folder::new();
    folder.save("a.npy", &[3], &[1u8, 2, 3]);
    folder.fails("eval -i a=a.npy -e a -o map.png", &["map.png", "rows and columns"]);
}
