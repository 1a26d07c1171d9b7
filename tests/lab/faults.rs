//! Nodes that are killed, frozen and cut off under load.

use lwt_stress::model::PaxosVariant;

use crate::command::number;
use crate::harness::{self, Bench};

fn lab() -> Bench {
    harness::lab("--topology 3 --faults --no-hints")
}

#[test]
fn a_killed_and_restarted_node_breaks_no_promise() {
    let bench = lab();
    for variant in [PaxosVariant::V1, PaxosVariant::V2] {
        bench.set_variant(variant);
        let faults = format!(
            "[{{at: 3s, fault: kill, node: 2}}, {{at: 5s, fault: restart, node: 2, paxos_variant: {variant}}}]"
        );
        let summary = bench.measure(&format!("node-failure --duration 22s --set 'faults={faults}'"), 0);
        assert_eq!(summary["check"]["verdict"], "valid", "{variant}");
        assert_eq!(summary["check"]["attempts_checked"], summary["check"]["attempts"]);
        assert!(number(&summary, "cas.unknown") > 0.0 && number(&summary, "total.errors.connection_lost") > 0.0);
        assert_eq!(number(&summary, "whole_run.unresolved"), 0.0, "{variant}");
        assert_eq!([&summary["faults"][0]["kind"], &summary["faults"][1]["kind"]], ["kill", "restart"]);
    }
}

#[test]
fn a_cut_and_a_pause_break_no_promise_and_are_undone() {
    let bench = lab();
    let faults = "[{at: 1s, fault: pause, node: 1, for: 2s}, {at: 3s, fault: cut, node: 3}]";
    let summary = bench
        .measure(&format!("node-failure --warmup 0 --duration 7s --set timeout=1500ms --set 'faults={faults}'"), 0);
    assert_eq!(summary["check"]["verdict"], "valid");
    assert!(
        number(&summary, "total.errors.client_timeout") > 0.0 && number(&summary, "cluster.nodes.2.timeouts") > 0.0
    );
    assert_eq!(number(&summary, "whole_run.unresolved"), 0.0);
    assert_eq!(bench.run("lab status", 0).stdout.matches("running").count(), 3);
}
