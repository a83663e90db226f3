//! Bringing a server's workflow to what its file says, by the fewest changes.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::{Value, json};

use super::client::Client;
use super::client::Method::{Delete, Get, Post, Put};
use super::definition::{Codes, Definition, merged};
use super::workflow::Workflow;
use crate::error::{At, Error, Result};
use crate::project::Project;

const NO_SUCH_WORKFLOW: i64 = 50003;
/// The server gives no more.
const CODES_AT_ONCE: usize = 100;
/// Only some versions keep them, and none acts on them differently from how we set them, but for the tenant.
const NOT_ALWAYS_KEPT: [&str; 3] = ["isCache", "taskExecuteType", "tenantCode"];

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    CreateProject,
    Create,
    Update,
    Release,
    Schedule,
    StartSchedule,
    Unschedule,
}

/// Whether all that we would send is there already. The server adds fields of its own, and keeps some JSON as text.
fn covers(found: &Value, wanted: &Value) -> bool {
    let parsed =
        |text: &str| serde_json::from_str::<Value>(text).ok().filter(|value| value.is_object() || value.is_array());
    match (found, wanted) {
        (_, Value::String(text)) if let Some(wanted) = parsed(text) => covers(found, &wanted),
        (Value::String(text), _) if let Some(found) = parsed(text) => covers(&found, wanted),
        (_, Value::Object(fields)) => fields.iter().all(|(name, wanted)| {
            found[name].is_null() && NOT_ALWAYS_KEPT.contains(&name.as_str()) || covers(&found[name], wanted)
        }),
        (Value::Array(found), Value::Array(wanted)) => {
            found.len() == wanted.len() && found.iter().zip(wanted).all(|(found, wanted)| covers(found, wanted))
        }
        (Value::Null, _) => *wanted == "" || *wanted == json!([]),
        _ => found == wanted,
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn number(value: &Value) -> Result<i64> {
    value.as_i64().ok_or_else(|| Error::refused("DolphinScheduler's answer lacks a code that it should have"))
}

fn is_online(found: &Value) -> bool {
    found["releaseState"] == "ONLINE"
}

/// One workflow on the server.
struct Remote<'a> {
    client: &'a Client,
    /// `projects/CODE`
    project: String,
    /// With its tasks and relations; null if there is none.
    found: Value,
    schedule: Value,
}

impl<'a> Remote<'a> {
    fn read(client: &'a Client, project: i64, name: &str) -> Result<Remote<'a>> {
        let mut remote =
            Remote { client, project: format!("projects/{project}"), found: Value::Null, schedule: Value::Null };
        let path = remote.path("/query-by-name");
        let reply = client.ask(Get, &path, &json!({ "name": name }))?;
        if reply.code != NO_SUCH_WORKFLOW {
            remote.found = reply.data(&path)?;
            let of_it = json!({ client.family.named("DefinitionCode"): number(&remote.own()["code"])?, "pageNo": 1, "pageSize": 10 });
            remote.schedule = client.call(Get, &remote.schedules(""), &of_it)?["totalList"][0].clone();
        }
        Ok(remote)
    }

    fn path(&self, rest: &str) -> String {
        format!("{}/{}{rest}", self.project, self.client.family.named("-definition"))
    }

    fn schedules(&self, rest: &str) -> String {
        format!("{}/schedules{rest}", self.project)
    }

    fn own(&self) -> &Value {
        &self.found[self.client.family.named("Definition")]
    }

    /// A task keeps its code, and with it its history.
    fn codes(&self) -> Result<Codes> {
        let known = |task: &Value| {
            Ok((
                task["name"].as_str().unwrap_or_default().to_owned(),
                (number(&task["code"])?, number(&task["version"])?),
            ))
        };
        items(&self.found["taskDefinitionList"]).iter().map(known).collect()
    }

    fn is_as(&self, wanted: &Definition) -> Result<bool> {
        let edges = |relations: &[Value]| {
            BTreeSet::from_iter(
                relations.iter().map(|edge| ["preTaskCode", "postTaskCode"].map(|end| edge[end].as_i64())),
            )
        };
        let (found, tasks) = (items(&self.found["taskDefinitionList"]), wanted.tasks()?);
        // Where the tasks stand on the canvas is the user's to change.
        let fields = merged([wanted.fields()?, json!({ "locations": self.own()["locations"] })]);
        Ok(covers(self.own(), &fields)
            && edges(items(&self.found[self.client.family.named("TaskRelationList")])) == edges(&wanted.relations())
            && found.len() == tasks.len()
            && tasks.iter().all(|task| found.iter().any(|found| covers(found, task))))
    }

    fn release(&self, code: i64, state: &str) -> Result<()> {
        self.client.call(Post, &self.path(&format!("/{code}/release")), &json!({ "releaseState": state })).map(drop)
    }

    fn turn_schedule(&self, id: &Value, state: &str) -> Result<()> {
        self.client.call(Post, &self.schedules(&format!("/{}/{state}", number(id)?)), &Value::Null).map(drop)
    }

    /// Gives its code. It is left offline, and so is its schedule.
    fn save(&self, wanted: &Definition) -> Result<i64> {
        let form = merged([
            wanted.fields()?,
            json!({ "taskDefinitionJson": wanted.tasks()?, "taskRelationJson": wanted.relations() }),
        ]);
        if self.found.is_null() {
            return number(&self.client.call(Post, &self.path(""), &form)?["code"]);
        }
        let code = number(&self.own()["code"])?;
        if is_online(self.own()) {
            self.release(code, "OFFLINE")?;
        }
        self.client.call(Put, &self.path(&format!("/{code}")), &form).map(|_| code)
    }

    fn change(&self, wanted: &Definition, changes: &[Change]) -> Result<()> {
        let has = |change| changes.contains(&change);
        let code =
            if has(Change::Create) || has(Change::Update) { self.save(wanted)? } else { number(&self.own()["code"])? };
        if has(Change::Release) {
            self.release(code, "ONLINE")?;
        }
        self.change_schedule(wanted, code, changes).at("its tasks are up to date, but not its schedule")
    }

    fn change_schedule(&self, wanted: &Definition, code: i64, changes: &[Change]) -> Result<()> {
        let has = |change| changes.contains(&change);
        let mut id = self.schedule["id"].clone();
        if is_online(&self.schedule) && !has(Change::Update) && (has(Change::Schedule) || has(Change::Unschedule)) {
            self.turn_schedule(&id, "offline")?;
        }
        match wanted
            .schedule()?
            .filter(|_| has(Change::Schedule))
            .map(|[times, settings]| merged([settings, json!({ "schedule": times })]))
        {
            Some(form) if id.is_null() => {
                let form = merged([form, json!({ self.client.family.named("DefinitionCode"): code })]);
                id = self.client.call(Post, &self.schedules(""), &form)?["id"].take();
            }
            Some(form) => drop(self.client.call(Put, &self.schedules(&format!("/{id}")), &form)?),
            None if has(Change::Unschedule) => {
                drop(self.client.call(Delete, &self.schedules(&format!("/{id}")), &Value::Null)?)
            }
            None => {}
        }
        if has(Change::StartSchedule) { self.turn_schedule(&id, "online") } else { Ok(()) }
    }

    /// After a change that failed halfway, or the night's run would not start.
    fn bring_back_online(&self, project: i64, name: &str) -> Result<()> {
        let now = Remote::read(self.client, project, name)?;
        if is_online(self.own()) && !is_online(now.own()) {
            self.release(number(&self.own()["code"])?, "ONLINE")?;
        }
        if is_online(&self.schedule) && !is_online(&now.schedule) {
            self.turn_schedule(&self.schedule["id"], "online")
        } else {
            Ok(())
        }
    }

    fn changes(&self, is_same: bool, schedule: Option<[Value; 2]>) -> Vec<Change> {
        let is_timed = schedule.as_ref().is_some_and(|[times, settings]| {
            ["crontab", "timezoneId"].iter().all(|name| self.schedule[name] == times[name])
                && covers(&self.schedule, settings)
        });
        let needed = [
            (Change::Create, self.found.is_null()),
            (Change::Update, !self.found.is_null() && !is_same),
            (Change::Release, !(is_same && is_online(self.own()))),
            (Change::Schedule, schedule.is_some() && !is_timed),
            (Change::StartSchedule, schedule.is_some() && !(is_same && is_timed && is_online(&self.schedule))),
            (Change::Unschedule, schedule.is_none() && !self.schedule.is_null()),
        ];
        needed.into_iter().filter_map(|(change, is_needed)| is_needed.then_some(change)).collect()
    }
}

fn project_code(client: &Client, name: &str) -> Result<Option<i64>> {
    let found = client.call(Get, "projects", &json!({ "searchVal": name, "pageNo": 1, "pageSize": 1000 }))?;
    items(&found["totalList"])
        .iter()
        .find(|project| project["name"] == name)
        .map(|project| number(&project["code"]))
        .transpose()
}

/// Gives the changes that it made, or with `is_dry` would make.
pub fn deploy(client: &Client, workflow: &Workflow, project: &Project, is_dry: bool) -> Result<Vec<Change>> {
    let known = project_code(client, &workflow.project)?;
    let code = match known {
        None if !is_dry => {
            Some(number(&client.call(Post, "projects", &json!({ "projectName": workflow.project }))?["code"])?)
        }
        known => known,
    };
    let nothing = || Ok(Remote { client, project: String::new(), found: Value::Null, schedule: Value::Null });
    let remote = code.map_or_else(nothing, |code| Remote::read(client, code, &workflow.name))?;
    let mut wanted = Definition { workflow, project, family: client.family, codes: remote.codes()? };
    let new: Vec<_> = workflow.tasks.keys().filter(|name| !wanted.codes.contains_key(*name)).collect();
    let is_same = new.is_empty() && remote.is_as(&wanted)?;
    let changes = remote.changes(is_same, wanted.schedule()?);
    if let Some(code) = code.filter(|_| !is_dry && !changes.is_empty()) {
        for new in new.chunks(CODES_AT_ONCE) {
            let fresh = client.call(
                Get,
                &format!("projects/{code}/task-definition/gen-task-codes"),
                &json!({ "genNum": new.len() }),
            )?;
            for (at, name) in new.iter().enumerate() {
                wanted.codes.insert((*name).clone(), (number(&fresh[at])?, 1));
            }
        }
        remote.change(&wanted, &changes).inspect_err(|_| {
            remote
                .bring_back_online(code, &workflow.name)
                .unwrap_or_else(|error| tracing::warn!("{} may be left offline: {error}", workflow.name));
        })?;
    }
    Ok(known.is_none().then_some(Change::CreateProject).into_iter().chain(changes).collect())
}
