//! The sink for a rule over all pairs of a target and a source.
//!
//! A point is some words. A thread keeps several targets in registers, and its block passes the
//! sources through shared memory, a run at a time. The rule's short bodies try a run first, and the
//! warp does it again with the full ones if any pair needs them.
//!
//! In a *mutual* task the rule also gives each pair's terms for its source. Lane `l` then meets
//! source `l + s` in step `s`, and what a source has gathered moves down one lane each step.

mod gather;

pub use gather::{Closing, Gather, Least, RUN, Sum, Totals};

use super::nbody::{Schedule, Task};
use crate::block::pairs::{read_source, write_source};
use crate::device::words::opaque;
use crate::device::{
    Cache, Shared, WARP, ballot, block_index, lane_index, load, shuffle, sync_block, thread_index,
    unroll, unrolled,
};
use crate::scalar::Real;
use crate::scalar::sums::Key;

/// Threads in a block.
pub const THREADS: u32 = 128;
/// The steps of a run that share one turn of its loop.
const TOGETHER: usize = 2;

/// The most words of a point, in a kernel for reals of this size.
pub const fn words(size: usize) -> usize {
    2 * size
}

/// The sources at hand, and what each warp has gathered for each.
pub const fn shared_bytes(size: usize, results: usize) -> u32 {
    THREADS * (4 * words(size) as u32 + THREADS / WARP * (size * results) as u32)
}

/// A rule. `V` is a pair's terms for its target, and in a mutual task those for its source too.
pub trait Rule<V> {
    /// The terms of each target with one source, and whether they are right. Those of the full
    /// bodies always are.
    fn terms<const IS_SHORT: bool, const WORDS: usize, const LANES: usize>(
        &self,
        targets: &[[u32; WORDS]; LANES],
        source: [u32; WORDS],
    ) -> ([V; LANES], bool);
}

/// The points of one side: the first word of each, then the second of each, and so on.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Points {
    pub address: u64,
    pub len: u32,
    /// At least one.
    pub words: u32,
    /// Those that a launch takes: from the first, and up to the second, which is greater.
    pub taken: [u32; 2],
}

impl Points {
    /// A point past the end repeats the last one, and so does a word.
    #[inline(always)]
    unsafe fn get<const WORDS: usize>(&self, index: u32) -> [u32; WORDS] {
        let first =
            (self.address as *const u32).wrapping_add(index.min(self.taken[1] - 1) as usize);
        // SAFETY: the caller's contract.
        unrolled(|nth| unsafe {
            load(
                first.add((nth as u32).min(self.words - 1) as usize * self.len as usize),
                Cache::Default,
            )
        })
    }
}

/// The sink's own parameter.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Meeting {
    pub targets: Points,
    pub sources: Points,
    pub totals: Totals,
    pub schedule: Schedule,
    /// That of the first block.
    pub first: Task,
}

/// Runs one task. `SIDES` is 2 if it is mutual, and else 1.
///
/// # Safety
/// The schedule's tiles have `LANES` targets for each thread, and its span is a multiple of the
/// threads. The tasks are within one window, and mutual ones have only whole tiles. The totals have
/// the schedule's columns, and the block has [`shared_bytes`].
#[inline(always)]
pub unsafe fn meet<
    G: Gather,
    T: Real<Bits: Key>,
    const RESULTS: usize,
    const SIDES: usize,
    const WORDS: usize,
    const LANES: usize,
>(
    rule: impl Rule<[[T; RESULTS]; SIDES]>,
    job: Meeting,
) {
    let Meeting { targets, sources, totals, schedule, .. } = job;
    let task = schedule.task_after(job.first, block_index());
    let own_index = |lane: usize| {
        targets.taken[0] + (task.tile * LANES as u32 + lane as u32) * THREADS + thread_index()
    };
    let (column, mut first) =
        (schedule.column(task), sources.taken[0] + schedule.first_source(task));
    let end = sources.taken[1].min(first + schedule.span);
    let gathered = |warp: u32, result: usize| {
        packet(WORDS / 4, 0).cast::<T>().offset((warp * RESULTS as u32 + result as u32) * THREADS)
    };
    // SAFETY: the caller's contract. The first barrier parts the writes of the sources from their
    // reads, and the second does so for what was gathered. Each also guards the other's reuse.
    unsafe {
        let own: [[u32; WORDS]; LANES] = unrolled(
            #[inline(always)]
            |lane| targets.get(own_index(lane)),
        );
        let mut kept = [[[T::ZERO; 2]; RESULTS]; LANES];
        while first < end {
            let source: [u32; WORDS] = sources.get(first + thread_index());
            unroll::<WORDS>(|nth| {
                if nth % 4 == 0 {
                    write_source(
                        packet(nth / 4, thread_index()),
                        unrolled(|word| source[nth + word]),
                    );
                }
            });
            sync_block();
            let mut start = 0;
            while start < (end - first).min(opaque(THREADS)) {
                let len = (end - first - start).min(RUN);
                let mut found = (Default::default(), false);
                if len == RUN {
                    let (terms, is_right) =
                        run::<G, T, RESULTS, SIDES, WORDS, LANES, true>(&rule, &own, start, len);
                    found = (Some(terms), ballot(!is_right) == 0);
                }
                let (terms, for_source) = match found {
                    (Some(terms), true) => terms,
                    _ => {
                        run::<G, T, RESULTS, SIDES, WORDS, LANES, false>(&rule, &own, start, len).0
                    }
                };
                unroll::<RESULTS>(
                    #[inline(always)]
                    |nth| {
                        unroll::<LANES>(
                            #[inline(always)]
                            |lane| {
                                kept[lane][nth] = G::merge(
                                    kept[lane][nth],
                                    G::of_run(terms[lane][nth], first + start),
                                )
                            },
                        );
                        if SIDES == 2 {
                            gathered(thread_index() / WARP, nth)
                                .offset(start + lane_index())
                                .write(for_source[nth]);
                        }
                    },
                );
                start += RUN;
            }
            sync_block();
            unroll::<RESULTS>(
                #[inline(always)]
                |nth| {
                    if SIDES == 2 {
                        let mut all = [T::ZERO; 2];
                        unroll::<{ (THREADS / WARP) as usize }>(|warp| {
                            all = G::merge(
                                all,
                                G::of_run(
                                    gathered(warp as u32, nth).offset(thread_index()).read(),
                                    0,
                                ),
                            );
                        });
                        totals.merge::<G, T>(
                            schedule.slots + column,
                            nth as u32,
                            first + thread_index(),
                            all,
                        );
                    }
                },
            );
            first += THREADS;
        }
        unroll::<LANES>(
            #[inline(always)]
            |lane| {
                if own_index(lane) < targets.taken[1] {
                    unroll::<RESULTS>(
                        #[inline(always)]
                        |nth| {
                            totals.merge::<G, T>(
                                column,
                                nth as u32,
                                own_index(lane),
                                kept[lane][nth],
                            )
                        },
                    );
                }
            },
        );
    }
}

/// The `nth` four words of a source in shared memory. Those of all sources lie side by side.
#[inline(always)]
fn packet(nth: usize, source: u32) -> Shared<[u32; 4]> {
    Shared::start().offset(nth as u32 * THREADS + source)
}

/// What `len` sources from `start` give each target, and what the warp's targets give this lane's
/// source. Also whether that is right.
#[inline(always)]
#[allow(clippy::type_complexity, reason = "an alias would take as many parameters")]
unsafe fn run<
    G: Gather,
    T: Real,
    const RESULTS: usize,
    const SIDES: usize,
    const WORDS: usize,
    const LANES: usize,
    const IS_SHORT: bool,
>(
    rule: &impl Rule<[[T; RESULTS]; SIDES]>,
    targets: &[[u32; WORDS]; LANES],
    start: u32,
    len: u32,
) -> (([[T; RESULTS]; LANES], [T; RESULTS]), bool) {
    let (mut own, mut passing) = ([[G::empty(); RESULTS]; LANES], [G::empty(); RESULTS]);
    let (mut step, mut is_right) = (0, true);
    while step < opaque(len) {
        unroll::<TOGETHER>(
            #[inline(always)]
            |copy| {
                if copy > 0 && !IS_SHORT {
                    return;
                }
                let source = start + if SIDES == 2 { (step + lane_index()) % WARP } else { step };
                let mut words = [0; WORDS];
                unroll::<WORDS>(|nth| {
                    if nth % 4 == 0 {
                        // SAFETY: the caller's contract.
                        let four = unsafe { read_source(packet(nth / 4, source)) };
                        unroll::<4>(|word| words[nth + word] = four[word]);
                    }
                });
                let (terms, are_right) = rule.terms::<IS_SHORT, WORDS, LANES>(targets, words);
                unroll::<RESULTS>(
                    #[inline(always)]
                    |nth| {
                        let mut given = terms[0][SIDES - 1][nth];
                        unroll::<LANES>(|lane| {
                            own[lane][nth] = G::within_run(own[lane][nth], terms[lane][0][nth]);
                            if lane > 0 {
                                given = G::within_run(given, terms[lane][SIDES - 1][nth]);
                            }
                        });
                        if SIDES == 2 {
                            // SAFETY: all threads of the warp make as many steps.
                            passing[nth] = unsafe {
                                shuffle(
                                    G::within_run(passing[nth], given),
                                    (lane_index() + 1) % WARP,
                                )
                            };
                        }
                    },
                );
                // A count that the compiler can see would make it copy the rule.
                (step, is_right) = (opaque(step + 1), is_right & are_right);
            },
        );
    }
    ((own, passing), is_right)
}

/// Calls `$callback` with a row for each kernel: its name, how it gathers and in which type, its
/// results, its sides, and the targets of a thread.
#[doc(hidden)]
#[macro_export]
macro_rules! pair_kernels {
    ($callback:ident) => {
        $callback! {
            "pairs_sum_f32": Sum<f32>, 1, 1, 8;
            "pairs_sum_f32_mutual": Sum<f32>, 1, 2, 8;
            "pairs_sums_f32": Sum<f32>, 4, 1, 4;
            "pairs_sums_f32_mutual": Sum<f32>, 4, 2, 4;
            "pairs_least_f32": Least<f32>, 1, 1, 8;
            "pairs_sum_f64": Sum<f64>, 1, 1, 4;
            "pairs_sum_f64_mutual": Sum<f64>, 1, 2, 4;
            "pairs_sums_f64": Sum<f64>, 4, 1, 2;
            "pairs_sums_f64_mutual": Sum<f64>, 4, 2, 2;
            "pairs_least_f64": Least<f64>, 1, 1, 4;
        }
    };
}

for_ptx_build! {
    use super::pasted::{Pasted, Registers};

    impl<V: Registers> Rule<V> for Pasted {
        #[inline(always)]
        fn terms<const IS_SHORT: bool, const WORDS: usize, const LANES: usize>(
            &self,
            targets: &[[u32; WORDS]; LANES],
            source: [u32; WORDS],
        ) -> ([V; LANES], bool) {
            (*targets, source).give();
            crate::device::marker::rule(IS_SHORT);
            Registers::take()
        }
    }

    macro_rules! entry_points {
        ($($name:literal: $gather:ident<$real:ty>, $results:literal, $sides:literal, $lanes:literal;)*) => {$(
            crate::device::entry::entry_point!($name, threads = THREADS, blocks = 2, |job: Meeting| {
                meet::<$gather, $real, $results, $sides, { words(size_of::<$real>()) }, $lanes>(Pasted, job)
            });
        )*};
    }
    crate::pair_kernels!(entry_points);
}
