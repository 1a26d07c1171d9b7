use rustix::time::{ClockId, clock_gettime};

use crate::model::Nanos;

/// Gives the CPU time used between one reading and the next.
pub struct CpuMeter {
    clock: ClockId,
    last: Nanos,
}

impl CpuMeter {
    pub fn of_process() -> Self {
        Self::new(ClockId::ProcessCPUTime)
    }

    /// Must be read on the calling thread.
    pub fn of_thread() -> Self {
        Self::new(ClockId::ThreadCPUTime)
    }

    fn new(clock: ClockId) -> Self {
        let mut meter = Self { clock, last: 0 };
        meter.lap();
        meter
    }

    pub fn lap(&mut self) -> Nanos {
        let time = clock_gettime(self.clock);
        let now = time.tv_sec as Nanos * 1_000_000_000 + time.tv_nsec as Nanos;
        now.saturating_sub(std::mem::replace(&mut self.last, now))
    }
}
