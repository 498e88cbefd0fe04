//! A stand-in for the NVIDIA driver, for what a real card cannot be made to do.
//!
//! It keeps memory on the host and runs no kernel, though one that holds a `trap` faults. Queued
//! work is done as late as the driver may do it. It refuses what a T4 refuses, and aborts where the
//! driver's behaviour is undefined: on a stale handle, a wrong context, or memory or code that is
//! freed while in use, and on whatever would spoil the capture of a graph. It also aborts if anything is left when a context is released.

mod calls;
mod card;
mod codes;
mod driver;
mod module;

use std::collections::BTreeSet;
use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};

use driver::Driver;

/// The driver and the cards that are pretended.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    /// 1000 × major + 10 × minor.
    pub cuda_version: i32,
    /// What starting the driver returns.
    pub init_code: u32,
    /// The number of cards, which are all alike.
    pub cards: usize,
    /// Their compute capability.
    pub capability: (i32, i32),
    /// The multiprocessors of each.
    pub multiprocessors: u32,
    /// The threads that a multiprocessor holds.
    pub resident_threads: u32,
    /// The shared memory of a multiprocessor, all of which one block may ask for.
    pub shared_bytes: u32,
    /// A card's memory, in bytes.
    pub memory: usize,
    /// Whether it can allocate in stream order.
    pub has_pools: bool,
}

impl Machine {
    /// One T4, which is also what a program finds that loads this as its driver.
    pub const T4: Self = Self {
        cuda_version: 13_000,
        init_code: 0,
        cards: 1,
        capability: (7, 5),
        multiprocessors: 40,
        resident_threads: 1024,
        shared_bytes: 64 << 10,
        memory: 15 << 30,
        has_pools: true,
    };
}

/// The shape of a launch that was accepted.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Launch {
    /// The kernel's name.
    pub kernel: String,
    /// Blocks in the grid.
    pub blocks: u32,
    /// Threads in a block.
    pub threads: u32,
    /// Dynamic shared memory of a block.
    pub shared_bytes: u32,
}

/// What the cards hold at the moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is a count of its name")]
pub struct Held {
    pub contexts: usize,
    pub streams: usize,
    pub events: usize,
    pub pools: usize,
    pub allocations: usize,
    pub pinned: usize,
    pub modules: usize,
}

/// A test's hold on the driver. Tests take turns, as a process has one driver.
pub struct StandIn {
    _turn: MutexGuard<'static, ()>,
}

impl StandIn {
    /// Starts afresh, as this machine.
    pub fn new(machine: Machine) -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        *Driver::lock() = Driver::new(machine);
        Self { _turn: turn }
    }

    /// Makes one call fail with `code`, after `skipped` more have passed. Calls that free something
    /// or choose a context are not counted. A kernel's fault then stays, as on a real card.
    pub fn fail(&self, skipped: usize, code: u32) {
        Driver::lock().planned_failure = Some((skipped, code));
    }

    /// The call that was made to fail, if it has come.
    pub fn failed_call(&self) -> Option<&'static str> {
        Driver::lock().failed_call
    }

    /// Each distinct launch so far.
    pub fn launches(&self) -> BTreeSet<Launch> {
        Driver::lock().launches.clone()
    }

    /// What has been made and not freed.
    pub fn held(&self) -> Held {
        Driver::lock().cards.iter().fold(Held::default(), |held, card| card.add_to(held))
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.held(), Held::default(), "this was never freed");
        }
    }
}

/// Ends the process. No panic can cross the driver's interface, and selp's drops ignore errors.
fn misuse(what: impl std::fmt::Display) -> ! {
    // Past the test harness, which would lose the words.
    let _ = writeln!(std::io::stderr(), "the driver was misused: {what}");
    std::process::abort()
}
