//! Loops in the typed API.

use selp::prelude::*;
use selp::{Edge, Result, repeat, repeat_until, scalar};
use selp_tests::{assert_same, devices};

#[test]
fn each_element_leaves_when_it_is_done() -> Result<()> {
    let escape = |re: f32, im: f32, most: u32| {
        let (mut x, mut y, mut rounds) = (0.0, 0.0, 0);
        while rounds < most && x * x + y * y <= 4.0 {
            (x, y, rounds) = (x * x - y * y + re, 2.0 * x * y + im, rounds + 1);
        }
        rounds
    };
    for (device, most) in
        devices().iter().flat_map(|device| [0, 1, 7, 8, 301].map(|most| (device, most)))
    {
        let (re, im) = (
            device.linspace(-2.0f32, 1.0, 53).eval()?,
            device.linspace(-1.0f32, 1.0, 21).insert_axis(1).eval()?,
        );
        let first = ([0.0f32.expr(), 0.0.expr()], 0u32.expr());
        let (_, rounds) = repeat_until(
            most,
            first,
            |([x, y], _)| (x * x + y * y).gt(4.0),
            |([x, y], rounds)| ([&x * &x - &y * &y + &re, 2.0 * x * y + &im], rounds + 1),
        );
        let (re, im) = (re.download()?, im.download()?);
        let expected = Vec::from_iter(
            im.iter().flat_map(|&im| re.iter().map(move |&re| escape(re, im, most))),
        );
        assert_eq!(rounds.eval()?.download()?, expected, "{device}, {most}");
    }
    Ok(())
}

/// Some elements leave the short bodies' domain in a later round.
#[test]
fn a_loop_repairs_what_its_short_bodies_cannot_do() -> Result<()> {
    let first =
        Vec::from_iter((0..3000).map(|nth| if nth % 700 == 9 { 40.0 } else { nth as f32 * 1e-4 }));
    let plain =
        |mut x: f32| (0..6).fold(0.0, |sum, _| (sum + scalar::sin(x) / x, x *= x.max(1.0)).0);
    for device in devices() {
        let x = device.upload(&first)?;
        let (sum, _) =
            repeat(6, (0.0.expr(), x.expr()), |(sum, x)| (sum + x.sin() / &x, &x * x.max(1.0)));
        assert_same(
            &sum.eval()?.download()?,
            &Vec::from_iter(first.iter().copied().map(plain)),
            device,
        );
    }
    Ok(())
}

#[test]
fn values_may_trade_places_and_keep_their_own_shapes() -> Result<()> {
    for device in devices() {
        let x = device.upload(&[1u64, 2])?;
        let (a, b, rounds) = repeat(10, (0.expr(), x.expr(), 0u8.expr()), |(a, b, rounds)| {
            (b.clone(), a + b, rounds + 1)
        });
        assert_eq!((a.eval()?.download()?, b.eval()?.download()?), (vec![55, 110], vec![89, 178]));
        assert_eq!((rounds.shape()?, rounds.eval()?.get(&[])?), (&[][..], 10));
    }
    Ok(())
}

#[test]
fn a_loop_with_neighbours_ends_once_a_reducer_says_so() -> Result<()> {
    for device in devices() {
        let seed = device.arange(0, 90, 1).eq(5);
        let (_, rounds) = repeat_until(
            u32::MAX,
            (seed, 0.expr()),
            |(grown, _)| grown.over_all().all(),
            |(grown, rounds)| (grown.over_window(&[3], Edge::Nodata).any(), rounds + 1),
        );
        assert_eq!(rounds.eval()?.get(&[])?, 84);
    }
    Ok(())
}

#[test]
fn a_value_that_escapes_or_never_settles_is_an_error() -> Result<()> {
    let (x, mut escaped) = (Device::cpu().upload(&[1.0f32])?, None);
    let _ = repeat(3, x.expr(), |x| escaped.insert(x).clone());
    assert!(escaped.unwrap().eval().unwrap_err().to_string().contains("outside its body"));
    let error = repeat(3, x.expr(), |x| x.insert_axis(0)).eval().unwrap_err();
    assert!(error.to_string().contains("in every round"), "{error}");
    Ok(())
}

#[cfg(feature = "cuda")]
#[test]
fn a_long_loop_is_many_short_launches_of_one_kernel() -> Result<()> {
    if !selp_tests::is_alone(&[]) {
        return Ok(());
    }
    let gpu = selp_tests::gpu();
    let x = gpu.arange(0u32, 1 << 20, 1).eval()?;
    let (before, start) = (gpu.activity(), std::time::Instant::now());
    let last = repeat(1_000_000, (x.expr(), 0u32.expr()), |(x, sum)| (&x + 1, sum + x)).1.eval()?;
    let (launches, time) = (gpu.activity().launches - before.launches, start.elapsed());
    assert!(
        launches >= 2 && gpu.activity().kernels_assembled == before.kernels_assembled + 1,
        "{launches} in {time:?}"
    );
    assert_eq!(last.get(&[3])?, (3..1_000_003).fold(0, u32::wrapping_add));
    Ok(())
}

/// The first would unroll into more arrays than a kernel can read, and so would the second.
#[test]
fn short_axes_and_short_loops_of_stages_run() -> Result<()> {
    let values = Vec::from_iter((0..32 * 144).map(|at| (at * 7919 % 1013) as f32));
    for device in devices() {
        let x = device.upload(&values)?.reshape(&[32, 12, 12])?;
        let run = |text: &str, x: &Array<f32>| {
            let layers = selp::Program::parse(text)?.bind(&selp::Bindings::new().input("x", x))?;
            layers.last().expr().into_typed::<f32>()?.eval()
        };
        let score = "(x - mean(x, window=7, edge=wrap)) / std(x, window=7)";
        let expected = run("max(x, axis=0)", &run(score, &x)?)?.download()?;
        let found = run(&format!("max({score}, axis=0)"), &x)?.download()?;
        assert_eq!(format!("{found:?}"), format!("{expected:?}"));

        let round = "x = (x - median(x)) / (quantile(x, 0.75) - quantile(x, 0.25))";
        let expected = (0..32).try_fold(x.try_clone()?, |x, _| run(round, &x))?.download()?;
        assert_eq!(run(&format!("repeat 32 {{ {round} }}; x"), &x)?.download()?, expected);
    }
    Ok(())
}
