//! The verdict of a rule that counts failing rows among those it could check.

use super::{Finding, Measured, Plan};
use crate::error::Result;
use crate::quality::figure::{Bounds, Tolerance};
use crate::quality::samples;
use crate::quality::scope::{Scope, one_if};

#[derive(Clone, Copy)]
pub struct Tally {
    pub rows: u64,
    pub checked: u64,
    pub failing: u64,
}

impl Tally {
    pub fn finding<'a>(self, complaint: &str, tolerance: &Tolerance, measured: &Measured) -> Finding<'a> {
        let (Tally { rows, checked, failing }, skipped) = (self, self.rows.saturating_sub(self.checked));
        let nulls = if skipped > 0 { format!("; {skipped} skipped as NULL") } else { String::new() };
        let why = if rows == 0 { "none meets its filter" } else { "all are NULL" };
        Finding {
            holds: tolerance.allows(failing, checked),
            message: format!("{failing} of {checked} rows {complaint}{}{nulls}", tolerance.remark(failing > 0)),
            doubt: (checked == 0 && !measured.is_empty).then(|| format!("it checked no row, since {why}")),
            figures: serde_json::json!({ "checked": checked, "failing": failing, "skipped": skipped }),
            figure: Some(failing.into()),
            allowed: Bounds { min: None, max: Some(tolerance.of(&checked.into()).into()) },
            ..Finding::default()
        }
    }
}

/// A rule that each row keeps or breaks by itself.
pub struct RowTest {
    /// NULL in the rows to skip; `None` if there are none.
    pub checked: Option<String>,
    /// True only in checked rows. Where it is NULL in one, as for text in place of a number, the row fails.
    pub holds: String,
    pub complaint: String,
}

impl RowTest {
    pub fn plan<'a>(self, scope: &'a Scope<'a>, tolerance: &'a Tolerance) -> Result<Plan<'a>> {
        let (tolerance, holding) = (tolerance.for_counting()?, one_if(&self.holds));
        // Counted side by side, rather than the failing rows, since a file's statistics often give both.
        let probes = vec![
            scope.counts(&["*"])?,
            scope.counts(&[self.checked.as_deref().into_iter().collect(), vec![&*holding]].concat())?,
        ];
        Plan::new(probes, move |measured| {
            let at = usize::from(self.checked.is_some());
            let (rows, checked, kept) = (measured.count(0)?, measured.count(at)?, measured.count(at + 1)?);
            let is_checked = self.checked.map(|value| format!("({value}) IS NOT NULL AND ")).unwrap_or_default();
            let examples = samples::rows_where(scope, format!("{is_checked}({holding}) IS NULL"));
            let tally = Tally { rows, checked, failing: checked.saturating_sub(kept) };
            Ok(Finding { examples: Some(examples), ..tally.finding(&self.complaint, tolerance, &measured) })
        })
    }
}
