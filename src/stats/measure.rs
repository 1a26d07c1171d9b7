//! Reads one named figure from a stretch of a run.

use super::{Class, EntryTally};
use crate::model::{AttemptOutcome, Measure, OperationOutcome, Purpose};

/// A stretch of one entry, or of all.
#[derive(Debug, Clone, Copy)]
pub struct Window<'a> {
    /// With the drain, which adds to outcomes and latencies.
    pub all: &'a EntryTally,
    /// Without the drain, for rates.
    pub timed: &'a EntryTally,
    pub seconds: f64,
}

/// In percent, or `None` of nothing.
pub fn share(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| 100.0 * part as f64 / whole as f64)
}

impl Window<'_> {
    pub fn rate(&self, count: impl Fn(&EntryTally) -> u64) -> f64 {
        if self.seconds > 0.0 { count(self.timed) as f64 / self.seconds } else { 0.0 }
    }

    /// `None` without samples.
    pub fn of_operations(&self, measure: Measure) -> Option<f64> {
        let all = self.all;
        let count = all.operations.total();
        match measure {
            Measure::Mean => all.response.mean_ms(),
            Measure::Percentile(rank) => all.response.percentile_ms(rank),
            Measure::NotStarted => share(all.not_started, count + all.not_started),
            _ if count == 0 => None,
            Measure::Share(outcome) => share(all.operations.count(outcome), count),
            Measure::Retried => share(all.retried(), count),
            Measure::Timeouts => {
                let load = |class: Class| class.0 == Purpose::Load;
                share(all.timeouts(load), all.count_attempts(|class, _| load(class)))
            }
            Measure::Throughput => Some(self.rate(|tally| tally.operations.total())),
            Measure::Goodput => Some(self.rate(|tally| tally.operations.count(OperationOutcome::Ok))),
            Measure::Count(figure) => Some(all.figures.count(figure) as f64),
        }
    }

    /// The same of conditional attempts.
    pub fn of_cas(&self, measure: Measure) -> Option<f64> {
        let attempts = |tally: &EntryTally| tally.count_attempts(|class, _| class == Class::CAS);
        let share_of = |outcome| share(self.all.count_cas(outcome), attempts(self.all));
        match measure {
            _ if attempts(self.all) == 0 => None,
            Measure::Mean => self.all.latencies(Class::CAS).mean_ms(),
            Measure::Percentile(rank) => self.all.latencies(Class::CAS).percentile_ms(rank),
            Measure::Share(OperationOutcome::Ok) => share_of(AttemptOutcome::Applied),
            Measure::Share(OperationOutcome::Rejected) => share_of(AttemptOutcome::Rejected),
            Measure::Share(OperationOutcome::Failed) => share_of(AttemptOutcome::Failed),
            Measure::Share(OperationOutcome::Unknown) => share_of(AttemptOutcome::Unknown),
            Measure::Timeouts => share(self.all.timeouts(|class| class == Class::CAS), attempts(self.all)),
            Measure::Throughput => Some(self.rate(attempts)),
            Measure::Goodput => Some(self.rate(|tally| tally.count_cas(AttemptOutcome::Applied))),
            Measure::Share(OperationOutcome::GaveUp) | Measure::NotStarted | Measure::Retried | Measure::Count(_) => {
                None
            }
        }
    }
}
