//! What the scheduler tells us about a run, and what we tell DolphinScheduler.

pub mod dolphin;

use std::env::var;

#[derive(Clone, Debug, Default)]
pub struct Identity {
    /// The same for every try of one run, and different for the next run.
    pub key: Option<String>,
    /// Only Airflow tells it.
    pub try_number: Option<u32>,
    /// What it calls this run: dag, run, task and try, or workflow, instance and task.
    parts: Vec<(&'static str, String)>,
}

impl Identity {
    /// `workflow_instance` is DolphinScheduler's, which exports nothing and passes it among a DataX task's values.
    pub fn find(given: Option<&str>, workflow_instance: Option<&str>) -> Identity {
        let airflow = |name: &str| var(format!("AIRFLOW_CTX_{name}")).ok().filter(|value| !value.is_empty());
        let of_airflow =
            || Some(format!("airflow/{}/{}/{}", airflow("DAG_ID")?, airflow("DAG_RUN_ID")?, airflow("TASK_ID")?));
        let of_dolphinscheduler = || workflow_instance.map(|id| format!("dolphinscheduler/{id}"));
        let names = [("dag", "DAG_ID"), ("run", "DAG_RUN_ID"), ("task", "TASK_ID"), ("try", "TRY_NUMBER")];
        let parts = names.into_iter().filter_map(|(part, name)| Some((part, airflow(name)?)));
        // The form of key that `dwtasks deploy` writes.
        let deployed =
            given.and_then(|key| key.strip_prefix("dolphinscheduler/")).filter(|rest| rest.matches('/').count() == 2);
        let deployed = ["workflow", "instance", "task"]
            .into_iter()
            .zip(deployed.into_iter().flat_map(|rest| rest.split('/').map(String::from)));
        Identity {
            parts: parts
                .chain(deployed)
                .chain(workflow_instance.map(|id| ("instance", id.to_owned())))
                .chain(given.map(|key| ("key", key.to_owned())))
                .collect(),
            key: given.map(str::to_owned).or_else(of_airflow).or_else(of_dolphinscheduler),
            try_number: airflow("TRY_NUMBER").and_then(|number| number.parse().ok()),
        }
    }

    pub fn part(&self, name: &str) -> Option<&str> {
        self.parts.iter().find(|(part, _)| *part == name).map(|(_, value)| value.as_str())
    }

    /// A URL in which `${dag}` and the like stand for its parts. `None` if this run lacks one.
    pub fn fill(&self, pattern: &str) -> Option<url::Url> {
        let encoded = |value: &str| {
            url::form_urlencoded::byte_serialize(value.as_bytes()).collect::<String>().replace('+', "%20")
        };
        let filled = self
            .parts
            .iter()
            .fold(pattern.to_owned(), |url, (part, value)| url.replace(&format!("${{{part}}}"), &encoded(value)));
        filled.parse().ok().filter(|_| !filled.contains("${"))
    }
}
