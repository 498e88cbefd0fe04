//! Device memory, pools, pinned memory and copies.

use std::ffi::c_void;

use super::Out;
use crate::card::{Page, Pool, Work, find, insert, remove};
use crate::codes::{INVALID_VALUE, NOT_SUPPORTED, OUT_OF_MEMORY, require};
use crate::driver::Handle;

const RELEASE_THRESHOLD: u32 = 4;
const DEVICE_POINTER: u32 = 3;

calls! {
    Work fn cuMemGetInfo_v2(driver, free: Out<usize>, total: Out<usize>) {
        free.write(driver.current().free);
        total.write(driver.machine.memory);
    }

    Work fn cuPointerGetAttribute(driver, value: Out<u64>, attribute: u32, address: u64) {
        require(attribute == DEVICE_POINTER && driver.current().holds(address), INVALID_VALUE)?;
        value.write(address);
    }

    Work fn cuMemAlloc_v2(driver, address: Out<u64>, len: usize) {
        require(len > 0, INVALID_VALUE)?;
        address.write(driver.current().allocate(len, None)?);
    }

    Free fn cuMemFree_v2(driver, address: u64) {
        driver.current().release(address);
    }

    Work fn cuMemPoolCreate(driver, pool: Out<Handle>, _properties: *const c_void) {
        require(driver.machine.has_pools, NOT_SUPPORTED)?;
        pool.write(insert(&mut driver.current().pools, Pool::default()));
    }

    Work fn cuMemPoolSetAttribute(driver, pool: Handle, attribute: u32, value: &u64) {
        require(attribute == RELEASE_THRESHOLD, INVALID_VALUE)?;
        find(&mut driver.current().pools, pool).threshold = *value as usize;
    }

    Work fn cuMemPoolTrimTo(driver, pool: Handle, most: usize) {
        driver.current().trim(pool, most);
    }

    Free fn cuMemPoolDestroy(driver, pool: Handle) {
        driver.current().trim(pool, 0);
        remove(&mut driver.current().pools, pool);
    }

    Work fn cuMemAllocFromPoolAsync(driver, out: Out<u64>, len: usize, pool: Handle, stream: Handle) {
        let address = *out.write(driver.current().allocate(len, Some(pool))?);
        driver.current().queue(stream, Work::Allocate(address))?;
    }

    Free fn cuMemFreeAsync(driver, address: u64, stream: Handle) {
        driver.current().queue(stream, Work::Free(address))?;
    }

    Work fn cuMemsetD8Async(driver, address: u64, byte: u8, len: usize, stream: Handle) {
        driver.current().queue(stream, Work::Fill { address, byte, len })?;
    }

    Work fn cuMemcpyHtoDAsync_v2(driver, address: u64, host: *const u8, len: usize, stream: Handle) {
        driver.current().queue(stream, Work::Upload { address, host, len })?;
    }

    Work fn cuMemcpyDtoHAsync_v2(driver, host: *mut u8, address: u64, len: usize, stream: Handle) {
        driver.current().queue(stream, Work::Download { address, host, len })?;
    }

    Work fn cuMemHostAlloc(driver, start: Out<*mut Page>, len: usize, _flags: u32) {
        require(len > 0, INVALID_VALUE)?;
        // Left unwritten, so that Valgrind sees a read of junk.
        let mut pages = Vec::<Page>::new();
        pages.try_reserve_exact(len.div_ceil(size_of::<Page>())).map_err(|_| OUT_OF_MEMORY)?;
        let start = *start.write(pages.as_mut_ptr());
        driver.current().pinned.insert(start.addr(), pages);
    }

    Free fn cuMemFreeHost(driver, start: usize) {
        remove(&mut driver.current().pinned, start);
    }

    Work fn cuMemHostGetFlags(driver, flags: Out<u32>, address: usize) {
        let mut pinned = driver.cards.iter().flat_map(|card| &card.pinned);
        let is_pinned = pinned.any(|(&start, pages)| {
            (start..start + pages.capacity() * size_of::<Page>()).contains(&address)
        });
        require(is_pinned, INVALID_VALUE)?;
        flags.write(0);
    }
}
