//! What views draw while a run goes on.

use std::sync::Arc;

use super::{IntervalFigures, RunRecord, Summary};
use crate::stats::{Interval, Latency, Phase};

#[derive(Debug, Clone)]
pub struct Snapshot {
    pub record: Arc<RunRecord>,
    pub interval: Interval,
    pub latest: IntervalFigures,
    /// Of the measured time so far; until that begins, of the warm-up.
    pub summary: Summary,
}

/// One interval on a chart.
#[derive(Debug, Clone, Copy)]
pub struct Point {
    pub end_s: f64,
    pub throughput: f64,
    pub goodput: f64,
    pub cas_ms: Latency,
    pub response_ms: Latency,
}

impl Point {
    /// The drain has no rates, and so no point.
    pub fn new(interval: &IntervalFigures) -> Option<Self> {
        let total = &interval.total;
        (interval.phase != Phase::Drain).then_some(Self {
            end_s: interval.end_s,
            throughput: total.throughput,
            goodput: total.goodput,
            cas_ms: total.cas.latency_ms,
            response_ms: total.response_ms,
        })
    }
}
