//! A failure from its first alert to its recovery. Each change is one transaction with the messages that it causes.

use std::time::Duration;

use super::outbox;
use super::{Alert, Event, Silence};
use crate::connect::{Database, Param, params};
use crate::error::{Error, Result};
use crate::project::Project;
use crate::state::State;

const USUAL_REPEAT_AFTER: Duration = Duration::from_hours(1);
const OPEN: &str = "open";
const ESCALATED: &str = "escalated";
const ACKNOWLEDGED: &str = "acknowledged";

pub struct Incident {
    /// The latest.
    pub alert: Alert,
    pub status: String,
    told: i64,
    first_told_at: i64,
    told_at: i64,
    last_at: i64,
}

fn select(database: &mut dyn Database, condition: &str, params: &[Param]) -> Result<Vec<Incident>> {
    let columns = "alert, status, times, told, first_told_at, told_at, last_at";
    let rows = database
        .fetch(&format!("SELECT {columns} FROM dwtasks_incidents WHERE {condition} ORDER BY last_at"), params)?;
    let incident = |row: &crate::connect::Row| {
        Ok(Incident {
            alert: Alert { times: row.integer(2)?, ..serde_json::from_str(row.text(0))? },
            status: row.text(1).to_owned(),
            told: row.integer(3)?,
            first_told_at: row.integer(4)?,
            told_at: row.integer(5)?,
            last_at: row.integer(6)?,
        })
    };
    rows.iter().map(incident).collect()
}

pub fn open_incidents(state: &State) -> Result<Vec<Incident>> {
    state.with(|database| select(database, "times > 0", &[]))
}

/// By the start of its id, or with `None` all of them. Tells how many there were.
pub fn acknowledge(state: &State, id: Option<&str>) -> Result<u64> {
    let id = id.unwrap_or_default().to_lowercase();
    if !id.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return Err(Error::invalid(format!("`{id}` is not an alert's id")).hint("`dwtasks status` lists them"));
    }
    state.run(
        "UPDATE dwtasks_incidents SET status = ? WHERE incident_key LIKE ?",
        params![ACKNOWLEDGED, &format!("{id}%")],
    )
}

pub struct Incidents<'a> {
    project: &'a Project,
    state: &'a State,
    now: i64,
}

impl<'a> Incidents<'a> {
    pub fn new(project: &'a Project, state: &'a State) -> Result<Self> {
        Ok(Incidents { project, state, now: state.now()? })
    }

    fn is_older(&self, time: i64, age: Duration) -> bool {
        self.now - time >= age.as_millis() as i64
    }

    /// What it is time to say about it.
    fn due(&self, incident: &Incident, silences: &[Silence]) -> Option<Event> {
        let (Incident { alert, status, told, .. }, settings) = (incident, &self.project.alerts);
        let repeat_after = settings.repeat_after.map_or(USUAL_REPEAT_AFTER, |length| length.0);
        let escalates = status == OPEN && settings.escalate.levels.contains(&alert.level);
        match () {
            _ if status == ACKNOWLEDGED || Silence::hold(silences, alert) => None,
            _ if *told == 0 => Some(Event::Raised),
            _ if escalates && self.is_older(incident.first_told_at, settings.escalate.after.0) => {
                Some(Event::Escalated)
            }
            _ => (alert.times > *told && self.is_older(incident.told_at, repeat_after)).then_some(Event::Raised),
        }
    }

    /// Runs `change` with the incident's row locked, and then says what is due. Gives the message that it queued.
    fn update(
        &self,
        key: &str,
        silences: &[Silence],
        change: impl FnOnce(&mut dyn Database) -> Result<u64>,
    ) -> Result<Option<Alert>> {
        self.state.transaction(|database| {
            change(database)?;
            let Some(incident) = select(database, "incident_key = ?", params![key])?.pop() else { return Ok(None) };
            let Some(event) = self.due(&incident, silences) else { return Ok(None) };
            let status = if event == Event::Escalated { ESCALATED } else { &incident.status };
            let first_told_at = if incident.told == 0 { self.now } else { incident.first_told_at };
            let sql = "UPDATE dwtasks_incidents SET status = ?, told = times, first_told_at = ?, told_at = ? WHERE incident_key = ?";
            database.run(sql, params![status, first_told_at, self.now, key])?;
            let alert = incident.alert.again(event);
            outbox::route(database, &alert, self.project, self.now).map(|()| Some(alert))
        })
    }

    /// `None` for a repeat or a silenced one.
    pub fn raise(&self, alert: &Alert) -> Result<Option<Alert>> {
        let (key, text, silences) = (alert.incident_key(), serde_json::to_string(alert)?, Silence::active(self.state)?);
        self.update(&key, &silences, |database| {
            database.run(&database.dialect().locking_insert("dwtasks_incidents", "(?, ?, 'open', '', 0, 0, 0, 0, 0)", "times"), params![&key, &alert.subject])?;
            outbox::withdraw(database, alert, Event::Recovered)?;
            // What nobody has heard of for a day is news again.
            let forget = "UPDATE dwtasks_incidents SET status = ?, times = 0, told = 0 WHERE incident_key = ? AND (told = times OR status = 'acknowledged') AND last_at < ?";
            database.run(forget, params![OPEN, &key, self.now - Duration::from_hours(23).as_millis() as i64])?;
            database.run("UPDATE dwtasks_incidents SET alert = ?, times = times + 1, last_at = ? WHERE incident_key = ?", params![&text, self.now, &key])
        })
    }

    /// Queues the escalations, the counts of repeats, and what a silence that has ended held back.
    pub fn follow_up(&self) -> Result<()> {
        let silences = Silence::active(self.state)?;
        let incidents = open_incidents(self.state)?;
        for incident in incidents.iter().filter(|incident| self.due(incident, &silences).is_some()) {
            let key = incident.alert.incident_key();
            let lock = |database: &mut dyn Database| {
                database.run(
                    "UPDATE dwtasks_incidents SET last_at = ? WHERE incident_key = ?",
                    params![incident.last_at, &key],
                )
            };
            if let Err(error) = self.update(&key, &silences, lock) {
                tracing::warn!("{}: {error}", incident.alert.task);
            }
        }
        Ok(())
    }

    /// Ends the subject's incidents, with one notice for the most urgent of those that were told.
    pub fn recover(&self, subject: &str) -> Result<Option<Alert>> {
        let of_subject =
            |database: &mut dyn Database| select(database, "subject_key = ? AND times > 0", params![subject]);
        if self.state.with(of_subject)?.is_empty() {
            return Ok(None);
        }
        self.state.transaction(|database| {
            let incidents = of_subject(database)?;
            let is_ours = database.run("DELETE FROM dwtasks_incidents WHERE subject_key = ?", params![subject])? > 0;
            for event in [Event::Raised, Event::Escalated] {
                incidents.iter().try_for_each(|incident| outbox::withdraw(database, &incident.alert, event))?;
            }
            let worst = incidents
                .iter()
                .rev()
                .filter(|incident| is_ours && incident.told > 0)
                .min_by_key(|incident| incident.alert.level);
            let notice = worst.map(|incident| Alert { report: None, ..incident.alert.again(Event::Recovered) });
            notice
                .iter()
                .try_for_each(|notice| outbox::route(database, notice, self.project, self.now))
                .map(|()| notice)
        })
    }
}
