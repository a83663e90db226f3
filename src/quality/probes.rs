//! Getting the figures that rules ask for: in one statement for each server, with none lost to another's mistake.

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};

use super::site::Site;
use crate::connect::Row;
use crate::error::{Error, Kind, Result};
use crate::model::ColumnType;

/// PostgreSQL's lists end at 1,664, and MySQL's at 4,096.
const MOST_FIGURES: usize = 1000;

/// `SELECT figures from`, which gives one row.
#[derive(Clone)]
pub struct Probe {
    pub site: Rc<Site>,
    pub from: String,
    pub figures: Vec<String>,
}

/// Probes that one query answers. Those of the same rows share a scan.
pub struct Statement<'a> {
    pub site: &'a Site,
    /// Each with its place among all.
    probes: Vec<(usize, &'a Probe)>,
}

/// The embedded engine has no round trips to save, and passes over one table fastest by itself.
pub fn statements<'a>(probes: &[&'a Probe]) -> Vec<Statement<'a>> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for (place, probe) in probes.iter().copied().enumerate() {
        groups
            .entry((Rc::as_ptr(&probe.site), probe.site.lake().map(|_| &probe.from)))
            .or_default()
            .push((place, probe));
    }
    let mut statements: Vec<Statement> = Vec::new();
    for group in groups.into_values() {
        let mut room = 0;
        for member in group {
            match statements.last_mut().filter(|_| room >= member.1.figures.len()) {
                Some(statement) => statement.probes.push(member),
                None => {
                    (room, ()) =
                        (MOST_FIGURES, statements.push(Statement { site: &member.1.site, probes: vec![member] }))
                }
            }
            room = room.saturating_sub(member.1.figures.len());
        }
    }
    statements
}

impl Statement<'_> {
    fn scans(&self) -> IndexMap<&str, IndexSet<&str>> {
        let mut scans = IndexMap::<_, IndexSet<_>>::new();
        for (_, probe) in &self.probes {
            scans.entry(probe.from.as_str()).or_default().extend(probe.figures.iter().map(String::as_str));
        }
        scans
    }

    /// Several scans each give a row of text that starts with their number.
    pub fn sql(&self) -> String {
        let scans = self.scans();
        let width = scans.values().map(IndexSet::len).max().unwrap_or(0);
        let select = |(number, (from, figures)): (usize, (&&str, &IndexSet<&str>))| {
            let cell = |at: usize| match (figures.get_index(at).unwrap_or(&"NULL"), scans.len()) {
                (figure, 1) => format!("{figure} AS f{at}"),
                (figure, _) => format!("{} AS f{at}", self.site.dialect.cast(figure, ColumnType::String)),
            };
            let cells: Vec<_> = (scans.len() > 1)
                .then(|| format!("{number} AS part"))
                .into_iter()
                .chain((0..width).map(cell))
                .collect();
            format!("SELECT\n  {}\n{from}", cells.join(",\n  "))
        };
        scans.iter().enumerate().map(select).collect::<Vec<_>>().join("\nUNION ALL\n")
    }

    fn run(&self) -> Result<Vec<Row>> {
        let (scans, mut rows) = (self.scans(), self.site.rows(&self.sql())?);
        if rows.len() != scans.len() {
            return Err(Error::invalid("its SQL is not an aggregate of all the rows"));
        }
        let numbered = usize::from(scans.len() > 1);
        rows.sort_by_key(|row| row.integer(0).ok());
        let row = |(_, probe): &(usize, &Probe)| {
            let (scan, _, figures) = scans.get_full(probe.from.as_str())?;
            let cell = |figure: &String| rows[scan].0.get(numbered + figures.get_index_of(figure.as_str())?).cloned();
            probe.figures.iter().map(cell).collect::<Option<_>>().map(Row)
        };
        self.probes
            .iter()
            .map(row)
            .collect::<Option<_>>()
            .ok_or_else(|| Error::invalid("its SQL is not one expression"))
    }

    /// A statement that fails is halved until the probes at fault stand alone.
    fn answer(&self, answers: &mut [Option<Result<Row>>], is_first_needed: bool) {
        let hopeless = answers[0].as_ref().filter(|_| is_first_needed).and_then(|first| first.clone().err());
        match hopeless.clone().map_or_else(|| self.run(), Err) {
            Ok(rows) => self.probes.iter().zip(rows).for_each(|((place, _), row)| answers[*place] = Some(Ok(row))),
            Err(error) if self.probes.len() == 1 || error.kind == Kind::Unavailable || hopeless.is_some() => {
                self.probes.iter().for_each(|(place, _)| answers[*place] = Some(Err(error.clone())));
            }
            Err(_) => {
                for half in self.probes.chunks(self.probes.len().div_ceil(2)) {
                    Statement { site: self.site, probes: half.to_vec() }.answer(answers, is_first_needed);
                }
            }
        }
    }
}

/// With `is_first_needed`, the others are not tried if the first fails.
pub fn answer(probes: &[&Probe], is_first_needed: bool) -> Vec<Result<Row>> {
    let mut answers = vec![None; probes.len()];
    statements(probes).iter().for_each(|statement| statement.answer(&mut answers, is_first_needed));
    answers.into_iter().flatten().collect()
}
