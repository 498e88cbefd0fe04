//! Life after `fork`, which copies a process with only one of its threads.

use std::cell::OnceCell;
use std::sync::atomic::{AtomicU32, Ordering};

use rayon::{ThreadPool, ThreadPoolBuilder};

static GENERATION: AtomicU32 = AtomicU32::new(0);

/// The number of forks between the first [`watch`] and this process.
pub(crate) fn generation() -> u32 {
    GENERATION.load(Ordering::Relaxed)
}

/// Starts counting forks. Whatever starts a thread or the driver calls this first.
pub(crate) fn watch() {
    #[cfg(unix)]
    {
        extern "C" fn in_child() {
            GENERATION.fetch_add(1, Ordering::Relaxed);
        }
        // A `Once` that is forked while it runs would never finish in the child.
        static IS_WATCHING: std::sync::atomic::AtomicBool =
            std::sync::atomic::AtomicBool::new(false);
        if !IS_WATCHING.load(Ordering::Relaxed) && !IS_WATCHING.swap(true, Ordering::Relaxed) {
            // SAFETY: the handler only changes an atomic, which the child of a fork may do.
            unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
        }
    }
}

/// Makes `rayon` usable from this thread. In a child, its global pool has no threads left, and work
/// sent there would wait for ever. So the thread joins a new pool, which ends when it does.
#[inline]
pub(crate) fn revive_threads() {
    thread_local! {
        static POOL: OnceCell<Option<ThreadPool>> = const { OnceCell::new() };
    }
    if generation() > 0 && rayon::current_thread_index().is_none() {
        let pool = |threads| ThreadPoolBuilder::new().num_threads(threads).use_current_thread();
        // Where no thread can be started, this one is still a pool by itself.
        let build = || pool(0).build().or_else(|_| pool(1).build()).ok();
        let _ = POOL.try_with(|pool| _ = pool.get_or_init(build));
    }
}
