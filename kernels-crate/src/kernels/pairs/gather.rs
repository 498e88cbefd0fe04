//! What a target keeps of its pairs' terms, and the kernel that gives the results from that.

use crate::device::{Cache, load, store};
use crate::kernels::tables::Items;
use crate::scalar::sums::{Key, order_key, sum_error};
use crate::scalar::{Real, cast, isfinite, isnan, nanmin, select};

/// The sources whose terms are combined plainly.
pub const RUN: u32 = 32;

/// How terms combine. What is *kept* of many runs is two words, both zero for none.
pub trait Gather {
    /// That of no terms.
    fn empty<T: Real>() -> T;

    fn within_run<T: Real>(run: T, term: T) -> T;

    /// What is kept of the run that starts at the source `first`.
    fn of_run<T: Real>(run: T, first: u32) -> [T; 2];

    fn merge<T: Real<Bits: Key>>(a: [T; 2], b: [T; 2]) -> [T; 2];
}

/// Keeps a sum, and what its additions have lost.
pub struct Sum;

impl Gather for Sum {
    #[inline(always)]
    fn empty<T: Real>() -> T {
        T::ZERO
    }

    #[inline(always)]
    fn within_run<T: Real>(run: T, term: T) -> T {
        run + term
    }

    #[inline(always)]
    fn of_run<T: Real>(run: T, _: u32) -> [T; 2] {
        [run, T::ZERO]
    }

    #[inline(always)]
    fn merge<T: Real<Bits: Key>>([a, lost]: [T; 2], [b, more]: [T; 2]) -> [T; 2] {
        [a + b, (lost + more) + sum_error(a, b)]
    }
}

impl Sum {
    #[inline(always)]
    pub fn total<T: Real>([sum, lost]: [T; 2]) -> T {
        select(isfinite(lost), sum + lost, sum)
    }
}

/// Keeps the least term that is not NaN, and as bits 1 more than where its first run starts.
pub struct Least;

impl Gather for Least {
    #[inline(always)]
    fn empty<T: Real>() -> T {
        T::NAN
    }

    #[inline(always)]
    fn within_run<T: Real>(run: T, term: T) -> T {
        nanmin(run, term)
    }

    #[inline(always)]
    fn of_run<T: Real>(run: T, first: u32) -> [T; 2] {
        [run, T::from_bits(cast(select(isnan(run), 0, first + 1)))]
    }

    #[inline(always)]
    fn merge<T: Real<Bits: Key>>(a: [T; 2], b: [T; 2]) -> [T; 2] {
        let [(key, place), (other, its_place)] =
            [a, b].map(|[least, place]| (order_key(least), cast::<T::Bits, u32>(place.to_bits())));
        let is_better = (other < key) | (other == key) & (its_place < place);
        let wins = (place == 0) | (its_place != 0) & is_better;
        [select(wins, b[0], a[0]), select(wins, b[1], a[1])]
    }
}

/// What is kept: for each column, each result, each of the two words, and then each target.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Totals {
    pub address: u64,
    pub targets: u32,
    pub results: u32,
}

impl Totals {
    #[inline(always)]
    fn words<T>(&self, column: u32, result: u32, target: u32) -> [*mut T; 2] {
        let row = 2 * u64::from(column * self.results + result);
        let word = |row: u64| {
            (self.address as *mut T)
                .wrapping_add((row * u64::from(self.targets) + u64::from(target)) as usize)
        };
        [word(row), word(row + 1)]
    }

    /// # Safety
    /// The totals have this column and target, which no other thread uses meanwhile.
    #[inline(always)]
    pub unsafe fn merge<G: Gather, T: Real<Bits: Key>>(
        &self,
        column: u32,
        result: u32,
        target: u32,
        more: [T; 2],
    ) {
        if result < self.results {
            let [first, second] = self.words::<T>(column, result, target);
            // SAFETY: the caller's contract.
            unsafe {
                let merged =
                    G::merge([load(first, Cache::Default), load(second, Cache::Default)], more);
                store(first, merged[0]);
                store(second, merged[1]);
            }
        }
    }
}

/// Merges the columns, and writes each target's results side by side: its sums, or else the two
/// words of its least term.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Closing {
    pub totals: Totals,
    pub output: u64,
    pub columns: u32,
    pub is_single: bool,
    pub is_sum: bool,
}

impl Closing {
    #[inline(always)]
    unsafe fn close<G: Gather, T: Real<Bits: Key>>(&self, target: u32) {
        for result in 0..self.totals.results {
            let (mut kept, output) = ([T::ZERO; 2], self.output as *mut T);
            // SAFETY: the caller's contract.
            unsafe {
                for column in 0..self.columns {
                    let [first, second] = self.totals.words::<T>(column, result, target);
                    kept =
                        G::merge(kept, [load(first, Cache::Default), load(second, Cache::Default)]);
                }
                let place = target as usize * self.totals.results as usize + result as usize;
                if self.is_sum {
                    store(output.add(place), Sum::total(kept));
                } else {
                    store(output.add(2 * place), kept[0]);
                    store(output.add(2 * place + 1), kept[1]);
                }
            }
        }
    }
}

impl Items for Closing {
    #[inline(always)]
    fn count(&self) -> u32 {
        self.totals.targets
    }

    #[inline(always)]
    unsafe fn run(&self, target: u32) {
        // SAFETY: the caller's contract.
        unsafe {
            match (self.is_sum, self.is_single) {
                (true, true) => self.close::<Sum, f32>(target),
                (true, false) => self.close::<Sum, f64>(target),
                (false, true) => self.close::<Least, f32>(target),
                (false, false) => self.close::<Least, f64>(target),
            }
        }
    }
}

for_ptx_build! {
    use crate::kernels::tables::{THREADS, run_items};

    crate::device::entry::entry_point!("pairs_closing", threads = THREADS, blocks = 1, |items: Closing| {
        run_items(items)
    });
}
