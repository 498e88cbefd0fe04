//! The manual's commands and programs run, and its excerpts are those of examples that are compiled.
//!
//! Its other Rust blocks are doctests, pytest runs its Python, and GDAL judges its recipes.

mod common;

use std::process::Command;

use common::Folder;

macro_rules! texts {
    ($($path:literal),* $(,)?) => {[$(include_str!(concat!("../../", $path))),*]};
}

/// The code blocks of some pages that are in one language.
fn blocks<'a>(pages: &[&'a str], language: &str) -> Vec<&'a str> {
    let fenced = pages.iter().flat_map(|page| page.split("```").skip(1).step_by(2));
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

/// A folder with each file that the manual names.
fn folder_of_inputs() -> Folder {
    let folder = Folder::new();
    let ramp: Vec<u16> = (0..130 * 310).map(|index| 6000 + index % 4999).collect();
    folder.save("ramp.npy", &[130, 310], &ramp);
    folder.save("a.npy", &[50, 40], &ramp[..2000]);
    for name in ["b4", "b5", "dem", "fields", "lai", "ndvi"] {
        folder.run(&format!("eval -i x=ramp.npy -e x -o {name}.tif"));
    }
    folder.run("eval -i x=ramp.npy -e 'stack(x, x, x, x + 9, 2 * x)' -o scene.tif");
    folder.write("detectors.csv", ["1.5"; 310].join(","));
    folder.write("emissivity.selp", "ndvi = (b5 - b4) / (b5 + b4); lai = ndvi / sun");
    folder
}

#[test]
fn each_command_succeeds() {
    let pages = texts![
        "README.md",
        "docs/command-line.md",
        "docs/histograms.md",
        "docs/nbody.md",
        "docs/pairs.md",
        "docs/statistics.md",
        "docs/text.md",
    ];
    let typed = blocks(&pages, "console").into_iter().flat_map(str::lines);
    let mut scripts = blocks(&pages, "sh");
    scripts.retain(|script| !script.starts_with("cargo"));
    scripts.extend(typed.filter_map(|line| line.strip_prefix("$ ")));
    assert!(scripts.len() >= pages.len());
    for script in scripts {
        let folder = folder_of_inputs();
        let mut shell = Command::new("sh");
        shell.args(["-ec", &format!("selp() {{ \"$SELP_BIN\" \"$@\"; }}\n{script}")]);
        shell.env("SELP_BIN", common::binary()).current_dir(folder.path(""));
        let output = shell.output().unwrap();
        assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
fn each_program_runs_on_the_inputs_that_it_names() {
    let programs = blocks(&texts!["docs/language.md"], "selp");
    assert!(!programs.is_empty());
    for program in programs {
        let folder = Folder::new();
        folder.save("x.npy", &[2, 3], &[1u16, 2, 3, 5, 8, 13]);
        folder.write("page.selp", program);
        let names = program.split_once("Input").unwrap().1.split([':', '.']).nth(1).unwrap();
        let inputs: String = names.split(',').map(|name| format!(" -i{name}=x.npy")).collect();
        let scalar = program.split_once("Scalar: ").and_then(|it| it.1.split(['.', ',']).next());
        let scalar = scalar.map_or(String::new(), |name| format!("-s {name}=0.5"));
        folder.run(&format!("eval -f page.selp {inputs} {scalar} -o out.npy"));
    }
}

#[test]
fn each_excerpt_is_part_of_an_example() {
    let unindented = |text: &str| text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    let examples = texts![
        "examples/cpp/emissivity.cu",
        "examples/cpp/reciprocal_sum.cu",
        "examples/own-kernels/host/src/main.rs",
        "examples/own-kernels/kernels/src/lib.rs",
        "examples/sharing/tests/interop/with_cudarc.rs",
        "host-crate/ptx/bodies.ptx",
    ];
    let examples = examples.map(unindented);
    for (pages, language) in [
        (&texts!["README.md", "docs/c.md"][..], "cpp"),
        (&texts!["docs/interop.md", "docs/own-kernels.md"], "rust"),
        (&texts!["docs/architecture.md"], "ptx"),
    ] {
        let excerpts = blocks(pages, language);
        assert!(!excerpts.is_empty());
        for excerpt in excerpts.into_iter().map(unindented) {
            assert!(examples.iter().any(|example| example.contains(&excerpt)), "{excerpt}");
        }
    }
}
