//! The reports of `ab` and `compare`.

use super::experiment::{add_set_up, add_trials};
use crate::results::{ChangeRow, Comparison, Experiment, PairedAnswer, PairedStage, Role};
use crate::stats::Change;
use crate::view::document::{Block, Chart, Document, Grid};
use crate::view::format::number;

fn signed(value: f64, change: &Change) -> String {
    format!("{}{}{}", if value > 0.0 { "+" } else { "" }, number(value), if change.relative { "%" } else { "" })
}

fn interval(change: &Change) -> String {
    change.interval.map_or("-".into(), |(low, high)| format!("{} to {}", signed(low, change), signed(high, change)))
}

fn add_rows(document: &mut Document, [from, to]: [&str; 2], rows: &[ChangeRow]) {
    let mut grid = Grid::new(1, ["figure", from, to, "change", "95% interval", ""]);
    for row in rows.iter().filter(|row| row.from != 0.0 || row.to != 0.0) {
        let judgement = match row.change.is_clear().then_some((row.change.estimate > 0.0) == row.more_is_better) {
            Some(true) => "better",
            Some(false) => "worse",
            None => "",
        };
        grid.row([
            row.figure.clone(),
            number(row.from),
            number(row.to),
            signed(row.change.estimate, &row.change),
            interval(&row.change),
            judgement.into(),
        ]);
    }
    let relative = rows.iter().filter(|row| row.change.relative).map(|row| (row.figure.clone(), row.change));
    document.blocks.push(Block::Intervals(
        format!("Change from {from} to {to}, in percent, with 95% intervals"),
        relative.collect(),
    ));
    document.grid(grid);
}

fn sentence(row: &ChangeRow, from: &str, to: &str) -> String {
    let (name, unit) = row.figure.split_once(", ").unwrap_or((&row.figure, ""));
    let (change, space) = (&row.change, if unit == "ms" { " " } else { "" });
    let figures = format!("{} against {}{space}{unit}", number(row.to), number(row.from));
    let size = format!(
        "{}{}",
        number(change.estimate.abs()),
        if change.relative {
            "%"
        } else if unit == "%" {
            " points"
        } else {
            ""
        }
    );
    match change.interval {
        None => format!("Too few samples to tell {to} from {from} in {name}: {figures}."),
        Some(_) if !change.is_clear() => format!(
            "No clear difference in {name} between {to} and {from}: {figures} (95% interval {}).",
            interval(change)
        ),
        Some(_) => {
            let way = if change.estimate > 0.0 { "higher" } else { "lower" };
            format!(
                "With {to}, {name} is {size} {way} than with {from}: {figures} (95% interval {}).",
                interval(change)
            )
        }
    }
}

pub fn paired(experiment: &Experiment, setting: &str, answers: &[PairedAnswer]) -> Document {
    let mut document = Document::titled(format!("{}: {setting}", experiment.record.name));
    let mut routings: Vec<_> = experiment
        .trials
        .iter()
        .flat_map(|trial| &trial.saved.record.entries)
        .map(|entry| entry.routing.word())
        .collect();
    routings.sort_unstable();
    routings.dedup();
    for PairedAnswer { from, to, primary, .. } in answers {
        document.answer(
            primary
                .as_ref()
                .map_or(format!("No round has a figure for both {from} and {to}."), |row| sentence(row, from, to)),
        );
    }
    document.paragraph(format!("Routing was {}, which can decide such a result. The other figures are for insight: among many, one in twenty looks clear by chance.", routings.join(" and ")));
    for PairedAnswer { from, to, stages, .. } in answers {
        for PairedStage { role, rounds, rate, sustained, rows } in stages {
            let load = rate.map_or("in a closed loop".into(), |rate| format!("at {} a second", number(rate)));
            document.heading(format!("{to} against {from} {load}, {rounds} rounds"));
            if rate.is_none() {
                document.paragraph("In a closed loop, latency mostly restates throughput.");
            } else if !sustained {
                document
                    .paragraph("A side fell short of this rate, so its latency is that of an overload. Lower --rate.");
            } else if *role == Role::Paced {
                document.paragraph("Both sides sustained this rate, so their latencies compare.");
            }
            add_rows(&mut document, [from, to], rows);
        }
    }
    let mut chart = Chart::new("Goodput in each round", "round", "operations a second");
    for trial in experiment.with_role(Role::Main) {
        chart.point(
            &trial.record.values.join(" "),
            f64::from(trial.record.round + 1),
            Some(trial.summary.total.goodput),
        );
    }
    document.chart(chart);
    add_trials(&mut document, experiment);
    add_set_up(&mut document, experiment);
    document
}

pub fn comparison(comparison: &Comparison) -> Document {
    let [a, b] = &comparison.runs;
    let mut document = Document::titled(format!("B ({b}) against A ({a})"));
    document.heading("What differed");
    if comparison.differences.is_empty() {
        document.paragraph("Nothing, in profile and cluster.");
    }
    let mut grid = Grid::new(3, ["setting", "A", "B"]);
    comparison
        .differences
        .iter()
        .for_each(|row| grid.row(row.clone().map(|cell| cell.split_whitespace().collect::<Vec<_>>().join(" "))));
    document.grid(grid);

    document.heading("Changes");
    comparison.rows.first().into_iter().for_each(|row| document.answer(sentence(row, "A", "B")));
    document.paragraph("One run a side cannot show the noise between runs: these intervals hold only the noise within each, and are too narrow. `ab` repeats both sides.");
    add_rows(&mut document, ["A", "B"], &comparison.rows);
    if !comparison.gates.is_empty() {
        document.heading("Gates");
        let mut grid = Grid::new(2, ["result", "fails on", "change", "95% interval"]);
        for (gate, failed, row) in &comparison.gates {
            let measured = row.as_ref().map_or(["no samples".into(), String::new()], |row| {
                [signed(row.change.estimate, &row.change), interval(&row.change)]
            });
            grid.row([if *failed { "FAILED" } else { "passed" }.into(), gate.clone()].into_iter().chain(measured));
        }
        document.grid(grid);
    }
    document
}
