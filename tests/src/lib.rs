//! What the test suites share.

mod alone;
pub mod exact;
mod samples;
#[cfg(feature = "cuda")]
pub mod tour;

use std::path::PathBuf;
use std::sync::LazyLock;

pub use alone::is_alone;
use proptest::test_runner::{Config, RngSeed};
pub use samples::{Sample, assert_same, samples};
use selp::{Device, Edge};

/// Lengths around nothing, a vector, a warp, a block, and the tiles that sinks use.
pub const LENGTHS: &[usize] = &[
    0, 1, 2, 3, 4, 5, 15, 16, 17, 31, 32, 33, 255, 256, 257, 511, 513, 1023, 1024, 1025, 2049,
    4095, 4096, 4097, 8200,
];

/// The CPU, and under the feature `cuda` the GPU too. There a missing GPU fails the test.
pub fn devices() -> &'static [Device] {
    static DEVICES: LazyLock<Vec<Device>> = LazyLock::new(|| {
        let gpu =
            cfg!(feature = "cuda").then(|| Device::gpu(0).expect("the GPU suite needs a GPU"));
        [Device::cpu()].into_iter().chain(gpu).collect()
    });
    &DEVICES
}

/// The GPU, for tests that exist only under the feature `cuda`.
#[cfg(feature = "cuda")]
pub fn gpu() -> &'static Device {
    &devices()[1]
}

/// A property test of this many cases, which are the same in every run.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(0x5e19),
        failure_persistence: None,
        ..Config::default()
    }
}

/// A file of the optional test data, such as `data/gdal/byte.tif`. Where it is absent, this says
/// that the test was skipped.
///
/// The data is in the folder `shared` beside the checkout, or in the one that `SELP_SHARED` names.
pub fn shared(path: &str) -> Option<PathBuf> {
    let beside = concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared");
    let path =
        PathBuf::from(std::env::var_os("SELP_SHARED").unwrap_or_else(|| beside.into())).join(path);
    if !path.exists() {
        // Past the test harness, which would hide the words of a test that passes.
        let notice = format!("skipped: a test needs {}\n", path.display());
        std::io::Write::write_all(&mut std::io::stderr(), notice.as_bytes()).ok()?;
    }
    path.exists().then_some(path)
}

/// The examples in the manual are compiled and run as tests.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/histograms.md")]
#[doc = include_str!("../../docs/library.md")]
#[doc = include_str!("../../docs/nbody.md")]
#[doc = include_str!("../../docs/statistics.md")]
#[doc = include_str!("../../docs/text.md")]
struct Manual;

/// Where `edge` leads a position on an axis of `len`, or none for nodata.
pub fn across_edge(mut position: isize, len: isize, edge: Edge) -> Option<usize> {
    while !(0..len).contains(&position) {
        position = match edge {
            Edge::Nearest => position.clamp(0, len - 1),
            Edge::Reflect if position < 0 => -1 - position,
            Edge::Reflect => 2 * len - 1 - position,
            Edge::Wrap => position.rem_euclid(len),
            _ => return None,
        };
    }
    Some(position as usize)
}
