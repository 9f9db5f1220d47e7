use std::num::NonZero;

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use crate::Isa;

/// What a job may use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Resources {
    /// The most threads. A spec may ask for fewer.
    pub threads: usize,
    /// Bytes of memory.
    pub memory: u64,
    /// The instruction set of the kernels.
    pub isa: Isa,
}

impl Resources {
    /// All that this machine, or the container on it, has.
    pub fn detect() -> Self {
        let system = System::new_with_specifics(
            RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()),
        );
        Self {
            threads: std::thread::available_parallelism().map_or(1, NonZero::get),
            memory: system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory),
            isa: Isa::best(),
        }
    }
}
