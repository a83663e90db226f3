//! `row_count`

use super::{Check, Finding, Measures, rule_keys};
use crate::connect::Row;
use crate::error::{Error, Result};
use crate::quality::scope::Scope;

rule_keys!(RowCount { min: Option<u64>, max: Option<u64> });

impl Check for RowCount {
    fn subject(&self) -> &str {
        ""
    }

    fn measures(&self, _scope: &Scope) -> Result<Measures> {
        if self.min.is_none() && self.max.is_none() {
            return Err(Error::invalid("it needs `min` or `max`"));
        }
        Ok(Measures::default())
    }

    fn judge(&self, _scope: &Scope, rows: u64, _figures: &Row) -> Result<Finding> {
        let too_few = self.min.filter(|min| rows < *min).map(|min| format!(", fewer than {min}"));
        let broken = too_few.or(self.max.filter(|max| rows > *max).map(|max| format!(", more than {max}")));
        Ok(Finding {
            holds: broken.is_none(),
            message: format!("{rows} rows{}", broken.unwrap_or_default()),
            doubt: None,
            figures: serde_json::json!({ "rows": rows }),
        })
    }
}
