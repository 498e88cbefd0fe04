//! Streams and events.

use std::collections::VecDeque;

use super::Out;
use crate::card::{Work, find, insert, remove};
use crate::codes::INVALID_VALUE;
use crate::driver::Handle;

calls! {
    Work fn cuStreamCreate(driver, stream: Out<Handle>, _flags: u32) {
        stream.write(insert(&mut driver.current().streams, VecDeque::new()));
    }

    Work fn cuStreamGetCtx(driver, stream: Handle, context: Out<Handle>) {
        let card = driver.current();
        find(&mut card.streams, stream);
        context.write(card.context.ok_or(INVALID_VALUE)?);
    }

    Wait fn cuStreamSynchronize(driver, stream: Handle) {
        driver.current().synchronize(stream)?;
    }

    Free fn cuStreamDestroy_v2(driver, stream: Handle) {
        // A real driver does not wait here, so the copy would go on after its memory was gone.
        let is_copy = |work: &Work| matches!(work, Work::Upload { .. } | Work::Download { .. });
        if driver.failed_call.is_none() && find(&mut driver.current().streams, stream).iter().any(is_copy) {
            crate::misuse("a stream is destroyed, and no one has waited for its copies");
        }
        driver.current().synchronize(stream)?;
        remove(&mut driver.current().streams, stream);
    }

    Work fn cuEventCreate(driver, event: Out<Handle>, _flags: u32) {
        event.write(insert(&mut driver.current().events, None));
    }

    Work fn cuEventRecord(driver, event: Handle, stream: Handle) {
        *find(&mut driver.current().events, event) = Some(stream);
    }

    Wait fn cuEventSynchronize(driver, event: Handle) {
        // An event outlives its stream.
        if let Some(stream) = *find(&mut driver.current().events, event)
            && driver.current().streams.contains_key(&stream)
        {
            driver.current().synchronize(stream)?;
        }
    }

    Work fn cuEventElapsedTime(driver, milliseconds: Out<f32>, start: Handle, end: Handle) {
        for event in [start, end] {
            find(&mut driver.current().events, event).ok_or(INVALID_VALUE)?;
        }
        milliseconds.write(0.0);
    }

    Free fn cuEventDestroy_v2(driver, event: Handle) {
        remove(&mut driver.current().events, event);
    }
}
