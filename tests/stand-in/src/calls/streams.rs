//! Streams and events.

use std::collections::VecDeque;

use super::Out;
use crate::card::{find, insert, remove};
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
        if let Some(stream) = *find(&mut driver.current().events, event) {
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
