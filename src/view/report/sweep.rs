//! The report of `sweep`.

use super::experiment::{add_set_up, add_trials};
use crate::results::{Experiment, Series, SweepAnswer};
use crate::view::document::{Chart, Document, Grid};
use crate::view::format::{number, percent};

pub fn document(experiment: &Experiment, settings: &[(String, Vec<String>)], answer: &SweepAnswer) -> Document {
    let names: Vec<_> = settings.iter().map(|(name, _)| name.as_str()).collect();
    let mut document = Document::titled(format!("{}: {}", experiment.record.name, names.join(", ")));
    let Some((along, values)) = settings.last() else { return document };
    let unit = if answer.by_rows { "rows/s" } else { "goodput" };
    let label = |series: &Series| {
        names.iter().zip(&series.values).map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
    };
    for series in &answer.series {
        let Some(best) = series.points.iter().max_by(|a, b| a.goodput.total_cmp(&b.goodput)) else { continue };
        let mut text = if series.values.is_empty() { "The".into() } else { format!("With {}, the", label(series)) };
        text += &format!(" most {unit} is {} at {along}={}.", number(best.goodput), best.value);
        text.extend(series.knee.as_ref().map(|knee| format!(" The knee is at {knee}.")));
        let below: Vec<_> =
            series.points.iter().filter(|point| point.below_one_writer).map(|point| point.value.as_str()).collect();
        text.extend(
            (!below.is_empty()).then(|| format!(" At {}, it is below that of a single writer.", below.join(", "))),
        );
        document.answer(text);
    }
    document.paragraph("Each point is one trial. `ab` tells whether two of them really differ.");

    let mut grid = Grid::new(
        names.len(),
        names.iter().copied().chain([unit, "alone", "p50 ms", "p99 ms", "retried", "timeouts", "not ok", ""]),
    );
    let mut charts = [(unit, "a second"), ("Response time at p99", "ms")]
        .map(|(title, y)| Chart { categories: values.clone(), ..Chart::new(title, along, y) });
    for (series, point) in
        answer.series.iter().flat_map(|series| series.points.iter().map(move |point| (series, point)))
    {
        let total = &experiment.trials[point.trial].summary.total;
        let marks =
            [(series.knee.as_ref() == Some(&point.value), "knee"), (point.below_one_writer, "below one writer")];
        let marks =
            marks.into_iter().filter_map(|(marked, mark)| marked.then_some(mark)).collect::<Vec<_>>().join(", ");
        let figures = [Some(point.goodput), point.one_writer, total.response_ms.p50, total.response_ms.p99].map(number);
        let shares = [
            percent(total.retried, total.count),
            percent(total.cas.timeouts, total.cas.attempts),
            percent(total.count - total.ok, total.count),
        ];
        grid.row(series.values.iter().chain([&point.value]).cloned().chain(figures).chain(shares).chain([marks]));

        let (name, x) =
            (series.values.join(" "), values.iter().position(|value| *value == point.value).unwrap_or(0) as f64);
        charts[0].point(&name, x, Some(point.goodput));
        charts[1].point(&name, x, total.response_ms.p99);
    }
    document.heading("Trials");
    charts.into_iter().for_each(|chart| document.chart(chart));
    document.grid(grid);
    add_trials(&mut document, experiment);
    add_set_up(&mut document, experiment);
    document
}
