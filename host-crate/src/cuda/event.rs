//! A point in a stream's work, which any thread can wait for.

use std::ptr::null_mut;
use std::sync::Arc;
use std::time::Duration;

use cust::sys::{CUevent, CUstream};

use super::{Queue, driver};
use crate::Result;

pub(crate) struct Event {
    raw: CUevent,
    queue: Arc<Queue>,
}

// SAFETY: any thread may use the driver's handles, and each call binds the context first.
unsafe impl Send for Event {}

impl Event {
    pub fn new(queue: &Arc<Queue>) -> Result<Self> {
        let mut raw = null_mut();
        queue.bind()?;
        // SAFETY: the context is current.
        unsafe { driver::cuEventCreate(&mut raw, 0) }.check("make an event")?;
        Ok(Self { raw, queue: queue.clone() })
    }

    /// Moves the point to the end of what `stream` has been given so far.
    ///
    /// # Safety
    /// `stream` is alive, and in the queue's context.
    pub unsafe fn record(&self, stream: CUstream) -> Result<()> {
        self.queue.bind()?;
        // SAFETY: the caller's contract.
        unsafe { driver::cuEventRecord(self.raw, stream) }.check("mark the GPU's work")
    }

    pub fn wait(&self) -> Result<()> {
        self.queue.bind()?;
        // SAFETY: the event is alive.
        unsafe { driver::cuEventSynchronize(self.raw) }.check("finish the GPU's work")
    }

    /// Both points have been reached.
    pub fn time_since(&self, start: &Self) -> Result<Duration> {
        let mut milliseconds = 0.0;
        self.queue.bind()?;
        // SAFETY: both events are alive.
        unsafe { driver::cuEventElapsedTime(&mut milliseconds, start.raw, self.raw) }
            .check("time the GPU's work")?;
        Ok(Duration::from_secs_f64(f64::from(milliseconds.max(0.0)) / 1e3))
    }
}

impl Queue {
    pub fn time<R>(self: &Arc<Self>, work: impl FnOnce() -> R) -> Result<(R, Duration)> {
        let stream = self.bind_outside_capture("waits for the GPU's clock")?;
        let (start, end) = (Event::new(self)?, Event::new(self)?);
        // SAFETY: the stream is alive, and in the events' context.
        let mark = |event: &Event| unsafe { event.record(stream) };
        mark(&start)?;
        let result = work();
        mark(&end)?;
        end.wait()?;
        Ok((result, end.time_since(&start)?))
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if let Some(_visit) = self.queue.visit() {
            // SAFETY: the event is ours.
            let _ = unsafe { driver::cuEventDestroy_v2(self.raw) };
        }
    }
}
