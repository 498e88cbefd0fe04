//! Launches keep within a T4's limits.

use std::collections::BTreeSet;

use selp::histogram::{Histogram2d, Samples};
use selp::prelude::*;
use selp::text::{Csv, slots};
use selp::{DType, Result};
use selp_stand_in::{Launch, Machine, StandIn};
use selp_tests::tour::{self, Found};
use selp_tests::{for_each_stop, is_alone};

const H100: Machine = Machine {
    capability: (9, 0),
    multiprocessors: 132,
    resident_threads: 2048,
    shared_bytes: 227 << 10,
    ..Machine::T4
};

fn launches(machine: Machine, work: impl Fn(&Device) -> Result<()>) -> Result<BTreeSet<Launch>> {
    let driver = StandIn::new(machine);
    work(&Device::gpu(0)?)?;
    Ok(driver.launches())
}

fn whole_tour(gpu: &Device) -> Result<()> {
    macro_rules! run {
        ($($name:ident)*) => { $(tour::$name(gpu, &mut Found::default())?;)* };
    }
    for_each_stop!(run);
    Ok(())
}

#[test]
fn the_tour_launches_every_kernel_on_a_t4_and_on_an_h100() -> Result<()> {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../host-crate/ptx"));
    let name = |path: std::path::PathBuf| path.file_stem().unwrap().to_str().unwrap().to_owned();
    let mut shipped = BTreeSet::from_iter(folder.unwrap().map(|file| name(file.unwrap().path())));
    // The library launches neither: one is pasted from, and the other is a test's.
    shipped.retain(|name| !["bodies", "report_types"].contains(&name.as_str()));
    for machine in [Machine::T4, H100] {
        let launched = launches(machine, whole_tour)?.into_iter().map(|launch| launch.kernel);
        assert_eq!(launched.collect::<BTreeSet<_>>(), shipped);
    }
    Ok(())
}

/// Enough elements to fill any card, and sizes on both sides of where a T4's shared memory ends.
fn largest_launches(gpu: &Device) -> Result<()> {
    let (bytes, words) = (gpu.zeros::<u8>(&[1 << 26])?, gpu.zeros::<u32>(&[1 << 26])?);
    bytes.histogram(&Bins::even(256, 0..256)?)?;
    words.gt(0).count()?;
    words.sum()?;
    let even = |count| Bins::even(count, 0..count as u64);
    for count in [509, 510, 16_378, 16_379] {
        words.histogram(&even(count)?)?;
    }
    for [rows, columns] in [[362, 362], [363, 362], [2000, 2000]] {
        Histogram2d::new(gpu, &even(rows)?, &even(columns)?)?.add(&words, &words)?;
    }
    for count in [125, 4093, 4094] {
        Samples::new(&words).weigh(&words, &even(count)?)?;
    }
    for dtype in [DType::U8, DType::I64, DType::F64] {
        let x = gpu.zeros_of(dtype, &[1 << 20])?;
        Csv::new().measure(&x)?;
        Csv::new().separator("12345678")?.measure(&x)?;
    }
    [31, 32, 63, 64, 255]
        .into_iter()
        .try_for_each(|width| slots(&words.slice(..9)?, width).map(drop))
}

#[test]
fn the_largest_launches_fill_a_t4_and_are_those_of_a_lowered_h100() -> Result<()> {
    if !is_alone(&[]) {
        return Ok(());
    }
    let on_t4 = launches(Machine::T4, largest_launches)?;
    let most_shared = on_t4.iter().map(|launch| launch.shared_bytes).max();
    assert_eq!(most_shared, Some(Machine::T4.shared_bytes));
    let count = on_t4.iter().find(|launch| launch.kernel == "count").unwrap();
    assert_eq!(count.blocks * count.threads, 40 * 1024);

    // SAFETY: no other test is in this process.
    unsafe { std::env::remove_var("SELP_TEST_LIMITS") };
    assert_ne!(launches(H100, largest_launches)?, on_t4);
    // SAFETY: as above.
    unsafe { std::env::set_var("SELP_TEST_LIMITS", "t4") };
    assert_eq!(launches(H100, largest_launches)?, on_t4);
    Ok(())
}

#[test]
fn the_most_arrays_and_scalars_fit_the_parameters() -> Result<()> {
    let launched = launches(Machine::T4, |gpu| {
        let array = gpu.zeros::<f32>(&[225])?;
        let views = (0..225).map(|at| array.slice(at..=at)).collect::<Result<Vec<_>>>()?;
        let sum =
            |count| views[1..count].iter().fold(views[0].clone().expr(), |sum, view| sum + view);
        let largest = (1..=300u16).fold(sum(224), |sum, term| sum + f32::from(term));
        largest.histogram(&Bins::even(2, 0..2)?)?;
        Csv::new().measure(&largest)?;
        assert!(sum(225).sum().unwrap_err().to_string().contains("can use 224 arrays"));
        Ok(())
    })?;
    assert_eq!(launched.len(), 2);
    Ok(())
}
