//! Hive SQL: split, parse, bind. Splitting and outlining serve every engine.
//!
//! A query is bound to a tree of our own, with names resolved, Hive's types and every cast explicit. Only what is
//! known to give Hive 3.1's answer gets through; tests/hive holds the evidence.

mod bind;
mod clearing;
mod ddl;
mod dialect;
pub mod java_regex;
mod lex;
mod outline;
mod parse;
mod planner;
mod source;
mod split;
pub mod tree;
mod words;
mod wrap;

pub use clearing::Cleared;
pub use outline::{Effect, Outline, Outliner};
pub use planner::{Action, Definitions, Insert, Nothing, Planned, Planner, Script, Show};
pub use source::{Source, SourceReader};
pub use split::split;
pub use wrap::{Wrappable, tidied};
