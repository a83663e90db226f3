//! Runs a task on a thread of its own, so that this one can always end the process properly.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use super::alerting::Ending;
use super::command::CommandLine;
use super::flags::{self, Flags, OutputFormat};
use super::outcome::Outcome;
use super::{Context, Report, Role, Task, log, progress, values};
use crate::error::{Error, Kind, Result};
use crate::model::RunId;
use crate::os::{STACK_BYTES, digest, interrupt, lock, watchdog};
use crate::project::Project;
use crate::runs::{self, Start};
use crate::scheduler::Identity;
use crate::state::State;

/// Airflow follows SIGTERM with SIGKILL after as little as five seconds.
const STOP_PATIENCE: Duration = Duration::from_secs(3);

static FIRST_PANIC: OnceLock<String> = OnceLock::new();

struct Run<T: Task> {
    name: String,
    /// An error where the arguments do not parse. Such a run fails, and is recorded and alerted like any other.
    task: Result<T>,
    arguments: String,
    command: CommandLine,
    flags: Flags,
    identity: Identity,
    id: RunId,
    started: Instant,
    report: Mutex<T::Report>,
    context: OnceLock<Context>,
    /// Set once the start is recorded.
    tries: OnceLock<u32>,
}

pub fn main<T: Task>() -> ! {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    T::respell(&mut arguments);
    let run = Arc::new(Run::<T>::from_arguments(&arguments));
    log::start();
    std::panic::set_hook(Box::new(|panic| drop(FIRST_PANIC.set(panic.to_string()))));
    let ending = run.supervise();
    progress::clear();
    std::process::exit(run.conclude(ending.err()))
}

impl<T: Task> Run<T> {
    fn from_arguments(arguments: &[OsString]) -> Self {
        let (name, started) = (T::command().get_name().to_owned(), Instant::now());
        let (task, flags) = match flags::parse::<T>(arguments) {
            Ok((task, flags)) => (Ok(task), flags),
            Err(help) if !help.use_stderr() => help.exit(),
            Err(error) => {
                if error.kind() == clap::error::ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
                    let _ = error.print();
                }
                (Err(flags::usage_error(&error, &name)), Flags::salvage(arguments))
            }
        };
        Run {
            identity: Identity::find(
                flags.run_key.as_deref(),
                task.as_ref().ok().and_then(T::workflow_instance).as_deref(),
            ),
            arguments: format!("{:?}", &arguments[1..]),
            command: CommandLine::new(&name, &arguments[1..]),
            id: RunId::fresh(),
            report: Mutex::default(),
            context: OnceLock::new(),
            tries: OnceLock::new(),
            name,
            task,
            flags,
            started,
        }
    }

    fn role(&self) -> Role {
        match &self.task {
            Ok(task) => task.role(),
            // A slip at the keyboard wakes nobody.
            Err(_) if std::io::stderr().is_terminal() => Role::Offline,
            Err(_) => T::USUAL_ROLE,
        }
    }

    /// Without a key, tries cannot be counted, so each may be the last.
    fn try_number(&self) -> Option<u32> {
        self.identity.try_number.or(self.identity.key.as_ref().and(self.tries.get().copied()))
    }

    /// Waits for the work, a signal or the timeout, whichever is first.
    fn supervise(self: &Arc<Self>) -> Result<()> {
        let (ended, endings) = crossbeam_channel::unbounded();
        let (mut signals, signalled) = (Signals::new([SIGINT, SIGQUIT, SIGTERM])?, ended.clone());
        std::thread::spawn(move || {
            for signal in &mut signals {
                let name = signal_hook::low_level::signal_name(signal).unwrap_or("a signal");
                let _ = signalled.send(Err(Error::new(Kind::Interrupted(signal), format!("stopped by {name}"))));
            }
        });
        let run = Arc::clone(self);
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            let done = catch_unwind(AssertUnwindSafe(|| run.work()));
            let _ = ended
                .send(done.unwrap_or_else(|_| Err(Error::bug(FIRST_PANIC.get().map_or("panicked", String::as_str)))));
        })?;
        let mut ticks = 0;
        let ending = loop {
            let left =
                self.flags.timeout.map_or(Duration::MAX, |timeout| timeout.saturating_sub(self.started.elapsed()));
            match endings.recv_timeout(left.min(progress::TICK)) {
                Ok(ending) => break ending,
                Err(_) if left <= progress::TICK => {
                    let message = format!("timed out after {} s", self.started.elapsed().as_secs());
                    break Err(Error::unavailable(message).hint("try again, or raise --timeout"));
                }
                Err(_) if let Some(error) = watchdog::overdue() => break Err(error),
                Err(_) => ticks += 1,
            }
            progress::show(ticks, self.started.elapsed());
        };
        ending.inspect_err(|_| interrupt::stop(STOP_PATIENCE))
    }

    fn work(&self) -> Result<()> {
        let task = self.task.as_ref().map_err(Error::clone);
        let project = Project::find(self.flags.project.as_deref(), self.flags.warehouse.as_deref());
        let project = project.map_err(|error| task.clone().err().unwrap_or(error))?;
        let context = self.context.get_or_init(|| Context {
            state: State::new(project.state.clone()),
            project,
            run: self.id.clone(),
            run_key: self.identity.key.clone(),
            try_number: self.identity.try_number,
            output: self.flags.output(),
            has_report_file: self.flags.report.is_some(),
        });
        if self.role() != Role::Offline {
            self.record_start(context).unwrap_or_else(|error| tracing::warn!("this run is not recorded: {error}"));
        }
        // The forms that stand in for other tools keep to those tools' output.
        if let Some(key) = self.identity.key.as_ref().filter(|_| task.as_ref().is_ok_and(|task| task.prints_result())) {
            let most = self.flags.max_tries.map(|most| format!(" of {most}")).unwrap_or_default();
            tracing::info!(
                "{key}{}",
                self.try_number().map(|number| format!(", try {number}{most}")).unwrap_or_default()
            );
        }
        interrupt::fault_point("started");
        task?.run(context, &self.report)
    }

    fn record_start(&self, Context { project, state, run_key, .. }: &Context) -> Result<()> {
        let date = self.task.as_ref().ok().and_then(T::date);
        // One key may be passed to every task of a workflow.
        let try_key = run_key.as_deref().map(|key| digest([key, &self.name, &self.arguments]));
        let (subject, command) = (&self.command.subject(date), &self.command.shown());
        let _ = self
            .tries
            .set(runs::start(state, Start { id: &self.id, task: &self.name, date, try_key, subject, command })?);
        run_key
            .iter()
            .zip(self.try_number())
            .try_for_each(|(key, number)| runs::note_try(state, &self.id, key, number))?;
        let (state, id, keep) = (state.clone(), self.id.clone(), project.keep_history);
        std::thread::spawn(move || {
            loop {
                std::thread::sleep(runs::BETWEEN_SIGNS_OF_LIFE);
                // Pruning falls to long runs, which do not notice it, and to `notify watch`.
                let _ = runs::show_life(&state, &id).and_then(|()| state.prune(keep));
            }
        });
        Ok(())
    }

    /// Alerts, records and prints. Returns the exit code.
    fn conclude(&self, error: Option<Error>) -> i32 {
        let task = self.task.as_ref().ok();
        let prints_result = task.is_none_or(T::prints_result);
        if let Some(error) = error.as_ref().filter(|_| !prints_result || self.flags.output() == OutputFormat::Json) {
            tracing::error!("{error}{}", error.hint.as_ref().map(|hint| format!("\nhint: {hint}")).unwrap_or_default());
        }
        let mut outcome = Outcome {
            task: self.name.clone(),
            run: self.id.clone(),
            run_key: self.identity.key.clone(),
            try_number: self.try_number(),
            date: task.and_then(T::date),
            duration_ms: self.started.elapsed().as_millis() as u64,
            exit_code: error
                .as_ref()
                .map_or(0, |error| task.map_or(error.kind.exit_code(), |task| task.exit_code(error.kind))),
            summary: lock(&self.report).summary(),
            alerts: Vec::new(),
            error,
        };
        if let Some(context) = self.context.get().filter(|_| self.role() == Role::Scheduled && !self.flags.no_alert)
            && !context.project.alerts.channels.is_empty()
        {
            let level = lock(&self.report).level();
            let warning = lock(&self.report).warning();
            let ending = Ending {
                level,
                warning,
                context,
                outcome: &outcome,
                command: &self.command,
                identity: &self.identity,
                tries: (outcome.try_number, self.flags.max_tries),
            };
            match ending.announce(|| outcome.report(serde_json::json!(*lock(&self.report)))) {
                Ok(deliveries) => outcome.alerts = deliveries,
                Err(error) => tracing::warn!("no alert was sent: {error}"),
            }
        }
        if let Some(path) = &self.flags.report
            && let Err(error) = outcome.write_report(path, T::Report::PAGE, serde_json::json!(*lock(&self.report)))
        {
            tracing::warn!("the report was not written: {error}");
        }
        if let Some(context) = self.context.get().filter(|_| self.tries.get().is_some())
            && let Err(error) =
                runs::finish(&context.state, &self.id, outcome.status(), outcome.exit_code, &outcome.line())
        {
            tracing::warn!("the end of this run is not recorded: {error}");
        }
        let markers = match &self.flags.set_values[..] {
            [] => String::new(),
            names => values::markers(names, &serde_json::from_str(&outcome.line()).unwrap_or_default()),
        };
        log::close(&match self.flags.output() {
            _ if !prints_result => markers.trim_end().to_owned(),
            OutputFormat::Json => markers + &outcome.line(),
            OutputFormat::Text => markers + &outcome.text(&lock(&self.report).text()),
        });
        if self.flags.exit_zero_on.contains(&outcome.exit_code) { 0 } else { outcome.exit_code }
    }
}
