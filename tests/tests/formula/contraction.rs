//! Which products the switch `contract` fuses.

use crate::run::{Run, run};

/// The square of this is 1 + 2⁻¹¹ + 2⁻²⁴, whose last term an f32 loses.
const A: f32 = 1.0 + 1.0 / 4096.0;
const LOST: f32 = 1.0 / 16_777_216.0;

fn contracted(text: &str) -> Run {
    run(text).input("a", &[A]).input("c", &[A * A]).with(|bindings| bindings.contract(true))
}

#[test]
fn a_product_in_a_sum_is_rounded_once_only_on_request() {
    for (text, fused) in [
        ("a * a - c", LOST),
        ("c - a * a", -LOST),
        ("a * a + -c", LOST),
        ("-c + a * a", LOST),
        ("p = a * a; p - c", LOST),
        ("a * a - a * a", LOST),
    ] {
        contracted(text).gives(&[fused]);
        contracted(text).with(|bindings| bindings).gives(&[0f32]);
    }
}

#[test]
fn a_product_stays_rounded_for_its_other_uses_and_where_it_is_zero_safe() {
    contracted("p = a * a; q = p - c; p == c && q > 0").gives(&[true]);
    contracted("a * a - c").with(|bindings| bindings.contract(true).zero_safe(true)).gives(&[0f32]);
}
