//! selp's GPU back end against the stand-in driver, which is linked into this program.
//!
//! Each test also fails if it leaves anything unfreed, or misuses the driver.

mod failures;
mod lifetimes;
mod limits;
mod opening;
