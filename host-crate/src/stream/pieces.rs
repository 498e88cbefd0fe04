//! How a shape is cut into pieces, and which elements of an input each piece holds.

use std::iter::once;
use std::ops::Range;

use crate::graph::{Edge, Node, Pick, Reach, Shape};

/// Consecutive elements that make a box: a range of one axis, all of each later axis, and one
/// position of each earlier one.
#[derive(Clone)]
pub(super) struct Window {
    /// For each axis.
    pub ranges: Vec<Range<usize>>,
    /// The row-major indices.
    pub elements: Range<usize>,
}

impl Window {
    pub fn shape(&self) -> Shape {
        self.ranges.iter().map(Range::len).collect()
    }
}

/// The longest windows of at most `most` elements, in order. An empty shape has one.
pub(super) fn windows(shape: &[usize], most: usize) -> impl Iterator<Item = Window> {
    let len: usize = shape.iter().product();
    let after = |axis: usize| shape[axis + 1..].iter().product::<usize>();
    let cut = (0..shape.len()).find(|&axis| after(axis) <= most).filter(|_| len > 0);
    let window = move |start: usize| {
        let mut ranges = Vec::from_iter(shape.iter().map(|&len| 0..len));
        for axis in cut.into_iter().flat_map(|cut| 0..=cut) {
            let position = start / after(axis) % shape[axis];
            let count = if Some(axis) == cut { most / after(axis) } else { 1 };
            ranges[axis] = position..position + count.min(shape[axis] - position);
        }
        Window { elements: start..start + ranges.iter().map(Range::len).product::<usize>(), ranges }
    };
    std::iter::successors(Some(window(0)), move |last| {
        (last.elements.end < len).then(|| window(last.elements.end))
    })
}

/// An input's shape, and what each element of the stream reads of it.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Need {
    pub shape: Shape,
    /// For each axis, from the last.
    pub reach: Vec<Reach>,
}

/// The box of an input that a piece holds. On an axis that wraps, it may pass either end.
#[derive(Clone, PartialEq)]
pub(super) struct Held {
    whole: Shape,
    pub first: Vec<isize>,
    pub shape: Shape,
}

impl Need {
    /// That of an input or an output which has the stream's own shape, and no halo.
    pub fn own(shape: &Shape) -> Self {
        Self { shape: shape.clone(), reach: (0..shape.len()).map(Reach::own).collect() }
    }

    /// That of an input whose values make no difference to a formula.
    pub fn unread(shape: &Shape) -> Self {
        Self { shape: shape.clone(), reach: vec![Reach::Nowhere; shape.len()] }
    }

    /// One that covers both, unless their shapes differ.
    pub fn join(&self, other: &Self) -> Option<Self> {
        let reach = self.reach.iter().zip(&other.reach).map(|(own, &other)| own.join(other));
        (self.shape == other.shape)
            .then(|| Self { shape: self.shape.clone(), reach: reach.collect() })
    }

    pub fn held(&self, window: &Window) -> Held {
        let along = |(&len, reach): (&usize, &Reach)| match *reach {
            Reach::Near { axis, before, after, wraps } if len > 1 => {
                let own = &window.ranges[window.ranges.len() - 1 - axis];
                let (start, end) =
                    (own.start as i128 - before as i128, own.end as i128 + after as i128);
                match wraps && end - start < len as i128 {
                    true => (start as isize, (end - start) as usize),
                    false if wraps => (0, len),
                    false => {
                        let start = start.clamp(0, len as i128 - 1);
                        (start as isize, (end.clamp(start, len as i128) - start) as usize)
                    }
                }
            }
            Reach::Between(first, last) if len > 1 => {
                let [first, last] = [first, last].map(|position| position.min(len - 1));
                (first as isize, last + 1 - first)
            }
            Reach::Nowhere => (0, len.min(1)),
            _ => (0, len),
        };
        let (first, shape): (_, Vec<_>) =
            self.shape.iter().zip(self.reach.iter().rev()).map(along).unzip();
        Held { whole: self.shape.clone(), first, shape: shape.into() }
    }
}

impl Held {
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// On each axis, unless that wraps.
    pub fn ranges(&self) -> Vec<Range<usize>> {
        self.first
            .iter()
            .zip(self.shape.iter())
            .map(|(&first, len)| first as usize..first as usize + len)
            .collect()
    }

    /// The row-major ranges of the input that make up the box, in its order. There is at least one.
    pub fn runs(&self) -> Vec<Range<usize>> {
        let last_cut = (0..self.shape.len()).rfind(|&axis| self.shape[axis] < self.whole[axis]);
        let Some(last_cut) = last_cut.filter(|_| self.len() > 0) else {
            return Vec::from_iter(once(0..self.len()));
        };
        let mut runs = Vec::from_iter(once(0..1));
        for axis in 0..=last_cut {
            let whole = self.whole[axis];
            let start = (self.first[axis] as i128).rem_euclid(whole as i128) as usize;
            let end = start + self.shape[axis];
            let parts = [start..end.min(whole), 0..end.saturating_sub(whole)];
            let within = |outer: usize| {
                parts.clone().map(|part| outer * whole + part.start..outer * whole + part.end)
            };
            runs =
                runs.into_iter().flatten().flat_map(within).filter(|run| !run.is_empty()).collect();
        }
        let each: usize = self.whole[last_cut + 1..].iter().product();
        runs.into_iter().map(|run| run.start * each..run.end * each).collect()
    }

    /// The whole input, as far as a piece reads it, given the node of the box.
    pub fn as_whole(&self, held: Node) -> Node {
        let through = |node: Node, pick: &dyn Fn(usize, usize) -> Option<Pick>| {
            let axes = (0..self.shape.len()).rev().enumerate();
            let picks = axes.map(|(axis, own)| {
                (self.shape[own] < self.whole[own])
                    .then(|| pick(axis, own))
                    .flatten()
                    .unwrap_or(Pick::Same { axis })
            });
            node.remapped(&picks.collect(), &[])
        };
        // From the box outwards: a position stays inside it, wraps, and counts from its start.
        let kept_inside = through(held, &|axis, own| {
            Some(Pick::Shifted { axis, offset: 0, len: self.shape[own], edge: Edge::Nodata })
        });
        let wrapped = through(kept_inside, &|axis, own| {
            let (first, len) = (self.first[own], self.whole[own]);
            let passes_an_end = first < 0 || first as usize + self.shape[own] > len;
            passes_an_end.then_some(Pick::Shifted { axis, offset: 0, len, edge: Edge::Wrap })
        });
        through(wrapped, &|axis, own| {
            Some(Pick::Stepped { axis, start: -self.first[own], step: 1 })
        })
    }
}
