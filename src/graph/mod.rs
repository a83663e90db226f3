//! Which tables are made from which.

mod order;

use std::collections::{BTreeMap, BTreeSet};

pub use order::{Footprint, Order};

use crate::hiveql::{Action, Planned};
use crate::model::TableName;

#[derive(Clone, Copy)]
pub enum Direction {
    Upstream,
    Downstream,
}

#[derive(Default)]
pub struct Graph {
    pub tables: BTreeSet<TableName>,
    /// From source to target, with the `file:line` of the first statement that says so.
    pub edges: BTreeMap<(TableName, TableName), String>,
}

impl Graph {
    pub fn add(&mut self, statement: &Planned) {
        self.tables.extend(statement.needs.tables.iter().cloned());
        if let Action::Insert(insert) = &statement.action {
            self.tables.insert(insert.table.name.clone());
            for source in &statement.needs.tables {
                self.edges
                    .entry((source.clone(), insert.table.name.clone()))
                    .or_insert_with(|| statement.place.clone());
            }
        }
    }

    /// The tables at most `depth` edges from `start`, without `start` itself.
    pub fn reach(&self, start: &TableName, direction: Direction, depth: usize) -> BTreeSet<TableName> {
        let mut neighbours = BTreeMap::<&TableName, Vec<&TableName>>::new();
        for (source, target) in self.edges.keys() {
            let (from, to) = match direction {
                Direction::Upstream => (target, source),
                Direction::Downstream => (source, target),
            };
            neighbours.entry(from).or_default().push(to);
        }
        let (mut seen, mut frontier) = (BTreeSet::from([start]), vec![start]);
        for _ in 0..depth.min(self.tables.len()) {
            frontier = frontier
                .iter()
                .filter_map(|table| neighbours.get(table))
                .flatten()
                .copied()
                .filter(|next| seen.insert(next))
                .collect();
        }
        seen.into_iter().filter(|table| *table != start).cloned().collect()
    }
}
