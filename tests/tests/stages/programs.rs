//! Random programs with reducers and loops agree with a naive evaluator, whole and in pieces.
//!
//! All values stay small and whole, so that no order of adding matters.

use proptest::prelude::{any, proptest};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use selp::prelude::*;
use selp::{Bindings, DType, Edge, Program, Result, Value, stream};
use selp_tests::{across_edge, devices, seeded};

use crate::naive::{Reducer, Scope, real};
use crate::{assert_same, evaluated, streamed};

const SHAPE: [usize; 2] = [7, 38];
const LEN: usize = SHAPE[0] * SHAPE[1];
const NAMES: [&str; 3] = ["a", "b", "c"];

/// Every value is held in the program's whole shape.
type Values = Vec<Option<f64>>;
type Names = [Values; 3];
type Meaning = Box<dyn Fn(&Names) -> Values>;
type Effect = Box<dyn Fn(&mut Names)>;

fn each(a: Values, b: Values, of: impl Fn(f64, f64) -> f64) -> Values {
    a.into_iter().zip(b).map(|(a, b)| Some(of(a?, b?))).collect()
}

fn small(values: impl Iterator<Item = Option<f64>>) -> Values {
    values.map(|value| value.map(|value| value.floor().rem_euclid(11.0))).collect()
}

struct Writer(SmallRng);

impl Writer {
    /// With `is_plain`, it reads no other element.
    fn expression(&mut self, depth: usize, is_plain: bool) -> (String, Meaning) {
        let Some(depth) = depth.checked_sub(1) else {
            let nth = self.0.random_range(0..NAMES.len());
            return (NAMES[nth].into(), Box::new(move |names| names[nth].clone()));
        };
        let ((x, of_x), (y, of_y)) =
            (self.expression(depth, is_plain), self.expression(depth.min(1), is_plain));
        let (word, edge) =
            *[("nodata", Edge::Nodata), ("reflect", Edge::Reflect), ("wrap", Edge::Wrap)]
                .choose(&mut self.0)
                .unwrap();
        let (text, meaning): (_, Meaning) = match self
            .0
            .random_range(0..if is_plain { 3 } else { 10 })
        {
            0 => (
                format!("{x} * 3 + {y}"),
                Box::new(move |names| each(of_x(names), of_y(names), |x, y| x * 3.0 + y)),
            ),
            1 => (
                format!("{x} / ({y} + 1) + 4"),
                Box::new(move |names| each(of_x(names), of_y(names), |x, y| x / (y + 1.0) + 4.0)),
            ),
            2 => (
                format!("fill({x}, {y})"),
                Box::new(move |names| {
                    of_x(names).into_iter().zip(of_y(names)).map(|(x, y)| x.or(y)).collect()
                }),
            ),
            3 => (
                format!("neighbor({x}, -1, 2, edge={word})"),
                Box::new(move |names| {
                    let x = of_x(names);
                    let along = |position: usize, by: isize, axis: usize| {
                        across_edge(position as isize + by, SHAPE[axis] as isize, edge)
                    };
                    (0..LEN)
                        .map(|nth| {
                            x[along(nth / SHAPE[1], -1, 0)? * SHAPE[1]
                                + along(nth % SHAPE[1], 2, 1)?]
                        })
                        .collect()
                }),
            ),
            4 => (
                format!("at({x}, argmax({y}))"),
                Box::new(move |names| {
                    let (x, y) = (of_x(names), of_y(names));
                    let best = y.iter().flatten().copied().reduce(f64::max);
                    vec![best.and_then(|_| x[y.iter().position(|&y| y == best)?]); LEN]
                }),
            ),
            5 => {
                let (axis, line): (_, fn(usize) -> usize) = [
                    ("", (|_| 0) as fn(usize) -> usize),
                    (", axis=0", |nth| nth % SHAPE[1]),
                    (", axis=1", |nth| nth / SHAPE[1]),
                ][self.0.random_range(0..3)];
                (
                    format!("cumsum({x}{axis})"),
                    Box::new(move |names| {
                        let mut sums = [0.0; LEN];
                        of_x(names)
                            .into_iter()
                            .enumerate()
                            .map(|(nth, x)| x.map(|x| (sums[line(nth)] += x, sums[line(nth)]).1))
                            .collect()
                    }),
                )
            }
            _ => self.reducer((x, of_x), (y, of_y), (word, edge)),
        };
        (
            format!("mod(floor(zero + ({text})), 11)"),
            Box::new(move |names| small(meaning(names).into_iter())),
        )
    }

    fn reducer(
        &mut self,
        (x, of_x): (String, Meaning),
        (y, of_y): (String, Meaning),
        (word, edge): (&str, Edge),
    ) -> (String, Meaning) {
        use Reducer::*;
        let reducers = [
            ("sum", Sum),
            ("min", Min),
            ("argmax", ArgMax),
            ("median", Quantile(0.5)),
            ("mean", Mean),
        ];
        let (name, reducer) = *reducers.choose(&mut self.0).unwrap();
        let (option, scope) = match self.0.random_range(0..6) {
            0 => (String::new(), Scope::Axes(vec![0, 1], true)),
            axis @ (1 | 2) => {
                (format!(", axis={}, keepdims=1", axis - 1), Scope::Axes(vec![axis - 1], true))
            }
            3 => (format!(", by=i8({y})"), Scope::Keys),
            side => (
                format!(", window={}, edge={word}", side * 4 - 13),
                Scope::Window(vec![side * 4 - 13; 2], edge),
            ),
        };
        let is_filtered = self.0.random_ratio(1, 3);
        let text = format!(
            "{name}({x}{option}{})",
            if is_filtered { format!(", where={y} > 2") } else { String::new() }
        );
        (
            text,
            Box::new(move |names| {
                let y = of_y(names);
                let taken = of_x(names)
                    .into_iter()
                    .zip(&y)
                    .map(|(x, y)| x.filter(|_| !is_filtered || *y > Some(2.0)).map(Value::Real));
                let keys = Vec::from_iter(y.iter().map(|y| y.map(|y| y as i128)));
                let of = |values: &[(usize, Value)]| match reducer {
                    Sum => Some(values.iter().map(|own| real(own.1)).sum()),
                    Mean => (!values.is_empty()).then(|| {
                        values.iter().map(|own| real(own.1)).sum::<f64>() / values.len() as f64
                    }),
                    _ => reducer.of(values, true, false).map(real),
                };
                let (shape, found) = scope.apply(&SHAPE, &Vec::from_iter(taken), &keys, of);
                (0..LEN)
                    .map(|nth| {
                        found[nth / SHAPE[1] % shape[0] * shape[1] + nth % SHAPE[1] % shape[1]]
                    })
                    .collect()
            }),
        )
    }

    fn statements(&mut self, loops: usize, is_plain: bool) -> (String, Effect) {
        let (texts, effects): (Vec<_>, Vec<_>) =
            (0..self.0.random_range(1..=2)).map(|_| self.statement(loops, is_plain)).unzip();
        (texts.join("\n"), Box::new(move |names| effects.iter().for_each(|effect| effect(names))))
    }

    fn statement(&mut self, loops: usize, is_plain: bool) -> (String, Effect) {
        if loops == 0 || self.0.random_ratio(1, 3) {
            let (nth, depth) =
                (self.0.random_range(0..NAMES.len()), self.0.random_range(0..=1 + loops.min(1)));
            let (text, meaning) = self.expression(depth, is_plain);
            return (
                format!("{} = {text}", NAMES[nth]),
                Box::new(move |names| names[nth] = meaning(names)),
            );
        }
        let (count, is_plain) = (
            *[0, 1, 2, 3, 35][..3 + loops].choose(&mut self.0).unwrap(),
            is_plain || self.0.random(),
        );
        let (until, (body, effect)) = (
            self.0.random::<bool>().then(|| self.expression(1, is_plain)),
            self.statements(loops - 1, is_plain),
        );
        let text = format!(
            "repeat {count}{} {{\n{body}\n}}",
            until.as_ref().map_or(String::new(), |until| format!(" until {} > 8", until.0))
        );
        let round = move |names: &mut Names| {
            let (before, done) = (names.clone(), until.as_ref().map(|until| until.1(names)));
            effect(names);
            for (nth, _) in done
                .iter()
                .flatten()
                .enumerate()
                .filter(|(_, done)| done.is_none_or(|done| done > 8.0))
            {
                names.iter_mut().zip(&before).for_each(|(now, before)| now[nth] = before[nth]);
            }
        };
        (text, Box::new(move |names| (0..count).for_each(|_| round(names))))
    }
}

fn check(seed: u64) -> Result<()> {
    let mut writer = Writer(SmallRng::seed_from_u64(seed));
    let inputs =
        [(); 3].map(|()| Vec::from_iter((0..LEN).map(|_| f64::from(writer.0.random_range(0..12)))));
    let (text, effect) = writer.statements(2, false);
    let text = format!("zero = 0 * row()\n{text}\nfill(a, 12) + 13 * fill(b, 12) + 169 * c");
    let mut names: Names = std::array::from_fn(|nth| {
        inputs[nth].iter().map(|&x| (nth > 0 || x < 11.0).then_some(x)).collect()
    });
    effect(&mut names);
    let result = |nth: usize| {
        Some(Value::Real(
            names[0][nth].unwrap_or(12.0)
                + 13.0 * names[1][nth].unwrap_or(12.0)
                + 169.0 * names[2][nth]?,
        ))
    };
    let (expected, program) =
        ((SHAPE.to_vec(), (0..LEN).map(result).collect()), Program::parse(&text)?);

    for device in devices() {
        let [a, b, c] = inputs
            .each_ref()
            .map(|values| device.upload(values).unwrap().reshape(&SHAPE).unwrap().into_any());
        let [whole, pieces] = [
            [a.expr(), b.expr(), c.expr()],
            [0, 1, 2].map(|nth| stream::input(nth, DType::F64, &SHAPE)),
        ]
        .map(|[a, b, c]| {
            program.bind(&Bindings::new().input("a", a.with_nodata(11)).input("b", b).input("c", c))
        });
        assert_same(
            &evaluated(device, &whole?.last().expr())?,
            &expected,
            format_args!("{device}: {text}"),
        );
        let (piece_len, kept) = (
            *[25, 2 * SHAPE[1], LEN].choose(&mut writer.0).unwrap(),
            writer.0.random_range(0..2) << 20,
        );
        let found = streamed(device, &pieces?.last().expr(), &[&a, &b, &c], piece_len, kept)?;
        assert_same(&found, &expected, format_args!("{device}, in pieces of {piece_len}: {text}"));
    }
    Ok(())
}

proptest! {
    #![proptest_config(seeded(if cfg!(feature = "cuda") { 8 } else { 40 }))]

    #[test]
    fn random_programs_agree(seed in any::<u64>()) {
        check(seed)?;
    }

    #[test]
    fn more_random_programs_agree(seed in any::<u64>()) {
        check(!seed)?;
    }

    #[test]
    fn yet_more_random_programs_agree(seed in any::<u64>()) {
        check(seed ^ 1)?;
    }
}
