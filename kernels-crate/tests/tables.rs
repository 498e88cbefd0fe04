//! The sinks that fill tables, keep elements and write running sums, in the emulator.

#![allow(clippy::undocumented_unsafe_blocks, reason = "each test sets up what the contracts ask")]

use std::sync::atomic::{AtomicU64, Ordering};

use selp_kernels::device::{emulate, lane_index};
use selp_kernels::kernels::compress::{self, Column, Keeping};
use selp_kernels::kernels::formula::{Indexed, Lines, Tiling};
use selp_kernels::kernels::histogram::Rows;
use selp_kernels::kernels::rows;
use selp_kernels::kernels::running::{self, Summing};
use selp_kernels::kernels::tables::fold::{Folding, Tiles, fold};
use selp_kernels::kernels::tables::ranks::{self, Ranking};
use selp_kernels::kernels::tables::scatter::{self, Scattering};
use selp_kernels::kernels::tables::{Items, Rounding, Table};
use selp_kernels::scalar::sums::{
    Fold, Form, GreatestWord, Levels, Merge, RealSums, Record, Statistics,
};

/// Device memory.
struct Words(Vec<AtomicU64>);

impl Words {
    fn zeros(len: impl TryInto<usize>) -> Self {
        Self((0..len.try_into().ok().unwrap()).map(|_| AtomicU64::new(0)).collect())
    }

    fn address(&self) -> u64 {
        self.0.as_ptr().expose_provenance() as u64
    }

    fn get(&self) -> Vec<u64> {
        self.0.iter().map(|word| word.load(Ordering::Relaxed)).collect()
    }

    fn reals(&self) -> Vec<f64> {
        self.get().into_iter().map(f64::from_bits).collect()
    }
}

fn run(items: impl Items) {
    (0..items.count()).for_each(|item| unsafe { items.run(item) });
}

/// Whole numbers of both signs, whose sums an `f64` holds.
fn term(index: u64) -> f64 {
    (index * 7919 % 1009) as f64 * 1048.0 - 500_000.0
}

fn indices(lines: Lines, line: u64) -> impl Iterator<Item = u64> {
    (0..lines.len)
        .map(move |nth| (line / lines.inner * lines.len + nth) * lines.inner + line % lines.inner)
}

/// The head and the sum of each line, of which every fifth element is absent.
fn folded<F: Fold>(
    lines: Lines,
    wanted: u32,
    value: impl Fn(u64) -> F::Value + Sync,
) -> (Vec<u64>, Vec<f64>) {
    let (tiles, blocks) = Tiles::new(lines, F::RECORD, 4, wanted).unwrap();
    let [heads, sums, words] =
        [1, 1, F::RECORD.words()].map(|each| Words::zeros(lines.count() * u64::from(each)));
    let statistics =
        Statistics { addresses: [heads.address(), sums.address(), 0, 0, 0], is_single: false };
    let address = if tiles.chunks() > 1 { words.address() } else { 0 };
    let table = Table { address, slots: lines.count() as u32, record: F::RECORD };
    emulate(blocks, tiles.threads(), tiles.shared_bytes(F::RECORD) as usize, || unsafe {
        let formula =
            |index| (assert!(index < lines.count() * lines.len), (value(index), index % 5 > 0)).1;
        fold::<F, 4>(tiles, formula, Folding { table, first_slot: 0, statistics });
    });
    if address != 0 {
        run(Rounding(table, statistics));
    }
    (heads.get(), sums.reals())
}

#[test]
fn a_fold_takes_each_line_whichever_way_it_lies() {
    for ([outer, len, inner], wanted) in
        [([1, 9000, 1], 3), ([11, 150, 1], 1), ([2, 700, 3], 8), ([3, 9, 70], 1), ([1, 40, 300], 4)]
    {
        let lines = Lines { outer, len, inner };
        let present = |line| indices(lines, line).filter(|index| index % 5 > 0);
        let each = |of: &dyn Fn(u64) -> u64| Vec::from_iter((0..lines.count()).map(of));
        let sums =
            Vec::from_iter((0..lines.count()).map(|line| present(line).map(term).sum::<f64>()));
        let expected = (each(&|line| present(line).count() as u64), sums);
        assert_eq!(
            folded::<RealSums<f32, false>>(lines, wanted, |index| term(index) as f32),
            expected,
            "{lines:?}"
        );
        assert_eq!(folded::<RealSums<f64, true>>(lines, wanted, term), expected, "{lines:?}");
        let greatest =
            each(&|line| present(line).map(|index| term(index).to_bits()).max().unwrap_or(0));
        assert_eq!(
            folded::<GreatestWord>(lines, wanted, |index| term(index).to_bits()).0,
            greatest,
            "{lines:?}"
        );
    }
}

#[test]
fn a_scatter_adds_up_in_shared_memory_and_without_it() {
    const LEN: u64 = 5003;
    let (rows, slot) = (Rows::whole(LEN), |index: u64| (index / 3 % 8) as u32);
    let tiling = Tiling {
        len: LEN,
        head: 0,
        tiles: 0,
        tile_len: 0,
        thread_stride: 8,
        packet_bits: 3,
        packet_stride: 8,
    };
    let members = |own: u32| (0..LEN).filter(move |&index| slot(index) == own + 1);
    for (record, copied, copies) in
        [Record::spanning(-40..20, LEN, true), Record::head(Merge::Greatest)].into_iter().flat_map(
            |own| {
                [(own, [0, 0], 1), (own, [0, 6 * own.words()], 4), (own, [3 * own.words(), 2], 1)]
            },
        )
    {
        let [heads, sums, words] = [6, 6, 6 * record.words()].map(Words::zeros);
        let table = Table { address: words.address(), slots: 6, record };
        let job = Scattering {
            rows,
            strips: [0, rows.strips(8)],
            table,
            first_slot: 1,
            copied,
            copies,
            form: Form::Real,
            weight: 1,
        };
        emulate(1, scatter::THREADS, (8 * copies * table.entries()) as usize, || unsafe {
            let formula = Indexed(tiling, |index| (slot(index), term(index).to_bits()));
            if record.sum_len > 0 {
                scatter::scatter::<3, false>(LEN, formula, job)
            } else {
                scatter::scatter::<0, false>(LEN, formula, job)
            }
        });
        run(Rounding(table, Statistics::default()));
        run(Rounding(
            table,
            Statistics { addresses: [heads.address(), sums.address(), 0, 0, 0], is_single: false },
        ));
        if record.sum_len > 0 {
            assert!(heads.get().into_iter().eq((0..6).map(|own| members(own).count() as u64)));
            assert!(
                sums.reals().into_iter().eq((0..6).map(|own| members(own).map(term).sum::<f64>()))
            );
        } else {
            assert!(
                heads
                    .get()
                    .into_iter()
                    .eq((0..6)
                        .flat_map(|own| members(own).map(|index| term(index).to_bits()).max()))
            );
        }
    }
}

#[test]
fn a_team_finds_the_ranks_on_both_sides_of_a_quantile() {
    for [outer, len, inner] in [[2, 20, 3], [1, 101, 5]] {
        let (lines, key) = (Lines { outer, len, inner }, |index: u64| (index * 7919 % 61) as u32);
        let found = [(); 3].map(|()| Words::zeros(lines.count()));
        let job = Ranking {
            probability: 0.3,
            results: found.each_ref().map(Words::address),
            key_bits: 6,
        };
        emulate(1, 32, 0, || unsafe {
            ranks::rank(lines, |index| (key(index), index % 7 > 0), job)
        });
        for line in 0..lines.count() {
            let mut keys = Vec::from_iter(
                indices(lines, line)
                    .filter(|index| index % 7 > 0)
                    .map(|index| u64::from(key(index))),
            );
            keys.sort();
            let position = (keys.len() - 1) as f64 * 0.3;
            let expected =
                [keys[position as usize], keys[position.ceil() as usize], keys.len() as u64];
            assert_eq!(found.each_ref().map(|words| words.get()[line as usize]), expected);
        }
    }
}

#[test]
fn a_selection_keeps_its_order_across_tiles() {
    let (len, is_kept) = (2 * compress::tile_len(8) + 45, |index: u64| index * index % 7 < 2);
    let expected =
        Vec::from_iter((0..len).filter(|&index| is_kept(index)).map(|index| 9 << 32 | index));
    let [kept, chain, count] = [expected.len(), 4, 1].map(Words::zeros);
    let mut columns = [Column::default(); 8];
    columns[..2].copy_from_slice(
        &[0, 4].map(|offset| Column { address: kept.address() + offset, size: 8 }),
    );
    let job = Keeping {
        columns,
        room: expected.len() as u64,
        chain: chain.address(),
        count: count.address(),
    };
    emulate(3, compress::THREADS, compress::SHARED_BYTES as usize, || unsafe {
        compress::compress::<8, 4>(
            len,
            |index| (is_kept(index), [index as u32, 9, 0, 0, 0, 0, 0, 0]),
            job,
        );
    });
    assert_eq!((count.get()[0] as usize, kept.get()), (expected.len(), expected));
}

#[test]
fn tiles_and_lines_add_in_the_order_of_the_levels() {
    let (lines, term) =
        (Lines { outer: 1, len: 4500, inner: 2 }, |index: u64| (index as f64).sin());
    for (offset, is_tiled) in [(0, true), (4000, true), (1024, true), (531, false)] {
        let [sums, before, after, chain] = [9000, 8, 8, 14].map(Words::zeros);
        before
            .0
            .iter()
            .zip(1..)
            .for_each(|(word, nth)| word.store(term(nth).to_bits(), Ordering::Relaxed));
        let [sums_at, before_at, after_at, chain] =
            [&sums, &before, &after, &chain].map(Words::address);
        let job = Summing {
            sums: sums_at,
            before: before_at,
            after: after_at,
            overflow: 0,
            chain,
            offset,
            is_signed: false,
        };
        match is_tiled {
            true => emulate(
                2 * job.tiles::<f64>(lines.len) as u32,
                running::THREADS,
                running::SHARED_BYTES as usize,
                || unsafe {
                    running::by_tiles::<f64, 16>(lines, term, job);
                },
            ),
            false => emulate(1, 32, 0, || unsafe { running::by_lines(lines, term, job) }),
        }
        let found = sums.reals();
        for line in 0..2 {
            let mut levels: Levels<f64> = unsafe { job.start(line) };
            for (index, position) in indices(lines, line).zip(offset..) {
                levels.reach(position);
                assert_eq!(
                    found[index as usize],
                    levels.add(term(index)),
                    "{index}, from {offset}"
                );
            }
            assert_eq!(
                after.reals()[4 * line as usize..][..4],
                [levels.terms, levels.runs, levels.rows, levels.tiles]
            );
        }
    }
}

#[test]
fn a_warp_sums_its_row_exactly_however_far_apart_the_terms_are() {
    // Two greater terms cancel. They are from none to 200 powers of two above the rest.
    for (unit, above) in
        [(0, 0), (-149, 30), (-30, 36), (-30, 37), (-30, 38), (-100, 200), (100, 0)]
    {
        let whole = |nth: u32| i64::from(nth.wrapping_mul(0x9e37_79b9) as i32 >> 8);
        let term = |nth: u32| match nth {
            5 | 900 => (f64::from(nth).ln() - 4.0).signum() * 2f64.powi(unit + 23 + above),
            _ => whole(nth) as f64 * 2f64.powi(unit),
        };
        let expected = (0..1024).filter(|nth| ![5, 900].contains(nth)).map(whole).sum::<i64>();
        emulate(1, 32, 0, || {
            let lanes: [f32; 32] =
                std::array::from_fn(|lane| term(32 * lane as u32 + lane_index()) as f32);
            assert_eq!(unsafe { rows::sum(lanes) }, expected as f64 * 2f64.powi(unit));
        });
    }
}
