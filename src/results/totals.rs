//! The fold over a run's intervals. Its size does not grow with their number.

use super::{RunRecord, ServerTotals, StageTotals};
use crate::model::{AttemptOutcome, CheckReport, Nanos};
use crate::stats::{Interval, Merge, Phase, Tally, TimedFault};

#[derive(Debug, Clone, Default)]
pub struct Totals {
    pub warmup: Tally,
    /// The measured time, for rates.
    pub timed: Tally,
    /// The measured time and the drain, for outcomes and latencies.
    pub all: Tally,
    pub timed_ns: Nanos,
    pub cpu_ns: Nanos,
    pub timed_cpu_ns: Nanos,
    pub busiest_thread_ns: Nanos,
    pub check: CheckReport,
    pub faults: Vec<TimedFault>,
    pub server: ServerTotals,
    pub stages: StageTotals,
    pub end_ns: Nanos,
    last_answer_ns: Nanos,
    unanswered_since: bool,
}

impl Totals {
    pub fn new(record: &RunRecord) -> Self {
        let empty = Tally::new(record.entries.len(), record.cluster.nodes.len());
        Self {
            warmup: empty.clone(),
            timed: empty.clone(),
            all: empty,
            stages: StageTotals::new(record.groups.iter().find_map(|group| group.schedule.as_ref())),
            ..Self::default()
        }
    }

    pub fn add(&mut self, interval: &Interval) {
        match interval.phase {
            Phase::Measure => {
                self.timed.merge(&interval.tally);
                self.timed_ns += interval.end_ns.saturating_sub(interval.start_ns);
                self.timed_cpu_ns += interval.cpu_ns;
                self.busiest_thread_ns += interval.busiest_thread_ns;
            }
            Phase::Drain if self.timed_ns > 0 => {}
            // A run that ends in its warm-up has measured nothing.
            Phase::Warmup | Phase::Drain => self.warmup.merge(&interval.tally),
        }
        if self.timed_ns > 0 {
            self.all.merge(&interval.tally);
            self.cpu_ns += interval.cpu_ns;
        }
        if interval.phase != Phase::Drain {
            self.stages.add(interval);
        }
        // Evidence is saved only in the intervals that added to it.
        let evidence = std::mem::take(&mut self.check.anomalies);
        self.check.clone_from(&interval.check);
        if self.check.anomalies.is_empty() {
            self.check.anomalies = evidence;
        }
        self.faults.extend(&interval.faults);
        self.end_ns = interval.end_ns;
        self.listen(interval);
    }

    fn listen(&mut self, interval: &Interval) {
        let entries = || interval.tally.entries.iter();
        let errors =
            |replies| entries().any(|entry| entry.causes.iter().any(|((_, cause), _)| cause.is_reply() == replies));
        let succeeded = |_, outcome| !matches!(outcome, AttemptOutcome::Failed | AttemptOutcome::Unknown);
        if errors(true) || entries().any(|entry| entry.count_attempts(succeeded) > 0) {
            (self.last_answer_ns, self.unanswered_since) = (interval.end_ns, false);
        } else {
            self.unanswered_since |= errors(false);
        }
    }

    /// For how long requests have gone out without any node answering.
    pub fn silence_ns(&self) -> Nanos {
        if self.unanswered_since { self.end_ns.saturating_sub(self.last_answer_ns) } else { 0 }
    }
}
