//! Whether each server lets us in.

use std::collections::BTreeSet;

use super::Findings;
use crate::connect::{self, Purpose, tls};
use crate::datax::{Job, Writer};
use crate::error::{Error, Result};
use crate::project::{Address, Endpoint, Project};
use crate::state::Lease;
use crate::task::Context;
use crate::warehouse::{ServerCatalog, find_zone};

/// Tells whether the warehouse can be used.
pub fn connections(project: &Project, findings: &mut Findings) -> bool {
    let mut has_warehouse = false;
    for (name, endpoint) in &project.connections {
        let is_warehouse = project.warehouse_name().is_ok_and(|warehouse| warehouse == name);
        let outcome = match endpoint.address {
            Address::Lake(_) => Ok("the embedded engine".into()),
            _ if is_warehouse => warehouse(project, name),
            _ => log_in(endpoint),
        };
        has_warehouse |= is_warehouse && outcome.is_ok();
        findings.check(format!("connection {name}"), outcome);
    }
    has_warehouse
}

fn warehouse(project: &Project, name: &str) -> Result<String> {
    let engine = ServerCatalog::open(project, name)?.engine.name();
    find_zone(project)?;
    let zone = project.warehouse_zone.get().and_then(|zone| zone.iana_name());
    Ok(format!("{engine}{}", zone.map(|zone| format!(", in the zone {zone}")).unwrap_or_default()))
}

fn log_in(endpoint: &Endpoint) -> Result<String> {
    connect::open(endpoint, Purpose::Read).map(|_| String::new())
}

pub fn of_jobs(jobs: &[Job], findings: &mut Findings) {
    let mut seen = BTreeSet::new();
    for endpoint in jobs
        .iter()
        .flat_map(Job::endpoints)
        .filter(|endpoint| seen.insert(format!("{} {:?}", endpoint.address, endpoint.user)))
    {
        findings.check(&endpoint.address, log_in(endpoint));
    }
    let loaders =
        jobs.iter().flat_map(|job| if let Writer::StreamLoad(writer) = &job.writer { &writer.hosts[..] } else { &[] });
    for url in loaders.collect::<BTreeSet<_>>() {
        let answer = tls::http_agent(std::time::Duration::from_secs(15)).head(url.as_str()).call();
        findings.check(
            url,
            answer.map(|_| String::new()).map_err(|cause| tls::no_answer(url, cause).hint("check loadUrl")),
        );
    }
}

pub fn state(Context { project, state, .. }: &Context, findings: &mut Findings) {
    // Taking a lease shows that it can be written.
    let name = format!("doctor {}", crate::os::digest([crate::os::host_name()]));
    findings.check("state database", Lease::acquire(state, &name).map(|_| project.state.address.to_string()));
    if matches!(project.state.address, Address::Sqlite(_)) {
        let doubt = Error::invalid("SQLite covers one host: on another, a retry would see no locks or records");
        findings.doubt(
            "state database",
            doubt.hint("with several workers, set `state:` to a mysql:// or postgresql:// URL"),
        );
    }
}

pub fn channels(project: &Project, findings: &mut Findings) {
    if project.alerts.channels.is_empty() {
        findings.doubt(
            "alerts",
            Error::invalid("no channel is set, so a failure tells nobody").hint("add one under `alerts:`"),
        );
    }
    if let Err(error) = crate::alert::check_templates(project) {
        findings.check("alert templates", Err(error));
    }
    for (name, channel) in &project.alerts.channels {
        match channel.settings.secrets().into_iter().try_for_each(|secret| secret.reveal().map(drop)) {
            Ok(()) => {
                findings.check(format!("channel {name}"), Ok("its secrets are set; `notify test` sends to it".into()))
            }
            Err(error) => findings.doubt(format!("channel {name}"), error),
        }
    }
}
