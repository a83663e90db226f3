//! What the scheduler tells us about a run.

use std::env::var;

#[derive(Clone, Debug, Default)]
pub struct Identity {
    /// The same for every try of one run, and different for the next run.
    pub key: Option<String>,
    /// Only Airflow tells it.
    pub try_number: Option<u32>,
}

impl Identity {
    /// `workflow_instance` is DolphinScheduler's, which exports nothing and passes it among a DataX task's values.
    pub fn find(given: Option<&str>, workflow_instance: Option<&str>) -> Identity {
        let airflow = |name: &str| var(format!("AIRFLOW_CTX_{name}")).ok().filter(|value| !value.is_empty());
        let of_airflow =
            || Some(format!("airflow/{}/{}/{}", airflow("DAG_ID")?, airflow("DAG_RUN_ID")?, airflow("TASK_ID")?));
        let of_dolphinscheduler = || workflow_instance.map(|id| format!("dolphinscheduler/{id}"));
        Identity {
            key: given.map(str::to_owned).or_else(of_airflow).or_else(of_dolphinscheduler),
            try_number: airflow("TRY_NUMBER").and_then(|number| number.parse().ok()),
        }
    }
}
