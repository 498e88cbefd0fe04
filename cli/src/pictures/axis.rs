//! A range of values along a line, with round numbers marked on it.

use crate::formats::Number;

#[derive(Clone, Copy)]
pub struct Axis {
    pub low: f64,
    pub high: f64,
}

impl Axis {
    /// Where a value lies, from 0 to 1. Halving first keeps the widest range finite.
    pub fn fraction(self, value: f64) -> f64 {
        let fraction = (value / 2.0 - self.low / 2.0) / (self.high / 2.0 - self.low / 2.0);
        if fraction.is_nan() { 0.5 } else { fraction.clamp(0.0, 1.0) }
    }

    /// The pixel of a value, on a line of `length` pixels.
    pub fn pixel(self, value: f64, length: usize) -> usize {
        (self.fraction(value) * (length - 1) as f64).round() as usize
    }

    /// Up to `most` + 1 multiples of 1, 2 or 5 times a power of ten, each with its label.
    pub fn ticks(self, most: usize) -> Vec<(f64, String)> {
        let least_step = self.high / most as f64 - self.low / most as f64;
        let magnitude = self.low.abs().max(self.high.abs());
        if !least_step.is_normal() || least_step < magnitude * 1e-14 {
            return vec![(self.low, Number::Real(self.low).to_string())];
        }
        let power = least_step.log10().floor() as i32;
        let (multiple, power) = [(1, power), (2, power), (5, power), (1, power + 1)]
            .into_iter()
            .find(|&(multiple, power)| decimal(multiple, power) >= least_step)
            .unwrap_or((1, power + 1));
        let step = decimal(multiple, power);
        let label = |value: f64| match power {
            -6..=8 if magnitude < 1e10 => format!("{value:.*}", (-power).max(0) as usize),
            _ if value == 0.0 => "0".into(),
            _ => format!("{value:e}"),
        };
        ((self.low / step).floor() as i64..=(self.high / step).ceil() as i64)
            .map(|count| decimal(count * multiple, power))
            .filter(|value| (self.low..=self.high).contains(value))
            .map(|value| (value, label(value)))
            .collect()
    }
}

/// The nearest f64 to `digits` × 10^`power`, which prints as just those digits.
fn decimal(digits: i64, power: i32) -> f64 {
    format!("{digits}e{power}").parse().unwrap_or(f64::NAN)
}

#[cfg(test)]
mod tests {
    use super::Axis;

    #[test]
    fn ticks_are_round_and_inside_the_range() {
        let labels = |low, high| -> Vec<String> {
            Axis { low, high }.ticks(5).into_iter().map(|(_, label)| label).collect()
        };
        assert_eq!(labels(-0.12, 0.84), ["0.0", "0.2", "0.4", "0.6", "0.8"]);
        assert_eq!(labels(297.3, 307.7), ["300", "305"]);
        assert_eq!(labels(0.0, 3e-20), ["0", "1e-20", "2e-20", "3e-20"]);
        assert_eq!(labels(f64::MIN, f64::MAX), ["-1e308", "0", "1e308"]);
        assert_eq!(labels(7.0, 7.0), ["7.0"]);
    }
}
