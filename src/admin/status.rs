//! `dwtasks status`: how each layer stands, and what is wrong.

use std::sync::Mutex;

use clap::Args;
use serde_json::{Value, json};

use super::Figures;
use crate::alert::{Incident, Silence, open_incidents};
use crate::error::Result;
use crate::project::BusinessDate;
use crate::runs::{self, LayerStatus, Run};
use crate::task::{self, Context, OutputFormat};

type Cells = Vec<String>;

#[derive(Args)]
pub struct Status {
    /// Only this business date, with all its runs
    #[arg(long, value_name = "D")]
    date: Option<BusinessDate>,

    /// How many of the latest dates
    #[arg(long, value_name = "N", default_value_t = 7, conflicts_with = "date")]
    days: u16,
}

impl Status {
    pub fn run(&self, Context { project, state, output, .. }: &Context, report: &Mutex<Figures>) -> Result<()> {
        let days =
            self.date.map_or_else(|| runs::latest_days(state, self.days.into()), |date| Ok(vec![date.to_string()]))?;
        let layers =
            days.iter().map(|day| Ok((day, runs::layer_statuses(project, state, day)?))).collect::<Result<Vec<_>>>()?;
        let mut runs: Vec<Run> = days
            .iter()
            .map(|day| runs::of_day(state, day))
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
            .collect();
        runs.retain(|run| self.date.is_some() || !["ok", "warn"].contains(&run.status.as_str()));
        let (incidents, silences) = (open_incidents(state)?, Silence::active(state)?);
        let clock = |millis: i64| {
            let time = jiff::Timestamp::from_millisecond(millis).unwrap_or_default();
            time.to_zoned_datetime(project.zone()).strftime("%Y-%m-%d %H:%M:%S").to_string()
        };
        let alert = |Incident { alert, status, .. }: &Incident| {
            let date = alert.fact("date").cloned().unwrap_or_default();
            [
                alert.ack_id(),
                alert.level.to_string(),
                status.clone(),
                alert.task.clone(),
                date,
                alert.times.to_string(),
                alert.first_line(),
            ]
        };
        let silence = |silence: &Silence| {
            let patterns = [&silence.tasks, &silence.tables, &silence.owners]
                .into_iter()
                .flatten()
                .map(|pattern| pattern.0.as_str());
            [
                silence.id.clone(),
                Vec::from_iter(patterns).join(" "),
                clock(silence.ends_at),
                silence.by.clone(),
                silence.reason.clone(),
            ]
        };
        let run = |run: &Run| {
            let scheduled = run.key.as_ref().zip(run.try_number).map(|(key, number)| format!("{key}, try {number}"));
            [
                run.status.clone(),
                clock(run.started_at),
                run.host.clone(),
                run.command.clone(),
                scheduled.unwrap_or_default(),
            ]
        };
        let lists: [(&str, &[&str], Vec<Cells>); 3] = [
            (
                "runs",
                &["status", "started", "host", "command", "run"],
                runs.iter().map(|one| run(one).into()).collect(),
            ),
            (
                "alerts",
                &["id", "level", "status", "task", "date", "times", "message"],
                incidents.iter().map(|one| alert(one).into()).collect(),
            ),
            (
                "silences",
                &["id", "of", "until", "by", "reason"],
                silences.iter().map(|one| silence(one).into()).collect(),
            ),
        ];
        Figures::set(report, "open_alerts", incidents.len());
        if *output == OutputFormat::Text {
            let row = |(day, layers): &(&String, Vec<LayerStatus>)| {
                Vec::from_iter([day.to_string()].into_iter().chain(layers.iter().map(ToString::to_string)))
            };
            let grid =
                task::table(Vec::from_iter(["date"].into_iter().chain(project.layer_names())), layers.iter().map(row));
            let lists = lists
                .iter()
                .filter(|(.., rows)| !rows.is_empty())
                .map(|(name, header, rows)| format!("{name}\n{}", task::table(*header, rows)));
            task::say((grid + &String::from_iter(lists)).trim_end());
            return Ok(());
        }
        let brief = |status: &LayerStatus| {
            (
                status.layer.clone(),
                json!({ "done": status.done, "failed": status.failed.len(), "waiting": status.waiting.len() }),
            )
        };
        Figures::set(
            report,
            "dates",
            Value::from_iter(
                layers.iter().map(|(day, layers)| (day.as_str(), Value::from_iter(layers.iter().map(brief)))),
            ),
        );
        for (name, header, rows) in lists {
            Figures::set(
                report,
                name,
                Vec::from_iter(rows.into_iter().map(|row| Value::from_iter(header.iter().copied().zip(row)))),
            );
        }
        Ok(())
    }
}
