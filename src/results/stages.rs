//! Each stage's figures, and how long the cluster took to recover from a spike.

use serde::Serialize;

use super::figures::rounded;
use crate::model::{OperationOutcome, Schedule, Stage, StageKind};
use crate::stats::{Interval, Latencies, Latency, Merge};

/// After a spike, an interval is calm if its p99 is within this many times that of the stage before the spike.
const CALM: f64 = 2.0;
const CALM_INTERVALS: u32 = 3;

#[derive(Debug, Clone, Default)]
pub struct StageTotals(Vec<OfStage>);

#[derive(Debug, Clone)]
struct OfStage {
    stage: Stage,
    start_s: f64,
    seconds: f64,
    ended: u64,
    ok: u64,
    response: Latencies,
    /// For a spike: when the present row of calm intervals began, and its length.
    calm: (f64, u32),
}

#[derive(Debug, Clone, Serialize)]
pub struct StageSummary {
    #[serde(flatten)]
    pub stage: Stage,
    pub throughput: Option<f64>,
    pub goodput: Option<f64>,
    pub response_ms: Latency,
    /// For a spike; `None` if the run ended first.
    pub recovery_s: Option<f64>,
}

impl StageTotals {
    pub fn new(schedule: Option<&Schedule>) -> Self {
        let mut end_s = 0.0;
        let stages = schedule.into_iter().flat_map(|schedule| &schedule.stages).map(|stage| {
            end_s += stage.seconds;
            OfStage {
                stage: *stage,
                start_s: end_s - stage.seconds,
                seconds: 0.0,
                ended: 0,
                ok: 0,
                response: Latencies::default(),
                calm: (0.0, 0),
            }
        });
        Self(stages.collect())
    }

    /// An interval belongs to the stage that holds its middle.
    pub fn add(&mut self, interval: &Interval) {
        let start_s = interval.start_ns as f64 / 1e9;
        let Some(current) = self.0.iter().rposition(|stage| stage.start_s <= start_s + interval.seconds() / 2.0) else {
            return;
        };
        let (total, stage) = (interval.tally.total(), &mut self.0[current]);
        stage.seconds += interval.seconds();
        stage.ended += total.operations.total();
        stage.ok += total.operations.count(OperationOutcome::Ok);
        stage.response.merge(&total.response);

        for spike in 1..current {
            let usual = self.0[spike - 1].response.percentile_ms(99.0);
            let calm = total.response.percentile_ms(99.0).zip(usual).is_some_and(|(now, usual)| now <= CALM * usual);
            let (since, length) = &mut self.0[spike].calm;
            if *length < CALM_INTERVALS {
                (*since, *length) = (if *length == 0 { start_s } else { *since }, if calm { *length + 1 } else { 0 });
            }
        }
    }

    /// Without the warm-up.
    pub fn summary(&self) -> Vec<StageSummary> {
        let summary = |of: &OfStage| {
            let rate = |count: u64| (of.seconds > 0.0).then(|| rounded(count as f64 / of.seconds));
            let recovered = of.stage.kind == StageKind::Spike && of.calm.1 >= CALM_INTERVALS;
            let recovery_s = recovered.then(|| rounded((of.calm.0 - of.start_s - of.stage.seconds).max(0.0)));
            StageSummary {
                stage: of.stage,
                throughput: rate(of.ended),
                goodput: rate(of.ok),
                response_ms: of.response.summary(),
                recovery_s,
            }
        };
        self.0.iter().skip(1).map(summary).collect()
    }
}
