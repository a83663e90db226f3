//! `lineage`: which warehouse tables are made from which, read from layer SQL.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Mutex;

use clap::{Args, Parser, Subcommand};
use serde::Serialize;
use serde_json::json;

use crate::error::{Error, Kind, Result};
use crate::graph::{Direction, Graph};
use crate::hiveql::{Definitions, Nothing, Planner, Script};
use crate::model::TableName;
use crate::os::{files, lock};
use crate::project::{Project, Step, StepKind};
use crate::task::{self, Context, Report, Task};
use crate::warehouse::LakeCatalog;

/// Scripts need some date to be read, and which one changes no edge.
const ANY_DATE: &str = "2024-01-15";

/// Trace warehouse tables through layer SQL
#[derive(Parser)]
#[command(name = "lineage")]
pub struct Lineage {
    #[command(subcommand)]
    command: Command,

    /// Read these scripts or folders in place of the project's layers
    #[arg(long, global = true, value_name = "PATH")]
    sql: Vec<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// The tables that this one is made from
    Upstream(Start),
    /// The tables that are made from this one
    #[command(visible_alias = "impact")]
    Downstream(Start),
    /// Every table and edge
    Graph,
}

#[derive(Args)]
struct Start {
    /// db.table
    name: String,

    /// Follow at most this many edges [default: all]
    #[arg(long, value_name = "N")]
    depth: Option<usize>,
}

#[derive(Default, Serialize)]
pub struct Traced {
    tables: BTreeSet<TableName>,
    edges: Vec<Edge>,
}

#[derive(Serialize)]
struct Edge {
    source: TableName,
    target: TableName,
    place: String,
}

impl Lineage {
    fn scripts(&self, project: &Project) -> Result<Vec<Step>> {
        let given = self.sql.iter().map(|path| Step::all_at(&project.locate(path))).collect::<Result<Vec<_>>>()?;
        let scripts: Vec<Step> = if given.is_empty() {
            project.scripts()?
        } else {
            given.into_iter().flatten().filter(|step| step.kind == StepKind::Sql).collect()
        };
        if scripts.is_empty() {
            return Err(
                Error::invalid("there is no SQL to trace").hint("name a project with --project, or scripts with --sql")
            );
        }
        Ok(scripts)
    }

    /// A statement that cannot be read is an error, since leaving out its edges would understate an impact.
    fn graph(&self, project: &Project) -> Result<Graph> {
        crate::warehouse::find_files(project, "warehouse_dir", true)?;
        let (scripts, variables) = (self.scripts(project)?, project.variables(Some(ANY_DATE.parse()?)));
        let catalog = LakeCatalog::if_warehouse(project);
        let mut planner = Planner::new(catalog.as_ref().map_or(&Nothing as &dyn Definitions, |catalog| catalog));
        planner.assume_tables_of(&scripts, &variables)?;
        let mut graph = Graph::default();
        for step in &scripts {
            let (name, text) = (project.shown(&step.path).to_string(), files::read_text(&step.path)?);
            for statement in
                planner.plan_each(Script { name: &name, text: &text, variables: &variables.with(&step.params) })
            {
                graph.add(&statement.map_err(|error| match (error.kind, &error.hint) {
                    (Kind::Refused, None) => error.hint("add the script with its CREATE TABLE to --sql"),
                    _ => error,
                })?);
            }
        }
        graph.tables.extend(planner.table_names()?);
        Ok(graph)
    }
}

impl Task for Lineage {
    type Report = Traced;

    fn run(&self, context: &Context, report: &Mutex<Traced>) -> Result<()> {
        let graph = self.graph(&context.project)?;
        let trace = |Start { name, depth }: &Start, direction| {
            if name.matches('.').count() > 1 {
                return Err(Error::unsupported("tracing a column").hint("name a table, as db.table"));
            }
            let start: TableName = name.parse()?;
            if !graph.tables.contains(&start) {
                return Err(Error::invalid(format!("no script or definition names {start}"))
                    .suggest(name, graph.tables.iter().map(TableName::to_string)));
            }
            Ok((graph.reach(&start, direction, depth.unwrap_or(usize::MAX)), Some(start)))
        };
        let (tables, start) = match &self.command {
            Command::Upstream(start) => trace(start, Direction::Upstream)?,
            Command::Downstream(start) => trace(start, Direction::Downstream)?,
            Command::Graph => (graph.tables.clone(), None),
        };
        let is_shown = |table: &TableName| tables.contains(table) || start.as_ref() == Some(table);
        let shown = graph.edges.into_iter().filter(|((source, target), _)| is_shown(source) && is_shown(target));
        let edges = shown.map(|((source, target), place)| Edge { source, target, place }).collect();
        *lock(report) = Traced { tables, edges };
        Ok(())
    }
}

impl Report for Traced {
    fn summary(&self) -> serde_json::Value {
        // Only tables are traced, and a question about a column is refused.
        json!({ "tables": self.tables, "columns": [] })
    }

    fn text(&self) -> String {
        task::table(
            ["source", "target", "statement"],
            self.edges.iter().map(|edge| [edge.source.to_string(), edge.target.to_string(), edge.place.clone()]),
        )
    }
}
