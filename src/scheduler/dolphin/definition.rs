//! A workflow in DolphinScheduler's own terms.

use std::collections::{BTreeSet, HashMap};

use jiff::{Timestamp, ToSpan};
use serde_json::{Value, json};

use super::workflow::{Period, Task, Workflow};
use crate::error::{Error, Result};
use crate::project::Project;

/// 3.3 renamed every `process` in the API.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Process,
    Workflow,
}

impl Family {
    /// Such as `processDefinition`, for `Definition`.
    pub(super) fn named(self, rest: &str) -> String {
        format!("{}{rest}", if self == Family::Process { "process" } else { "workflow" })
    }
}

/// By task name: its code and its version.
pub(super) type Codes = HashMap<String, (i64, i64)>;

pub(super) struct Definition<'a> {
    pub workflow: &'a Workflow,
    pub project: &'a Project,
    pub family: Family,
    pub codes: Codes,
}

fn parameter(name: &str, direction: &str, value: &str) -> Value {
    json!({ "prop": name, "direct": direction, "type": "VARCHAR", "value": value })
}

impl Definition<'_> {
    /// The worker pastes parameters into it as text, and leaves those that it does not know.
    fn script(&self, name: &str, task: &Task, run: &str) -> Result<String> {
        let file = self.workflow.project_file.as_ref().or(self.project.file.as_ref());
        let file = file.ok_or_else(|| {
            Error::invalid("there is no project here")
                .hint("name it with --project, or the workers' with `project_file:`")
        })?;
        let file = file.to_str().filter(|file| !file.contains('$')).and_then(|file| shlex::try_quote(file).ok());
        let file =
            file.ok_or_else(|| Error::invalid("the project's path holds `$`, which DolphinScheduler would replace"))?;
        let outputs = (!task.outputs.is_empty()).then(|| format!(" DWTASKS_SET_VALUES={}", task.outputs.join(",")));
        let (workflow, tries, outputs) =
            (&self.workflow.name, u32::from(task.retries) + 1, outputs.unwrap_or_default());
        // `$[…]` would read a T as part of the format.
        let date = if let Period::Hour = self.workflow.period {
            "DATE=$(echo '${biz_date}' | tr ' ' T)"
        } else {
            "DATE='${biz_date}'"
        };
        Ok(format!(
            "set -eo pipefail\n\
             # 3.1 has no id for a run, so the time that it was due stands in.\n\
             run='${{system.workflow.instance.id}}'; case $run in *[!0-9]*) run='${{due}}' ;; esac\n\
             export DWTASKS_PROJECT={file} DWTASKS_RUN_KEY=\"dolphinscheduler/{workflow}/$run/{name}\" DWTASKS_MAX_TRIES={tries}{outputs}\n\
             {date}\n\
             {}\n",
            run.trim_end()
        ))
    }

    fn task(&self, name: &str, task: &Task) -> Result<Value> {
        let code = |name: &str| self.codes[name].0;
        let mut declared: Vec<_> = task.outputs.iter().map(|name| parameter(name, "OUT", "")).collect();
        // From 3.3 a task sees an earlier one's output only if it declares it. Before, declaring it would hide it.
        let all = BTreeSet::from_iter(self.workflow.tasks.values().flat_map(|other| &other.value.outputs));
        let is_read = |name: &&String| {
            !task.outputs.contains(name) && task.run.as_ref().is_some_and(|run| run.contains(&format!("${{{name}}}")))
        };
        declared.extend(
            all.into_iter()
                .filter(|name| self.family == Family::Workflow && is_read(name))
                .map(|name| parameter(name, "IN", "")),
        );
        let (kind, parameters) = match &task.run {
            Some(run) => (
                "SHELL",
                json!({ "rawScript": self.script(name, task, run)?, "localParams": declared, "resourceList": [] }),
            ),
            None => {
                let cases: Vec<_> = task
                    .switch
                    .iter()
                    .map(|(condition, next)| json!({ "condition": condition, "nextNode": code(next) }))
                    .collect();
                (
                    "SWITCH",
                    json!({ "localParams": [], "switchResult": { "dependTaskList": cases, "nextNode": task.otherwise.as_deref().map(code) } }),
                )
            }
        };
        Ok(json!({
            "code": code(name), "version": self.codes[name].1, "name": name, "description": "", "taskType": kind, "taskParams": parameters,
            "flag": "YES", "isCache": "NO", "taskExecuteType": "BATCH", "taskPriority": task.priority,
            "workerGroup": self.workflow.worker_group, "environmentCode": self.workflow.environment_code.unwrap_or(-1),
            "failRetryTimes": task.retries, "failRetryInterval": task.retry_minutes.unwrap_or(5),
            "timeoutFlag": "CLOSE", "timeout": 0, "delayTime": 0,
        }))
    }

    pub fn tasks(&self) -> Result<Vec<Value>> {
        self.workflow.tasks.iter().map(|(name, task)| self.task(name, &task.value)).collect()
    }

    pub fn relations(&self) -> Vec<Value> {
        let edges = self.workflow.edges();
        let roots = self.workflow.tasks.keys().filter(|name| edges.iter().all(|(_, after)| after != name));
        let pairs = roots
            .map(|root| ((0, 0), self.codes[root]))
            .chain(edges.iter().map(|(before, after)| (self.codes[*before], self.codes[*after])));
        let relation = |(before, after): ((i64, i64), (i64, i64))| {
            json!({
                "name": "", "preTaskCode": before.0, "preTaskVersion": before.1, "postTaskCode": after.0, "postTaskVersion": after.1,
                "conditionType": "NONE", "conditionParams": {},
            })
        };
        pairs.map(relation).collect()
    }

    /// 3.1 fills in a built-in only as the value of a parameter, and not in a script.
    pub fn parameters(&self) -> Value {
        let date = if let Period::Hour = self.workflow.period { "$[yyyyMMdd HH-1/24]" } else { "${system.biz.date}" };
        json!([parameter("biz_date", "IN", date), parameter("due", "IN", "$[yyyyMMddHHmmss]")])
    }

    /// Those of the workflow itself.
    pub fn fields(&self) -> Result<Value> {
        let (workflow, mut column) = (self.workflow, HashMap::<usize, usize>::new());
        let place = |(name, depth): (&str, usize)| {
            let row = column.entry(depth).and_modify(|row| *row += 1).or_default();
            json!({ "taskCode": self.codes[name].0, "x": 60 + 280 * depth, "y": 60 + 100 * *row })
        };
        let locations = Value::from_iter(workflow.depths()?.into_iter().map(place));
        Ok(json!({
            "name": workflow.name, "description": workflow.description, "executionType": "SERIAL_WAIT", "timeout": 0,
            "tenantCode": workflow.tenant, "globalParams": self.parameters().to_string(), "locations": locations.to_string(),
        }))
    }

    /// Its times, and its other settings.
    pub fn schedule(&self) -> Result<Option<[Value; 2]>> {
        let (workflow, zone) = (self.workflow, self.project.zone());
        let Some(crontab) = &workflow.schedule else { return Ok(None) };
        // Some versions refuse a start in the past.
        let start = zone.to_datetime(Timestamp::now() + 2.minutes());
        let [start, end] =
            [start, start.saturating_add(100.years())].map(|time| time.strftime("%Y-%m-%d %H:%M:%S").to_string());
        let zone = zone.iana_name().ok_or_else(|| Error::invalid("a schedule needs the project's `timezone`"))?;
        let settings = json!({
            "failureStrategy": "CONTINUE", "warningType": if workflow.alert_group_id.is_some() { "FAILURE" } else { "NONE" },
            "warningGroupId": workflow.alert_group_id.unwrap_or(0), self.family.named("InstancePriority"): "MEDIUM",
            "workerGroup": workflow.worker_group, "environmentCode": workflow.environment_code.unwrap_or(-1), "tenantCode": workflow.tenant,
        });
        Ok(Some([json!({ "startTime": start, "endTime": end, "crontab": crontab.0, "timezoneId": zone }), settings]))
    }
}

pub(super) fn merged(objects: impl IntoIterator<Item = Value>) -> Value {
    objects.into_iter().filter_map(|object| object.as_object().cloned()).flatten().collect()
}

/// As an export is written. Importing gives everything new codes.
pub fn import_file(workflows: &[Workflow], project: &Project, family: Family) -> Result<Value> {
    let exported = |(number, workflow): (i64, &Workflow)| {
        let code = number * 1_000_000_000_000;
        let codes = workflow.tasks.keys().zip(code + 1..).map(|(name, code)| (name.clone(), (code, 1))).collect();
        let definition = Definition { workflow, project, family, codes };
        let (stored, offline) =
            (json!({ "code": code, "version": 1, "flag": "YES" }), json!({ "releaseState": "OFFLINE" }));
        Ok(json!({
            family.named("Definition"): merged([definition.fields()?, stored, offline.clone()]),
            family.named("TaskRelationList"): definition.relations(),
            "taskDefinitionList": definition.tasks()?,
            "schedule": definition.schedule()?.map(|[times, settings]| merged([times, settings, offline])),
        }))
    };
    (1..).zip(workflows).map(exported).collect()
}
