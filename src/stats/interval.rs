use serde::{Deserialize, Serialize};

use super::{Merge, Tally};
use crate::model::{CheckReport, Fault, Nanos, choice};

choice! {
    Phase, "a phase" {
        Warmup = "warmup",
        Measure = "measure",
        /// No operation begins, and those in flight may end. Final settling and the audit follow in it.
        Drain = "drain",
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct TimedFault {
    pub at_ns: Nanos,
    #[serde(flatten)]
    pub fault: Fault,
}

/// What happened between two moments of a run, counted from its start.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    pub phase: Phase,
    pub start_ns: Nanos,
    pub end_ns: Nanos,
    pub tally: Tally,
    /// The whole process's CPU time.
    pub cpu_ns: Nanos,
    /// The CPU time of the busiest load thread.
    pub busiest_thread_ns: Nanos,
    /// The checker's report so far, without evidence.
    pub check: CheckReport,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<TimedFault>,
}

impl Interval {
    pub fn new(phase: Phase, start_ns: Nanos, end_ns: Nanos, tally: Tally) -> Self {
        let (check, faults) = Default::default();
        Self { phase, start_ns, end_ns, tally, cpu_ns: 0, busiest_thread_ns: 0, check, faults }
    }

    pub fn seconds(&self) -> f64 {
        self.end_ns.saturating_sub(self.start_ns) as f64 / 1e9
    }
}

/// Joins the same interval of another thread or loader.
impl Merge for Interval {
    fn merge(&mut self, other: &Self) {
        self.end_ns = self.end_ns.max(other.end_ns);
        self.tally.merge(&other.tally);
        self.cpu_ns.merge(&other.cpu_ns);
        self.busiest_thread_ns = self.busiest_thread_ns.max(other.busiest_thread_ns);
        self.faults.extend(&other.faults);
    }
}
