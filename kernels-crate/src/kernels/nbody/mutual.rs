//! Two tiles of one set of bodies, with each distance used for both of its bodies.
//!
//! The block's own tile is in registers, and the other passes through shared memory. A warp takes
//! 32 of those at a time, as a ring: in step `s`, lane `l` meets body `l + s`. What the body has
//! gathered moves with it, one lane down each step, so no two lanes ever add to one sum.

use super::{Problem, Schedule, Task};
use crate::block::pairs::{RUN, Sums, passes, read_source, write_source};
use crate::device::{
    Shared, WARP, block_size, lane_index, shuffle, sync_block, thread_index, unroll, unrolled,
};
use crate::scalar::Real;
use crate::scalar::gravity::{Body, Law};

const _: () = assert!(RUN == WARP, "a turn of a ring is one run");

/// Each ring is there twice over, so that a step's address is the lane's plus a constant. After
/// the rings comes what each warp gathered for each body.
pub const fn shared_bytes<T: Real, const N: usize>(threads: u32) -> u32 {
    threads * (2 * size_of::<Body<T>>() as u32 + threads / WARP * size_of::<[T; N]>() as u32)
}

/// Runs one task of a mutual schedule.
///
/// # Safety
/// All threads of the block call this. The span is `LANES` bodies for each thread, and the block
/// has [`shared_bytes`]. Only tasks of the same window run meanwhile.
#[inline(always)]
pub unsafe fn run<
    T: Real,
    L: Law<T, N>,
    const N: usize,
    const LANES: usize,
    const UNROLL: usize,
>(
    problem: Problem<T>,
    schedule: Schedule,
    task: Task,
) {
    let (threads, warp) = (block_size(), thread_index() / WARP);
    let ring = |nth: u32| Shared::<Body<T>>::start().offset(2 * WARP * nth + lane_index());
    let gathered = |by_warp: u32, axis: usize| {
        let start = Shared::<Body<T>>::start().offset(2 * threads).cast::<T>();
        start.offset((by_warp * N as u32 + axis as u32) * threads)
    };
    let own_index =
        |lane: usize| task.tile * schedule.span + lane as u32 * threads + thread_index();
    let (column, first_other) = (schedule.column(task), schedule.first_source(task));

    // SAFETY: the caller's contract. The first barrier parts the writes of the rings from their
    // reads, and the second does so for what was gathered; each also guards the other's reuse.
    unsafe {
        let units = problem.units::<L, N>();
        let law = L::new(units.softening);
        let own: [Body<T>; LANES] = unrolled(
            #[inline(always)]
            |lane| problem.source(own_index(lane), &units),
        );
        let mut sums = [Sums::ZERO; LANES];
        let mut other_index = first_other + thread_index();
        while other_index < first_other + schedule.span {
            let other = problem.source(other_index, &units);
            write_source(ring(warp), other);
            write_source(ring(warp).offset(WARP), other);
            sync_block();
            for nth in 0..threads / WARP {
                let terms = turn::<T, L, N, LANES, UNROLL>(&law, &own, ring(nth), &mut sums);
                let body = nth * WARP + lane_index();
                unroll::<N>(|axis| gathered(warp, axis).offset(body).write(terms[axis]));
            }
            sync_block();
            let mut terms = [T::ZERO; N];
            for warp in 0..threads / WARP {
                unroll::<N>(|axis| {
                    terms[axis] += gathered(warp, axis).offset(thread_index()).read()
                });
            }
            problem.add(schedule.slots + column, other_index, terms);
            other_index += threads;
        }
        unroll::<LANES>(
            #[inline(always)]
            |lane| problem.add(column, own_index(lane), sums[lane].total()),
        );
    }
}

/// Meets the 32 bodies of a ring, and gives what the warp's own bodies add to the one at `ring`.
///
/// # Safety
/// All threads of the warp call this, each with the address of its lane in the ring.
#[inline(always)]
unsafe fn turn<T: Real, L: Law<T, N>, const N: usize, const LANES: usize, const UNROLL: usize>(
    law: &L,
    own: &[Body<T>; LANES],
    mut ring: Shared<Body<T>>,
    sums: &mut [Sums<T, N>; LANES],
) -> [T; N] {
    let mut gathered = [T::ZERO; N];
    for _ in 0..passes::<UNROLL>() {
        unroll::<UNROLL>(
            #[inline(always)]
            |step| {
                // SAFETY: the caller's contract, and the ring is there twice.
                let other = unsafe { read_source(ring.offset(step as u32)) };
                // A sum of its own keeps runs short, and no pair waits for the shuffle.
                let mut terms = [T::ZERO; N];
                unroll::<LANES>(
                    #[inline(always)]
                    |lane| {
                        [sums[lane].low, terms] =
                            law.add_both([sums[lane].low, terms], own[lane], other);
                    },
                );
                let passed_on: [T; N] = unrolled(|axis| gathered[axis] + terms[axis]);
                // SAFETY: the caller's contract.
                gathered = unsafe { shuffle(passed_on, (lane_index() + 1) % WARP) };
            },
        );
        ring = ring.offset(UNROLL as u32);
    }
    unroll::<LANES>(|lane| sums[lane].carry());
    gathered
}
