//! One load thread, with its own runtime and session, from connecting to its last interval.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio::sync::oneshot;
use tokio::task::LocalSet;

use super::checking::{Feed, Resolutions};
use super::cpu::CpuMeter;
use crate::cluster::Contact;
use crate::engine::{self, Quota};
use crate::model::{Clock, Doubt, Interrupt, Key, Nanos, NodeFacts};
use crate::stats::{Interval, ServerInterval, TimedFault, Timetable, Unresolved};
use crate::workload::{Identity, Mix, Worker};

/// How often events go to the checker. An unknown that a rival saw waits about this long.
const TICK: Duration = Duration::from_millis(10);
const FINAL_SETTLING: Duration = Duration::from_secs(20);
/// For audit reads that are in flight when its time is up.
const AUDIT_GRACE: Duration = Duration::from_secs(10);
/// For the replay of the batch log too.
const BATCH_GRACE: Duration = Duration::from_secs(240);

/// What the other threads tell the one that conducts the run.
pub enum Report {
    Ready,
    Intervals { thread: usize, intervals: Vec<Interval> },
    Fault(TimedFault),
    Server(ServerInterval),
    Drained,
    Unresolved(Vec<Unresolved>),
    Ended { thread: usize, result: Result<()> },
}

pub struct Start {
    pub clock: Clock,
    pub feed: Feed,
    pub resolutions: Resolutions,
}

pub struct LoadThread {
    pub identity: Identity,
    pub mix: Arc<Mix>,
    pub contact: Contact,
    pub nodes: Vec<NodeFacts>,
    pub timetable: Timetable,
    pub quota: Option<Arc<Quota>>,
    pub interrupt: Interrupt,
    pub reports: mpsc::Sender<Report>,
}

/// The conductor's hold on a load thread. Dropping it ends the thread at its next wait.
pub struct Cues {
    pub start: oneshot::Sender<Start>,
    /// Its share of the keys to audit, once all threads have drained.
    pub close: oneshot::Sender<Vec<Key>>,
}

impl LoadThread {
    pub fn spawn(self) -> Result<Cues> {
        let ((start, started), (close, closing)) = (oneshot::channel(), oneshot::channel());
        let thread = usize::from(self.identity.thread);
        std::thread::Builder::new().name(format!("load-{thread}")).spawn(move || {
            let work = || LocalSet::new().block_on(&super::runtime()?, self.work(started, closing));
            let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
            let result = result.unwrap_or_else(|_| Err(anyhow!("a load thread crashed")));
            self.tell(Report::Ended { thread, result });
        })?;
        Ok(Cues { start, close })
    }

    /// Without a conductor, the process is ending anyway.
    fn tell(&self, report: Report) {
        let _ = self.reports.send(report);
    }

    async fn work(&self, started: oneshot::Receiver<Start>, closing: oneshot::Receiver<Vec<Key>>) -> Result<()> {
        let worker =
            Worker::connect(self.identity, self.mix.clone(), &self.contact, self.nodes.clone(), self.timetable.clone());
        let worker = Rc::new(worker.await?);
        self.tell(Report::Ready);
        let Start { clock, feed, mut resolutions } = started.await?;
        worker.start(clock);

        let cpu = RefCell::new(CpuMeter::of_thread());
        let ship = |last: bool| {
            let now = worker.now();
            let capacity = worker.events.borrow().len();
            feed.send(
                worker.events.replace(Vec::with_capacity(capacity + capacity / 4)),
                if last { Nanos::MAX } else { now },
            );
            feed.send_audit(worker.findings.take());
            let mut intervals = worker.recorder.borrow_mut().take(now, last);
            if let Some(first) = intervals.first_mut() {
                first.busiest_thread_ns = cpu.borrow_mut().lap();
                self.tell(Report::Intervals { thread: self.identity.thread.into(), intervals });
            }
        };
        let shipping = async {
            loop {
                tokio::time::sleep(TICK).await;
                ship(false);
            }
        };
        let resolving = async {
            while let Some((request, resolution)) = resolutions.recv().await {
                worker.resolve(request, resolution);
            }
            std::future::pending().await
        };
        tokio::select! {
            closed = self.load_and_close(&worker, &feed, closing) => closed?,
            never = worker.watch() => never,
            never = shipping => never,
            never = resolving => never,
        }
        while let Ok((request, resolution)) = resolutions.try_recv() {
            worker.resolve(request, resolution);
        }
        self.tell(Report::Unresolved(worker.accept_presumptions()));
        ship(true);
        Ok(())
    }

    async fn load_and_close(
        &self,
        worker: &Rc<Worker>,
        feed: &Feed,
        closing: oneshot::Receiver<Vec<Key>>,
    ) -> Result<()> {
        engine::drive(worker, self.quota.clone(), &self.interrupt).await?;
        self.tell(Report::Drained);
        let keys = closing.await?;
        self.bounded(FINAL_SETTLING, worker.settle_the_rest()).await;

        if let Some(check) = self.mix.plan.check {
            let keys = self.bounded(check.audit + AUDIT_GRACE, worker.audit(&keys, check.audit));
            let batches = self.bounded(2 * check.audit + BATCH_GRACE, worker.audit_contents(check.audit));
            if tokio::join!(keys, batches) != (Some(()), Some(())) {
                let doubt = if self.interrupt.is_urgent() { Doubt::NotAudited } else { Doubt::AuditFailed };
                worker.doubt(doubt);
            }
        }
        let now = worker.now();
        while !feed.has_passed(now) {
            tokio::time::sleep(TICK / 4).await;
        }
        Ok(())
    }

    /// `None` if time ran out, or the user will not wait.
    async fn bounded<T>(&self, limit: Duration, work: impl Future<Output = T>) -> Option<T> {
        let hurried = async {
            while !self.interrupt.is_urgent() {
                tokio::time::sleep(TICK).await;
            }
        };
        tokio::select! {
            biased;
            () = hurried => None,
            done = tokio::time::timeout(limit, work) => done.ok(),
        }
    }
}
