//! The state of the process, and what every call does first.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use crate::card::Card;
use crate::codes::{self, Code, INVALID_DEVICE, NOT_INITIALIZED, Outcome};
use crate::{Launch, Machine, misuse};

/// No handle is given twice, so a stale one is always noticed.
pub type Handle = usize;

pub fn new_handle() -> Handle {
    // Lower ones name the default streams.
    static NEXT: AtomicUsize = AtomicUsize::new(16);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// Calls that spoil the capture of any stream, unless the thread's mode is [`RELAXED`].
const SPOIL_CAPTURES: [&str; 5] =
    ["cuMemAlloc_v2", "cuMemFree_v2", "cuMemHostAlloc", "cuMemFreeHost", "cuStreamSynchronize"];
const RELAXED: u32 = 2;

thread_local! {
    pub static CURRENT_CONTEXT: Cell<Handle> = const { Cell::new(0) };
    pub static CAPTURE_MODE: Cell<u32> = const { Cell::new(0) };
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// It needs no context, and cannot be made to fail.
    Sure,
    /// It needs no context.
    Query,
    /// It needs a context without a fault.
    Work,
    /// As `Work`, and it finishes the queued work even when it is made to fail.
    Wait,
    /// As `Work`, but it cannot be made to fail.
    Free,
}

pub struct Driver {
    pub machine: Machine,
    pub cards: Vec<Card>,
    pub is_started: bool,
    pub launches: BTreeSet<Launch>,
    /// The calls to let pass first, and the code.
    pub planned_failure: Option<(usize, Code)>,
    pub failed_call: Option<&'static str>,
}

impl Driver {
    pub fn new(machine: Machine) -> Self {
        Self {
            machine,
            cards: (0..machine.cards).map(|_| Card::new(machine.memory)).collect(),
            is_started: false,
            launches: BTreeSet::new(),
            planned_failure: None,
            failed_call: None,
        }
    }

    pub fn lock() -> MutexGuard<'static, Self> {
        static DRIVER: LazyLock<Mutex<Driver>> = LazyLock::new(|| Driver::new(Machine::T4).into());
        DRIVER.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The card whose context is current on this thread.
    pub fn current(&mut self) -> &mut Card {
        let context = CURRENT_CONTEXT.get();
        let card = self.cards.iter_mut().find(|card| card.context == Some(context));
        card.unwrap_or_else(|| misuse("no context is current on this thread"))
    }

    pub fn card(&mut self, index: i32) -> Outcome<&mut Card> {
        codes::require(self.is_started, NOT_INITIALIZED)?;
        self.cards.get_mut(index as usize).ok_or(INVALID_DEVICE)
    }

    pub fn call(
        &mut self,
        name: &'static str,
        kind: Kind,
        body: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let needs_context = !matches!(kind, Kind::Sure | Kind::Query);
        if needs_context {
            self.current().check()?;
            let spoils_captures = SPOIL_CAPTURES.contains(&name) && CAPTURE_MODE.get() != RELAXED;
            if spoils_captures && !self.current().captures.is_empty() {
                misuse(format_args!("{name} is called during a capture"));
            }
        }
        match &mut self.planned_failure {
            _ if matches!(kind, Kind::Sure | Kind::Free) => {}
            None => {}
            Some((_, code)) if codes::is_kernel_fault(*code) && !needs_context => {}
            Some((skipped @ 1.., _)) => *skipped -= 1,
            &mut Some((0, code)) => {
                (self.planned_failure, self.failed_call) = (None, Some(name));
                if codes::is_kernel_fault(code) {
                    self.current().fault = Some(code);
                } else if kind == Kind::Wait {
                    body(self)?;
                }
                return Err(code);
            }
        }
        body(self)
    }
}
