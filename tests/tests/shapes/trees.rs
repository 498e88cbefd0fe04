//! Random trees of a given shape, and the expression that each stands for.

use rand::rngs::SmallRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use selp::Edge;
use selp::prelude::*;

use crate::naive::{Kind, Plain, Tree};

const MOST_AXES: usize = 6;
/// An operand may be larger than its result, but not without end.
const MOST_ELEMENTS: usize = 40_000;

pub struct Grower {
    pub random: SmallRng,
    /// The shape of each input so far.
    pub inputs: Vec<Vec<usize>>,
}

impl Grower {
    pub fn new(seed: u64) -> Self {
        Self { random: SmallRng::seed_from_u64(seed), inputs: Vec::new() }
    }

    /// Half of them end in a plane that is large enough for tiles and patches.
    pub fn shape(&mut self) -> Vec<usize> {
        let plane =
            [(); 2].map(|()| *[19, 24, 32, 33, 48, 70, 80].choose(&mut self.random).unwrap());
        let (axes, last): (_, &[usize]) = match self.random.random_range(0..8) {
            0..4 => (self.random.random_range(0..=1), &plane),
            4 => (0, &[plane[0] * plane[1] * 2]),
            _ => (self.random.random_range(0..=MOST_AXES), &[]),
        };
        let short = (0..axes).map(|_| *[1, 2, 2, 3, 3, 4, 5].choose(&mut self.random).unwrap());
        short.chain(last.iter().copied()).collect()
    }

    pub fn permutation(&mut self, axes: usize) -> Vec<usize> {
        let mut order = Vec::from_iter(0..axes);
        order.shuffle(&mut self.random);
        order
    }

    /// One that stretches to `shape`, and is often the same.
    fn smaller(&mut self, shape: &[usize]) -> Vec<usize> {
        let dropped = if self.random.random_ratio(1, 4) {
            self.random.random_range(0..=shape.len())
        } else {
            0
        };
        shape[dropped..]
            .iter()
            .map(|&len| if self.random.random_ratio(1, 5) { 1 } else { len })
            .collect()
    }

    pub fn tree(&mut self, shape: &[usize], depth: usize) -> Tree {
        let kind = loop {
            if let Some(kind) = self.kind(shape, depth) {
                break kind;
            }
        };
        Tree { shape: shape.to_vec(), kind: Box::new(kind) }
    }

    fn input(&mut self, shape: &[usize]) -> Kind {
        let known = self.inputs.iter().position(|known| known == shape);
        Kind::Input(known.filter(|_| self.random.random_ratio(2, 3)).unwrap_or_else(|| {
            self.inputs.push(shape.to_vec());
            self.inputs.len() - 1
        }))
    }

    /// None if the kind that is drawn cannot have this shape.
    fn kind(&mut self, shape: &[usize], depth: usize) -> Option<Kind> {
        let Some(depth) = depth.checked_sub(1) else { return Some(self.input(shape)) };
        let (axes, mut inner) = (shape.len(), shape.to_vec());
        let axis = (axes > 0).then(|| self.random.random_range(0..axes));
        let (new_axis, new_len) =
            (self.random.random_range(0..=axes), self.random.random_range(1..4));
        let can_grow = axes < MOST_AXES && shape.iter().product::<usize>() * 3 <= MOST_ELEMENTS;
        let numbers = [self.random.random_range(0..5), self.random.random_range(0..2)];
        Some(match self.random.random_range(0..20) {
            0 => self.input(shape),
            1 => Kind::Coordinate(axis?),
            choice @ 2..8 => {
                let smaller = self.smaller(shape);
                let mut pair = [self.tree(shape, depth), self.tree(&smaller, depth)];
                pair.shuffle(&mut self.random);
                let [a, b] = pair;
                [Kind::Add, Kind::Multiply, Kind::Fill][choice % 3](a, b)
            }
            8 => {
                let smaller = self.smaller(shape);
                Kind::Broadcast(self.tree(&smaller, depth))
            }
            9 | 10 => {
                let order = self.permutation(axes);
                order.iter().zip(shape).for_each(|(&axis, &len)| inner[axis] = len);
                Kind::Permute(self.tree(&inner, depth), order)
            }
            11 | 12 => {
                let (axis, step) = (axis?, *[1, 1, -1, 2, -3].choose(&mut self.random)?);
                let start = self.random.random_range(0..5);
                let end = start + (shape[axis] - 1) * isize::unsigned_abs(step) + 1;
                inner[axis] = end + self.random.random_range(0..4);
                (inner.iter().product::<usize>() <= MOST_ELEMENTS).then_some(())?;
                Kind::Slice { of: self.tree(&inner, depth), axis, start, end, step }
            }
            13 if can_grow => {
                inner.insert(new_axis, new_len);
                let index = self.random.random_range(0..new_len);
                match self.random.random() {
                    true => Kind::IndexAxis { of: self.tree(&inner, depth), axis: new_axis, index },
                    false => Kind::AtAxis(self.tree(&inner, depth), new_axis, numbers),
                }
            }
            14 => match shape.iter().position(|&len| len == 1) {
                Some(axis) => {
                    inner.remove(axis);
                    Kind::InsertAxis(self.tree(&inner, depth), axis)
                }
                None => {
                    let other = self.shape();
                    Kind::At(self.tree(&other, depth), numbers)
                }
            },
            15 if *shape.first()? <= 4 => {
                Kind::Stack((0..shape[0]).map(|_| self.tree(&shape[1..], depth.min(2))).collect())
            }
            16.. => {
                let distances = [0, 0, 1, 1, -1, -1, 2, -3, 20, -101];
                let offsets =
                    (axis?..axes).map(|_| *distances.choose(&mut self.random).unwrap()).collect();
                let edge = *[Edge::Nodata, Edge::Nearest, Edge::Reflect, Edge::Wrap]
                    .choose(&mut self.random)?;
                Kind::Neighbor(self.tree(shape, depth), offsets, edge)
            }
            _ => return None,
        })
    }
}

pub fn signed(axes: &[usize]) -> Vec<isize> {
    axes.iter().map(|&axis| axis as isize).collect()
}

impl Tree {
    pub fn expr<'a, T: Plain>(&self, device: &Device, inputs: &[Expr<'a, T>]) -> Expr<'a, T> {
        let expr = |tree: &Tree| tree.expr(device, inputs);
        let nth = || {
            let stride = |axis: usize| self.shape[axis + 1..].iter().product::<usize>() as i64;
            let terms = (0..self.shape.len())
                .map(|axis| device.index(&self.shape, axis as isize) * stride(axis));
            terms.fold(0.expr(), |sum, term| sum + term)
        };
        match &*self.kind {
            Kind::Input(input) => inputs[*input].clone(),
            Kind::Coordinate(axis) => device.index(&self.shape, *axis as isize).cast(),
            Kind::Add(a, b) => expr(a) + expr(b),
            Kind::Multiply(a, b) => expr(a) * expr(b),
            Kind::Fill(a, b) => expr(a).fill(expr(b)),
            Kind::Broadcast(of) => expr(of).broadcast_to(&self.shape),
            Kind::Permute(of, axes) => expr(of).permute(&signed(axes)),
            Kind::Slice { of, axis, start, end, step } => {
                expr(of).slice_axis(*axis as isize, *start..*end, *step)
            }
            Kind::IndexAxis { of, axis, index } => expr(of).index_axis(*axis as isize, *index),
            Kind::InsertAxis(of, axis) => expr(of).insert_axis(*axis as isize),
            Kind::Neighbor(of, offsets, edge) => expr(of).neighbor(offsets, *edge),
            Kind::At(of, [times, less]) => expr(of).at(nth() * *times - *less),
            Kind::AtAxis(of, axis, [times, less]) => expr(of)
                .at_axis(nth() * *times % (of.shape[*axis] as i64 + 2) - *less, *axis as isize),
            Kind::Stack(parts) => selp::stack(parts.iter().map(expr)),
        }
    }
}
