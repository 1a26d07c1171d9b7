//! A writer begins its next operation when the last one ends.

use std::rc::Rc;
use std::time::Duration;

use super::lane::Lane;
use crate::model::OperationOutcome;

/// Without a connection an operation fails at once, and its writer would spin.
const SHORTEST_FAILURE: Duration = Duration::from_millis(10);

pub async fn write(lane: Rc<Lane>, writer: u32) {
    let mut now = lane.worker.now();
    while now < lane.worker.timetable.load_end() {
        let Some(ticket) = lane.admit(now) else { return };
        let (outcome, ended) = lane.operate(ticket, writer, now).await;
        let took = Duration::from_nanos(ended - now);
        now = ended;
        if outcome == OperationOutcome::Failed && took < SHORTEST_FAILURE {
            tokio::time::sleep(SHORTEST_FAILURE - took).await;
            now = lane.worker.now();
        }
    }
}
