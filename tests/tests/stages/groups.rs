//! Tables of groups have the statistics of each group's own elements, however they were merged.

use std::collections::BTreeSet;

use selp::prelude::*;
use selp::reduce::{Groups, Ranked};
use selp::{ErrorKind, Result};
use selp_tests::{Sample, devices, samples};

fn check<T: Sample + Ranked, K: Sample + Into<i128>>(values: &[T], keys: &[K]) -> Result<()> {
    let (cpu, nodata) = (Device::cpu(), keys[0]);
    let (all, all_keys) = (cpu.upload(values)?, cpu.upload(keys)?);
    let distinct =
        BTreeSet::from_iter(keys.iter().map(|&key| key.into()).filter(|&key| key != nodata.into()));
    let mut groups = None::<Groups<T>>;
    // Each piece is on the next device.
    for ((values, keys), device) in
        values.chunks(700).zip(keys.chunks(700)).zip(devices().iter().rev().cycle())
    {
        let own = device.upload(values)?.stats_by(device.upload(keys)?.with_nodata(nodata))?;
        match &mut groups {
            Some(groups) => groups.merge(&own)?,
            None => groups = Some(own),
        }
    }
    let groups = groups.unwrap();
    assert!(groups.iter().map(|(key, _)| key).eq(distinct));
    for (key, found) in groups.iter().step_by(groups.len().div_ceil(40)) {
        let is_member = all_keys.eq(*keys.iter().find(|&&own| own.into() == key).unwrap());
        let expected = all.only_where(&is_member).stats()?;
        let text = |stats: &selp::reduce::Stats<T>| {
            format!(
                "{:?}",
                (
                    stats.count(),
                    stats.min(),
                    stats.max(),
                    stats.argmin(),
                    stats.argmax(),
                    stats.sum().ok(),
                    stats.mean(),
                    stats.std()
                )
            )
        };
        assert_eq!(text(&found), text(&expected), "key {key}");
        assert_eq!(found.count() + found.missing(), is_member.count()?);
    }
    Ok(())
}

#[test]
fn each_group_has_its_own_statistics() -> Result<()> {
    const LEN: usize = 2000;
    check(&samples::<f32>(LEN, 1), &samples::<i64>(LEN, 2))?;
    check(&samples::<f64>(LEN, 3), &samples::<i8>(LEN, 4))?;
    check(&samples::<i64>(LEN, 5), &samples::<u32>(LEN, 6))?;
    check(&samples::<u64>(LEN, 7), &samples::<u16>(LEN, 8))?;
    check(&samples::<i16>(LEN, 9), &samples::<u64>(LEN, 10))?;
    // Zones: runs of one key, which a CPU merges first where the values are small.
    let zones = Vec::from_iter((0..LEN as i32).map(|nth| nth / 75 % 7));
    check(&samples::<u16>(LEN, 11), &zones)?;
    check(&samples::<i8>(LEN, 12), &zones)?;
    check(&Vec::from_iter((0..LEN as u32).map(|nth| (1 << 24) + 1000 - nth)), &zones)?;
    // Each piece has digits of its own.
    let scaled =
        Vec::from_iter((0..LEN).map(|nth| (nth as f64).sin() * [1e-200, 1.0, 1e90][nth / 700]));
    check(&scaled, &Vec::from_iter((0..LEN as i32).map(|nth| nth % 5)))
}

#[test]
fn a_group_of_nodata_is_there_with_no_mean() -> Result<()> {
    for device in devices() {
        let (x, keys) = (device.upload(&[0u8, 7, 0])?, device.upload(&[-3, 4, -3])?);
        let groups = x.with_nodata(0).stats_by(&keys)?;
        let empty = groups.get(-3).unwrap();
        assert_eq!((groups.len(), empty.count(), empty.missing(), empty.mean()), (2, 0, 2, None));
        assert!(groups.get(0).is_none() && x.stats_by(keys.only_where(false))?.is_empty());
        assert_eq!(groups.labels(&keys).eval()?.download()?, [0, 1, 0]);
        assert_eq!(groups.clone().merge(&x.stats_by(&x)?).unwrap_err().kind(), ErrorKind::Type);
    }
    Ok(())
}

/// Only a GPU is quick enough for the limit itself.
#[test]
fn many_sparse_keys_each_find_their_group() -> Result<()> {
    for device in devices() {
        let count = if device.is_gpu() { 1 << 24 } else { 1 << 16 };
        let nth = device.arange(0, 2 * count, 1i64);
        let sums = nth.over_groups((&nth % count - 77) * 1_000_003).sum();
        assert!(sums.eq(&nth % count * 2 + count).all()?, "{device}");
        if device.is_gpu() {
            let error = nth.over_groups(nth.min(count) * 3).max().eval().unwrap_err();
            assert!(error.to_string().contains("16777216 groups"), "{error}");
        }
    }
    Ok(())
}
