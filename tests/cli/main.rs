//! The executables, run as users run them. One binary holds them all, since each further one would be linked again.

mod support;

mod admin;
mod alerts;
mod contract;
mod databases;
mod files;
mod hive;
mod labels;
mod layout;
mod lineage;
mod project;
mod publishing;
mod quality;
mod sensors;
mod sql;
mod state;
