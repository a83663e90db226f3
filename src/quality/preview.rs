//! Rules planned and not run: for `--check`, and for `dwtasks doctor`.

use std::path::PathBuf;

use super::gate::{self, Gate};
use super::probes;
use super::selection::{self, Selected};
use super::site::{Access, Site};
use crate::error::{At, Error, Result};
use crate::project::BusinessDate;
use crate::task::Context;

#[derive(Default)]
pub struct Preview {
    /// A script of the queries, with a comment before each.
    pub sql: String,
    pub faults: Vec<Error>,
}

/// Only the embedded engine can tell whether SQL is sound without being sent it.
fn bind(site: &Site, sql: &str) -> Result<()> {
    if let Access::Lake(_, engine) = &site.access { engine.bind(sql).map(drop) } else { Ok(()) }
}

pub fn of(gate: &Gate, selected: &Selected) -> Preview {
    let (entry, mut preview) = (&selected.entry, Preview::default());
    let mut plan = || {
        let scope = gate.scope(entry)?;
        if scope.lacks_files() {
            return Ok(());
        }
        let scopes = gate::scopes_of(entry, &scope);
        let mut plans = gate::plans_of(entry, &scopes);
        for (plan, (place, _)) in plans.iter_mut().zip(&entry.rules) {
            let fault = plan.as_ref().map_err(Error::clone).and_then(|plan| {
                let statements = probes::statements(&plan.probes.iter().collect::<Vec<_>>());
                let probes = statements.iter().map(|statement| (statement.site, statement.sql()));
                let mut all = probes.chain(plan.queries.iter().map(|(site, sql)| (&**site, sql.clone())));
                all.try_for_each(|(site, sql)| if scope.is_assumed { Ok(()) } else { bind(site, &sql) })
            });
            if let Err(error) = fault.at(place) {
                preview.faults.push(error.clone());
                *plan = Err(error);
            }
        }
        let probes = gate::probes_of(&scope, &plans)?;
        let statements = probes::statements(&probes.iter().collect::<Vec<_>>());
        let own = plans.iter().flatten().flat_map(|plan| &plan.queries).map(|(site, sql)| (&**site, sql.clone()));
        let unseen = if scope.is_assumed { "; its columns are not known, so their types are guessed" } else { "" };
        for (site, sql) in statements.iter().map(|statement| (statement.site, statement.sql())).chain(own) {
            preview.sql += &format!("-- {}, on {}{unseen}\n{sql};\n\n", selected.table, site.dialect.name());
        }
        Ok::<_, Error>(())
    };
    let fault = plan().at(&entry.place).err();
    gate.sites.release();
    preview.faults.extend(fault);
    preview
}

/// Each file with its number of rules, or its first fault. With `binds`, that may be a table or column that is missing.
pub fn inspect(
    context: &Context,
    given: &[PathBuf],
    date: BusinessDate,
    params: &[(String, String)],
    binds: bool,
) -> Vec<(String, Result<usize>)> {
    let (project, gate) = (&context.project, Gate::new(context, date, params, !binds));
    let inspect = |path: &PathBuf| {
        let all = selection::read(path, project, &gate.sites)?;
        let fault = all.iter().filter(|_| binds).find_map(|selected| of(&gate, selected).faults.into_iter().next());
        fault.map_or(Ok(all.iter().map(|selected| selected.names.len()).sum()), Err)
    };
    match selection::rule_paths(given, project) {
        Ok(paths) => paths.iter().map(|path| (project.shown(path).to_string(), inspect(path))).collect(),
        Err(error) => vec![("rule files".into(), Err(error))],
    }
}
