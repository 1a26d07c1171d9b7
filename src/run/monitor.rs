//! Reads every node at each interval's end, on threads of its own. A slow node costs only its own figures.

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use super::load_thread::Report;
use crate::model::{Clock, Nanos};
use crate::server::{Endpoint, Reading};
use crate::stats::{NodeSample, Phase, ServerInterval, Timetable};

/// The first reading over JMX loads classes and connects, and the last one holds up the summary.
const FIRST_WAIT: Duration = Duration::from_secs(6);
const LAST_WAIT: Duration = Duration::from_secs(3);
const LOOK_EVERY: Duration = Duration::from_millis(100);

struct Node {
    asks: mpsc::Sender<()>,
    answers: mpsc::Receiver<anyhow::Result<Reading>>,
    /// It still owes the answer to an earlier question.
    late: bool,
    last: Option<(Nanos, Reading)>,
}

pub struct Monitor {
    nodes: Vec<Node>,
}

impl Monitor {
    /// Takes the readings that the first interval starts from.
    pub fn start(endpoints: Vec<Endpoint>, keyspaces: Vec<String>) -> Self {
        let keyspaces = Arc::new(keyspaces);
        let node = |endpoint: Endpoint| {
            let ((asks, asked), (answer, answers), keyspaces) = (mpsc::channel(), mpsc::channel(), keyspaces.clone());
            thread::spawn(move || asked.iter().try_for_each(|()| answer.send(endpoint.read(&keyspaces))));
            Node { asks, answers, late: false, last: None }
        };
        let mut monitor = Self { nodes: endpoints.into_iter().map(node).collect() };
        monitor.sample(0, FIRST_WAIT);
        monitor
    }

    /// Returns once `stop` is dropped and a last reading has been reported.
    pub fn follow(
        mut self,
        clock: Clock,
        timetable: &Timetable,
        reports: &mpsc::Sender<Report>,
        stop: &mpsc::Receiver<()>,
    ) {
        let (mut start_ns, mut stopped) = (0, false);
        while !stopped {
            let (phase, planned_end) = timetable.after(start_ns);
            let end =
                || if phase == Phase::Drain { planned_end } else { timetable.load_end().clamp(start_ns, planned_end) };
            while clock.now() < end() && !stopped {
                let left = Duration::from_nanos(end().saturating_sub(clock.now()));
                stopped = stop.recv_timeout(left.min(LOOK_EVERY)) != Err(mpsc::RecvTimeoutError::Timeout);
            }
            let end_ns = if stopped { clock.now() } else { end() };
            let wait =
                if stopped { LAST_WAIT } else { Duration::from_nanos(timetable.interval).mul_f64(0.9).min(FIRST_WAIT) };
            let nodes = self.sample(end_ns, wait);
            let _ = reports.send(Report::Server(ServerInterval { phase, start_ns, end_ns, nodes }));
            start_ns = end_ns;
        }
    }

    fn sample(&mut self, now: Nanos, wait: Duration) -> Vec<Result<NodeSample, String>> {
        let deadline = Instant::now() + wait;
        for node in &mut self.nodes {
            // A late answer is of an unknown moment, so it is dropped. The next one covers its time too.
            node.late &= node.answers.try_recv().is_err();
            if !node.late {
                let _ = node.asks.send(());
            }
        }
        self.nodes.iter_mut().map(|node| node.sample(now, deadline)).collect()
    }
}

impl Node {
    fn sample(&mut self, now: Nanos, deadline: Instant) -> Result<NodeSample, String> {
        let answer = (!self.late)
            .then(|| self.answers.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok())
            .flatten();
        self.late = answer.is_none();
        let reading = answer.ok_or("it did not answer within an interval")?.map_err(|error| format!("{error:#}"))?;
        let (since_ns, earlier) =
            self.last.replace((now, reading.clone())).ok_or("it did not answer when the run began")?;
        let added = reading.tally.since(&earlier.tally).filter(|_| reading.started == earlier.started);
        Ok(NodeSample {
            since_ns,
            restarted: added.is_none(),
            backlog: reading.backlog(),
            tally: added.unwrap_or(reading.tally),
        })
    }
}
