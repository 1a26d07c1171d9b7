//! Findings about rate, errors and contention.

use super::{FindingKind, Inquiry, above};
use crate::model::{Cause, Figure};
use crate::profile::{Op, Routing};
use crate::results::Limit;

impl Inquiry<'_> {
    pub(super) fn about_the_load(&mut self) {
        self.rate();
        self.errors();
        self.contention();
        for (entry, figures) in self.record.entries.iter().zip(self.summary.operations.values()) {
            if let Some(share) = above(50.0, figures.figure(Figure::EmptyReads), figures.ok) {
                let writer = if entry.op == Op::SerialRead { Op::CasUpdate } else { Op::Write };
                self.note(
                    FindingKind::EmptyReads,
                    format!(
                        "{share:.0}% of the reads of `{}` found no row, which costs less than finding one.",
                        entry.name
                    ),
                    format!("Give the mix a `{writer}` with fewer keys or a longer warm-up, so that the rows exist."),
                );
            }
        }
    }

    fn rate(&mut self) {
        let (summary, loader) = (self.summary, &self.summary.loader);
        let more_loader = "Raise --threads if cores are idle, or run from a machine with less to do.";
        for pace in &summary.load {
            let (Some(target), Some(limit)) = (pace.target_rate, pace.limit) else { continue };
            let (why, next_step) = match limit {
                Limit::Loader => ("The loader was the limit.".to_owned(), more_loader),
                Limit::Concurrency => (
                    format!("The cap of {} in flight was the limit.", pace.concurrency),
                    "Raise the concurrency. If only latency rises with it, the cluster is full.",
                ),
                Limit::Cluster => {
                    ("The cluster was the limit.".to_owned(), "Lower the rate, or spread it over more keys or nodes.")
                }
            };
            let of =
                if summary.load.len() > 1 { format!(" for {}", pace.operations.join(", ")) } else { String::new() };
            let text = format!(
                "The rate was not reached{of}: {:.1} of {target:.1} operations a second. {why}",
                pace.achieved_rate
            );
            self.note(FindingKind::RateNotReached, text, next_step);
        }
        let lag = loader
            .lag_ms
            .p99
            .filter(|lag| *lag > 5.0 && summary.total.response_ms.p99.is_some_and(|p99| *lag > 0.2 * p99));
        if summary.load.iter().any(|pace| pace.limit == Some(Limit::Loader)) {
        } else if loader.is_busy() {
            let text = format!(
                "A load thread was {:.0}% busy, so these figures partly measure the loader.",
                100.0 * loader.busiest_thread
            );
            self.note(FindingKind::LoaderBusy, text, more_loader);
        } else if let Some(lag) = lag {
            let text =
                format!("The loader began operations late, by {lag:.1} ms at p99, and response time includes that.");
            self.note(FindingKind::LoaderBusy, text, more_loader);
        }
    }

    fn errors(&mut self) {
        let total = &self.summary.total;
        let Some(share) = above(0.5, total.failed + total.unknown, total.count) else { return };
        let Some((&cause, count)) = total.errors.iter().max_by_key(|(_, count)| **count) else { return };
        let next_step = match cause {
            Cause::Unavailable | Cause::NoConnection | Cause::ConnectionLost => {
                "See which nodes were down, and whether the rest can meet the level."
            }
            Cause::ClientTimeout | Cause::CutOff => {
                "Look for a frozen or overloaded node, or raise `timeout` and `load.drain`."
            }
            Cause::Unauthorized => "Grant the role SELECT and MODIFY on the keyspace.",
            Cause::PaxosTimeout => {
                "Lower the contention or the load, or let `on_unknown: resolve` find out what happened."
            }
            // It has a finding of its own.
            Cause::BatchTooLarge => return,
            Cause::Refused => "Change the profile to what the server accepts.",
            _ => "Lower the load, and read the nodes' logs.",
        };
        let message = self.totals.all.messages.get(&cause).map(|message| format!(": {message}")).unwrap_or_default();
        let message = message.trim_end_matches('.');
        let text = format!(
            "{share:.1}% of operations ended failed or unknown. The commonest error was {cause}, {count} times{message}."
        );
        self.note(FindingKind::Errors, text, next_step);
    }

    fn contention(&mut self) {
        let (total, cas) = (&self.summary.total, &self.summary.cas);
        if let Some(share) = above(1.0, total.gave_up, total.count) {
            self.note(
                FindingKind::GaveUp,
                format!("{share:.1}% of operations gave up after their last attempt."),
                "Spread the writers over more keys, or raise `retry.attempts` and `retry.backoff`.",
            );
        }
        let raced = cas.timeouts_by_kind.get(&Cause::PaxosTimeout).copied().unwrap_or(0);
        if let Some(share) = above(1.0, raced, cas.attempts) {
            let scattered =
                self.record.entries.iter().any(|entry| entry.conditional && entry.routing != Routing::Primary);
            self.note(
                FindingKind::Timeouts,
                format!(
                    "{share:.1}% of conditional attempts timed out in Paxos. Of all {} unknown attempts, {} had applied.",
                    cas.unknown, cas.resolved_applied
                ),
                if scattered && self.record.cluster.nodes.len() > 1 {
                    "Never resend these blindly. Try `--set routing=primary`: with one coordinator a key, fewer ballots collide."
                } else {
                    "Never resend these blindly. Fewer writers on each key will time out less."
                },
            );
        }
        if let Some(share) = above(25.0, total.retries, cas.attempts) {
            self.note(
                FindingKind::Contention,
                format!("{share:.0}% of conditional attempts were contention retries, and each costs a Paxos round."),
                "Spread the writers over more keys, or lower the concurrency: on a hot key, more writers get less done.",
            );
        }
    }
}
