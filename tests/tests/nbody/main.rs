//! All-pairs sums, on every device, against a plain compensated loop and against known answers.

mod accuracy;
mod case;
mod control;
mod known;
mod range;
