//! Math through the command line: a whole model on real bands, and complex files.

mod common;

use common::{Folder, shared};

#[test]
fn sebal_on_real_bands_gives_numpys_values() {
    // The least, mean and greatest value by NumPy in f64, and how far its f32 strays from them.
    const LAYERS: [(&str, [f64; 3], f64); 7] = [
        ("ndvi", [-0.1216315, 0.4565791, 0.8362511], 1.7e-7),
        ("lai", [0.0, 0.5150857, 4.18834], 5e-6),
        ("enb", [0.97, 0.9717122, 0.98], 6e-8),
        ("albedo", [0.04824106, 0.2080395, 0.8971995], 1.4e-7),
        ("ts", [297.2664, 302.1766, 307.6993], 4.8e-5),
        ("rn", [0.0, 550.962, 688.0385], 5.5e-4),
        ("g", [0.0, 78.6556, 319.2178], 1.6e-4),
    ];
    let Some(shared) = shared("sebal_on_real_bands_gives_numpys_values") else { return };
    let mut line = format!("eval {}", common::sebal(&shared));
    for (name, ..) in LAYERS {
        line += &format!(" -o {name}={name}.npy --type {name}=f64");
    }

    for precision in ["f64", "f32"] {
        let folder = Folder::new();
        folder.run(&format!("{line} --precision {precision}"));
        let layer = |name: &str| folder.load::<f64>(&format!("{name}.npy")).1;
        for (name, expected, gap) in LAYERS {
            let values = layer(name);
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            let [least, greatest] =
                [f64::min, f64::max].map(|pick| values.iter().copied().reduce(pick).unwrap());
            for (found, expected) in [least, mean, greatest].into_iter().zip(expected) {
                // The references have seven digits.
                let allowed =
                    5e-7 * expected.abs() + if precision == "f32" { 2.0 * gap } else { 0.0 };
                assert!((found - expected).abs() <= allowed, "{name} in {precision}: {found}");
            }
        }
        assert_eq!(layer("ndvi").iter().filter(|&&ndvi| ndvi < 0.0).count(), 32);
        assert_eq!(layer("lai").iter().filter(|&&lai| lai > 2.99).count(), 6);
    }
}

#[test]
fn complex_files_go_in_and_out() {
    let folder = Folder::new();
    folder.save("single.npy", &[2], &[[-4f32, 0.0], [3.0, 4.0]]);
    folder.save("double.npy", &[2], &[[1e-160f64, 0.0], [0.0, 0.0]]);

    folder.run(
        "eval -i z=single.npy -e 'root = sqrt(z); size = abs(z)' -o root=root.npy -o size=size.npy",
    );
    assert_eq!(folder.load::<[f32; 2]>("root.npy").1, [[0.0, 2.0], [2.0, 1.0]]);
    assert_eq!(folder.load::<f32>("size.npy").1, [4.0, 5.0]);

    folder.run("eval -i z=double.npy -e z/z --zero-safe -o ratio.npy");
    assert_eq!(folder.load::<[f64; 2]>("ratio.npy").1, [[1.0, 0.0], [0.0, 0.0]]);
}
