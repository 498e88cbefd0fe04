//! Random graphs over random views agree with the naive evaluator, bit for bit: stored whole, stored
//! into a view, through the other sinks, and in the pieces of a stream.

use proptest::prelude::{ProptestConfig, any, proptest};
use rand::Rng;
use selp::Pass;
use selp::prelude::*;
use selp::stream::{self, Stream};
use selp::text::strings;
use selp_tests::{assert_same, devices, samples, seeded};

use crate::naive::{Plain, Tree, coordinates};
use crate::trees::{Grower, signed};

struct Case<T> {
    grower: Grower,
    tree: Tree,
    inputs: Vec<Vec<T>>,
    expected: Vec<Option<T>>,
}

impl<T: Plain> Case<T> {
    fn new(seed: u64) -> Self {
        let mut grower = Grower::new(seed);
        let (shape, depth) = (grower.shape(), grower.random.random_range(1..=4));
        let tree = grower.tree(&shape, depth);
        let inputs =
            grower.inputs.iter().zip(0..).map(|(shape, nth)| samples(shape.iter().product(), nth));
        let inputs: Vec<Vec<T>> = inputs.collect();
        Self { expected: tree.values(&inputs), grower, tree, inputs }
    }

    /// The values with 7 for nodata, and where that is.
    fn filled(&self) -> (Vec<T>, Vec<bool>) {
        self.expected.iter().map(|value| (value.unwrap_or(T::of(7)), value.is_none())).unzip()
    }

    fn check(mut self) -> selp::Result<()> {
        for device in devices() {
            let offset = *[0, 0, 1, 6].get(self.grower.random.random_range(0..4)).unwrap();
            let upload =
                |values: &Vec<T>| device.upload(&[&vec![T::of(0); offset][..], values].concat());
            let arrays = self.inputs.iter().map(upload).collect::<selp::Result<Vec<_>>>()?;
            let views = arrays.iter().zip(&self.grower.inputs);
            let views =
                views.map(|(array, shape)| Ok(array.slice(offset..)?.reshape(shape)?.expr()));
            let expr = self.tree.expr(device, &views.collect::<selp::Result<Vec<_>>>()?);
            assert_eq!(expr.shape()?, self.tree.shape);

            let what = format!("{device}: {:?}", self.tree);
            self.check_stores(device, &expr, &what)?;
            self.check_other_sinks(&expr, &what)?;
            self.check_pieces(device, &what)?;
        }
        Ok(())
    }

    fn check_stores(
        &mut self,
        device: &Device,
        expr: &Expr<'_, T>,
        what: &str,
    ) -> selp::Result<()> {
        let ((values, missing), shape) = (self.filled(), &self.tree.shape);
        let (mut found, mut found_missing) = (device.zeros(shape)?, device.zeros(shape)?);
        let pass = Pass::new()
            .store(expr.fill(T::of(7)), &mut found)
            .store(expr.is_nodata(), &mut found_missing);
        assert_eq!(pass.tally(expr.is_nodata()).run()?, [count(&missing)], "{what}");
        assert_same(&found.download()?, &values, what);
        assert_same(&found_missing.download()?, &missing, what);

        // A permuted output, of which the last axis is cut, and stepped or reversed.
        let Some(last) = shape.len().checked_sub(1) else { return Ok(()) };
        let order = self.grower.permutation(shape.len());
        let step = [1, 1, -1, 2][self.grower.random.random_range(0..4)];
        let mut outer = shape.clone();
        order.iter().zip(shape).for_each(|(&axis, &len)| outer[axis] = len);
        let span = shape[last] * isize::unsigned_abs(step);
        outer[order[last]] = span + 4;
        let mut array = device.zeros::<T>(&outer)?;
        let view = array.strided_mut().permute(&signed(&order))?.slice_axis(-1, 1..=span, step)?;
        expr.fill(T::of(7)).eval_into(view)?;

        let mut expected = vec![T::of(0); array.len()];
        for (nth, &value) in values.iter().enumerate() {
            let (mut at, mut place) = (coordinates(nth, shape), vec![0; shape.len()]);
            at[last] = if step < 0 { span - at[last] } else { 1 + at[last] * step as usize };
            order.iter().zip(at).for_each(|(&axis, at)| place[axis] = at);
            expected[place.iter().zip(&outer).fold(0, |index, (at, len)| index * len + at)] = value;
        }
        assert_same(&array.download()?, &expected, format_args!("{order:?}, {step}, {what}"));
        Ok(())
    }

    /// One of them, as each is a kernel to assemble. Each is given a byte for each element.
    fn check_other_sinks(&mut self, expr: &Expr<'_, T>, what: &str) -> selp::Result<()> {
        let limits = [T::of(0), T::of(50)];
        let class = |value: &Option<T>| {
            value.map(|value| limits.iter().filter(|&&limit| value > limit).count() as u8)
        };
        let expected = Vec::from_iter(self.expected.iter().map(class));
        let classes = expr.gt(limits[0]).cast::<u8>() + expr.gt(limits[1]).cast::<u8>();
        let counts = [0, 1, 2]
            .map(|class| expected.iter().filter(|&&own| own == Some(class)).count() as u64);
        match self.grower.random.random_range(0..4) {
            0 => assert_eq!(classes.eq(1).count()?, counts[1], "{what}"),
            1 => assert_eq!(
                classes.histogram(&Bins::even(3, 0..3)?)?.download()?.bins,
                counts,
                "{what}"
            ),
            2 => {
                let (stats, greatest) =
                    (classes.stats()?, expected.iter().max().copied().flatten());
                let first = greatest.and(expected.iter().position(|&class| class == greatest));
                assert_eq!(
                    (stats.argmax(), stats.sum()?),
                    (first, counts[1] + 2 * counts[2]),
                    "{what}"
                );
            }
            _ => {
                let text = strings(&classes)?;
                assert!(
                    text.text
                        .download()?
                        .into_iter()
                        .eq(expected.iter().flatten().map(|class| b'0' + class)),
                    "{what}"
                );
                if let Some(bits) = text.validity.map(|bits| bits.download()).transpose()? {
                    let is_valid = |nth: usize| bits[nth / 8] >> (nth % 8) & 1 == 1;
                    assert!(
                        (0..expected.len()).all(|nth| is_valid(nth) == expected[nth].is_some()),
                        "{what}"
                    );
                }
            }
        }
        Ok(())
    }

    fn check_pieces(&mut self, device: &Device, what: &str) -> selp::Result<()> {
        let shapes = self.grower.inputs.iter().enumerate();
        let inputs = shapes.map(|(nth, shape)| stream::input(nth, T::DTYPE, shape).into_typed());
        let inputs = inputs.collect::<selp::Result<Vec<Expr<'_, T>>>>()?;
        let expr = self.tree.expr(device, &inputs).fill(T::of(7));

        let piece_len =
            self.tree.len().div_ceil([1, 2, 3, 7][self.grower.random.random_range(0..4)]);
        let mut stream =
            Stream::shaped(device, &self.tree.shape).holding(&expr).piece_len(piece_len);
        for values in &self.inputs {
            stream = match self.grower.random.random() {
                true => stream.input(values),
                false => stream.reader(&[T::DTYPE], |range, buffers| {
                    Device::cpu().upload(&values[range])?.download_bytes(buffers[0])
                }),
            };
        }
        let mut found = vec![T::of(0); self.tree.len()];
        stream
            .output(&mut found)
            .run(|mut piece| piece.cut(&expr)?.eval_into(piece.output::<T>(0)?))?;
        assert_same(&found, &self.filled().0, format_args!("in pieces of {piece_len}, {what}"));
        Ok(())
    }
}

fn count(conditions: &[bool]) -> u64 {
    conditions.iter().filter(|&&holds| holds).count() as u64
}

/// A GPU assembles about six kernels for each case.
fn config() -> ProptestConfig {
    seeded(if cfg!(feature = "cuda") { 30 } else { 100 })
}

macro_rules! for_types {
    ($($name:ident: $type:ty, $salt:literal;)*) => {
        proptest! {
            #![proptest_config(config())]
            $(#[test]
            fn $name(seed in any::<u64>()) {
                Case::<$type>::new(seed ^ $salt).check()?;
            })*
        }
    };
}
for_types! {
    graphs_of_u8_agree: u8, 0;
    more_graphs_of_u8_agree: u8, 1;
    graphs_of_i16_agree: i16, 2;
    more_graphs_of_i16_agree: i16, 3;
    graphs_of_f32_agree: f32, 4;
    more_graphs_of_f32_agree: f32, 5;
    graphs_of_i64_agree: i64, 6;
    more_graphs_of_i64_agree: i64, 7;
}
