//! Stopping long work from outside, as Ctrl-C does in an interpreter.

use std::cell::RefCell;
use std::rc::Rc;

use crate::Result;
use crate::error::fail;

type Poll = Rc<dyn Fn() -> bool>;

thread_local! {
    static SHOULD_STOP: RefCell<Option<Poll>> = const { RefCell::new(None) };
}

/// Runs `work`, which asks `should_stop` between its stages, rounds and pieces, and fails if it should.
pub fn interruptible<R>(should_stop: impl Fn() -> bool + 'static, work: impl FnOnce() -> R) -> R {
    struct Restore(Option<Poll>);
    impl Drop for Restore {
        fn drop(&mut self) {
            SHOULD_STOP.set(self.0.take());
        }
    }
    let _restore = Restore(SHOULD_STOP.replace(Some(Rc::new(should_stop))));
    work()
}

pub(crate) fn is_possible() -> bool {
    SHOULD_STOP.with_borrow(Option::is_some)
}

/// An error if this thread's work should stop.
pub fn check_interrupt() -> Result<()> {
    // The poll may run a signal's handler, which may call selp again.
    if SHOULD_STOP.with_borrow(Clone::clone).is_some_and(|should_stop| should_stop()) {
        fail!(Cancelled, "the work was interrupted");
    }
    Ok(())
}
