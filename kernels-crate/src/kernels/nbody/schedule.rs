//! The order of the work, which depends on the numbers of bodies and on nothing else.
//!
//! Targets are cut into tiles. A *task* is one tile in one round, and is one block's work. Round
//! `r` adds to the totals in slot `r % slots`, so tasks that are near each other in the order never
//! share a total. Each total therefore gets its terms in the same order, with no atomics, however
//! the tasks are cut into launches.

/// How the pairs are shared among the tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Pairing {
    /// In round `r`, each tile meets the `r`th span of sources.
    OneWay,
    /// In the one round, each tile meets its own bodies.
    Diagonal,
    /// In round `r`, each tile meets the one `r + 1` further round the ring of tiles, and both
    /// gain. Half a turn covers every pair of different tiles once.
    Mutual,
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Schedule {
    pub pairing: Pairing,
    pub tiles: u32,
    pub slots: u32,
    /// The sources in a task.
    pub span: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Task {
    pub tile: u32,
    pub round: u32,
}

impl Schedule {
    pub fn task_count(&self, sources: u32) -> u64 {
        let tiles = u64::from(self.tiles);
        match self.pairing {
            Pairing::OneWay => tiles * u64::from(sources.div_ceil(self.span)),
            Pairing::Diagonal => tiles,
            Pairing::Mutual => tiles * (tiles - 1) / 2,
        }
    }

    /// The most consecutive tasks that may run at once.
    pub fn window(&self) -> u32 {
        self.slots * (self.tiles - u32::from(self.pairing == Pairing::Mutual))
    }

    /// The sets of totals. The two sides of a mutual task add to different ones.
    pub fn columns(&self) -> u32 {
        self.slots * (1 + u32::from(self.pairing == Pairing::Mutual))
    }

    pub fn task(&self, index: u64) -> Task {
        let tiles = u64::from(self.tiles);
        Task { tile: (index % tiles) as u32, round: (index / tiles) as u32 }
    }

    /// The task `count` after `first`, with no 64-bit division.
    #[inline(always)]
    pub fn task_after(&self, first: Task, count: u32) -> Task {
        let tile = first.tile + count;
        let rounds = tile / self.tiles.max(1);
        Task { tile: tile - rounds * self.tiles, round: first.round + rounds }
    }

    /// The column that a task's targets add to.
    #[inline(always)]
    pub fn column(&self, task: Task) -> u32 {
        task.round % self.slots.max(1)
    }

    #[inline(always)]
    pub fn first_source(&self, task: Task) -> u32 {
        self.span
            * match self.pairing {
                Pairing::OneWay => task.round,
                Pairing::Diagonal => task.tile,
                Pairing::Mutual => (task.tile + task.round + 1) % self.tiles.max(1),
            }
    }
}
