//! The report of `capacity`.

use super::experiment::{add_set_up, add_trials};
use crate::model::Threshold;
use crate::results::{CapacityAnswer, Experiment, Limit, Role};
use crate::view::document::{Chart, Document, Grid};
use crate::view::format::number;

pub fn document(experiment: &Experiment, slo: &[Threshold], target: Option<f64>, answer: &CapacityAnswer) -> Document {
    let mut document = Document::titled(format!("{}: capacity", experiment.record.name));
    let slo = slo.iter().map(ToString::to_string).collect::<Vec<_>>().join(" and ");
    document.answer(match (answer.rate, answer.lower_bound) {
        (None, _) => format!("No rate was confirmed to meet {slo}."),
        (Some(rate), false) => format!("The cluster meets {slo} at {} operations a second, and fails at {}.", number(rate), number(answer.failed_at)),
        (Some(rate), true) => {
            let limit = match answer.limit {
                Some(Limit::Loader) => "the loader",
                Some(Limit::Concurrency) => "the cap of --concurrency",
                _ => "--max-rate",
            };
            format!("The cluster meets {slo} at {} operations a second or more. That is a lower bound, since {limit} was the limit.", number(rate))
        }
    });
    if let Some((rate, target)) = answer.rate.zip(target) {
        let (size, way) = (100.0 * (rate / target - 1.0).abs(), if rate >= target { "above" } else { "short of" });
        document.paragraph(format!("That is {size:.0}% {way} the target of {}, assuming the same mix, contention and data, and the same nodes up.", number(target)));
    }
    if let Some(ceiling) = answer.one_partition {
        document.paragraph(format!(
            "One writer alone on one key gets {} operations a second done. Assuming that a partition takes its conditional writes in turn, \
             that is about its ceiling, however many nodes there are.",
            number(ceiling)
        ));
    }

    let mut grid = Grid::new(1, ["trial", "rate", "reached", "p50 ms", "p99 ms", "result"]);
    let mut points = Vec::new();
    for (trial, judged) in
        experiment.trials.iter().filter(|trial| trial.record.role != Role::OneWriter).zip(&answer.trials)
    {
        let times = trial.summary.total.response_ms;
        let figures = [Some(judged.rate), Some(judged.reached), times.p50, times.p99].map(number);
        let result = judged.failures.first().map_or("passed".into(), |first| format!("failed: {first}"));
        grid.row(
            [if judged.role == Role::Confirm { "confirm" } else { "search" }.into()]
                .into_iter()
                .chain(figures)
                .chain([result]),
        );
        points.push((judged.rate, times));
    }
    points.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut chart = Chart {
        marks: answer.rate.iter().map(|rate| (*rate, "confirmed".into())).collect(),
        ..Chart::new("Response time by rate", "operations a second", "ms")
    };
    for (rate, times) in points {
        chart.point("p50", rate, times.p50);
        chart.point("p99", rate, times.p99);
    }
    document.heading("Trials");
    document.chart(chart);
    document.grid(grid);
    add_trials(&mut document, experiment);
    add_set_up(&mut document, experiment);
    document
}
