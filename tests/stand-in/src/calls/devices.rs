//! Starting the driver, listing the cards, and their contexts.

use std::ffi::c_char;

use super::Out;
use crate::card::Card;
use crate::codes::{self, Code, INVALID_VALUE, NO_DEVICE, NOT_INITIALIZED, require};
use crate::driver::{CURRENT_CONTEXT, Handle, new_handle};
use crate::{Held, misuse};

calls! {
    Sure fn cuGetErrorString(_, code: Code, text: Out<*const c_char>) {
        text.write(codes::describe(code).ok_or(INVALID_VALUE)?.as_ptr());
    }

    Query fn cuInit(driver, _flags: u32) {
        require(driver.machine.init_code == 0, driver.machine.init_code)?;
        let are_hidden = std::env::var_os("CUDA_VISIBLE_DEVICES").is_some_and(|it| it.is_empty());
        require(!driver.cards.is_empty() && !are_hidden, NO_DEVICE)?;
        driver.is_started = true;
    }

    Query fn cuDriverGetVersion(driver, version: Out<i32>) {
        version.write(driver.machine.cuda_version);
    }

    Query fn cuDeviceGetCount(driver, count: Out<i32>) {
        require(driver.is_started, NOT_INITIALIZED)?;
        count.write(driver.cards.len() as i32);
    }

    Query fn cuDeviceGet(driver, card: Out<i32>, index: i32) {
        driver.card(index)?;
        card.write(index);
    }

    Query fn cuDeviceGetName(driver, name: *mut c_char, room: i32, card: i32) {
        driver.card(card)?;
        let own = c"stand-in";
        require(own.count_bytes() < room as usize, INVALID_VALUE)?;
        // SAFETY: the name has room.
        unsafe { name.copy_from(own.as_ptr(), own.count_bytes() + 1) };
    }

    Query fn cuDeviceTotalMem_v2(driver, bytes: Out<usize>, card: i32) {
        driver.card(card)?;
        bytes.write(driver.machine.memory);
    }

    Query fn cuDeviceGetAttribute(driver, value: Out<i32>, attribute: u32, card: i32) {
        driver.card(card)?;
        let machine = driver.machine;
        value.write(match attribute {
            16 => machine.multiprocessors as i32,
            75 => machine.capability.0,
            76 => machine.capability.1,
            97 => machine.shared_bytes as i32,
            115 => machine.has_pools.into(),
            _ => misuse(format_args!("the stand-in has no attribute {attribute}")),
        });
    }

    Query fn cuDevicePrimaryCtxRetain(driver, context: Out<Handle>, card: i32) {
        let card = driver.card(card)?;
        card.check()?;
        card.retains += 1;
        context.write(*card.context.get_or_insert_with(new_handle));
    }

    Sure fn cuDevicePrimaryCtxRelease_v2(driver, card: i32) {
        let memory = driver.machine.memory;
        let card = driver.card(card)?;
        card.retains = card.retains.checked_sub(1).unwrap_or_else(|| misuse("a release too many"));
        if card.retains == 0 {
            // After a fault nothing can be freed, and only this does it.
            let (left, fault) = (card.add_to(Held::default()), card.fault);
            if left != Held::default() && fault.is_none() {
                misuse(format_args!("the context is released, and still has {left:?}"));
            }
            *card = Card::new(memory);
            card.fault = fault;
        }
    }

    Sure fn cuCtxSetCurrent(_, context: Handle) {
        CURRENT_CONTEXT.set(context);
    }

    Sure fn cuCtxGetCurrent(driver, context: Out<Handle>) {
        require(driver.is_started, NOT_INITIALIZED)?;
        context.write(CURRENT_CONTEXT.get());
    }

    // A host program's own context. It can be current, and any work in it is a misuse.
    Sure fn cuCtxCreate_v2(driver, context: Out<Handle>, _flags: u32, card: i32) {
        driver.card(card)?;
        CURRENT_CONTEXT.set(*context.write(new_handle()));
    }
}
