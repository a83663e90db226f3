//! A workflow file, read and checked.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_saphyr::Spanned;

use crate::error::{At, Error, Result};
use crate::project::yaml;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Workflow {
    /// Its file's.
    #[serde(skip)]
    pub name: String,
    /// DolphinScheduler's project.
    pub project: String,
    #[serde(default)]
    pub(super) description: String,
    pub(super) schedule: Option<Crontab>,
    #[serde(default)]
    pub(super) period: Period,
    /// Where the workers have dwtasks.yaml.
    pub(super) project_file: Option<PathBuf>,
    #[serde(default = "default_name")]
    pub(super) tenant: String,
    #[serde(default = "default_name")]
    pub(super) worker_group: String,
    pub(super) environment_code: Option<i64>,
    pub(super) alert_group_id: Option<i64>,
    pub(super) tasks: IndexMap<String, Spanned<Task>>,
}

fn default_name() -> String {
    "default".into()
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Period {
    #[default]
    Day,
    Hour,
}

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
#[serde(rename_all(deserialize = "lowercase", serialize = "UPPERCASE"))]
pub(super) enum Priority {
    Highest,
    High,
    #[default]
    Medium,
    Low,
    Lowest,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Task {
    pub run: Option<String>,
    /// In place of `run`: conditions, each with the task that it leads to.
    #[serde(default)]
    pub switch: IndexMap<String, String>,
    pub otherwise: Option<String>,
    #[serde(default)]
    after: Vec<String>,
    #[serde(default)]
    pub retries: u8,
    pub retry_minutes: Option<u16>,
    #[serde(default)]
    pub priority: Priority,
    /// Fields of the result that later tasks can read.
    #[serde(default)]
    pub outputs: Vec<String>,
}

/// In Quartz's form, which starts with seconds.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Crontab(pub String);

impl TryFrom<String> for Crontab {
    type Error = Error;

    fn try_from(written: String) -> Result<Crontab> {
        let wrong = |why: &str| Err(Error::invalid(format!("the schedule `{written}` {why}")));
        let fields: Vec<&str> = written.split_whitespace().collect();
        let quartz = match fields[..] {
            [minute, hour, day, month, "*" | "?"] => vec!["0", minute, hour, day, month, "?", "*"],
            [_, _, _, _, weekday] if weekday.contains(|letter: char| letter.is_ascii_digit()) => {
                return wrong("numbers its weekdays, which Quartz counts differently; write MON or SAT,SUN");
            }
            [minute, hour, "*" | "?", month, weekday] => vec!["0", minute, hour, "?", month, weekday, "*"],
            [_, _, _, _, _] => return wrong("names both a day and a weekday, which Quartz cannot do"),
            _ if (6..=7).contains(&fields.len()) => fields,
            _ => return wrong("needs cron's five fields, or Quartz's six or seven"),
        };
        if (quartz[3] == "?") == (quartz[5] == "?") {
            return wrong("needs `?` for either the day or the weekday, as in 0 0 2 * * ?");
        }
        let ranges = [
            ("second", 0..=59),
            ("minute", 0..=59),
            ("hour", 0..=23),
            ("day", 1..=31),
            ("month", 1..=12),
            ("weekday", 1..=7),
        ];
        for (field, (name, range)) in quartz.iter().zip(ranges) {
            let values = field.split(',').flat_map(|item| item.split('/').next().unwrap_or_default().split('-'));
            if let Some(number) =
                values.filter_map(|value| value.parse::<u32>().ok()).find(|number| !range.contains(number))
            {
                return wrong(&format!("has the {name} {number}"));
            }
        }
        Ok(Crontab(quartz.join(" ")))
    }
}

/// Names go into scripts and run keys.
fn check_name(name: &str) -> Result<()> {
    match !name.is_empty() && name.chars().all(|letter| letter.is_alphanumeric() || "_-.".contains(letter)) {
        true => Ok(()),
        false => Err(Error::invalid(format!("the name `{name}` may hold only letters, digits, `_`, `-` and `.`"))),
    }
}

/// Whether a field of a result could have this name.
pub fn is_output_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_')
}

impl Task {
    fn branches(&self) -> impl Iterator<Item = &String> {
        self.switch.values().chain(&self.otherwise)
    }

    fn check(&self, name: &str, all: &IndexMap<String, Spanned<Task>>) -> Result<()> {
        check_name(name)?;
        self.after.iter().chain(self.branches()).try_for_each(|other| match all.contains_key(other) {
            true => Ok(()),
            false => Err(Error::invalid(format!("there is no task `{other}`")).suggest(other, all.keys())),
        })?;
        if let Some(output) = self.outputs.iter().find(|name| !is_output_name(name)) {
            return Err(Error::invalid(format!("`{output}` is not a field of a result, such as status")));
        }
        match (self.run.as_deref().map(str::trim), self.switch.is_empty(), &self.otherwise) {
            (Some(run), true, None) if !run.is_empty() => Ok(()),
            (None, false, Some(_)) => Ok(()),
            _ => Err(Error::invalid("a task has either `run`, or `switch` and `otherwise`")),
        }
    }
}

impl Workflow {
    pub fn parse(text: &str, path: &Path) -> Result<Workflow> {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let workflow = Workflow { name, ..yaml::parse(text, path)? };
        for (name, task) in &workflow.tasks {
            task.value.check(name, &workflow.tasks).at(format!("{}:{}", path.display(), task.referenced.line()))?;
        }
        check_name(&workflow.name).and_then(|()| workflow.depths()).at(path.display())?;
        for (name, task) in &workflow.tasks {
            workflow.check_conditions(name).at(format!("{}:{}", path.display(), task.referenced.line()))?;
        }
        if workflow.project_file.as_ref().is_some_and(|file| !file.is_absolute()) {
            return Err(Error::invalid("`project_file` has to start with /, since a task runs in a folder of its own"))
                .at(path.display());
        }
        Ok(workflow)
    }

    /// A condition that cannot be evaluated may take the default branch, which would let bad data through.
    fn check_conditions(&self, name: &str) -> Result<()> {
        let conditions = &self.tasks[name].value.switch;
        if conditions.is_empty() {
            return Ok(());
        }
        let (edges, mut earlier, mut waiting) = (self.edges(), BTreeSet::new(), vec![name]);
        while let Some(task) = waiting.pop() {
            waiting.extend(
                edges.iter().filter(|(before, after)| *after == task && earlier.insert(*before)).map(|edge| edge.0),
            );
        }
        let outputs = earlier.iter().flat_map(|task| &self.tasks[*task].value.outputs).map(String::as_str);
        let known = BTreeSet::from_iter(outputs.chain(["biz_date", "due"]));
        let mut read = conditions
            .keys()
            .flat_map(|condition| condition.split("${").skip(1))
            .filter_map(|rest| rest.split('}').next());
        match read.find(|name| !known.contains(name)) {
            Some(unknown) => Err(Error::invalid(format!("no earlier task has `{unknown}` among its `outputs`"))),
            None => Ok(()),
        }
    }

    /// Each from the task that comes first to the one after it.
    pub(super) fn edges(&self) -> BTreeSet<(&str, &str)> {
        let of_task = self.tasks.iter().flat_map(|(name, task)| {
            let before = task.value.after.iter().map(move |other| (other.as_str(), name.as_str()));
            before.chain(task.value.branches().map(move |branch| (name.as_str(), branch.as_str())))
        });
        of_task.collect()
    }

    /// For each task, the length of the longest chain before it.
    pub(super) fn depths(&self) -> Result<IndexMap<&str, usize>> {
        let (edges, mut depths) = (self.edges(), IndexMap::new());
        for depth in 0.. {
            let waiting = self.tasks.keys().map(String::as_str).filter(|name| !depths.contains_key(name));
            let blocked: BTreeSet<_> =
                edges.iter().filter(|(before, _)| !depths.contains_key(before)).map(|(_, after)| *after).collect();
            let (later, ready): (Vec<_>, Vec<_>) = waiting.partition(|name| blocked.contains(name));
            match (&ready[..], &later[..]) {
                ([], []) if depth == 0 => return Err(Error::invalid("it has no tasks")),
                ([], []) => break,
                ([], _) => {
                    return Err(Error::invalid(format!(
                        "these tasks wait for each other, or for those that do: {}",
                        later.join(", ")
                    )));
                }
                _ => depths.extend(ready.into_iter().map(|name| (name, depth))),
            }
        }
        Ok(depths)
    }

    pub fn has_switch(&self) -> bool {
        self.tasks.values().any(|task| task.value.run.is_none())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn cron_becomes_quartz_only_where_it_means_the_same() {
        let quartz = |cron: &str| Crontab::try_from(cron.to_owned()).ok().map(|found| found.0);
        assert_eq!(quartz("5 2 * * *").unwrap(), "0 5 2 * * ? *");
        assert_eq!(quartz("0 2 * * MON-FRI").unwrap(), "0 0 2 ? * MON-FRI *");
        assert_eq!(quartz("0 0 2 L * ?").unwrap(), "0 0 2 L * ?");
        assert_eq!(quartz("*/5 2 * * ?").unwrap(), "0 */5 2 * * ? *");
        for wrong in ["0 2 * * 1", "0 2 1 * MON", "@daily", "0 0 2 * * *", "0 25 * * *", "0 2 0-5 * *"] {
            assert_eq!(quartz(wrong), None, "{wrong}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn a_graph_is_refused_for_a_circle_or_ordered_along_its_edges(edges in prop::collection::vec((0..5usize, 0..5usize), 0..7)) {
            let after = |task| Vec::from_iter(edges.iter().filter(|edge| edge.1 == task).map(|edge| format!("t{}", edge.0))).join(", ");
            let tasks: String = (0..5).map(|task| format!("  t{task}: {{ run: x, after: [{}] }}\n", after(task))).collect();
            let mut reaches = BTreeSet::from_iter(edges.iter().copied());
            for _ in 0..5 {
                reaches.extend(Vec::from_iter(reaches.iter().flat_map(|&(from, via)| edges.iter().filter(move |edge| edge.0 == via).map(move |edge| (from, edge.1)))));
            }
            let parsed = Workflow::parse(&format!("project: p\ntasks:\n{tasks}"), "w.yaml".as_ref());
            prop_assert_eq!(parsed.is_err(), reaches.iter().any(|(from, to)| from == to));
            for workflow in parsed.iter() {
                let depths = workflow.depths().unwrap();
                prop_assert!(workflow.edges().iter().all(|(before, after)| depths[before] < depths[after]));
            }
        }
    }
}
