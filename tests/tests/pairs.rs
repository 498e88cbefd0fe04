//! Rules over all pairs, against a plain double loop in `f64`.

use std::ops::ControlFlow;

use proptest::prelude::*;
use selp::histogram::Bins;
use selp::nalgebra::Point3;
use selp::nbody::upload_points;
use selp::pairs::{Pairs, difference, source, squared_distance, target};
use selp::prelude::*;
use selp::{Bindings, DType, ErrorKind, Precision, Program, Result};
use selp_tests::{devices, seeded};

/// A point's x, y and weight. All are sixteenths, so differences and squares are exact, and many
/// points coincide.
type Point = [f64; 3];

fn points(len: usize, seed: usize) -> Vec<Point> {
    (0..len)
        .map(|nth| [29, 31, 13].map(|count| ((nth + seed) * 7919 % 10_007 % count) as f64 / 16.0))
        .collect()
}

/// A factor of a rule: its text, and its value for two points and their indices.
type Factor = (&'static str, fn(Point, Point, [usize; 2]) -> Option<f64>);

fn square(a: Point, b: Point) -> f64 {
    (a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2)
}

const SQUARE: &str = "r2 = (x_i - x_j) ** 2 + (y_i - y_j) ** 2\n";
/// The first five are the same for (i, j) and (j, i), and the next three only nearly.
const FACTORS: [Factor; 11] = [
    ("recip_or_zero(r2)", |a, b, _| {
        Some(if square(a, b) == 0.0 { 0.0 } else { 1.0 / square(a, b) })
    }),
    ("exp(-r2)", |a, b, _| Some((-square(a, b)).exp())),
    ("i == j ? nodata : sqrt(r2)", |a, b, [i, j]| (i != j).then(|| square(a, b).sqrt())),
    ("r2 < 1 ? w_i * w_j : -1", |a, b, _| {
        Some(if square(a, b) < 1.0 { a[2] * b[2] } else { -1.0 })
    }),
    ("sin((r2 + 1) * 1048576)", |a, b, _| Some(((square(a, b) + 1.0) * 1_048_576.0).sin())),
    ("1 / (1 + (x_i - y_j) ** 2)", |a, b, _| Some(1.0 / (1.0 + (a[0] - b[1]).powi(2)))),
    ("atan2(x_i - x_j, -1)", |a, b, _| Some((a[0] - b[0]).atan2(-1.0))),
    ("(x_i - x_j) * (x_i - x_j + 1)", |a, b, _| Some((a[0] - b[0]) * (a[0] - b[0] + 1.0))),
    ("y_j - y_i", |a, b, _| Some(b[1] - a[1])),
    ("sqrt(w_j) + w_i", |a, b, _| Some(b[2].sqrt() + a[2])),
    ("w_i > 0.5 ? nodata : 1", |a, _, _| (a[2] <= 0.5).then_some(1.0)),
];

/// A sum whose own error is far below what the tests allow.
fn by_halves(terms: &[f64]) -> f64 {
    let (front, back) = terms.split_at(terms.len() / 2);
    if terms.len() < 8 { terms.iter().sum() } else { by_halves(front) + by_halves(back) }
}

/// Each rule is a product of some factors.
fn check(
    device: &Device,
    rules: &[Vec<usize>],
    [targets, sources]: [&[Point]; 2],
    precision: Precision,
) -> Result<()> {
    let product = |rule: &Vec<usize>| {
        Vec::from_iter(rule.iter().map(|&nth| format!("({})", FACTORS[nth].0))).join(" * ")
    };
    let text = format!("{SQUARE}stack({})", Vec::from_iter(rules.iter().map(product)).join(", "));
    // Two sets have names of their own.
    let is_one_set = std::ptr::eq(targets, sources);
    let text = if is_one_set { text } else { text.replace("_j", "2_j") };
    let column = |points: &[Point], nth: usize| {
        device.upload(&Vec::from_iter(points.iter().map(|point| point[nth] as f32)))
    };
    let mut arrays = Vec::new();
    for (nth, name) in ["x", "y", "w"].into_iter().enumerate() {
        arrays.extend([
            (name.to_owned(), column(targets, nth)?),
            (format!("{name}2"), column(sources, nth)?),
        ]);
    }
    let bindings = arrays
        .iter()
        .fold(Bindings::new().precision(precision), |all, (name, array)| all.input(name, array));
    let rule = Program::parse(&text)?.bind_pairs(&bindings)?.last().expr();
    let reals = |found: Array| {
        found.encode(DType::F64, None)?.values.into_typed::<f64>()?.eval()?.download()
    };
    let pairs = || Pairs::new(&rule);
    let (sums, least, soft) =
        (reals(pairs().sum()?)?, reals(pairs().min()?)?, reals(pairs().logsumexp()?)?);
    let greatest_at = pairs().argmax()?.download()?;

    let error = if precision == Precision::F32 { 2e-6 } else { 1e-13 };
    let sampled =
        (0..targets.len()).filter(|i| i % (targets.len() / 150 + 1) == 0 || i + 3 > targets.len());
    for (i, (nth, rule)) in
        sampled.flat_map(|i| rules.iter().enumerate().map(move |rule| (i, rule)))
    {
        let term = |j: usize| {
            rule.iter()
                .map(|&own| FACTORS[own].1(targets[i], sources[j], [i, j]))
                .product::<Option<f64>>()
        };
        let (terms, place) =
            (Vec::from_iter((0..sources.len()).filter_map(term)), i * rules.len() + nth);
        let what = format!(
            "{device}, {precision:?}, target {i} of {} with {}: {text}",
            targets.len(),
            sources.len()
        );
        let size = terms.iter().map(|term| term.abs()).sum::<f64>();
        assert!((sums[place] - by_halves(&terms)).abs() <= error * size, "the sum, {what}");
        let [Some(low), Some(high)] =
            [f64::min, f64::max].map(|pick| terms.iter().copied().reduce(pick))
        else {
            assert!(
                least[place].is_nan()
                    && greatest_at[place] == -1
                    && soft[place] == f64::NEG_INFINITY,
                "{what}"
            );
            continue;
        };
        assert!((least[place] - low).abs() <= error * low.abs(), "the least, {what}");
        let found = term(greatest_at[place] as usize).unwrap();
        assert!((found - high).abs() <= error * high.abs(), "the greatest, {what}");
        let expected =
            high + by_halves(&Vec::from_iter(terms.iter().map(|term| (term - high).exp()))).ln();
        assert!(
            (soft[place] - expected).abs() <= 2.0 * error * (1.0 + high.abs() + expected.abs()),
            "logsumexp, {what}"
        );
    }
    Ok(())
}

proptest! {
    #![proptest_config(seeded(10))]

    #[test]
    fn random_rules_agree_with_a_double_loop(
        rules in prop::collection::vec(prop::collection::vec(0..FACTORS.len(), 1..3), 1..3),
        lens in [1usize..1200, 0usize..700],
        is_one_set: bool,
        precision in prop::sample::select(&[Precision::F32, Precision::F64]),
    ) {
        let (targets, sources) = (points(lens[0], 0), points(lens[1], 77));
        for device in devices() {
            check(device, &rules, [&targets, if is_one_set { &targets } else { &sources }], precision).unwrap();
        }
    }
}

#[test]
fn many_results_and_no_sources() -> Result<()> {
    let (targets, rules) = (points(70, 0), [0, 2, 5, 8, 9].map(|nth| vec![nth]));
    for device in devices() {
        check(device, &rules, [&targets, &points(33, 5)], Precision::F32)?;
        check(device, &rules[..1], [&targets, &[]], Precision::F32)?;
    }
    Ok(())
}

#[cfg(feature = "cuda")]
#[test]
fn one_large_set_shares_only_what_is_equal() -> Result<()> {
    let all = points(33 * 1024 + 77, 0);
    let forces = [vec![0, 8], vec![0, 7], vec![0, 3]];
    for (rules, precision) in [
        (&[vec![2, 4, 9]][..], Precision::F32),
        (&[vec![1, 5, 0]], Precision::F32),
        (&[vec![1, 0, 6]], Precision::F64),
        (&forces, Precision::F32),
        (&forces, Precision::F64),
    ] {
        check(selp_tests::gpu(), rules, [&all, &all], precision)?;
    }
    Ok(())
}

#[test]
fn a_sum_of_millions_of_equal_terms_does_not_drift() -> Result<()> {
    for device in devices() {
        let (x, w) = (device.upload(&[1.0f32, 3.0])?, device.upload(&vec![0.1f32; 5_000_000])?);
        let sums = Pairs::new(target(&x) * source(&w)).sum()?.download()?;
        assert!(
            (sums[0] / 5e5 - 1.0).abs() < 2e-6 && (sums[1] / 1.5e6 - 1.0).abs() < 2e-6,
            "{sums:?}"
        );
    }
    Ok(())
}

#[test]
fn ties_nan_and_infinities_count_as_in_any_reducer() -> Result<()> {
    for device in devices() {
        let (x, mut values) = (device.upload(&[1.0f32, -1.0])?, vec![5.0f32; 300]);
        let mut found = |changes: &[(usize, f32)]| {
            changes.iter().for_each(|&(place, value)| values[place] = value);
            let w = device.upload(&values)?;
            let rule = target(&x) * source(&w);
            Ok::<_, selp::Error>((
                Pairs::new(&rule).argmin()?.download()?,
                Pairs::new(&rule).sum()?.get(&[0])?,
            ))
        };
        assert_eq!(found(&[(40, 0.0), (100, -0.0), (290, -0.0)])?, (vec![100, 0], 1485.0));
        assert_eq!(found(&[(70, f32::NEG_INFINITY)])?, (vec![70, 0], f32::NEG_INFINITY));
        assert_eq!(found(&[(200, f32::NAN), (250, f32::NAN)])?.0, [200, 200]);
    }
    Ok(())
}

#[test]
fn points_go_in_as_they_are_and_give_a_histogram_of_distances() -> Result<()> {
    for device in devices() {
        let corners = upload_points(
            device,
            &[Point3::origin(), Point3::new(3.0f64, 0.0, 0.0), Point3::new(0.0, 0.0, 4.0)],
        )?;
        let square = squared_distance(&corners, &corners);
        let distances = square.sqrt().only_where(square.row().lt(square.col()));
        let histogram = Pairs::new(distances).histogram(&Bins::even(6, 0.0..6.0)?)?;
        assert_eq!(histogram.download()?.bins, [0, 0, 0, 1, 1, 1]);
        let offsets = selp::stack([0, 2].map(|axis| difference(&corners, &corners, axis)));
        assert_eq!(Pairs::new(offsets).sum()?.download()?, [-3.0, -4.0, 6.0, -4.0, -3.0, 8.0]);

        // An array of pairs is no rule for the tiles, and is reduced all the same.
        let stored = square.eval()?;
        assert_eq!(Pairs::new(&stored + &square).sum()?.download()?, [50.0, 68.0, 82.0]);
        assert_eq!(Pairs::new(&stored).max()?.download()?, [16.0, 25.0, 25.0]);
    }
    Ok(())
}

#[test]
fn progress_rises_to_the_end_and_can_cancel() -> Result<()> {
    for device in devices() {
        let (x, mut shares) = (device.zeros::<f32>(&[500])?, Vec::new());
        let pairs = || Pairs::new(target(&x) - source(&x));
        let note = |share| {
            shares.push(share);
            ControlFlow::Continue(())
        };
        Pairs::new(target(&x) - source(&x)).progress(note).logsumexp()?;
        assert!(shares.is_sorted() && shares.len() > 2 && shares.ends_with(&[1.0]), "{shares:?}");
        assert_eq!(
            pairs().progress(|_| ControlFlow::Break(())).sum().unwrap_err().kind(),
            ErrorKind::Cancelled
        );
    }
    Ok(())
}

#[test]
fn mistakes_name_their_cause() -> Result<()> {
    let cpu = Device::cpu();
    let (a, one, grid) =
        (cpu.zeros::<f32>(&[3])?, cpu.zeros::<f32>(&[1])?, cpu.zeros::<f32>(&[3, 2])?);
    let bindings = Bindings::new().input("a", &a).input("one", &one);
    for (text, words) in [
        ("a_i + one_i + a_j", "the targets differ in length: `a_i` has 3, and `one_i` has 1"),
        ("a_i - a", "write `a_i` for the target's, or `a_j`"),
        ("a_i - mean(a_j)", "cannot hold `mean`"),
        ("min(a_j) + a_i", "cannot hold `min`"),
        ("b = a_i; repeat 2 { b = b * a_j }; b", "cannot hold a loop"),
        ("i + j", "uses no input"),
    ] {
        let error = Program::parse(text)?.bind_pairs(&bindings).unwrap_err().to_string();
        assert!(error.contains(words), "{text}: {error}");
    }
    let long = cpu.zeros::<f32>(&[99])?;
    for (rule, words) in [
        (target(&grid).into_any(), "one axis"),
        (a.expr().into_any(), "[targets, sources]"),
        (target(&a).lt(source(&a)).into_any(), "cast it"),
        ((target(&a) - source(&a) - long.over_all().mean()).into_any(), "cannot hold a reducer"),
        (squared_distance(&grid, &a).into_any(), "as many axes"),
    ] {
        let error = Pairs::new(rule).sum().unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    Ok(())
}
