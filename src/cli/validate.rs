//! `lwt-stress validate`

use anyhow::Result;
use clap::Args;

use super::exit::Exit;
use super::profile_flags::ProfileFlags;
use super::terminal::say;
use crate::model::Span;
use crate::profile::{Entry, Group, Length, Operation};
use crate::view::document::Document;
use crate::view::text;
use crate::workload::Mix;

#[derive(Args)]
pub struct Command {
    #[command(flatten)]
    profile: ProfileFlags,
}

pub fn execute(command: &Command) -> Result<Exit> {
    let mix = Mix::new(command.profile.plan()?);
    let plan = &mix.plan;
    let mut document = Document::titled(format!("{} is valid", plan.name));
    let length = match plan.length {
        Length::Duration(duration) => Span(duration).to_string(),
        Length::Operations(count) => format!("{count} operations"),
    };
    document.paragraph(format!(
        "Warm-up {}, then {length}; threads: {}; keyspace {}.",
        Span(plan.warmup),
        plan.threads,
        plan.keyspace
    ));
    plan.groups.iter().for_each(|group| document.paragraph(describe_group(group, &plan.entries)));
    plan.thresholds.iter().for_each(|threshold| document.paragraph(format!("Threshold: {threshold}")));
    plan.faults.iter().for_each(|(at, fault)| document.paragraph(format!("After {}: {fault}", Span(*at))));
    if plan.lab != Default::default() {
        document.paragraph(format!("Without --nodes it needs: {}", plan.lab.applied_to(&Default::default()).command()));
    }

    document.heading("Tables");
    document.lines(mix.tables().iter().map(|table| table.cql(&plan.keyspace) + ";").collect::<Vec<_>>().join("\n"));
    for (entry, catalogue) in plan.entries.iter().zip(&mix.catalogues) {
        document.heading(format!("{} ({})", entry.name, entry.op));
        document.paragraph(describe_entry(entry, &plan.entries));
        let statements =
            catalogue.statements.iter().map(|spec| format!("-- {}, at {}\n{};", spec.label, spec.level, spec.cql));
        document.lines(statements.collect::<Vec<_>>().join("\n"));
    }
    say(text::render(&document));
    Ok(Exit::Done)
}

fn describe_group(group: &Group, entries: &[Entry]) -> String {
    let total: f64 = group.members.iter().map(|(_, weight)| weight).sum();
    let members =
        group.members.iter().map(|(index, weight)| format!("{} {:.1}%", entries[*index].name, 100.0 * weight / total));
    let members = members.collect::<Vec<_>>().join(", ");
    match group.rate {
        Some(rate) => format!("Open loop at {rate} a second, at most {} in flight: {members}.", group.concurrency),
        None => format!("Closed loop, {} in flight: {members}.", group.concurrency),
    }
}

fn describe_entry(entry: &Entry, entries: &[Entry]) -> String {
    let mut parts = vec![entry.keys.to_string()];
    if let Operation::Batch(batch) = entry.operation {
        parts.push(batch.to_string());
    }
    if usize::from(entry.rows) != entry.index {
        parts.push(format!("rows of {}", entries[usize::from(entry.rows)].name));
    }
    parts.push(format!("routing {}", entry.routing));
    parts.extend(entry.dc.iter().map(|dc| format!("in {dc}")));
    parts.extend([format!("timeout {}", Span(entry.timeout)), format!("payload {} bytes", entry.payload)]);
    if entry.is_conditional() {
        let retry = entry.retry;
        parts.extend([
            entry.serial.to_string(),
            format!("{} attempts", retry.attempts),
            format!("back-off {} to {} with jitter {}", Span(retry.backoff), Span(retry.max_backoff), retry.jitter),
            format!("on_unknown {}", entry.on_unknown),
        ]);
    }
    parts.extend((!entry.think.is_zero()).then(|| format!("think {}", Span(entry.think))));
    parts.join("; ")
}
