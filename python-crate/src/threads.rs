//! Running work without the GIL, on so many threads, where Ctrl-C can stop it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use selp::embedding::interruptible;

use crate::device::Device;
use crate::values::{Outcome, raise};

/// Work on no more elements than this is one thread's, so the calling thread does it.
const FEW_ELEMENTS: usize = 1 << 16;
const POLL_TIME: Duration = Duration::from_millis(50);

static THREADS: AtomicUsize = AtomicUsize::new(0);

/// A pool, and the process whose threads it has.
type Pool = Option<(Arc<ThreadPool>, u32)>;

#[pyfunction]
pub fn set_threads(count: usize) {
    THREADS.store(count, Ordering::Relaxed);
}

/// All callers share a pool, unless each is to have one thread. The GIL keeps a fork out of the lock.
fn pool(_: Python<'_>) -> Outcome<Arc<ThreadPool>> {
    static SHARED: Mutex<Pool> = Mutex::new(None);
    thread_local! { static OWN: RefCell<Pool> = const { RefCell::new(None) }; }
    let (threads, process) = (THREADS.load(Ordering::Relaxed).max(1), std::process::id());
    let renewed = |kept: &mut Pool| {
        // A fork has copied none of its threads, so it cannot even be dropped.
        std::mem::forget(kept.take_if(|(_, its_process)| *its_process != process));
        match kept
            .take()
            .filter(|(pool, _)| pool.current_num_threads() == threads)
            .map(|(pool, _)| Ok(pool))
            .unwrap_or_else(|| {
                ThreadPoolBuilder::new()
                    .num_threads(threads)
                    .stack_size(8 << 20)
                    .build()
                    .map(Arc::new)
            }) {
            Ok(pool) => Ok(kept.insert((pool, process)).0.clone()),
            Err(error) => raise!(PyRuntimeError, "selp cannot start {threads} threads: {error}"),
        }
    };
    match threads {
        1 => OWN.with_borrow_mut(renewed),
        _ => renewed(&mut SHARED.lock().unwrap_or_else(PoisonError::into_inner)),
    }
}

/// Runs work that goes through so many `elements`. What a signal's handler raises ends it.
pub fn run<R: Send>(
    py: Python<'_>,
    device: &Device,
    elements: usize,
    work: impl FnOnce() -> Outcome<R> + Send,
) -> Outcome<R> {
    let pool = (!device.selp.is_gpu() && elements > FEW_ELEMENTS).then(|| pool(py)).transpose()?;
    py.detach(|| {
        let (raised, last_poll) = (Rc::new(Cell::new(None)), Cell::new(Instant::now()));
        let should_stop = {
            let raised = raised.clone();
            move || {
                last_poll.get().elapsed() >= POLL_TIME && {
                    last_poll.set(Instant::now());
                    Python::attach(|py| py.check_signals())
                        .map_err(|error| raised.set(Some(error)))
                        .is_err()
                }
            }
        };
        let outcome = match pool {
            Some(pool) => in_pool(&pool, should_stop, work),
            None => device.as_guest(|| interruptible(should_stop, work)),
        };
        raised.take().map_or(outcome, |error| Err(error.into()))
    })
}

/// Only the calling thread can see a signal, so it watches for one while the pool works.
fn in_pool<R: Send>(
    pool: &ThreadPool,
    should_stop: impl Fn() -> bool,
    work: impl FnOnce() -> R + Send,
) -> R {
    let (is_stopped, (sender, receiver)) = (Arc::new(AtomicBool::new(false)), channel());
    let found = pool.in_place_scope(|scope| {
        let seen = is_stopped.clone();
        scope.spawn(move |_| {
            _ = sender.send(interruptible(move || seen.load(Ordering::Relaxed), work))
        });
        loop {
            match receiver.recv_timeout(POLL_TIME) {
                Err(RecvTimeoutError::Timeout) => {
                    _ = is_stopped.fetch_or(should_stop(), Ordering::Relaxed)
                }
                found => return found,
            }
        }
    });
    found.expect("the scope passes a panic on")
}
