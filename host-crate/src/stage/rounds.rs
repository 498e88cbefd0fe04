//! Running a loop's rounds.

use std::time::{Duration, Instant};

use super::{resolve, results_of};
use crate::graph::{Domain, Finished, Loop, Node, walk};
use crate::interrupt::{self, check_interrupt};
use crate::plan::{Job, Looping};
use crate::sink::count::count;
use crate::sink::store::{run, store_new};
use crate::{Array, DType, Result};

/// The steps that a GPU's first launch may take in all, and in one thread. The slowest GPU needs
/// well under a second for either, so no display's watchdog ends it.
const FIRST_STEPS: [u64; 2] = [1 << 36, 1 << 21];
/// One core takes about so many times as long. A CPU cuts a loop only so that it can be interrupted.
const CPU_STEP: u64 = 4096;
/// Many GPUs take so many times as long for a step in `f64`.
const WIDE_STEP: u64 = 16;
/// Later launches aim for this long. Rounds only get cheaper, as elements are done.
const LAUNCH_TIME: Duration = Duration::from_millis(100);

/// A loop in which each element needs only its own values. `operands` are `own`, cut to the domain.
pub(super) fn in_a_kernel(
    domain: &Domain,
    looped: &Loop,
    own: &[Node],
    operands: &[Node],
) -> Result<Finished> {
    let (([_, first, next], is_done), [stand_ins, ..]) =
        (looped.parts(operands), looped.parts(own).0);
    let (device, mut rounds) = (domain.device(), u64::from(looped.count));
    if device.is_gpu() || interrupt::is_possible() {
        let body = walk(next, |node| {
            if node.has_stages() && node.as_stage().is_none() { node.operands() } else { &[] }
        });
        let step = |node: &&Node| match node.dtype() {
            _ if !device.is_gpu() => CPU_STEP,
            DType::F64 => WIDE_STEP,
            _ => 1,
        };
        let steps: u64 = body.iter().map(step).sum();
        rounds = rounds
            .min((FIRST_STEPS[0] / domain.len().max(1) as u64).min(FIRST_STEPS[1]) / steps.max(1))
            .max(1);
    }
    let is_split = rounds < looped.count.into();
    let allocate = |node: &Node| match is_split {
        true => device.zeros_of(node.dtype(), domain.shape()),
        false => Array::allocate(&device, node.dtype(), domain.shape()),
    };
    let arrays = stand_ins.iter().map(allocate).collect::<Result<Vec<_>>>()?;
    let stores = Vec::from_iter(
        stand_ins.iter().cloned().zip(arrays.iter().map(|array| array.raw.strided())),
    );

    let mut left = u64::from(looped.count);
    while left > 0 {
        // A parameter says where the values start from, so that all launches share a kernel.
        let (is_first, start) = (Node::number(left == looped.count.into()), Instant::now());
        let resume = |(first, (_, array)): (&Node, &(_, crate::array::Strided))| match is_split {
            true => is_first.select(first, &Node::array(array.clone())),
            false => first.clone(),
        };
        let (first, count) =
            (Vec::from_iter(first.iter().zip(&stores).map(resume)), Node::number(rounds as u32));
        run(&Job::looping(
            domain,
            Looping { values: [stand_ins, &first, next], count: &count, is_done },
            &stores,
        )?)?;
        left -= rounds;
        if left > 0 {
            device.synchronize()?;
            check_interrupt()?;
            let growth = LAUNCH_TIME.div_duration_f64(start.elapsed()).clamp(1.0, 1024.0);
            rounds = left.min((rounds as f64 * growth) as u64);
        }
    }
    Ok(Finished::of_arrays(arrays))
}

/// A loop whose rounds have stages, or read other elements. Each round stores its values.
pub(super) fn one_by_one(domain: &Domain, looped: &Loop, operands: &[Node]) -> Result<Finished> {
    let ([stand_ins, first, next], is_done) = looped.parts(operands);
    // Values of one shape share a kernel.
    let store = |domain: &Domain, values: &[Node]| {
        let (ready, mut arrays, mut rest) = (resolve(domain, values.iter())?, Vec::new(), values);
        for shapes in looped.shapes[..values.len()].chunk_by(|a, b| a == b) {
            let together = rest.split_off(..shapes.len()).unwrap_or_default();
            arrays.extend(store_new(&ready.with_shape(Some(shapes[0].clone())), together, &[])?.0);
        }
        Ok(Finished::of_arrays(arrays))
    };
    let mut values = store(domain, first)?;
    for _ in 0..looped.count {
        check_interrupt()?;
        let mut round = domain.with_shape(looped.shapes.last().cloned());
        for (stand_in, value) in stand_ins.iter().zip(&values.outputs) {
            results_of(&mut round)
                .insert(stand_in, Finished { outputs: vec![value.clone()], ..Finished::default() });
        }
        let round = resolve(&round, [is_done].into_iter())?;
        if !is_done.is_constant() && count(&round, &is_done.not())? == 0 {
            break;
        }
        values = store(&round, next)?;
    }
    Ok(values)
}
