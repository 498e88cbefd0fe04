//! Results on the host.

use super::Bins;

/// The number of samples in each bin, or with `C = f64` their weight. Every sample is in a bin or
/// in one of the three tallies.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts<C = u64> {
    /// One for each bin.
    pub bins: Vec<C>,
    /// The samples below the first bin, -∞ among them.
    pub below: C,
    /// The samples above the last bin, +∞ among them.
    pub above: C,
    /// The samples that are NaN or nodata.
    pub missing: C,
}

impl<C: Copy> Counts<C> {
    pub(super) fn from_slots(mut slots: Vec<C>) -> Self {
        let [below, .., above, missing] = slots[..] else { unreachable!("these are slots") };
        slots.truncate(slots.len() - 2);
        slots.remove(0);
        Self { bins: slots, below, above, missing }
    }
}

/// The number of pairs in each bin, or with `C = f64` their weight. Every pair is in a bin or in
/// one of the two tallies.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts2d<C = u64> {
    /// In row-major order: a row for each bin of `x`, and a column for each bin of `y`.
    pub bins: Vec<C>,
    /// The pairs that are not missing, and have a sample below or above its bins.
    pub outside: C,
    /// The pairs with a sample that is NaN or nodata.
    pub missing: C,
}

impl Counts2d {
    pub(super) fn from_slots(slots: &[u64], y: &Bins) -> Self {
        let columns = y.slots() as usize;
        let rows = slots.len() / columns;
        let (mut bins, mut outside, mut missing) = (Vec::new(), 0, 0);
        for (row, slots) in slots.chunks(columns).enumerate() {
            for (column, &count) in slots.iter().enumerate() {
                if row == rows - 1 || column == columns - 1 {
                    missing += count;
                } else if (1..rows - 2).contains(&row) && (1..columns - 2).contains(&column) {
                    bins.push(count);
                } else {
                    outside += count;
                }
            }
        }
        Self { bins, outside, missing }
    }
}
