//! TRUNCATE commits, so a load that fails after it has emptied the table. DELETE stands in where it does the same.

use std::sync::LazyLock;

use mysql_common::constants::ColumnFlags;
use regex::Regex;

use super::{MySql, name_parts};
use crate::connect::{Database, Session, Target, params};
use crate::error::Result;

/// Triggers are hidden from a user without the TRIGGER privilege, and so not seeing any proves nothing.
const OBSTACLES: &str = "SELECT
  (SELECT COUNT(*) FROM information_schema.triggers
   WHERE event_object_schema = t.s AND event_object_table = t.n AND event_manipulation = 'DELETE')
  + (SELECT COUNT(*) FROM information_schema.referential_constraints
     WHERE unique_constraint_schema = t.s AND referenced_table_name = t.n)
  + (0 = (SELECT COUNT(*) FROM information_schema.user_privileges WHERE privilege_type = 'TRIGGER' AND grantee = t.me)
     + (SELECT COUNT(*) FROM information_schema.schema_privileges
        WHERE privilege_type = 'TRIGGER' AND grantee = t.me AND t.s LIKE table_schema)
     + (SELECT COUNT(*) FROM information_schema.table_privileges
        WHERE privilege_type = 'TRIGGER' AND grantee = t.me AND table_schema = t.s AND table_name = t.n))
FROM (SELECT COALESCE(?, DATABASE()) AS s, ? AS n, CONCAT('''', REPLACE(CURRENT_USER(), '@', '''@'''), '''') AS me) t";

pub fn stand_in(server: &mut MySql, sql: &str, target: &Target) -> Result<Option<String>> {
    static TRUNCATE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)^TRUNCATE\s+(?:TABLE\s+)?([\w.`$]+)\s*;?$").expect("a valid pattern"));
    let Some(table) = TRUNCATE.captures(sql.trim()).and_then(|found| found.get(1)).map(|table| table.as_str()) else {
        return Ok(None);
    };
    // DELETE does not restart the counter, which shows in a column that the job leaves to it.
    let is_supplied = |name: &str| {
        name_parts(table) == name_parts(&target.table) && target.columns.iter().any(|column| column.name == name)
    };
    let columns = server.columns(&format!("SELECT * FROM {table} WHERE 1 = 0"))?;
    let counts = columns
        .iter()
        .any(|column| column.flags().contains(ColumnFlags::AUTO_INCREMENT_FLAG) && !is_supplied(&column.name_str()));
    let (database, name) = name_parts(table);
    let is_plain = !counts
        && server.can_roll_back(table)?
        && server.execute(&format!("EXPLAIN DELETE FROM {table}")).is_ok()
        && server.fetch(OBSTACLES, params![database.as_ref(), &name]).is_ok_and(|rows| rows[0].text(0) == "0");
    // With the checks off, it cannot cascade into a table that this user does not see.
    Ok(is_plain.then(|| {
        format!("SET @dwtasks_checks = @@foreign_key_checks, foreign_key_checks = 0; DELETE FROM {table}; SET foreign_key_checks = @dwtasks_checks")
    }))
}
