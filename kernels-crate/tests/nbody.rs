//! The schedules of the all-pairs kernels, and the kernels' own source in the emulator.

use std::collections::HashSet;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use selp_kernels::device::{block_index, emulate};
use selp_kernels::kernels::nbody::{Pairing, Problem, Schedule, finish, mutual, one_way};
use selp_kernels::scalar::gravity::Acceleration;
use selp_kernels::scalar::gravity::units::Survey;

#[test]
fn a_mutual_schedule_meets_each_pair_of_tiles_once_and_no_window_shares_a_total() {
    for (tiles, slots) in (2..14).flat_map(|tiles| (1..=tiles / 2).map(move |slots| (tiles, slots)))
    {
        let schedule = Schedule { pairing: Pairing::Mutual, tiles, slots, span: 1 };
        let tasks: Vec<_> =
            (0..schedule.task_count(tiles)).map(|index| schedule.task(index)).collect();
        let mut met = HashSet::new();
        for (index, &task) in tasks.iter().enumerate() {
            let other = schedule.first_source(task);
            assert!(other != task.tile && met.insert([task.tile.min(other), task.tile.max(other)]));

            let (mut own_sides, mut other_sides) = (HashSet::new(), HashSet::new());
            for (count, &later) in (0..schedule.window()).zip(&tasks[index..]) {
                assert_eq!(schedule.task_after(task, count), later);
                assert!(own_sides.insert((schedule.column(later), later.tile)));
                assert!(other_sides.insert((schedule.column(later), schedule.first_source(later))));
            }
        }
        assert_eq!(met.len() as u32, tiles * (tiles - 1) / 2);
    }
}

#[test]
fn the_kernels_sum_a_set_with_a_ragged_tile() {
    const THREADS: u32 = 64;
    const LANES: usize = 2;
    type Law = Acceleration<f64>;
    let (count, span, tiles) = (200, THREADS * LANES as u32, 2);

    let mut random = SmallRng::seed_from_u64(1);
    let mut draw = || random.random_range(-1.0..2.0);
    let mut positions: Vec<[f64; 3]> = (0..count).map(|_| [draw(), draw(), draw()]).collect();
    let masses: Vec<f64> = (0..count).map(|_| draw()).collect();
    (positions[7], positions[140]) = (positions[199], positions[199]);

    let survey = |values: &[f64]| {
        values.iter().map(|&x| Survey::of(x)).fold(Survey::default(), Survey::merge)
    };
    // As words, which have the alignment of a load.
    let surveys = [survey(positions.as_flattened()), survey(&masses)]
        .map(|survey| u64::from(survey.not_least) << 32 | u64::from(survey.greatest));
    let mut totals = vec![0u128; 2 * 3 * count];
    let problem = Problem::<f64> {
        positions: positions.as_ptr().cast(),
        masses: masses.as_ptr(),
        targets: positions.as_ptr().cast(),
        surveys: surveys.as_ptr().cast(),
        totals: totals.as_mut_ptr().cast(),
        source_count: count as u32,
        target_count: count as u32,
        is_one_set: 1,
        softening: 0.0,
    };
    for pairing in [Pairing::Diagonal, Pairing::Mutual] {
        let schedule = Schedule { pairing, tiles, slots: 1, span };
        let shared_bytes = mutual::shared_bytes::<f64, 3>(THREADS) as usize;
        emulate(schedule.task_count(count as u32) as u32, THREADS, shared_bytes, || {
            let task = schedule.task(block_index().into());
            // SAFETY: the arrays fit the problem, and the emulator runs one block at a time.
            unsafe {
                match pairing {
                    Pairing::Mutual => mutual::run::<_, Law, 3, LANES, 2>(problem, schedule, task),
                    _ => one_way::<_, Law, 3, LANES, 2>(problem, schedule, task),
                }
            }
        });
    }

    let mut results = vec![[f64::NAN; 3]; count];
    for (index, target) in positions.iter().enumerate() {
        // SAFETY: the totals have two columns, and there is a result for each body.
        unsafe { finish::<_, Law, 3>(problem, 2, index as u32, results.as_mut_ptr().cast()) };
        for axis in 0..3 {
            let term = |(source, mass): (&[f64; 3], &f64)| {
                let squared: f64 = (0..3).map(|axis| (source[axis] - target[axis]).powi(2)).sum();
                if source == target {
                    0.0
                } else {
                    mass * (source[axis] - target[axis]) / squared.powf(1.5)
                }
            };
            let expected: f64 = positions.iter().zip(&masses).map(term).sum();
            assert!((results[index][axis] - expected).abs() < 1e-11, "body {index}, axis {axis}");
        }
    }
}
