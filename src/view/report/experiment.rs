//! What the reports of all experiments share.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{capacity, changes, run, sweep};
use crate::model::Verdict;
use crate::results::{CapacityAnswer, Design, Experiment, PairedAnswer, Role, SweepAnswer, Trial};
use crate::view::document::{Block, Document};
use crate::view::format::tallied;

/// The report, and the same answer for `summary.json`.
pub fn document(experiment: &Experiment) -> Result<(Document, serde_json::Value)> {
    let (mut document, answer) = match &experiment.record.design {
        Design::Ab { setting, values, figure, .. } => {
            let answers: Vec<_> =
                values.iter().skip(1).map(|to| PairedAnswer::new(experiment, &values[0], to, figure)).collect();
            (changes::paired(experiment, setting, &answers), serde_json::to_value(answers)?)
        }
        Design::Sweep { settings, .. } => {
            let answer = SweepAnswer::new(experiment);
            (sweep::document(experiment, settings, &answer), serde_json::to_value(answer)?)
        }
        Design::Capacity { slo, target, cap_given, .. } => {
            let answer = CapacityAnswer::new(experiment, slo, *cap_given)?;
            (capacity::document(experiment, slo, *target, &answer), serde_json::to_value(answer)?)
        }
    };
    if let Some(trial) = violated(experiment) {
        let text = format!(
            "The cluster broke a promise in {}, and that comes before any speed. `lwt-stress report` on it shows the evidence.",
            trial.record.folder
        );
        document.blocks.insert(0, Block::Answer(text));
    }
    if !experiment.record.complete {
        document.title += " (unfinished)";
    }
    let record = &experiment.record;
    Ok((
        document,
        serde_json::json!({"format": record.format, "complete": record.complete, "design": record.design, "answer": answer}),
    ))
}

pub fn violated(experiment: &Experiment) -> Option<&Trial> {
    experiment.trials.iter().find(|trial| trial.summary.check.verdict == Verdict::Violated)
}

pub(super) fn add_trials(document: &mut Document, experiment: &Experiment) {
    let mut verdicts = BTreeMap::<_, u64>::new();
    experiment.trials.iter().for_each(|trial| *verdicts.entry(trial.summary.check.verdict).or_default() += 1);
    document.heading("Check");
    document.paragraph(format!("Verdicts of the trials: {}.", tallied(verdicts)));
    // Only what casts doubt on the answer, and each kind once.
    let mut kinds = Vec::new();
    for trial in &experiment.trials {
        for finding in trial.summary.findings.iter().filter(|finding| finding.kind.spoils_a_comparison()) {
            if !kinds.contains(&finding.kind) {
                kinds.push(finding.kind);
                document.advice(format!("In {}: {}", trial.record.folder, finding.text), &finding.next_step);
            }
        }
    }
}

pub(super) fn add_set_up(document: &mut Document, experiment: &Experiment) {
    if let Some(Trial { record, saved, summary }) = experiment.with_role(Role::Main).next() {
        document.heading(format!("Set-up of {}", record.folder));
        document.paragraph(format!(
            "{} s of warm-up, then {:.0} s measured, from a machine with {} cores.",
            saved.record.warmup_s, summary.duration_s, saved.record.loader_cores
        ));
        run::add_set_up(document, &saved.record, summary);
    }
}
