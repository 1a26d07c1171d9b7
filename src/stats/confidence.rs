//! Changes with their 95% intervals.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Change {
    /// In percent if `relative`, or else in the figure's own unit.
    pub estimate: f64,
    /// `None` with too few samples.
    pub interval: Option<(f64, f64)>,
    pub relative: bool,
}

impl Change {
    /// Whether the interval leaves out zero.
    pub fn is_clear(&self) -> bool {
        self.interval.is_some_and(|(low, high)| low > 0.0 || high < 0.0)
    }

    /// Ratios are averaged as logarithms, so that twice and half cancel.
    fn new(estimate: f64, error: Option<(f64, f64)>, relative: bool) -> Self {
        let shown = |value: f64| if relative { 100.0 * value.exp_m1() } else { value };
        let margin =
            error.and_then(|(error, freedom)| Some(error * StudentsT::new(0.0, 1.0, freedom).ok()?.inverse_cdf(0.975)));
        Self {
            estimate: shown(estimate),
            interval: margin.map(|margin| (shown(estimate - margin), shown(estimate + margin))),
            relative,
        }
    }

    /// From rounds in which both sides ran: Student's interval on the differences. `None` without a round.
    pub fn of_pairs(pairs: &[(f64, f64)], relative: bool) -> Option<Self> {
        let relative = relative && pairs.iter().all(|(a, b)| *a > 0.0 && *b > 0.0);
        let differences: Vec<_> = pairs.iter().map(|(a, b)| if relative { (b / a).ln() } else { b - a }).collect();
        let count = differences.len() as f64;
        let error = variance(&differences).map(|variance| ((variance / count).sqrt(), count - 1.0));
        Some(Self::new(mean(&differences)?, error, relative))
    }

    /// From two runs, each with its figure and the same figure in consecutive slices: Welch's interval.
    pub fn of_runs(a: (f64, &[f64]), b: (f64, &[f64]), relative: bool) -> Self {
        let relative = relative && a.0 > 0.0 && b.0 > 0.0;
        let error = |(whole, slices): (f64, &[f64])| {
            let (variance, freedom) = variance_of_mean(slices)?;
            Some((if relative { variance / whole.powi(2) } else { variance }, freedom))
        };
        let welch = error(a).zip(error(b)).map(|((a, of_a), (b, of_b))| {
            ((a + b).sqrt(), if a + b > 0.0 { (a + b).powi(2) / (a.powi(2) / of_a + b.powi(2) / of_b) } else { of_a })
        });
        Self::new(if relative { (b.0 / a.0).ln() } else { b.0 - a.0 }, welch, relative)
    }
}

pub fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

fn variance(values: &[f64]) -> Option<f64> {
    let mean = mean(values).filter(|_| values.len() > 1)?;
    Some(values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (values.len() - 1) as f64)
}

/// With its degrees of freedom. Neighbours that are alike count as fewer samples.
fn variance_of_mean(slices: &[f64]) -> Option<(f64, f64)> {
    let (count, mean, variance) = (slices.len() as f64, mean(slices)?, variance(slices).filter(|_| slices.len() >= 4)?);
    let together: f64 = slices.windows(2).map(|pair| (pair[0] - mean) * (pair[1] - mean)).sum();
    let measured = if variance > 0.0 { together / (variance * (count - 1.0)) } else { 0.0 };
    // In a short series the lag-1 correlation comes out too low by about this much (Kendall, 1954).
    let correlation = (measured + (1.0 + 3.0 * measured) / count).clamp(0.0, 0.9);
    let samples = (count * (1.0 - correlation) / (1.0 + correlation)).max(2.0);
    Some((variance / samples, samples - 1.0))
}

/// The order of `sides` in one round: AB BA BA AB, and so on (Thue and Morse). Drift then favours no side.
pub fn balanced_order(round: u32, sides: usize) -> Vec<usize> {
    if round.count_ones().is_multiple_of(2) { (0..sides).collect() } else { (0..sides).rev().collect() }
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};
    use rand_distr::StandardNormal;

    use super::*;

    /// Factors around 1, with 10% noise and the given correlation between neighbours.
    fn noise(seed: u64, correlation: f64) -> impl Iterator<Item = f64> {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut level: f64 = random.sample(StandardNormal);
        std::iter::repeat_with(move || {
            level = correlation * level
                + (1.0 - correlation * correlation).sqrt() * random.sample::<f64, _>(StandardNormal);
            1.0 + 0.1 * level
        })
    }

    /// Of 1,000 experiments of 8 pairs, with 1% drift a trial: those that found a rise, and those that found anything.
    fn found(true_ratio: f64) -> (usize, usize) {
        let experiment = |seed| {
            let mut trials = noise(seed, 0.5).zip(0..).map(|(noise, trial)| noise * (1.0 + 0.01 * f64::from(trial)));
            let round = |round| {
                let mut sides = [1.0, true_ratio];
                balanced_order(round, 2).into_iter().for_each(|side| sides[side] *= trials.next().unwrap());
                sides.into()
            };
            Change::of_pairs(&(0..8).map(round).collect::<Vec<_>>(), true).unwrap()
        };
        let clear: Vec<_> = (0..1000).map(experiment).filter(Change::is_clear).collect();
        (clear.iter().filter(|change| change.estimate > 0.0).count(), clear.len())
    }

    #[test]
    fn intervals_over_rounds_keep_their_coverage_and_find_a_fifth() {
        let ((_, false_alarms), (rises, _)) = (found(1.0), found(1.2));
        println!("covered {} of 1000, found {rises} of 1000", 1000 - false_alarms);
        assert!((20..=80).contains(&false_alarms) && rises >= 900, "{false_alarms} {rises}");
    }

    #[test]
    fn intervals_within_runs_allow_for_autocorrelation() {
        let false_alarms = (0..1000).filter(|seed| {
            let [a, b] = [2 * seed, 2 * seed + 1].map(|seed| noise(seed, 0.5).take(12).collect::<Vec<_>>());
            Change::of_runs((mean(&a).unwrap(), &a), (mean(&b).unwrap(), &b), true).is_clear()
        });
        // Taken as independent, a quarter of them would be.
        assert!((10..=100).contains(&false_alarms.count()));
    }
}
