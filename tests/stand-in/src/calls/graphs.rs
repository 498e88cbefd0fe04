//! Capturing a stream's work as a graph. One handle serves for a graph and its executable form.

use super::Out;
use crate::card::{find, insert, remove};
use crate::driver::{CAPTURE_MODE, Handle};

calls! {
    Sure fn cuThreadExchangeStreamCaptureMode(_, mode: &mut u32) {
        *mode = CAPTURE_MODE.replace(*mode);
    }

    Sure fn cuStreamIsCapturing(driver, stream: Handle, status: Out<u32>) {
        status.write(driver.current().captures.contains_key(&stream).into());
    }

    Work fn cuStreamBeginCapture_v2(driver, stream: Handle, _mode: u32) {
        find(&mut driver.current().streams, stream);
        driver.current().captures.insert(stream, Vec::new());
    }

    Work fn cuStreamEndCapture(driver, stream: Handle, graph: Out<Handle>) {
        let work = remove(&mut driver.current().captures, stream);
        graph.write(insert(&mut driver.current().graphs, work));
    }

    Work fn cuGraphInstantiateWithFlags(_, executable: Out<Handle>, graph: Handle, _flags: u64) {
        executable.write(graph);
    }

    Work fn cuGraphLaunch(driver, graph: Handle, stream: Handle) {
        let work = find(&mut driver.current().graphs, graph).clone();
        work.into_iter().try_for_each(|work| driver.current().queue(stream, work))?;
    }
}
