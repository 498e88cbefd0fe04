//! Broadcasting, coordinates and neighbours, whatever the size of a piece.

mod common;

use common::Folder;

const ROWS: usize = 23;
const COLUMNS: usize = 7;

/// From less than a row to the whole array.
const PIECE_BYTES: [usize; 4] = [1, 40, 500, 1 << 20];

fn value(row: usize, column: usize) -> i32 {
    ((row * 31 + column * 17) % 101) as i32
}

fn grid<T>(element: impl Fn(usize, usize) -> T) -> Vec<T> {
    (0..ROWS * COLUMNS).map(|at| element(at / COLUMNS, at % COLUMNS)).collect()
}

/// A folder with [`value`] as a.npy and as a.tif, for each size of a piece.
fn folders() -> impl Iterator<Item = Folder> {
    PIECE_BYTES.into_iter().map(|bytes| {
        let mut folder = Folder::new();
        folder.save("a.npy", &[ROWS, COLUMNS], &grid(value));
        folder.run("eval -i a=a.npy -e a -o a.tif");
        folder.set_piece_bytes(bytes);
        folder
    })
}

#[test]
fn arrays_and_tables_broadcast_over_an_image() {
    for folder in folders() {
        folder.write("gain.csv", "1,2,3,4,5,6,7\n");
        folder.save("bias.npy", &[ROWS, 1], &Vec::from_iter(0..ROWS as i32));
        folder.save("sign.npy", &[2, 1, 1], &[1i8, -1]);
        folder.run(
            "eval -i a=a.tif -i gain=gain.csv -i bias=bias.npy -i sign=sign.npy --type i32 \
             -e twice=2*bias;(a*gain+bias)*sign -o out.npy -o twice=twice.npy",
        );
        let plane = |sign| grid(|r, c| (value(r, c) * (c as i32 + 1) + r as i32) * sign);
        let expected = [plane(1), plane(-1)].concat();
        assert_eq!(folder.load("out.npy"), (vec![2, ROWS, COLUMNS], expected));
        let twice = (0..ROWS as i32).map(|row| 2 * row).collect();
        assert_eq!(folder.load("twice.npy"), (vec![ROWS, 1], twice));
    }
}

#[test]
fn an_image_never_stretches() {
    let folder = folders().next().unwrap();
    folder.save("row.npy", &[1, COLUMNS], &[1u8; COLUMNS]);
    folder.run("eval -i r=row.npy -e r -o row.tif");
    for other in ["a.tif", "a.npy"] {
        let line = format!("eval -i a={other} -i r=row.tif -e a+r -o out.npy");
        folder.fails(&line, &["[23, 7]", "[1, 7]", "never stretched"]);
    }
}

#[test]
fn neighbours_and_coordinates_are_those_of_the_whole_file() {
    let (rows, columns) = (ROWS as isize, COLUMNS as isize);
    let moved = |edge: &str, at: isize, len: isize| match edge {
        _ if (0..len).contains(&at) => Some(at),
        "nearest" => Some(at.clamp(0, len - 1)),
        "reflect" => Some(if at < 0 { -1 - at } else { 2 * len - 1 - at }),
        "wrap" => Some(at.rem_euclid(len)),
        _ => None,
    };
    let edges = ["nodata", "nearest", "reflect", "wrap"];
    let far = edges.map(|edge| format!("neighbor(a+1000*row()+col(),-3,2,edge={edge})")).join(",");
    let expected = edges.map(|edge| {
        grid(|r, c| {
            let place = moved(edge, r as isize - 3, rows).zip(moved(edge, c as isize + 2, columns));
            place.map_or(-1, |(r, c)| value(r as usize, c as usize) + (1000 * r + c) as i32)
        })
    });
    for folder in folders() {
        for input in ["a.npy", "a.tif"] {
            let flags = "--type i32 --nodata -1 -o out.npy";
            folder.run(&format!("eval -i a={input} -e stack({far}) {flags}"));
            assert_eq!(folder.load::<i32>("out.npy").1, expected.concat(), "{input}");
        }
    }
}

#[test]
fn at_reaches_any_element_of_a_file() {
    for folder in folders() {
        folder.run("eval -i a=a.tif -e at(a,i64(160-7*row()-col())) -o out.npy");
        let expected = grid(|r, c| value(ROWS - 1 - r, COLUMNS - 1 - c));
        assert_eq!(folder.load::<i32>("out.npy").1, expected);
    }
}

#[test]
fn stats_hist_and_text_see_the_whole_file_too() {
    let rises = grid(|r, c| value((r + 1).min(ROWS - 1), c) - value(r, c));
    let (kept, program) = (&rises[10 * COLUMNS..], "-e i32(neighbor(a,1,0,edge=nearest)-a)");
    let falls = kept.iter().filter(|&&rise| rise < 0).count();
    for folder in folders() {
        let run = |command| folder.run(&format!("{command} -i a=a.tif {program}")).stdout;
        let json = |command| serde_json::from_str::<serde_json::Value>(&run(command)).unwrap();
        let stats = json("stats --json --where row()>=10");
        assert!(stats["count"] == kept.len() && stats["sum"] == kept.iter().sum::<i32>());
        let hist = json("hist --json --edges -200,0,200 --where row()>=10");
        assert_eq!(hist["channels"][0]["counts"], serde_json::json!([falls, kept.len() - falls]));
        let text = run("text");
        let printed = text.split([',', '\n']).filter_map(|cell| cell.parse().ok());
        assert_eq!(printed.collect::<Vec<i32>>(), rises);
        assert_eq!(text.lines().count(), ROWS);
        assert_eq!(run("text --at 12,5"), format!("{}\n", rises[12 * COLUMNS + 5]));
    }
}

#[test]
fn contract_rounds_once() {
    let folder = Folder::new();
    folder.save("a.npy", &[1], &[0.1f32]);
    for (flag, expected) in [("", 0.1 * 10.0 - 1.0), ("--contract", 0.1f32.mul_add(10.0, -1.0))] {
        folder.run(&format!("eval -i a=a.npy -e a*10-1 {flag} -o out.npy"));
        assert_eq!(folder.load::<f32>("out.npy").1, [expected]);
    }
}

#[test]
fn the_warnings_of_many_outputs_count_as_no_arrays() {
    let folder = Folder::new();
    folder.save("a.npy", &[2], &[1.0f32, 200.0]);
    let outputs: String = (0..112).map(|n| format!(" -e v{n}=a+{n} -o v{n}=v{n}.npy")).collect();
    let stderr = folder.run(&format!("eval -i a=a.npy --type u8{outputs}")).stderr;
    for n in 0..112u8 {
        assert_eq!(folder.load::<u8>(&format!("v{n}.npy")).1, [1 + n, n.saturating_add(200)]);
        assert_eq!(stderr.contains(&format!("in v{n}.npy, a result saturated")), n > 55);
    }
}

fn ascii_grid(west: u32, cells: &str) -> String {
    format!(
        "ncols 2\nnrows 2\nxllcorner {west}\nyllcorner 0\ncellsize 1\nNODATA_value -9999\n{cells}"
    )
}

#[test]
fn a_window_on_a_union_may_be_one_input() {
    let folder = Folder::new();
    folder.write("a.asc", ascii_grid(0, "1 2 3 4"));
    folder.write("b.asc", ascii_grid(1, "10 20 30 40"));
    let line = "text -i a=a.asc -i b=b.asc -e a+fill(b,0) --extent union --crop 0,0,2,2";
    assert_eq!(folder.run(line).stdout, "1.0,12.0\n3.0,34.0\n");
}

#[test]
fn input_nodata_keeps_what_is_near_an_ascii_grids_own() {
    let folder = Folder::new();
    folder.write("a.asc", ascii_grid(0, "1.5 -9999.002 3 4"));
    assert_eq!(folder.run("text a.asc").stdout, "1.5,\n3.0,4.0\n");
    assert_eq!(folder.run("text a.asc --input-nodata none").stdout, "1.5,-9999.002\n3.0,4.0\n");
}
