//! Sums and least terms over pairs on the CPU: a thread takes one target at a time.

use std::ops::Range;

use rayon::prelude::*;
use selp_kernels::kernels::pairs::{Gather, Least, RUN, Sum};
use selp_kernels::scalar::isnan;
use selp_kernels::scalar::sums::Key;

use crate::backend::cpu::{CHUNK_LEN, Evaluator};
use crate::plan::Job;
use crate::processor::with_wide_vectors;
use crate::{Array, Real};

/// Runs that are added side by side.
const LANES: usize = 16;

/// Writes the sums of some targets. The job has a row of `sources` for each, and a result for each
/// column of `output`.
pub(super) fn sum<T: Real<Bits: Key>>(
    job: &Job,
    sources: usize,
    targets: Range<usize>,
    output: &mut Array,
) {
    let results = job.plan.general.results.len();
    // SAFETY: the array is ours, is on the CPU, and holds `T`.
    let output =
        unsafe { std::slice::from_raw_parts_mut(output.raw.address as *mut T, output.len()) };
    let rows =
        output[targets.start * results..targets.end * results].par_chunks_mut(results).zip(targets);
    let room = || (Evaluator::of(job), vec![[[T::ZERO; 2]; LANES]; results]);
    rows.with_min_len(CHUNK_LEN.div_ceil(sources)).for_each_init(
        room,
        |(evaluator, kept), (sums, target)| {
            evaluator.run(target * sources..(target + 1) * sources, |block| {
                for (nth, kept) in kept.iter_mut().enumerate() {
                    with_wide_vectors(
                        #[inline(always)]
                        || add(kept, block.result(nth)),
                    );
                }
            });
            for (sum, kept) in sums.iter_mut().zip(kept) {
                *sum = Sum::total(
                    std::mem::replace(kept, [[T::ZERO; 2]; LANES])
                        .into_iter()
                        .fold([T::ZERO; 2], Sum::merge),
                );
            }
        },
    );
}

#[inline(always)]
fn add<T: Real<Bits: Key>>(kept: &mut [[T; 2]; LANES], terms: &[T]) {
    for terms in terms.chunks(LANES * RUN as usize) {
        let (mut runs, (rows, rest)) = ([T::ZERO; LANES], terms.as_chunks::<LANES>());
        for row in rows {
            runs = std::array::from_fn(|lane| runs[lane] + row[lane]);
        }
        runs.iter_mut().zip(rest).for_each(|(run, &term)| *run += term);
        *kept = std::array::from_fn(|lane| Sum::merge(kept[lane], Sum::of_run(runs[lane], 0)));
    }
}

/// Writes what [`Least`] keeps for some targets. The job has a row of `sources` for each.
pub(super) fn least<T: Real<Bits: Key>>(
    job: &Job,
    sources: usize,
    targets: Range<usize>,
    output: &mut Array,
) {
    // SAFETY: the array is on the CPU, has two `T`s for each target, and is borrowed for writing.
    let output = unsafe {
        std::slice::from_raw_parts_mut(output.raw.address as *mut [T; 2], output.len() / 2)
    };
    let rows = output[targets.clone()]
        .par_iter_mut()
        .zip(targets)
        .with_min_len(CHUNK_LEN.div_ceil(sources));
    rows.for_each_init(
        || Evaluator::of(job),
        |evaluator, (kept, target)| {
            let mut first = 0;
            *kept = Least::of_run(T::NAN, 0);
            evaluator.run(target * sources..(target + 1) * sources, |block| {
                let terms = block.result::<T>(0);
                // Few blocks have a term that can win, and few of their runs.
                let may_win = |terms: &[T], least: T| {
                    with_wide_vectors(
                        #[inline(always)]
                        || {
                            terms
                                .iter()
                                .fold(isnan(least), |may_win, &term| may_win | (term <= least))
                        },
                    )
                };
                if may_win(terms, kept[0]) {
                    for (run, start) in
                        terms.chunks(RUN as usize).zip((first..).step_by(RUN as usize))
                    {
                        if may_win(run, kept[0]) {
                            *kept = Least::merge(
                                *kept,
                                Least::of_run(
                                    run.iter().copied().fold(T::NAN, Least::within_run),
                                    start,
                                ),
                            );
                        }
                    }
                }
                first += terms.len() as u32;
            });
        },
    );
}
