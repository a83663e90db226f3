//! `notify watch`: what no task can report, because it never started or was killed.

use std::time::Duration;

use jiff::ToSpan;
use jiff::civil::DateTime;

use crate::alert::{Alert, Dispatcher, open_incidents};
use crate::connect::tls;
use crate::error::{Error, Result};
use crate::model::Level;
use crate::os::digest;
use crate::project::{Deadline, Language, Project, Summary};
use crate::runs::{self, LayerStatus, Run};
use crate::state::State;

pub struct Watch<'a> {
    pub project: &'a Project,
    pub state: &'a State,
    pub dispatcher: &'a Dispatcher<'a>,
}

impl Watch<'_> {
    /// Queues what it finds. One check that fails does not stop the others.
    pub fn look(&self) -> Result<()> {
        let now =
            self.project.zone().to_datetime(jiff::Timestamp::from_millisecond(self.state.now()?).map_err(Error::bug)?);
        let settings = &self.project.alerts;
        let outcomes: Vec<Result<()>> = (settings.deadlines.iter().map(|deadline| self.deadline(deadline, now)))
            .chain([self.dead_runs()])
            .chain(settings.summary.iter().map(|summary| self.summary(summary, now)))
            .chain([self.state.prune(self.project.keep_history)])
            .collect();
        outcomes.into_iter().collect()
    }

    fn say<'t>(&self, english: &'t str, chinese: &'t str) -> &'t str {
        if self.project.alerts.language == Language::Zh { chinese } else { english }
    }

    /// The last one that has passed, so that a deadline just before midnight is not missed.
    fn deadline(&self, Deadline { layer, by, offset, level }: &Deadline, now: DateTime) -> Result<()> {
        let day = if now.time() >= by.0 { now.date() } else { now.date().saturating_sub(1.day()) };
        let date = day.saturating_add(offset.map_or((-1).day(), |offset| offset.0)).to_string();
        let name = format!("deadline {layer} {} {date}", by.0);
        let statuses = runs::layer_statuses(self.project, self.state, &date)?;
        let Some(status) = statuses.iter().find(|status| status.layer == *layer && !status.is_done()) else {
            return self.dispatcher.recover(&digest([&name])).map(drop);
        };
        if self.state.is_marked(&name)? {
            return Ok(());
        }
        let due = by.0.strftime("%H:%M");
        let (english, chinese) =
            (format!("{layer} for {date} was due by {due}."), format!("{date} 的 {layer} 层应在 {due} 前完成。"));
        let message = format!("{}\n{}", self.say(&english, &chinese), lines_of(&statuses));
        let hint = match statuses.iter().all(|status| status.done == 0 && status.failed.is_empty()) {
            true => self.say(
                "nothing has run for that date: is the scheduler alive?",
                "该日期尚无任何任务运行，请检查调度器是否存活",
            ),
            false => self.say("`dwtasks status` shows where it stopped", "用 `dwtasks status` 查看停在哪一步"),
        };
        let before = statuses.iter().take_while(|status| status.layer != *layer).filter(|status| !status.is_done());
        let missing = Vec::from_iter(before.chain([status]).map(|status| status.layer.as_str()));
        let alert = Alert::new(level.unwrap_or(Level::P1), &status.layer, "late", &message, self.project)
            .with("date", Some(&date))
            .with("hint", Some(hint))
            .with("owner", self.project.owner_of(&format!("{layer}.")))
            .rerun_by(&format!("ingest-layer {} --date {date}", missing.join(" ")), self.project);
        let mut alert = alert.of_subject(digest([&name]));
        alert.likeness.clear();
        // The mark comes last: a second alert is folded, and a lost one is lost.
        self.dispatcher.enqueue(&alert)?;
        self.state.mark(&name)
    }

    fn dead_runs(&self) -> Result<()> {
        Vec::from_iter(runs::dead(self.state)?.iter().map(|run| self.report_death(run))).into_iter().collect()
    }

    fn report_death(&self, run: &Run) -> Result<()> {
        // Our own kind have stored what they had to say, and a person saw the others die.
        if !["notify", "dwtasks"].contains(&run.task.as_str()) && !run.has_been_run_again(self.state)? {
            let message = self.say(
                "It ended without a result: it was killed, its host went down, or it lost the state database.",
                "任务没有留下结果就结束了：被强制杀死、所在主机宕机，或连不上状态库。",
            );
            let hint = self.say("look for the OOM killer in that host's dmesg", "请在该主机的 dmesg 中查找 OOM 记录");
            let mut alert = Alert::new(Level::P1, &run.task, "died", message, self.project)
                .with("date", run.date.as_ref())
                .with("hint", Some(hint))
                .with("worker", Some(&run.host))
                .with("run", run.key.as_ref())
                .with("try", run.try_number)
                .rerun_by(&run.command, self.project);
            alert.aliases.extend(run.command.split(" -").next().map(String::from));
            self.dispatcher.enqueue(&alert.of_subject(run.subject.clone()))?;
        }
        run.bury(self.state)
    }

    fn summary(&self, Summary { at, to }: &Summary, now: DateTime) -> Result<()> {
        let (name, date) = (format!("summary {}", now.date()), now.date().saturating_sub(1.day()).to_string());
        if now.time() < at.0 || self.state.is_marked(&name)? {
            return Ok(());
        }
        let (layers, open) =
            (lines_of(&runs::layer_statuses(self.project, self.state, &date)?), open_incidents(self.state)?.len());
        let message = format!("{layers}\n{}{open}", self.say("Open alerts: ", "未恢复的告警："));
        self.dispatcher.enqueue_notice(
            &Alert::new(Level::P3, "dwtasks", "summary", &message, self.project).with("date", Some(date)),
            to,
        )?;
        self.state.mark(&name)
    }

    /// Whoever stops hearing it knows that nobody is watching.
    pub fn beat(&self) -> Result<()> {
        let Some(url) = self.project.alerts.heartbeat.as_ref().map(|url| url.reveal_url()).transpose()? else {
            return Ok(());
        };
        let answer = tls::http_agent(Duration::from_secs(10))
            .get(url.as_str())
            .call()
            .map_err(|cause| tls::no_answer(&url, cause))?;
        match answer.status() {
            status if status.is_success() => Ok(()),
            status => Err(Error::refused(format!("it answered HTTP {status}"))),
        }
    }
}

fn lines_of(statuses: &[LayerStatus]) -> String {
    statuses.iter().map(|status| format!("{}: {status}", status.layer)).collect::<Vec<_>>().join("\n")
}
