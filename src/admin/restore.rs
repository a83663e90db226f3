//! `dwtasks restore`: brings back the files that a load or an INSERT OVERWRITE replaced.

use std::path::PathBuf;
use std::sync::Mutex;

use clap::Args;
use serde_json::json;

use super::Figures;
use crate::datax::{Resolved, Surroundings, Writer};
use crate::error::{Error, Result};
use crate::hiveql::Definitions;
use crate::lake::store::FileSystem;
use crate::lake::{Place, Replaced};
use crate::os::files;
use crate::project::{BusinessDate, Project, Variables};
use crate::task::Context;
use crate::warehouse::{LakeCatalog, Table, find_files};

#[derive(Args)]
pub struct Restore {
    /// A DataX job, a warehouse table, or a folder
    target: String,

    /// The business date of the job or of the table's partition
    #[arg(long, value_name = "D")]
    date: Option<BusinessDate>,

    /// A value for ${NAME} in the job
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = Variables::parse_pair)]
    params: Vec<(String, String)>,

    /// Only show what can be restored
    #[arg(long)]
    list: bool,

    /// Which of them, counting from the one that was replaced last
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    back: u16,
}

impl Restore {
    fn place(&self, project: &Project) -> Result<Place> {
        let path = project.locate(self.target.as_ref());
        if let Some((_, rest)) = self.target.split_once("://") {
            let system = FileSystem::new(&self.target, Default::default(), project.ingest.stall_timeout)?;
            Place::open(
                &system,
                &PathBuf::from(&rest[rest.find('/').unwrap_or(rest.len())..]).components().collect::<PathBuf>(),
            )
        } else if path.is_file() {
            let template = files::read_text(&path)?;
            find_files(project, &template, false)?;
            let surroundings = Surroundings {
                variables: &project.variables(self.date).with(&self.params),
                project,
                name: &self.target,
            };
            match &Resolved::of(&template, surroundings)?.plan(surroundings)?[0].writer {
                Writer::Files(writer) => Place::open(&writer.system, &writer.folder),
                _ => Err(Error::invalid("only files are kept when they are replaced, and this job writes none")),
            }
        } else if path.is_dir() || self.target.contains('/') {
            Place::open(&FileSystem::local(), &fs_err::canonicalize(path)?)
        } else {
            let catalog = LakeCatalog::of_warehouse(project)?;
            let table = catalog.table(&self.target.parse()?)?;
            let spec = self.date.map_or(Ok(Vec::new()), |date| Table::from(&table).partition_for(project, date))?;
            if spec.len() != table.partition_columns.len() {
                return Err(Error::invalid(format!("that is not one partition of {}", table.name))
                    .hint("pass --date, or name the partition's folder"));
            }
            Place::open(
                &FileSystem::local(),
                &catalog.lake.partition(&table, spec.into_iter().map(|(_, value)| Some(value)).collect()).folder,
            )
        }
    }

    pub fn run(&self, Context { project, state, .. }: &Context, report: &Mutex<Figures>) -> Result<()> {
        let place = self.place(project)?;
        let kept = place.replaced()?;
        let clock =
            |time: jiff::Timestamp| time.to_zoned_datetime(project.zone()).strftime("%Y-%m-%d %H:%M:%S").to_string();
        let described = |Replaced { at, until, files, .. }: &Replaced| json!({ "replaced": clock(*at), "kept_until": clock(*until), "files": files.len(), "bytes": files.iter().map(|file| file.bytes).sum::<u64>() });
        Figures::set(report, "folder", place.shown());
        if self.list {
            Figures::set(report, "versions", kept.iter().map(described).collect::<Vec<_>>());
            return Ok(());
        }
        let chosen = kept.get(usize::from(self.back) - 1).ok_or_else(|| {
            Error::refused(format!("{} has {} replaced versions", place.shown(), kept.len()))
                .hint("they are kept for `ingest: { keep_replaced }`")
        })?;
        chosen.restore(project.ingest.keep_replaced, state)?;
        Figures::set(report, "restored", described(chosen));
        Ok(())
    }
}
