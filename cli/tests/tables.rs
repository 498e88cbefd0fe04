//! CSV and TSV as people save them.

mod common;

use common::Folder;
use proptest::prelude::*;
use proptest::sample::select;

const COPY: &str = "eval -i a=in.csv -e a -o out.csv";
const CLEAN: &str = "1.5,-2.0,3000.25\n4.0,0.125,6.0\n";

#[track_caller]
fn reads_as(file: impl AsRef<[u8]>, expected: &str) {
    let folder = Folder::new();
    folder.write("in.csv", &file);
    folder.run(COPY);
    assert_eq!(
        folder.read_text("out.csv"),
        expected,
        "{:?}",
        String::from_utf8_lossy(file.as_ref())
    );
}

#[test]
fn every_dialect_gives_the_clean_files_result() {
    for file in [
        CLEAN,
        "1.5;-2;3000.25\n4;0.125;6",
        "1,5;-2;3000,25\r\n4;0,125;6\r\n",
        "1,5\t-2\t3.000,25\r4\t0,125\t6\r",
        "  1.5  -2 \t3000.25\n  4  .125 6e0 \n",
        "1,5 -2 3000,25\n4 0,125 6\n",
        "1.5, -2, 3000.25\n4, 0.125, +6\n",
        "\"1,5\",\"-2\",\"3000,25\"\n\"4\",\"0,125\",\"6\"\n",
        "\"1,5\", \"-2\", \"3000,25\"\n\"4\", \"0,125\", \"6\"\n",
        "1.5,\u{2212}2,\"3,000.25\"\n4,0.125,6\n",
        "\u{feff}a,b,c\n1.5,-2,3000.25\n4,0.125,6\n",
        "Run 7, of the 5\" gauge\n\n\"a\nb\",b,c\n\n1.5,-2,3000.25\n\n4,0.125,6\n\n",
        "sep=;\nTitle;;\n;;\na;b;c\n1,5;-2;3000,25\n4;0,125;6\n;;\n",
        "# a b c\n1.5 -2 3000.25\n# 1 2 3\n4 0.125 6\n",
        "1.5,-2,3000.25,\r\r\n4,0.125,6,\r\r\n",
        ",a,b,c\n0,1.5,-2,3000.25\n1,4,0.125,6\n",
        "\"\",\"a\",\"b\",\"c\"\n\"1\",1.5,-2,3000.25\n\"2\",4,0.125,6\n",
        "site,a,b,c,note\nnorth,1.5,-2,3000.25,checked\nsouth,4,0.125,6,\n",
        "w,x,y,z,a,b,c\nA,B,C,D,1.5,-2,3000.25\nE,NA,G,H,4,0.125,6\n",
        "site,North,Field\nyear,2020,May\na,b,c\n1.5,-2,3000.25\n4,0.125,6\n",
        ",0,1,2\n0,1.5,-2,3000.25\n1,4,0.125,6\n",
    ] {
        reads_as(file, CLEAN);
    }
    reads_as([b"h\xf6he,b,c\n", CLEAN.as_bytes()].concat(), CLEAN);
    for mark in ["", "\u{feff}"] {
        let text = format!("{mark}{CLEAN}");
        reads_as(text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(), CLEAN);
        reads_as(text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>(), CLEAN);
    }
}

#[test]
fn whole_numbers_stay_exact() {
    reads_as("1,2\n3,4\n", "1,2\n3,4\n");
    reads_as("site,depth\nnorth,1\nsouth,2\n", "1\n2\n");
    reads_as("site,kind,depth,\n,,m,\nnorth,well,1,\nsouth,lake,2,\n", "1\n2\n");
    reads_as("Title,,\nsite,2020,x\n1,2,3\n", "1,2,3\n");
    reads_as("site,north\nyear,2020\n1,2,3\n", "1,2,3\n");
    reads_as("Plot 7\n\n\"1\", \"2\"\n", "1,2\n");
    reads_as("-1\n1152921504606846977\n", "-1\n1152921504606846977\n");
    reads_as("18446744073709551615\n", "18446744073709551615\n");
}

#[test]
fn an_empty_cell_is_missing() {
    reads_as(",2,3\n4,,NA\n", "NA,2.0,3.0\n4.0,NA,NA\n");
    reads_as("Title\n\"\"\na\n1\nn/a\n", "1.0\nNA\n");
    reads_as("site,kind,depth\nnorth,well,\neast,bog,NA\nsouth,lake,2\n", "NA\nNA\n2.0\n");
    reads_as("a,b\n1,\n2,\n", "1.0,NA\n2.0,NA\n");
    reads_as("a\n\"\"\n1\n\"\"\n", "NA\n1.0\nNA\n");
}

#[test]
fn what_is_assumed_or_left_out_is_told() {
    let folder = Folder::new();
    for (file, notice) in [
        ("1\t3.000\n", "line 1: 3.000 is taken to have decimals"),
        (",\n1,2\n", "the empty rows above line 2"),
        ("weight\nabout 0.5\n2\n", "its values start on line 3, under \"about 0.5\""),
    ] {
        folder.write("in.csv", file);
        let stderr = folder.run(COPY).stderr;
        assert!(stderr.contains(&format!("in.csv: {notice}")), "{stderr}");
    }
    folder.write("in.csv", "1\nNA\n");
    let stderr = folder.run("eval -e lookup(t,0) --table t=in.csv").stderr;
    assert!(stderr.contains("in.csv has 1 missing value, which lookup gives as nan"), "{stderr}");
}

#[test]
fn doubt_and_damage_name_the_line_and_the_cause() {
    let folder = Folder::new();
    for (file, words) in [
        ("1,2,3\r\n\r\n4,5\r\n", ["line 3", "2 cells"]),
        ("1,2,3\r\r4,5\r", ["line 3", "2 cells"]),
        ("a,b,c\n1,2,3\n4,five,6\n", ["line 3, column 2", "five"]),
        ("1.2.3\n4\n", ["line 1", "1.2.3"]),
        ("7\t1,234\n8\t5\n", ["line 1", "decimals or thousands"]),
        ("7;6.000\n8;5\n", ["line 1", "decimals or thousands"]),
        ("a,b,c\n1,2,about 3\n4,5,6\n", ["line 2, column 3", "about 3"]),
        ("a,b\nabout 1,2\n3,4\n", ["line 2, column 1", "about 1"]),
        ("site,a\nnorth,1\nsouth,many\neast,3\n", ["line 3, column 2", "many"]),
        ("site,kind,a\nnorth,well,#DIV/0!\nsouth,lake,2\n", ["line 2", "#DIV/0!"]),
        ("lead\n<0.5\n3\n", ["line 2", "<0.5"]),
        ("site,a\nnorth,1\nsouth,2\nTotal:,3\n", ["line 4", "sum up"]),
        ("a b\n-1 100,5\n", ["line 1", "decimal commas"]),
        ("-1 100,125\n", ["line 1", "two numbers or thousands"]),
        ("1.5;2\n3;4,5\n", ["line 2", "decimal comma"]),
        ("depth\n1,5\n2,25\n", ["line 1", "decimal commas"]),
        ("1,2\n,\n3,4\n", ["line 2", "blank row"]),
        ("1\n\n3\n", ["line 2", "blank row"]),
        ("1,2\n\"3,4\n5,6\n", ["line 2", "quote"]),
        (",a\n0,text\n", ["in.csv", "no numbers"]),
        ("a,b\n", ["in.csv", "no numbers"]),
    ] {
        folder.write("in.csv", file);
        folder.fails(COPY, &words);
    }
}

#[test]
fn any_grid_in_any_dialect_is_read_right_or_refused() {
    let value = prop_oneof![
        (-2000..2000).prop_map(f64::from),
        (-99_999..99_999).prop_map(|n| f64::from(n) / 8.0)
    ];
    let grid = (1..4usize).prop_flat_map(move |width| {
        prop::collection::vec(prop::collection::vec(value.clone(), width), 1..4)
    });
    let dialect = (select(&[",", ";", "\t", " ", ", "]), select(&[".", ","]), select(&["", "\""]));
    let frame = (select(&["\n", "\r\n", "\r"]), select(&["", "Plot 7 in May\n\n"]), any::<bool>());
    let outcome = common::seeded(64).run(&(grid, dialect, frame), |(grid, dialect, frame)| {
        let ((separator, mark, quote), (ending, title, has_header)) = (dialect, frame);
        let quote = if separator.starts_with(mark) { "\"" } else { quote };
        let print = |value: &f64| format!("{quote}{value}{quote}").replace('.', mark);
        let header = has_header.then(|| ["a", "b", "c"][..grid[0].len()].join(separator));
        let rows = grid.iter().map(|row| row.iter().map(print).collect::<Vec<_>>().join(separator));
        let file = title.replace('\n', ending)
            + &header.into_iter().chain(rows).collect::<Vec<_>>().join(ending);
        // Nothing tells one bare column with decimal commas from two columns.
        if grid[0].len() == 1 && mark == "," && quote.is_empty() && !has_header {
            return Ok(());
        }

        let folder = Folder::new();
        folder.write("in.csv", &file);
        let output = folder.output("eval -i a=in.csv -e a -o out.npy --type f64");
        let message = String::from_utf8_lossy(&output.stderr);
        if output.status.success() {
            prop_assert_eq!(folder.load::<f64>("out.npy").1, grid.concat(), "{:?}", file);
        } else {
            let is_doubt = message.contains("or thousands") || mark == "," && grid[0].len() == 1;
            prop_assert!(is_doubt && message.contains("line "), "{file:?}: {message}");
        }
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn the_columns_of_bodies_are_found_by_name() {
    let folder = Folder::new();
    let command = "nbody in.csv -o out.npy --device cpu";
    for file in [
        "0,0,0,3\n0,2,0,0.5\n",
        "name,x,y,z,mass\n,km,km,km,kg\nSun,0,0,0,3\nEarth,0,2,0,0.5\n",
        "# x y z m\n0 0 0 3\n0 2 0 0.5\n",
        "Run 7;;;;\r\nMass (kg);name;Z;y;X\r\n3;Sun;0;0;0\r\n;;;;\r\n0,5;\"A; B\";0;2;0\r\n",
    ] {
        folder.write("in.csv", file);
        folder.run(command);
        let potentials = folder.load::<f64>("out.npy").1;
        assert!((potentials[0] + 0.25).abs() + (potentials[1] + 1.5).abs() < 1e-12, "{file:?}");
    }
    for (file, words) in [
        ("x,y,z\n1,2,3\n", ["line 1", "no column called mass"]),
        ("x,y,z,mass,X\n1,2,3,4,5\n", ["line 1", "more than one column called x"]),
        ("x,y,z,mass\n1,2,3,4\n1,,3,4\n", ["line 3", "no value for y"]),
        ("name,x,y,z,mass\nSun,,,,\nEarth,1,2,3,4\n", ["line 2", "no value for x"]),
        ("name,x,y,z,mass\nSun,1,2,3,4\nTotal,1,2,3,4\n", ["line 3", "Total"]),
        ("x,y,z,mass\n", ["in.csv", "no rows"]),
        ("1,2,3,4,5\n", ["line 1", "no header"]),
    ] {
        folder.write("in.csv", file);
        folder.fails(command, &words);
    }
}
