//! `lwt-stress validate`

use anyhow::Result;
use clap::Args;

use super::cluster::ClusterFlags;
use super::exit::Exit;
use super::profile_flags::ProfileFlags;
use super::terminal::{fitted, say};
use crate::cluster::Connection;
use crate::cql::Name;
use crate::model::{RunId, Span};
use crate::profile::{Entry, Fill, Group, Length, Operation};
use crate::run::{defined_tables, runtime, users_tables};
use crate::view::document::{Document, Grid};
use crate::workload::{Address, Mix, TableRows};

#[derive(Args)]
pub struct Command {
    #[command(flatten)]
    profile: ProfileFlags,
    #[command(flatten)]
    cluster: ClusterFlags,
}

pub fn execute(command: &Command) -> Result<Exit> {
    let plan = command.profile.plan()?;
    let tables = match defined_tables(&plan)? {
        None if command.cluster.names_a_cluster() => {
            let site = command.cluster.running_site()?;
            Some(runtime()?.block_on(async {
                users_tables(&plan, &Connection::open(&site.contact, &plan.keyspaces()).await?, false).await
            })?)
        }
        tables => tables,
    };
    let mix = tables.map(|tables| Mix::new(plan.clone(), RunId::from_bits(1), tables)).transpose()?;
    let plan = mix.as_ref().map_or(&plan, |mix| &mix.plan);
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

    match &mix { Some(mix) => add_cql(&mut document, mix),
None => document.paragraph("The profile uses tables that its `schema` does not describe. With --nodes, its statements are checked against them.") }
    say(fitted(&document));
    Ok(Exit::Done)
}

fn add_cql(document: &mut Document, mix: &Mix) {
    let plan = &mix.plan;
    document.heading("Tables");
    let tables = mix
        .tables()
        .into_iter()
        .map(|table| table.cql(&plan.keyspace))
        .chain(plan.schema.iter().map(|definition| definition.rewritten(Name::cql)));
    document.lines(tables.map(|cql| cql + ";").collect::<Vec<_>>().join("\n"));
    for rows in mix.users_tables.values() {
        document.heading(format!("Sample rows of {}", rows.name));
        document.grid(sample_rows(rows));
    }
    for (entry, catalogue) in plan.entries.iter().zip(&mix.catalogues) {
        document.heading(format!("{} ({})", entry.name, entry.op));
        document.paragraph(describe_entry(entry, &plan.entries));
        let statements =
            catalogue.statements.iter().map(|spec| format!("-- {}, at {}\n{};", spec.label, spec.level, spec.cql));
        document.lines(statements.collect::<Vec<_>>().join("\n"));
    }
}

/// One column a line, since a table may have many.
fn sample_rows(rows: &TableRows) -> Grid {
    let mut grid = Grid::new(4, ["column", "first", "second", "third"]);
    for column in rows.table.columns() {
        let sample = |key| match rows.fill_of(&column.name) {
            _ if rows.version_column.as_ref() == Some(column) => "1".to_owned(),
            fill if rows.request_column.as_ref() == Some(column) || fill == Some(&Fill::RequestId) => {
                "(request id)".to_owned()
            }
            _ => {
                let text = rows.value(&column.name, &column.kind, Address { key, row: 0 }, 0).to_string();
                if text.chars().count() > 26 { text.chars().take(23).collect::<String>() + "..." } else { text }
            }
        };
        grid.row([column.name.clone()].into_iter().chain((1..=3).map(sample)));
    }
    grid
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
    if let Operation::Batch(batch) = &entry.operation {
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
