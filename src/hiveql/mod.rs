//! Hive SQL: split, parse, bind.
//!
//! A query is bound to a tree of our own, with names resolved, Hive's types and every cast explicit. Only what is
//! known to give Hive 3.1's answer gets through; tests/hive holds the evidence.

mod bind;
mod ddl;
mod dialect;
pub mod java_regex;
mod parse;
mod planner;
mod split;
pub mod tree;

pub use planner::{Action, Definitions, Insert, Nothing, Planned, Planner, Script, Show};
