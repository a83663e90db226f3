//! `ingest-layer datax`: datax.py's arguments, closing statistics and exit status.

use std::path::PathBuf;
use std::sync::Mutex;

use clap::Args;
use jiff::Timestamp;

use super::load;
use super::plan::Load;
use super::report::Ingested;
use crate::error::{Error, Kind, Result};
use crate::os::lock;
use crate::task::{Context, say};

#[derive(Args)]
#[command(args_override_self = true)]
pub struct DataxForm {
    /// The job file
    job: PathBuf,

    /// Variables, as "-Dname=value -Dother='a b'"
    #[arg(short, long, allow_hyphen_values = true, default_value = "", hide_default_value = true, value_parser = Definitions::parse)]
    params: Definitions,

    /// Only its -Dname=value entries have an effect
    #[arg(short, long, allow_hyphen_values = true, default_value = "", hide_default_value = true, value_parser = Definitions::parse)]
    jvm: Definitions,

    #[arg(long, hide = true)]
    loglevel: Option<String>,

    #[arg(long, hide = true, allow_hyphen_values = true)]
    jobid: Option<String>,

    #[arg(short, long, hide = true, value_parser = ["standalone"])]
    mode: Option<String>,
}

#[derive(Clone)]
struct Definitions(Vec<(String, String)>);

impl Definitions {
    /// DataX has a shell split the value a second time. We split it alike, and run nothing.
    fn parse(text: &str) -> Result<Definitions> {
        let words = shlex::split(text).ok_or_else(|| Error::invalid("a quote is never closed"))?;
        let definition = |word: &String| {
            word.strip_prefix("-D")?.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()))
        };
        match words.iter().position(|word| !word.starts_with('-')) {
            Some(index) => Err(Error::invalid(format!("word {} does not start with -D", index + 1))
                .hint("quote a value that holds spaces: -Dname='a b'")),
            None => Ok(Definitions(words.iter().filter_map(definition).collect())),
        }
    }
}

pub fn exit_code(failure: Kind) -> i32 {
    if matches!(failure, Kind::Interrupted(_)) { 143 } else { 1 }
}

impl DataxForm {
    pub fn params(&self) -> &[(String, String)] {
        &self.params.0
    }

    pub fn run(&self, context: &Context, report: &Mutex<Ingested>) -> Result<()> {
        let started = Timestamp::now();
        let variables = context.project.variables(None).with(self.jvm.0.iter().chain(self.params()));
        load::run(&Load::plan(&context.project, &self.job, &variables)?, None, context, report)?;
        let step = lock(report).steps[0].clone();
        let seconds = (step.duration_ms as f64 / 1000.0).max(0.001);
        let clock = |time: Timestamp| {
            time.to_zoned_datetime(context.project.datax_zone()).strftime("%Y-%m-%d %H:%M:%S").to_string()
        };
        // Wrapper scripts parse these lines.
        let statistics = [
            ("任务启动时刻", clock(started)),
            ("任务结束时刻", clock(Timestamp::now())),
            ("任务总计耗时", format!("{seconds:.0}s")),
            ("任务平均流量", format!("{}/s", size(step.bytes_read as f64 / seconds))),
            ("记录写入速度", format!("{:.0}rec/s", step.rows_written as f64 / seconds)),
            ("读出记录总数", step.rows_read.to_string()),
            ("读写失败总数", step.rows_rejected.to_string()),
        ];
        statistics.iter().for_each(|(label, value)| say(&format!("{label:<26}: {value:>19}")));
        Ok(())
    }
}

fn size(bytes: f64) -> String {
    let units = [("GB", 30), ("MB", 20), ("KB", 10)].map(|(name, shift)| (name, bytes / f64::from(1u32 << shift)));
    units
        .iter()
        .find(|(_, amount)| *amount >= 1.0)
        .map_or(format!("{bytes:.0}B"), |(name, amount)| format!("{amount:.2}{name}"))
}
