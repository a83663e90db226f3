//! `ingest-layer datax`: datax.py's arguments, closing statistics and exit status.

use std::sync::Mutex;
use std::time::Duration;

use clap::Args;
use jiff::Timestamp;

use super::load::{self, Choices, Rerun};
use super::plan::{Load, Work};
use super::report::{Ingested, StepReport};
use crate::connect::tls;
use crate::error::{Error, Kind, Result};
use crate::os::{files, lock};
use crate::task::{Context, say};

#[derive(Args)]
#[command(args_override_self = true)]
pub struct DataxForm {
    /// The job file, or its URL
    #[arg(value_name = "JOB")]
    words: Vec<String>,

    /// Variables, as "-Dname=value -Dother='a b'"
    #[arg(short, long, allow_hyphen_values = true, default_value = "", hide_default_value = true)]
    params: String,

    /// Only its -Dname=value entries have an effect
    #[arg(short, long, allow_hyphen_values = true, default_value = "", hide_default_value = true)]
    jvm: String,

    /// Load by position although the source's columns have drifted
    #[arg(long)]
    force: bool,

    /// With --writer, print a job to start from
    #[arg(short, long, requires = "writer")]
    reader: Option<String>,

    #[arg(short, long, requires = "reader", hide = true)]
    writer: Option<String>,

    #[arg(long, hide = true)]
    loglevel: Option<String>,

    #[arg(long, hide = true, allow_hyphen_values = true)]
    jobid: Option<String>,

    #[arg(short, long, hide = true, value_parser = ["standalone"])]
    mode: Option<String>,

    #[arg(short, long, hide = true)]
    debug: bool,
}

/// DataX has a shell split the value a second time. We split it alike, run nothing, and take a stray word for the
/// rest of the value before it, as in `-Dlast=2021-1-1 00:00:00`.
fn definitions(text: &str) -> Vec<(String, String)> {
    let words = shlex::split(&text.replace(" #", " \\#"))
        .unwrap_or_else(|| text.split_whitespace().map(str::to_owned).collect());
    let mut pairs: Vec<(String, String)> = Vec::new();
    for word in words {
        match (word.strip_prefix("-D").and_then(|pair| pair.split_once('=')), pairs.last_mut()) {
            (Some((name, value)), _) => pairs.push((name.to_owned(), value.to_owned())),
            (None, Some((_, value))) if !word.starts_with("-X") => *value += &format!(" {word}"),
            (None, _) => {}
        }
    }
    pairs
}

impl DataxForm {
    /// The job, and the other words: the outer shell splits a value of -p whose quotes DolphinScheduler has not escaped.
    fn job_and_strays(&self) -> Option<(&str, String)> {
        let is_job =
            |word: &String| word.ends_with(".json") || word.starts_with("http") || std::path::Path::new(word).is_file();
        let at = self.words.iter().rposition(is_job).or(self.words.len().checked_sub(1))?;
        let strays = [&self.words[..at], &self.words[at + 1..]].concat();
        (strays.is_empty() || !self.params.is_empty() && !strays.iter().any(is_job))
            .then(|| (self.words[at].as_str(), strays.join(" ")))
    }

    pub fn params(&self) -> Vec<(String, String)> {
        definitions(&format!("{} {}", self.params, self.job_and_strays().map(|(_, strays)| strays).unwrap_or_default()))
    }

    pub fn exit_code(&self, failure: Kind) -> i32 {
        match failure {
            Kind::Interrupted(_) => 143,
            _ if self.job_and_strays().is_none() && self.reader.is_none() => 255,
            _ => 1,
        }
    }

    pub fn run(&self, context: &Context, report: &Mutex<Ingested>) -> Result<()> {
        if let (Some(reader), Some(writer)) = (&self.reader, &self.writer) {
            return super::template::job(reader, writer).map(|job| say(&job));
        }
        self.load(context, report).inspect_err(|error| {
            // Wrapper scripts look for this heading.
            say(&format!(
                "经DataX智能分析,该任务最可能的错误原因是:\nCode:[{}], Description:[{error}].",
                error.kind.status()
            ));
        })
    }

    fn load(&self, context: &Context, report: &Mutex<Ingested>) -> Result<()> {
        let (started, project) = (Timestamp::now(), &context.project);
        let (job, _) = self.job_and_strays().ok_or_else(|| Error::invalid("give exactly one job"))?;
        let (name, template) = match url::Url::parse(job).ok().filter(|url| url.scheme().starts_with("http")) {
            Some(url) => (url.path().to_owned(), download(&url)?),
            None => (job.to_owned(), files::read_text(&project.locate(job.as_ref()))?),
        };
        crate::warehouse::find_files(project, &template, false)?;
        let variables = project.variables(None).with(definitions(&self.jvm).iter().chain(&self.params()));
        let load = Load::of_text(project, name, &template, &variables, false)?;
        load::run(
            &load,
            Choices {
                rerun: Some(Rerun::AddAndWarn),
                force: self.force,
                run_key: context.run_key.as_deref(),
                backfill_start: None,
                is_disturbed: false,
            },
            context,
            report,
        )?;
        let has_transformers = matches!(&load.work, Work::Ours(jobs) if !jobs[0].transformers.is_empty());
        let steps = lock(report).steps.clone();
        let total = |figure: fn(&StepReport) -> u64| steps.iter().map(figure).sum::<u64>();
        let (read, rejected, filtered, bytes) = (
            total(|step| step.rows_read),
            total(|step| step.rows_rejected),
            total(|step| step.rows_filtered),
            total(|step| step.bytes_read),
        );
        let seconds = (total(|step| step.duration_ms) as f64 / 1000.0).max(0.001);
        let clock =
            |time: Timestamp| time.to_zoned_datetime(project.datax_zone()).strftime("%Y-%m-%d %H:%M:%S").to_string();
        let (flow, rate) = (size(bytes as f64 / seconds), read as f64 / seconds);
        // Wrapper scripts parse these lines.
        say(&format!(
            "Total {read} records, {bytes} bytes | Speed {flow}/s, {rate:.0} records/s | Error {rejected} records, 0 bytes | Percentage 100.00%"
        ));
        let statistics = [
            ("任务启动时刻", clock(started)),
            ("任务结束时刻", clock(Timestamp::now())),
            ("任务总计耗时", format!("{seconds:.0}s")),
            ("任务平均流量", format!("{flow}/s")),
            ("记录写入速度", format!("{rate:.0}rec/s")),
            ("读出记录总数", read.to_string()),
            ("读写失败总数", rejected.to_string()),
            (
                "Transformer成功记录总数",
                read.saturating_sub(filtered + total(|step| step.rows_untransformed)).to_string(),
            ),
            ("Transformer失败记录总数", total(|step| step.rows_untransformed).to_string()),
            ("Transformer过滤记录总数", filtered.to_string()),
        ];
        statistics
            .iter()
            .take(if has_transformers { 10 } else { 7 })
            .for_each(|(label, value)| say(&format!("{label:<26}: {value:>19}")));
        Ok(())
    }
}

fn download(url: &url::Url) -> Result<String> {
    let mut response = tls::http_agent(Duration::from_secs(60))
        .get(url.as_str())
        .call()
        .map_err(|cause| tls::no_answer(url, cause))?;
    match response.status() {
        status if status.is_success() => {
            response.body_mut().read_to_string().map_err(|cause| tls::no_answer(url, cause))
        }
        status => Err(Error::refused(format!("the job's URL answered HTTP {status}"))),
    }
}

fn size(bytes: f64) -> String {
    let units = [("GB", 30), ("MB", 20), ("KB", 10)].map(|(name, shift)| (name, bytes / f64::from(1u32 << shift)));
    units
        .iter()
        .find(|(_, amount)| *amount >= 1.0)
        .map_or(format!("{bytes:.0}B"), |(name, amount)| format!("{amount:.2}{name}"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn a_quoted_value_arrives_unchanged_and_a_stray_word_joins_its_value(value in "[a-z中$(){}\":;-]{0,9}( [a-z]{1,3})?", time in "[0-9:]{1,8}") {
            let pairs = super::definitions(&format!(" -Da='{value}' -Db.c=2021-1-1 {time}"));
            prop_assert_eq!(pairs, [("a".into(), value), ("b.c".into(), format!("2021-1-1 {time}"))]);
        }
    }
}
