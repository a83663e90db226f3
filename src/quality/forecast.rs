//! What a daily figure should be, from its past. It is all medians, so that a few odd days do not move it.

use std::collections::BTreeMap;

pub const FEWEST_POINTS: usize = 7;
/// The days that a forecast starts from.
const RECENT: usize = 7;
/// The forecasts that are tried on the past, to learn how far off they usually are.
const TRIALS: usize = 56;
const WEEKS: i64 = 8;
/// Turns a median error into the standard deviation that a normal distribution would have.
const TO_DEVIATION: f64 = 1.4826;
/// No figure is expected to be closer than this share of it.
const LEAST_ERROR: f64 = 0.01;

/// By day, where the day to forecast is 0 and those before it are negative.
pub type Series = BTreeMap<i64, f64>;

pub struct Forecast {
    pub expected: f64,
    pub low: f64,
    pub high: f64,
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    Some(values.get(values.len().checked_sub(1)? / 2)?.midpoint(values[values.len() / 2]))
}

/// Each recent day is carried forward by the step that lay between the same two weekdays in earlier weeks. That step
/// holds both the weekly cycle and the trend.
fn predict(series: &Series, day: i64) -> Option<f64> {
    let recent = || series.range(..day).rev().take(RECENT);
    let step = |from: i64| {
        median((1..=WEEKS).filter_map(|weeks| Some(series.get(&(day - 7 * weeks))? - series.get(&(from - 7 * weeks))?)))
    };
    let carried = median(recent().filter_map(|(from, value)| Some(value + step(*from)?)));
    carried.or(series.get(&(day - 7)).copied()).or_else(|| median(recent().map(|(_, value)| *value)))
}

pub fn of(series: &Series, deviations: f64) -> Option<Forecast> {
    if series.len() < FEWEST_POINTS {
        return None;
    }
    // Counts and amounts move by percentages, which logarithms turn into steps.
    let is_positive = series.values().all(|value| *value > 0.0);
    let scaled: Series =
        series.iter().map(|(day, value)| (*day, if is_positive { value.ln() } else { *value })).collect();
    let centre = predict(&scaled, 0)?;
    // The first week's forecasts knew no cycle, and count only where there are few others.
    let first = *series.keys().next()?;
    let trials = series.range(first + 7..).count().clamp(FEWEST_POINTS, TRIALS);
    let errors: Vec<f64> = scaled
        .iter()
        .rev()
        .take(trials)
        .filter_map(|(day, value)| Some((value - predict(&scaled, *day)?).abs()))
        .collect();
    // The median of a few errors is itself unsure.
    let error = TO_DEVIATION * median(errors.iter().copied())? * (1.0 + 4.0 / errors.len() as f64);
    let room = deviations * error.max(LEAST_ERROR * if is_positive { 1.0 } else { centre.abs() });
    let [low, expected, high] =
        [centre - room, centre, centre + room].map(|value| if is_positive { value.exp() } else { value });
    let unit = if series.values().all(|value| value.fract() == 0.0) { 1.0 } else { 0.0 };
    Some(Forecast { expected, low: low.min(expected - unit), high: high.max(expected + unit) })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of 500 made-up pasts flag a day that is `factor` times its true level.
    fn alarms(days: i64, level: fn(i64) -> f64, noise: f64, factor: f64) -> usize {
        let mut random = fastrand::Rng::with_seed(2027);
        let is_flagged = |&shift: &i64| {
            let mut value = |day: i64| {
                let weekly = [1.0, 1.05, 1.0, 0.95, 1.1, 0.4, 0.3][(day + shift).rem_euclid(7) as usize];
                let normal = (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
                level(day) * weekly * (1.0 + noise * normal)
            };
            // One day is missing, and one was a sale.
            let series = (-days..0)
                .filter(|day| *day != -9)
                .map(|day| (day, value(day) * if day == -4 { 5.0 } else { 1.0 }))
                .collect();
            let found = of(&series, 4.0).unwrap();
            !(found.low..=found.high).contains(&(value(0) * factor))
        };
        (0..500).filter(is_flagged).count()
    }

    #[test]
    fn weekends_and_growth_pass_and_a_quarter_more_or_less_does_not() {
        let levels: [fn(i64) -> f64; 3] =
            [|_| 1e5, |day| 1e5 * 1.02f64.powi(day as i32), |day| 1e3 * (day + 120) as f64];
        for (days, level) in [28, 56].into_iter().flat_map(|days| levels.map(|level| (days, level))) {
            let found = [1.0, 1.25, 0.75].map(|factor| alarms(days, level, 0.015, factor));
            assert!(found[0] <= 5 && found[1] >= 450 && found[2] >= 475, "{days} days: {found:?}");
        }
        assert!(alarms(56, |_| 1e5, 0.1, 1.0) <= 5);
    }

    #[test]
    fn a_figure_that_never_moved_may_move_a_little() {
        let flat = |value| {
            of(&(-14..0).map(|day| (day, value)).collect(), 4.0).map(|found| [found.low, found.high].map(f64::round))
        };
        assert_eq!([flat(1000.0), flat(10.0), flat(0.0)], [[961.0, 1041.0], [9.0, 11.0], [-1.0, 1.0]].map(Some));
        assert!(of(&(-6..0).map(|day| (day, 1.0)).collect(), 4.0).is_none());
    }
}
