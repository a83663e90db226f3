//! Running a script on the warehouse, embedded or remote, so that a retry neither loses nor doubles a write.

mod journal;
mod resume;
mod runner;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use journal::Journal;
pub use journal::{Attempt, Page};
use runner::Runner;

use crate::connect::{self, Lexicon, Output, first_word};
use crate::engine::Written;
use crate::error::{At, Error, Kind, Result};
use crate::graph::Footprint;
use crate::hiveql::{Effect, Outline, Outliner, Planned, Planner, Source, SourceReader};
use crate::os::digest;
use crate::project::{Address, BusinessDate, Endpoint, Project, Variables};
use crate::value::calendar;

pub struct Script {
    pub name: String,
    warehouse: Endpoint,
    statements: Vec<Statement>,
}

pub struct Statement {
    pub source: Source,
    pub outline: Outline,
    repeat: Repeat,
    /// Stands for it among its script's.
    key: String,
    /// For the embedded engine, where there is something to do.
    planned: Option<Planned>,
}

/// What running a statement a second time would do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Repeat {
    /// It changes nothing that lasts.
    Always,
    Harmless,
    /// Harmless once the statement of this index has cleared its table again.
    After(usize),
    Doubles,
    /// The script reads the table before this writes it, so it would build on its own result.
    Compounds,
}

/// Follows a script as it runs.
pub trait Observer {
    /// Where the rows of this statement go. It is about to run.
    fn output(&mut self, statement: &Statement) -> &mut dyn Output;

    fn ended(&mut self, statement: &Statement, ending: Ending, started: Instant);
}

pub enum Ending {
    Done(Option<Written>),
    /// An earlier try has done it.
    Skipped,
    Failed,
}

impl Statement {
    /// Whether it changes the session, rather than asks about it.
    pub fn sets_something(&self) -> bool {
        let asks =
            self.source.setting().is_some_and(|(_, value)| value.is_none()) || first_word(&self.source.text) == "LIST";
        self.outline.effect == Effect::Session && !asks
    }

    fn is_guarded(&self) -> bool {
        matches!(self.repeat, Repeat::Doubles | Repeat::Compounds)
    }

    /// Stands for what it writes, whatever edits its text has had.
    fn tables_key(&self) -> String {
        digest(&self.outline.writes)
    }
}

fn lexicon(project: &Project) -> Result<Lexicon> {
    connect::lexicon_of(&project.warehouse()?.address)
}

/// For a script's text, before `Script::new`.
pub fn reader(project: &Project, variables: Variables) -> Result<SourceReader> {
    Ok(SourceReader::new(lexicon(project)?, variables))
}

/// What has been committed must be known at each statement.
fn check_transactions(sources: &[Source], outlines: &[Outline], address: &Address) -> Result<()> {
    let (mut open, mut has_appended) = (None, false);
    for (source, outline) in sources.iter().zip(outlines) {
        let is_ddl = outline.effect >= Effect::Define
            && ["CREATE", "DROP", "ALTER", "TRUNCATE"].contains(&first_word(&source.text).as_str());
        let squeezed = || source.text.to_lowercase().replace(char::is_whitespace, "");
        match outline.effect {
            Effect::Begin => (open, has_appended) = (Some(source), false),
            Effect::Commit | Effect::Rollback => open = None,
            Effect::Append => has_appended = true,
            Effect::Session
                if ["0", "off", "false"].iter().any(|off| squeezed().contains(&format!("autocommit={off}"))) =>
            {
                return Err(Error::unsupported("turning autocommit off")
                    .hint("use BEGIN and COMMIT")
                    .at(source.place()));
            }
            _ if is_ddl && open.is_some() && has_appended && !matches!(address, Address::Postgres(_)) => {
                let error = Error::invalid("on this engine, this would commit the transaction that it is in");
                return Err(error.hint("move it before BEGIN").at(source.place()));
            }
            _ => {}
        }
    }
    open.map_or(Ok(()), |begin| Err(Error::invalid("this transaction is never committed").at(begin.place())))
}

impl Script {
    /// Whether a second run could double something.
    pub fn has_guarded_write(&self) -> bool {
        self.statements.iter().any(Statement::is_guarded)
    }

    pub fn new(project: &Project, name: &str, sources: Vec<Source>, date: Option<BusinessDate>) -> Result<Script> {
        let warehouse = project.warehouse()?;
        let spellings = |date: BusinessDate| {
            let day = date.start().date();
            let of_the_day = [project.partition_value(date), day.to_string(), day.strftime("%Y%m%d").to_string()];
            of_the_day.into_iter().chain([calendar::timestamp_text(date.start())])
        };
        let dates = date.into_iter().flat_map(spellings).collect();
        let mut outliner = Outliner::new(lexicon(project)?, warehouse.address.default_database(), dates);
        let outlines: Vec<Outline> = sources.iter().map(|source| outliner.outline(&source.text)).collect();
        check_transactions(&sources, &outlines, &warehouse.address)?;
        // The embedded engine replaces what an earlier try appended.
        let repeats = resume::repeats(&outlines, matches!(warehouse.address, Address::Lake(_)));
        let mut seen = BTreeMap::<String, usize>::new();
        let statement = |((source, outline), repeat): ((Source, Outline), Repeat)| {
            let likeness = digest(source.text.split_whitespace());
            let count = seen.entry(likeness.clone()).or_default();
            *count += 1;
            Statement { key: digest([likeness, count.to_string()]), source, outline, repeat, planned: None }
        };
        let statements = sources.into_iter().zip(outlines).zip(repeats).map(statement).collect();
        Ok(Script { name: name.to_owned(), warehouse, statements })
    }

    pub fn footprint(&self) -> Footprint {
        Footprint::of(self.statements.iter().map(|statement| &statement.outline))
    }

    /// The embedded engine needs this before `run`. A server is sent the text as it is.
    pub fn plan(&mut self, planner: &mut Planner) -> Result<()> {
        let planned = planner.plan_sources(self.statements.iter().map(|statement| &statement.source))?;
        self.statements.iter_mut().zip(planned).for_each(|(statement, planned)| statement.planned = planned);
        Ok(())
    }

    /// For a script that is the only one to run.
    pub fn planned(mut self, project: &Project) -> Result<Script> {
        if let Some(catalog) = crate::warehouse::LakeCatalog::if_warehouse(project) {
            self.plan(&mut Planner::new(&catalog))?;
        }
        Ok(self)
    }

    /// With no `attempt`, as for a person at a terminal, nothing is recorded or skipped.
    pub fn run(
        &self,
        project: &Project,
        attempt: Option<&Attempt>,
        observer: &mut dyn Observer,
    ) -> Result<Option<Page>> {
        let mut runner = Runner::open(project, &self.warehouse, attempt).at(&self.name)?;
        let mut journal = Journal::open(self, attempt, &mut runner).at(&self.name)?;
        let skipped: BTreeSet<usize> = journal.resume(self).at(&self.name)?;
        for (index, statement) in self.statements.iter().enumerate() {
            let started = Instant::now();
            if skipped.contains(&index) {
                runner.skip(statement);
                observer.ended(statement, Ending::Skipped, started);
                continue;
            }
            let output = observer.output(statement);
            match journal.record(statement, |on_named| runner.run(statement, on_named, output)) {
                Ok(written) => observer.ended(statement, Ending::Done(written), started),
                // The reader of its rows has gone, and later writes are still wanted.
                Err(error) if error.kind == Kind::NotReady && statement.outline.effect == Effect::Query => {
                    if self.statements[index..].iter().all(|later| later.repeat == Repeat::Always) {
                        break;
                    }
                }
                Err(error) => {
                    observer.ended(statement, Ending::Failed, started);
                    let table = statement.outline.writes.iter().find(|name| name.contains('.'));
                    return Err(table.into_iter().fold(error, Error::about).at(statement.source.place()));
                }
            }
        }
        Ok(journal.finish())
    }
}
