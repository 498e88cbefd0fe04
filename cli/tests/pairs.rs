//! `selp pairs`.

mod common;

use common::Folder;

fn with_points() -> Folder {
    let folder = Folder::new();
    folder.write("points.csv", "name,x,mass\na,0,1\nb,2,NA\nc,5,4\n");
    folder.save("probes.npy", &[2], &[1i16, 4]);
    folder
}

#[test]
fn each_reducer_of_one_set() {
    let folder = with_points();
    for (reducer, expected) in [
        ("sum", "7.0\n5.0\n8.0\n"),
        ("min", "2.0\n2.0\n3.0\n"),
        ("max", "5.0\n3.0\n5.0\n"),
        ("argmin", "1\n0\n1\n"),
        ("argmax", "2\n2\n0\n"),
    ] {
        folder.run(&format!("pairs -i x=points.csv:x -e 'i == j ? nodata : abs(x_i - x_j)' --reduce {reducer} -o out.csv"));
        assert_eq!(folder.read_text("out.csv"), expected, "{reducer}");
    }
    folder.run("pairs -i x=points.csv:x -e 1000*x_j --reduce logsumexp -o out.npy");
    assert_eq!(folder.load::<f64>("out.npy"), (vec![3], vec![5000.0; 3]));
}

#[test]
fn two_sets_with_nodata_and_several_results() {
    let folder = with_points();
    let inputs = "-i p=probes.npy -i x=points.csv:x -i m=points.csv:mass -s k=2";
    folder.run(&format!(
        "pairs {inputs} -e 'stack(k * m_j * (x_j - p_i), x_j > p_i)' --precision f32 -o out.npy"
    ));
    assert_eq!(folder.load::<f32>("out.npy"), (vec![2, 2], vec![30.0, 2.0, 0.0, 1.0]));
}

#[test]
fn mistakes_name_their_cause_and_leave_no_file() {
    let folder = with_points();
    folder.save("grid.npy", &[2, 2], &[0f32; 4]);
    for (flags, words) in [
        ("-e x_i+p_i+x_j", "the targets differ in length"),
        ("-e x_i-p", "`p` needs a side"),
        ("-e x_i-sum(p_j)", "cannot hold `sum`"),
        ("-i g=grid.npy -e x_i-g_j", "`g` has the shape [2, 2]"),
    ] {
        folder.fails(
            &format!("pairs -i p=probes.npy -i x=points.csv:x {flags} -o out.csv"),
            &[words],
        );
    }
}
