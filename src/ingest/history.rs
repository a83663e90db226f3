//! What a job has loaded before, which tells a rerun that would double rows or overwrite history.

use std::time::Duration;

use crate::connect::params;
use crate::error::Result;
use crate::project::BusinessDate;
use crate::state::State;

pub struct History<'a> {
    pub state: &'a State,
    pub job_key: String,
    pub date: Option<BusinessDate>,
}

#[derive(Default)]
pub struct Past {
    /// How long ago this date was last loaded.
    pub this_date: Option<Duration>,
    /// When, on the state database's clock.
    pub loaded_at: Option<i64>,
    pub has_later_date: bool,
    /// The source's and the target's column names in the last load of any date.
    pub columns: Option<(String, String)>,
}

impl History<'_> {
    fn date(&self) -> String {
        self.date.map(|date| date.to_string()).unwrap_or_default()
    }

    pub fn has_any(&self) -> Result<bool> {
        Ok(!self
            .state
            .fetch("SELECT 1 FROM dwtasks_loads WHERE job_key = ? LIMIT 1", params![&self.job_key])?
            .is_empty())
    }

    /// Nothing where the state database is down, which the runner has reported.
    pub fn past(&self) -> Past {
        let read = || -> Result<Past> {
            let (date, now) = (self.date(), self.state.now()?);
            let first =
                |sql: &str| Ok::<_, crate::error::Error>(self.state.fetch(sql, params![&self.job_key, &date])?.pop());
            let same = first("SELECT loaded_at FROM dwtasks_loads WHERE job_key = ? AND business_date = ?")?;
            let loaded_at = same.map(|row| row.integer(0)).transpose()?;
            let last = "SELECT source_columns, target_columns FROM dwtasks_loads WHERE job_key = ? ORDER BY loaded_at DESC LIMIT 1";
            Ok(Past {
                this_date: loaded_at.map(|then| Duration::from_millis(now.abs_diff(then))),
                loaded_at,
                has_later_date: first("SELECT 1 FROM dwtasks_loads WHERE job_key = ? AND business_date > ? LIMIT 1")?
                    .is_some(),
                columns: self
                    .state
                    .fetch(last, params![&self.job_key])?
                    .pop()
                    .map(|row| (row.text(0).to_owned(), row.text(1).to_owned())),
            })
        };
        read().unwrap_or_default()
    }

    pub fn record(&self, run_key: &str, (source, target): &(String, String)) {
        let sql = "REPLACE INTO dwtasks_loads (job_key, business_date, run_key, loaded_at, source_columns, target_columns) VALUES (?, ?, ?, ?, ?, ?)";
        if let Err(error) = self
            .state
            .now()
            .and_then(|now| self.state.run(sql, params![&self.job_key, &self.date(), run_key, now, source, target]))
        {
            tracing::warn!("this load is not recorded: {error}");
        }
    }
}
