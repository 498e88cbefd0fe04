//! Runs the `selp` binary in a scratch folder, on files that the tests write by hand.

#![allow(dead_code, reason = "each test file uses a part of this")]

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use bytemuck::Pod;
use proptest::test_runner::{Config, RngSeed, TestRunner, contextualize_config};

/// Horn's slope in degrees, of the heights `z` in pixels of `size`.
pub const SLOPE: &str = "\
    down = neighbor(z, -1, 0) + 2 * z + neighbor(z, 1, 0)
    across = neighbor(z, 0, -1) + 2 * z + neighbor(z, 0, 1)
    dx = (neighbor(down, 0, 1) - neighbor(down, 0, -1)) / (8 * size)
    dy = (neighbor(across, 1, 0) - neighbor(across, -1, 0)) / (8 * size)
    slope = atan(sqrt(dx * dx + dy * dy)) * 180 / pi";

/// A type with a `.npy` code.
pub trait Stored: Pod {
    const CODE: &str;
}

macro_rules! stored {
    ($($type:ty = $code:literal),*) => {$(impl Stored for $type { const CODE: &str = $code; })*};
}
stored!(u8 = "|u1", i8 = "|i1", u16 = "<u2", i16 = "<i2", u32 = "<u4", i32 = "<i4");
stored!(u64 = "<u8", i64 = "<i8", f32 = "<f4", f64 = "<f8", [f32; 2] = "<c8", [f64; 2] = "<c16");

/// A `.npy` file of format 1.0.
pub fn npy(code: &str, fortran: bool, shape: &[usize], data: &[u8]) -> Vec<u8> {
    let shape: String = shape.iter().map(|length| format!("{length}, ")).collect();
    let order = if fortran { "True" } else { "False" };
    let text = format!("{{'descr': '{code}', 'fortran_order': {order}, 'shape': ({shape})}}\n");
    [b"\x93NUMPY\x01\x00", &(text.len() as u16).to_le_bytes()[..], text.as_bytes(), data].concat()
}

/// Says that a test did not run. This goes past the harness, which hides what `eprintln!` prints.
pub fn skip(test: &str, reason: &str) {
    let _ = writeln!(std::io::stderr(), "SKIPPED {test}: {reason}");
}

/// The binary under test: `SELP_BIN`, or the one that cargo built.
pub fn binary() -> PathBuf {
    let given = std::env::var_os("SELP_BIN");
    std::path::absolute(given.unwrap_or(env!("CARGO_BIN_EXE_selp").into())).unwrap()
}

/// `SELP_SHARED`, or the folder `shared` beside the checkout: real rasters and programs.
pub fn shared(test: &str) -> Option<PathBuf> {
    let beside = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared");
    let folder = std::path::absolute(std::env::var_os("SELP_SHARED").map_or(beside, Into::into));
    let folder = folder.unwrap();
    if !folder.join("data").is_dir() {
        skip(test, "there is no ../shared/data");
        return None;
    }
    Some(folder)
}

/// The flags for SEBAL's energy balance on the real bands.
pub fn sebal(shared: &Path) -> String {
    let shared = shared.display();
    let band = |band| {
        format!(" -i 'b{band}={shared}/data/l8_mendoza/LC82320832016040LGN00_band{band}.tif'")
    };
    format!(
        "-f '{shared}/programs/sebal.selp' -s sun_elevation=52.70271194 \
         -s sun_distance=0.9866014 -s elevation=927 -s air=298.15{}",
        [2, 3, 4, 5, 6, 7, 10].map(band).concat()
    )
}

/// The same, and those for the evapotranspiration that follows it.
pub fn evapotranspiration(shared: &Path) -> String {
    let program = shared.join("programs/evapotranspiration.selp");
    format!("{} -f '{}' -s wind=4.5 -s sunshine=290", sebal(shared), program.display())
}

/// A property test of this many cases, the same in every run. `PROPTEST_CASES` and
/// `PROPTEST_RNG_SEED` override both.
pub fn seeded(cases: u32) -> TestRunner {
    let (rng_seed, failure_persistence) = (RngSeed::Fixed(1), None);
    TestRunner::new(contextualize_config(Config {
        cases,
        rng_seed,
        failure_persistence,
        ..Config::default()
    }))
}

/// What a successful run printed.
pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

/// A scratch folder that commands run in.
pub struct Folder {
    folder: tempfile::TempDir,
    piece_bytes: Option<usize>,
}

impl Folder {
    pub fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), piece_bytes: None }
    }

    /// Makes later commands work in pieces of about this size.
    pub fn set_piece_bytes(&mut self, bytes: usize) {
        self.piece_bytes = Some(bytes);
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn read_text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// Every name in the folder, hidden ones too, in order.
    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.folder.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn save<T: Stored>(&self, name: &str, shape: &[usize], values: &[T]) {
        assert_eq!(shape.iter().product::<usize>(), values.len());
        self.write(name, npy(T::CODE, false, shape, bytemuck::cast_slice(values)));
    }

    /// The shape and values of a `.npy` file, which must hold `T`.
    pub fn load<T: Stored>(&self, name: &str) -> (Vec<usize>, Vec<T>) {
        let bytes = self.read(name);
        let start = 10 + usize::from(u16::from_le_bytes([bytes[8], bytes[9]]));
        let header = std::str::from_utf8(&bytes[10..start]).unwrap();
        assert!(header.contains(&format!("'{}'", T::CODE)), "{name} is no {}: {header}", T::CODE);
        let lengths = header.split(['(', ')']).nth(1).unwrap().split(',');
        let shape = lengths.filter_map(|length| length.trim().parse().ok()).collect();
        let values = bytes[start..].chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned);
        (shape, values.collect())
    }

    /// `selp` with these arguments, which are parted by spaces except inside single quotes.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(binary());
        for (index, part) in line.split('\'').enumerate() {
            if index % 2 == 1 {
                command.arg(part);
            } else {
                command.args(part.split_whitespace());
            }
        }
        command.envs(self.piece_bytes.map(|bytes| ("SELP_PIECE_BYTES", bytes.to_string())));
        command.current_dir(self.folder.path());
        command
    }

    pub fn output(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    /// Runs a command that must succeed.
    #[track_caller]
    pub fn run(&self, line: &str) -> Printed {
        let output = self.output(line);
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "selp {line}\n{stderr}");
        Printed { stdout: String::from_utf8(output.stdout).unwrap(), stderr }
    }

    /// Runs a command that must end in an error with all these words, and leave no new file.
    #[track_caller]
    pub fn fails(&self, line: &str, words: &[&str]) {
        let before = self.names();
        let output = self.output(line);
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(matches!(output.status.code(), Some(1 | 2)), "selp {line}\n{output:?}");
        for word in words {
            assert!(stderr.contains(word), "selp {line}\ndoes not say {word:?}:\n{stderr}");
        }
        assert_eq!(self.names(), before, "selp {line}");
    }
}
