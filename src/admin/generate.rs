//! `dwtasks generate`: the shop's source tables and its reporting table, in SQLite or MySQL.

use std::sync::{Arc, Mutex};

use arrow::array::{ArrayRef, StringArray};
use clap::{Args, value_parser};
use indexmap::IndexMap;

use super::Figures;
use super::shop_data::{Row, Shop};
use crate::connect::{self, Cells, Conflict, Database, Inserter, Purpose, Target};
use crate::error::{Error, Kind, Result};
use crate::os::{files, progress};
use crate::project::{Address, BusinessDate, Endpoint, Project, Variables};
use crate::value::{BATCH_ROWS, batch_of};

const REPORT_TABLE: &str = "daily_dashboard";

#[derive(Args)]
pub struct Generate {
    /// The first day of trade
    #[arg(long, value_name = "D", default_value = "2024-01-15")]
    from: BusinessDate,

    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u16).range(1..=3660))]
    days: u16,

    /// About this many orders a day; the users start at as many
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u64).range(1..=100_000_000))]
    orders: u64,

    /// The same seed gives the same rows
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,

    /// Drop the shop's tables if they exist
    #[arg(long)]
    replace: bool,

    /// A value for a variable, such as source_url
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = Variables::parse_pair)]
    params: Vec<(String, String)>,
}

/// The database that the variables `ROLE_url`, `ROLE_user` and `ROLE_password` name, as the shop's jobs read them.
pub fn open(project: &Project, variables: &Variables, role: &str) -> Result<Box<dyn Database>> {
    let url = variables
        .value(&format!("{role}_url"))
        .map_err(|error| error.hint("run this in a project that `dwtasks init` wrote"))?;
    let mut endpoint = Endpoint::parse(&url, &project.folder)?;
    if let Address::Sqlite(path) = &endpoint.address {
        files::open_or_create(path)?;
    } else {
        let password = format!("{role}_password");
        endpoint.user = Some(variables.value(&format!("{role}_user"))?);
        endpoint.password = variables
            .secret(&password)
            .cloned()
            .or_else(|| variables.value(&password).ok().map(crate::project::Secret::Text));
    }
    connect::open(&endpoint, Purpose::Write)
}

impl Generate {
    pub fn run(&self, project: &Project, report: &Mutex<Figures>) -> Result<()> {
        let variables = project.variables(None).with(&self.params);
        let mut databases = [open(project, &variables, "source")?, open(project, &variables, "report")?];
        self.create_tables(&mut databases)?;
        let [mut source, _] = databases;
        source.begin()?;
        let mut tables = IndexMap::<&str, (u64, Vec<Row>)>::new();
        let mut emit = |table, row: Row| {
            let (id, pending) = tables.entry(table).or_default();
            *id += 1;
            pending.push([Some(id.to_string())].into_iter().chain(row).collect());
            if pending.len() >= BATCH_ROWS {
                insert(source.as_mut(), table, &std::mem::take(pending))?;
            }
            Ok(*id)
        };
        let days =
            std::iter::successors(Some(self.from.start().date()), |day| day.tomorrow().ok()).take(self.days.into());
        let mut shop = Shop::open(self.seed, self.orders, self.from.start(), &mut emit)?;
        days.map(Into::into).try_for_each(|day| shop.trade(day))?;
        for (table, (rows, pending)) in tables {
            insert(source.as_mut(), table, &pending)?;
            Figures::set(report, table, rows);
        }
        source.commit()
    }

    /// Looks at all of them before dropping any, since they may be somebody's real tables.
    fn create_tables(&self, [source, reporting]: &mut [Box<dyn Database>; 2]) -> Result<()> {
        let statements: Vec<(&str, &str)> = include_str!("shop_schema.sql")
            .split(';')
            .filter_map(|sql| Some((sql.split_whitespace().nth(2)?, sql)))
            .collect();
        for creates in [false, true] {
            for (table, sql) in &statements {
                let database = if *table == REPORT_TABLE { &mut *reporting } else { &mut *source };
                if creates {
                    let dialect = database.dialect();
                    let sql = sql
                        .replace("{key}", dialect.integer_key_type())
                        .replace("{table_options}", dialect.long_text_and_table_options().1);
                    database.execute(&format!("DROP TABLE IF EXISTS {table}"))?;
                    database.execute(&sql)?;
                } else if !self.replace {
                    match connect::columns_of(database.as_mut(), table, "*") {
                        Ok(_) => {
                            return Err(Error::invalid(format!("the table {table} exists already"))
                                .hint("pass --replace to drop the shop's tables"));
                        }
                        Err(error) if error.kind == Kind::Refused => {}
                        Err(error) => return Err(error),
                    }
                }
            }
        }
        Ok(())
    }
}

fn insert(database: &mut dyn Database, table: &str, rows: &[Row]) -> Result<()> {
    let target =
        Target { table: table.into(), columns: connect::columns_of(database, table, "*")?, conflict: Conflict::Fail };
    let column =
        |index: usize| Arc::new(rows.iter().map(|row| row[index].as_deref()).collect::<StringArray>()) as ArrayRef;
    let batch = batch_of((0..target.columns.len()).map(column).collect(), rows.len())?;
    let cells = Cells::of(&batch, &target.columns, false, &mut Vec::new())?;
    let refused =
        Inserter::new(&target, database.dialect())?.insert(database, &cells, &Vec::from_iter(0..rows.len()))?;
    progress::add_rows(rows.len());
    refused.into_iter().next().map_or(Ok(()), |(_, error)| Err(error.at(table)))
}
