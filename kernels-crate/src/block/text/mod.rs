//! Whole arrays as text. A block stages a tile's text in shared memory and writes it out wide.

mod group;
mod pack;
mod rows;
mod slots;
mod stage;

pub use group::{Field, GROUP, Group};
pub use pack::{Packing, pack_bytewise, pack_delimited};
pub use rows::{Delimiter, Rows};
pub use slots::{Slots, fill_byte_slot, fill_byte_slots, fill_slots};
pub use stage::shared_bytes;
