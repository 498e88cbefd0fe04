//! CSV and TSV as people save them.

mod common;

use common::Folder;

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
        "1.5,\u{2212}2,\"3,000.25\"\n4,0.125,6\n",
        "\u{feff}a,b,c\n1.5,-2,3000.25\n4,0.125,6\n",
        "Run 7, of the 5\" gauge\n\n\"a\nb\",b,c\n\n1.5,-2,3000.25\n\n4,0.125,6\n\n",
        "sep=;\nTitle;;\n;;\na;b;c\n1,5;-2;3000,25\n4;0,125;6\n;;\n",
        "# a b c\n1.5 -2 3000.25\n# 1 2 3\n4 0.125 6\n",
        "1.5,-2,3000.25,\r\r\n4,0.125,6,\r\r\n",
        ",a,b,c\n0,1.5,-2,3000.25\n1,4,0.125,6\n",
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
    reads_as("-1\n1152921504606846977\n", "-1\n1152921504606846977\n");
    reads_as("18446744073709551615\n", "18446744073709551615\n");
}

#[test]
fn an_empty_cell_is_missing() {
    reads_as(",2,3\n4,,NA\n", "NA,2.0,3.0\n4.0,NA,NA\n");
    reads_as("a,b\n1,\n2,\n", "1.0,NA\n2.0,NA\n");
    reads_as("a\n\"\"\n1\n\"\"\n", "NA\n1.0\nNA\n");
}

#[test]
fn doubt_and_damage_name_the_line_and_the_cause() {
    let folder = Folder::new();
    for (file, words) in [
        ("1,2,3\r\n\r\n4,5\r\n", ["line 3", "2 cells"]),
        ("a,b,c\n1,2,3\n4,five,6\n", ["line 3, column 2", "five"]),
        ("1.2.3\n4\n", ["line 1", "1.2.3"]),
        ("7\t1,234\n8\t5\n", ["line 1", "decimals or thousands"]),
        ("1.5;2\n3;4,5\n", ["line 2", "decimal comma"]),
        ("depth\n1,5\n2,25\n", ["line 1", "decimal commas"]),
        ("1,2\n,\n3,4\n", ["line 2", "blank row"]),
        ("1\n\n3\n", ["line 2", "blank row"]),
        ("1,2\n\"3,4\n5,6\n", ["line 2", "quote"]),
        ("a,b\n", ["in.csv", "no numbers"]),
    ] {
        folder.write("in.csv", file);
        folder.fails(COPY, &words);
    }
}
