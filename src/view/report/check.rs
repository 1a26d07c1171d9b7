//! The verdict, and the timeline that proves an anomaly.

use std::collections::HashSet;

use crate::model::{Anomaly, CheckReport, Nanos, Step, Verdict};
use crate::results::RunRecord;
use crate::view::document::{Document, Grid};
use crate::view::format::{count, tallied};
use crate::view::text::grid_lines;

const SHOWN_KINDS: usize = 3;
/// Columns of the timeline between one moment and the next.
const STRIDE: usize = 3;

pub fn add(document: &mut Document, record: &RunRecord, report: &CheckReport) {
    document.heading(format!("Check: {}", report.verdict()));
    document.paragraph(coverage(report));
    if report.verdict() == Verdict::Inconclusive {
        let reasons: Vec<_> = report.doubts.iter().map(|doubt| doubt.meaning()).collect();
        document.paragraph(format!("No anomaly was found, but {}.", reasons.join(", and ")));
    }
    add_anomalies(document, record, report);
}

pub fn add_anomalies(document: &mut Document, record: &RunRecord, report: &CheckReport) {
    if report.verdict() == Verdict::Violated {
        document.paragraph(format!("Anomalies: {}.", tallied(&report.anomaly_counts)));
    }
    let mut kinds = HashSet::new();
    for anomaly in report.anomalies.iter().filter(|anomaly| kinds.insert(anomaly.kind)).take(SHOWN_KINDS) {
        let (entry, row) = (
            record.entry_name(anomaly.key.rows.into()),
            anomaly.row.clone().unwrap_or_else(|| format!("index {}", anomaly.key.index)),
        );
        document.paragraph(format!(
            "{}: {}. In the rows of `{entry}`, at {row}:",
            anomaly.kind,
            anomaly.kind.meaning()
        ));
        if !anomaly.steps.is_empty() {
            document.lines(timeline(anomaly));
        }
        anomaly.detail.iter().for_each(|detail| document.paragraph(detail));
    }
}

pub fn coverage(report: &CheckReport) -> String {
    if !report.enabled {
        return "The profile turns the check off, or has no operation that it covers.".into();
    }
    let [checked, attempts, keys, audited] =
        [report.attempts_checked, report.attempts, report.keys, report.keys_audited].map(count);
    let mut text = String::new();
    if report.attempts > 0 {
        text += &format!("Checked {checked} of {attempts} attempts, warm-up and settling included.");
    }
    if report.sample_one_in > 1 {
        text += &format!(
            " There were too many keys to hold, so one in {} was chosen by hash.",
            count(report.sample_one_in)
        );
    }
    if report.keys_audited > 0 {
        let sampled = report.keys_audited < report.keys && report.anomaly_counts.is_empty();
        let how = if sampled { ", chosen by hash, in the time of `check.audit`" } else { "" };
        text += &format!(" Final serial reads covered {audited} of {keys} keys{how}.");
    }
    for (audited, all, what) in [
        (report.batches_audited, report.batches, "batches"),
        (report.counters_audited, report.counters, "counter keys"),
        (report.groups_audited, report.groups, "groups of accounts"),
    ] {
        if all > 0 {
            let sample = if audited < all { ", a sample" } else { "" };
            text += &format!(" The audit read {} of {} {what}{sample}.", count(audited), count(all));
        }
    }
    if report.doubtful_batches_audited > 0 {
        text += &format!(" {} of them had ended unknown.", count(report.doubtful_batches_audited));
    }
    text.trim_start().to_owned()
}

/// Bars keep the order of events, not their distances, so that a microsecond shows beside a minute.
fn timeline(anomaly: &Anomaly) -> String {
    let replied = |step: &Step| step.reply.map(|(time, _)| time);
    let mut moments: Vec<Nanos> =
        anomaly.steps.iter().flat_map(|step| [Some(step.sent_ns), replied(step)]).flatten().collect();
    moments.sort_unstable();
    let column = |moment| STRIDE * moments.partition_point(|other| *other < moment);
    let time = |moment: Nanos| format!("{:.4}", moment as f64 / 1e9);

    let mut grid = Grid::new(5, ["sent, s", "replied", "order", "request", "what happened"]);
    for step in &anomaly.steps {
        let from = column(step.sent_ns);
        let (to, end) = replied(step).map_or((STRIDE * moments.len(), '>'), |moment| (column(moment), '|'));
        let bar = format!("{}|{}{end}", " ".repeat(from), "-".repeat(to.saturating_sub(from + 1)));
        let mut what = step.action.word().replace('_', " ");
        what.extend(step.writes.map(|version| format!(" to version {version}")));
        what += &step.reply.map_or(": in flight".into(), |(_, outcome)| format!(": {outcome}"));
        what.extend(step.shows.map(|pair| format!(", shows version {} by {}", pair.version, pair.request)));
        grid.row([
            time(step.sent_ns),
            replied(step).map(time).unwrap_or_default(),
            bar,
            step.request.to_string(),
            what,
        ]);
    }
    grid_lines(&grid).join("\n")
}
