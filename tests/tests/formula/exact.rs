//! Random graphs of the exactly rounded operations, against a plain loop.

use proptest::prelude::*;
use selp::prelude::*;
use selp_tests::{LENGTHS, assert_same, devices, samples, seeded};

/// An operation, and what picks its operands from the values before it.
type Step = (u8, [usize; 3], f32);
const OPERATIONS: u8 = 22;

fn graphs() -> impl Strategy<Value = Vec<Step>> {
    prop::collection::vec((0..OPERATIONS, [0..64usize, 0..64, 0..64], -4.0f32..4.0), 1..24)
}

/// Mostly a recent value, so that most steps reach the result.
fn pick<T: Clone>(values: &[T], choice: usize) -> T {
    let back = if choice < 40 { choice % 2 } else { choice };
    values[values.len() - 1 - back % values.len()].clone()
}

macro_rules! suite {
    ($real:ident, $tests:ident) => {
        mod $tests {
            use super::*;

            fn lazy<'a>(graph: &[Step], inputs: Vec<Expr<'a, $real>>) -> Expr<'a, $real> {
                let (mut values, mut conditions) = (inputs.clone(), vec![inputs[0].lt(0.0)]);
                for &(operation, choices, scalar) in graph {
                    let [a, b, c] = choices.map(|choice| pick(&values, choice));
                    let [p, q, _] = choices.map(|choice| pick(&conditions, choice));
                    let scalar = $real::from(scalar);
                    match operation {
                        0 => values.push(a + b),
                        1 => values.push(a - b),
                        2 => values.push(a * b),
                        3 => values.push(a / b),
                        4 => values.push(-a),
                        5 => values.push(a.abs()),
                        6 => values.push(a.abs().sqrt()),
                        7 => values.push(a.fma(b, c)),
                        8 => values.push(a.min(b)),
                        9 => values.push(a.max(b)),
                        10 => values.push(a.clamp(b, c)),
                        11 => values.push(scalar * a / scalar + scalar),
                        12 => values.push(a.powi(3) - b.powi(-1)),
                        13..=15 => values.push(select(p, a, b)),
                        16 => conditions.push(a.lt(&b) | c.ge(scalar)),
                        17 => conditions.push(a.le(b) & q),
                        18 => conditions.push(a.gt(b) | p),
                        19 => conditions.push(a.eq(b)),
                        20 => conditions.push(a.ne(b) & !p),
                        _ => values.push(p.cast::<$real>() + a.sqrt()),
                    }
                }
                select(pick(&conditions, 0), pick(&values, 0), pick(&values, 1))
            }

            fn plain(graph: &[Step], inputs: Vec<$real>) -> $real {
                let either_nan = |a: $real, b: $real| a.is_nan() || b.is_nan();
                let min = |a, b| if either_nan(a, b) { $real::NAN } else { std::cmp::min_by(a, b, $real::total_cmp) };
                let max = |a, b| if either_nan(a, b) { $real::NAN } else { std::cmp::max_by(a, b, $real::total_cmp) };
                let (mut conditions, mut values) = (vec![inputs[0] < 0.0], inputs);
                for &(operation, choices, scalar) in graph {
                    let [a, b, c] = choices.map(|choice| pick(&values, choice));
                    let [p, q, _] = choices.map(|choice| pick(&conditions, choice));
                    let scalar = $real::from(scalar);
                    match operation {
                        0 => values.push(a + b),
                        1 => values.push(a - b),
                        2 => values.push(a * b),
                        3 => values.push(a / b),
                        4 => values.push(-a),
                        5 => values.push(a.abs()),
                        6 => values.push(a.abs().sqrt()),
                        7 => values.push(a.mul_add(b, c)),
                        8 => values.push(min(a, b)),
                        9 => values.push(max(a, b)),
                        10 => values.push(min(max(a, b), c)),
                        11 => values.push(scalar * a / scalar + scalar),
                        12 => values.push(a * a * a - 1.0 / b),
                        13..=15 => values.push(if p { a } else { b }),
                        16 => conditions.push(a < b || c >= scalar),
                        17 => conditions.push(a <= b && q),
                        18 => conditions.push(a > b || p),
                        19 => conditions.push(a == b),
                        20 => conditions.push(a != b && !p),
                        _ => values.push(if p { 1.0 } else { 0.0 } + a.sqrt()),
                    }
                }
                pick(&values, usize::from(!pick(&conditions, 0)))
            }

            proptest! {
                #![proptest_config(seeded(64))]

                #[test]
                fn random_graphs_match_a_plain_loop(
                    graph in graphs(),
                    len in prop::sample::select(LENGTHS),
                    offsets in prop_oneof![Just([0; 3]), [0..9usize, 0..9, 0..9]],
                    seed in 0..1000u64,
                ) {
                    let inputs = [0, 1, 2].map(|nth| samples::<$real>(offsets[nth] + len, 3 * seed + nth as u64));
                    let at = |index: usize| (0..3).map(|nth| inputs[nth][offsets[nth] + index]).collect();
                    let expected: Vec<_> = (0..len).map(|index| plain(&graph, at(index))).collect();
                    for device in devices() {
                        let arrays = inputs.each_ref().map(|input| device.upload(input).unwrap());
                        let views = (0..3).map(|nth| arrays[nth].slice(offsets[nth]..).unwrap().expr());
                        let found = lazy(&graph, views.collect()).eval().unwrap();
                        assert_same(&found.download().unwrap(), &expected, device);
                    }
                }
            }

            #[test]
            fn ln_is_within_2_ulp() {
                let mut inputs = samples::<$real>(20_000, 1);
                inputs.extend((-300i16..300).map(|steps| 1.0 + $real::from(steps) * $real::EPSILON / 2.0));
                for device in devices() {
                    let found = device.upload(&inputs).unwrap().ln().eval().unwrap().download().unwrap();
                    for (&x, found) in inputs.iter().zip(found) {
                        let expected = f64::from(x).ln() as $real;
                        // One step less than 2, as the reference is itself rounded.
                        let is_near = found.to_bits().abs_diff(expected.to_bits()) <= u8::from(expected.is_normal()).into();
                        assert!(is_near || (found.is_nan() && expected.is_nan()), "{device}: ln({x:e}) = {found:e}");
                    }
                }
            }
        }
    };
}
suite!(f32, in_f32);
suite!(f64, in_f64);
