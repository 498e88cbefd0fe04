//! Maps and charts.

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

#[test]
fn a_chart_has_bars_in_proportion_and_a_name_that_stays_text() {
    let folder = Folder::new();
    let name = "<script>&\u{7}]]>.npy";
    folder.save(name, &[4], &[0.5f32, 1.5, 1.5, 1.5]);
    folder.run(&format!("hist '{name}' --edges 0,1,2 --plot chart.SVG"));
    let text = folder.read_text("chart.SVG");
    let svg = roxmltree::Document::parse(&text).unwrap();
    let elements = || svg.root_element().children().filter(|node| node.is_element());
    assert!(elements().all(|node| ["rect", "text"].contains(&node.tag_name().name())));
    for label in ["<script>& ]]>.npy", "count", "value", "3", "2.0"] {
        assert!(elements().any(|node| node.text() == Some(label)), "{label}");
    }
    let bars = elements().filter(|node| node.attribute("fill") == Some("#1f77b4"));
    let heights: Vec<i32> =
        bars.map(|bar| bar.attribute("height").unwrap().parse().unwrap()).collect();
    assert!(heights.len() == 2 && (3 * heights[0] - heights[1]).abs() <= 2, "{heights:?}");

    folder.run(&format!("hist '{name}' --edges 0,1,2 --plot chart.png"));
    let (width, pixels) = decode(folder.read("chart.png"));
    let bar_at =
        |x: usize| pixels.chunks(width).filter(|row| row[x] == [31, 119, 180, 255]).count();
    assert_eq!([bar_at(200) as i32, bar_at(600) as i32], heights[..]);
}
