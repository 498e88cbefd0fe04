//! Loading and launching. A module has one kernel, and one handle serves for both.

use std::ffi::{CStr, c_char, c_void};

use super::Out;
use crate::Launch;
use crate::card::{ADDRESSES, MODULE_BYTES, Work, find, insert, remove};
use crate::codes::{INVALID_VALUE, NOT_FOUND, require};
use crate::driver::Handle;
use crate::module::Module;

const STATIC_SHARED_BYTES: u32 = 1;
const MOST_DYNAMIC_SHARED_BYTES: u32 = 8;
const MOST_RESIDENT_BLOCKS: u32 = 16;

calls! {
    Work fn cuModuleLoadDataEx(
        driver,
        handle: Out<Handle>,
        ptx: *const c_char,
        _option_count: u32,
        _options: *const u32,
        _values: *const *mut c_void,
    ) {
        // SAFETY: PTX is a C string.
        let ptx = unsafe { CStr::from_ptr(ptx) }.to_str().map_err(|_| INVALID_VALUE)?;
        let module = Module::read(ptx, driver.machine.cuda_version)?;
        driver.current().take(MODULE_BYTES)?;
        handle.write(insert(&mut driver.current().modules, module));
    }

    Free fn cuModuleUnload(driver, module: Handle) {
        remove(&mut driver.current().modules, module);
        driver.current().free += MODULE_BYTES;
    }

    Work fn cuModuleGetFunction(driver, function: Out<Handle>, module: Handle, name: *const c_char) {
        // SAFETY: the name is a C string.
        let name = unsafe { CStr::from_ptr(name) }.to_bytes();
        require(find(&mut driver.current().modules, module).kernel.as_bytes() == name, NOT_FOUND)?;
        function.write(module);
    }

    Work fn cuFuncGetAttribute(driver, value: Out<i32>, attribute: u32, function: Handle) {
        find(&mut driver.current().modules, function);
        require(attribute == STATIC_SHARED_BYTES, INVALID_VALUE)?;
        value.write(0);
    }

    Work fn cuFuncSetAttribute(driver, function: Handle, attribute: u32, value: u32) {
        let fits = value <= driver.machine.shared_bytes;
        require(attribute == MOST_DYNAMIC_SHARED_BYTES && fits, INVALID_VALUE)?;
        find(&mut driver.current().modules, function).most_shared_bytes = value;
    }

    Work fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
        driver,
        blocks: Out<u32>,
        function: Handle,
        threads: u32,
        shared_bytes: usize,
    ) {
        find(&mut driver.current().modules, function);
        let by_threads = driver.machine.resident_threads.checked_div(threads).ok_or(INVALID_VALUE)?;
        let by_shared = driver.machine.shared_bytes / shared_bytes.max(1) as u32;
        blocks.write(by_threads.min(by_shared).min(MOST_RESIDENT_BLOCKS));
    }

    Work fn cuLaunchKernel(
        driver,
        function: Handle,
        blocks: u32,
        blocks_y: u32,
        blocks_z: u32,
        threads: u32,
        threads_y: u32,
        threads_z: u32,
        shared_bytes: u32,
        stream: Handle,
        parameters: *const *const u64,
        _extra: *const c_void,
    ) {
        let module = find(&mut driver.current().modules, function);
        let fits = (1..1 << 31).contains(&blocks)
            && (1..=module.most_threads).contains(&threads)
            && [blocks_y, blocks_z, threads_y, threads_z] == [1; 4]
            && shared_bytes <= module.most_shared_bytes;
        require(fits, INVALID_VALUE)?;

        let mut addresses = Vec::new();
        for (nth, parameter) in module.parameters.iter().enumerate().filter(|it| it.1.is_words) {
            // SAFETY: there is a pointer to each parameter's bytes.
            let word = |at| unsafe { parameters.add(nth).read().add(at).read_unaligned() };
            addresses.extend((0..parameter.bytes / 8).map(word).filter(|it| ADDRESSES.contains(it)));
        }
        let launch = Launch { kernel: module.kernel.clone(), blocks, threads, shared_bytes };
        driver.launches.insert(launch);
        driver.current().queue(stream, Work::Kernel { module: function, addresses })?;
    }
}
