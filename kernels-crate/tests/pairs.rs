//! The sink for rules over pairs, in the emulator.

#![allow(clippy::undocumented_unsafe_blocks, reason = "each test sets up what the contracts ask")]

use selp_kernels::device::emulate;
use selp_kernels::kernels::nbody::{Pairing, Schedule};
use selp_kernels::kernels::pairs::{
    Closing, Gather, Least, Meeting, Points, Rule, Sum, THREADS, Totals, meet, shared_bytes,
};
use selp_kernels::kernels::tables::Items;

const TILE: u32 = 2 * THREADS;

fn term(target: u32, source: u32) -> f32 {
    ((3 * target + source * source) % 1009) as f32
}

/// Its short form is wrong for some sources, and says so.
struct Terms;

impl<const SIDES: usize> Rule<[[f32; 1]; SIDES]> for Terms {
    fn terms<const IS_SHORT: bool, const WORDS: usize, const LANES: usize>(
        &self,
        targets: &[[u32; WORDS]; LANES],
        source: [u32; WORDS],
    ) -> ([[[f32; 1]; SIDES]; LANES], bool) {
        let is_right = !IS_SHORT || source[0] % 200 != 7;
        let both = |target: u32| [term(target, source[0]), term(source[0], target)];
        (
            targets.map(|own| {
                std::array::from_fn(|side| [if is_right { both(own[0])[side] } else { -1.0 }])
            }),
            is_right,
        )
    }
}

/// What the closing writes after some schedules, for points whose one word is their index.
fn results<G: Gather>(
    [targets, sources]: [u32; 2],
    schedules: &[Schedule],
    is_sum: bool,
) -> Vec<f32> {
    let indices = Vec::from_iter(0..targets.max(sources));
    let points = |len| Points { address: indices.as_ptr() as u64, len, words: 1, taken: [0, len] };
    let (mut kept, mut output) =
        (vec![0f32; 4 * targets as usize], vec![0f32; 2 * targets as usize]);
    let totals = Totals { address: kept.as_mut_ptr() as u64, targets, results: 1 };
    for &schedule in schedules {
        let job = Meeting {
            targets: points(targets),
            sources: points(sources),
            totals,
            schedule,
            first: schedule.task(0),
        };
        emulate(
            schedule.task_count(sources) as u32,
            THREADS,
            shared_bytes(4, 1) as usize,
            || unsafe {
                match schedule.pairing {
                    Pairing::Mutual => meet::<G, f32, 1, 2, 8, 2>(Terms, job),
                    _ => meet::<G, f32, 1, 1, 8, 2>(Terms, job),
                }
            },
        );
    }
    let closing =
        Closing { totals, output: output.as_mut_ptr() as u64, columns: 2, is_single: true, is_sum };
    (0..targets).for_each(|target| unsafe { closing.run(target) });
    output
}

#[test]
fn two_sets_that_fill_no_tile() {
    let (lens, schedule) =
        ([TILE + 9, 300], Schedule { pairing: Pairing::OneWay, tiles: 2, slots: 2, span: THREADS });
    let (sums, least) =
        (results::<Sum>(lens, &[schedule], true), results::<Least>(lens, &[schedule], false));
    for (target, nth) in (0..lens[0]).zip(0..) {
        assert_eq!(sums[nth], (0..lens[1]).map(|source| term(target, source)).sum());
        let first = (0..lens[1]).min_by_key(|&source| term(target, source) as u32).unwrap();
        assert_eq!(
            (least[2 * nth], least[2 * nth + 1].to_bits()),
            (term(target, first), first / 32 * 32 + 1)
        );
    }
}

#[test]
fn one_set_whose_pairs_serve_both_points() {
    let schedules = [Pairing::Diagonal, Pairing::Mutual].map(|pairing| Schedule {
        pairing,
        tiles: 2,
        slots: 1,
        span: TILE,
    });
    let sums = results::<Sum>([2 * TILE; 2], &schedules, true);
    for (target, sum) in (0..2 * TILE).zip(sums) {
        assert_eq!(sum, (0..2 * TILE).map(|source| term(target, source)).sum());
    }
}
