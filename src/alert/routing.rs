//! Where an alert goes, and from when.

use jiff::Timestamp;

use super::message::Concern;
use super::{Alert, Event};
use crate::error::{Error, Result};
use crate::project::{Pattern, Project};

pub fn fits(alert: &Alert, (table, owner): Concern, [tasks, tables, owners]: [&[Pattern]; 3]) -> bool {
    Pattern::admit(tasks, alert.aliases.iter().chain([&alert.task]))
        && Pattern::admit(tables, table.into_iter())
        && Pattern::admit(owners, owner.into_iter())
}

/// The channels of every route that takes it.
pub fn channels_for<'a>(alert: &Alert, project: &'a Project) -> Result<Vec<&'a String>> {
    let routes = project.alerts.routes.iter().filter(|route| {
        route.levels.as_ref().is_none_or(|levels| levels.contains(&alert.level))
            && alert.concerns().any(|concern| fits(alert, concern, [&route.tasks, &route.tables, &route.owners]))
    });
    let more = project.alerts.escalate.to.iter().filter(|_| alert.event == Event::Escalated);
    let named: Vec<&String> = routes.flat_map(|route| &route.to).chain(more).collect();
    if named.is_empty() {
        let error = Error::invalid(format!("no route takes {} alerts of {}", alert.level, alert.task));
        return Err(error.hint("add one under `alerts:` in dwtasks.yaml"));
    }
    Ok(project.alerts.channels.keys().filter(|name| named.contains(name)).collect())
}

/// The end of the quiet hours that hold it back, in milliseconds; or 0.
pub fn held_until(alert: &Alert, project: &Project, now: Timestamp) -> i64 {
    let quiet = project
        .alerts
        .quiet
        .as_ref()
        .filter(|quiet| quiet.levels.contains(&alert.level) && alert.event != Event::Escalated);
    let end = || {
        let (quiet, now) = (quiet?, project.zone().to_datetime(now));
        let (from, to, time) = (quiet.from.0, quiet.to.0, now.time());
        let is_quiet = if from <= to { (from..to).contains(&time) } else { !(to..from).contains(&time) };
        let day = if time < to { now.date() } else { now.date().tomorrow().ok()? };
        project.zone().to_timestamp(day.to_datetime(to)).ok().filter(|_| is_quiet)
    };
    end().map_or(0, Timestamp::as_millisecond)
}
