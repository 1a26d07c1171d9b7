//! What a run leaves in its folder and in the cluster.

use std::process::Command;

use super::lab;
use crate::command::{Finished, number};

#[test]
fn the_histogram_log_opens_in_the_java_processor() {
    let bench = lab();
    bench.run("run claim.yaml --warmup 1s --duration 2s --out run", 0);
    // Cassandra itself depends on HdrHistogram, so the lab's cache has the jar.
    let jars = bench.lab.folder().join("../../cassandra-5.0.9/*");
    let mut processor = Command::new("java");
    processor
        .arg("-cp")
        .arg(jars)
        .args(["org.HdrHistogram.HistogramLogProcessor", "-i"])
        .arg(bench.path("run/latency.hlog"));
    let output = Finished::from(processor.output().unwrap()).expect(0);
    let summary = bench.json("run/summary.json");
    output.says(&format!(
        "#[Max = {:.3}, Total count = {}]",
        number(&summary, "total.response_ms.max"),
        summary["total"]["count"]
    ));
}

#[test]
fn the_saved_profile_runs_again_and_the_report_repeats_the_summary() {
    let bench = lab();
    let live = bench.run("run claim.yaml --operations 50 --out first", 0).stdout;
    assert!(live.contains(bench.run("report first", 0).stdout.trim_end()));
    assert_eq!(bench.measure("first/profile.yaml", 0)["total"]["ok"], 50);
}

#[test]
fn a_table_that_the_tool_did_not_create_is_left_alone() {
    let bench = lab();
    bench.query("CREATE KEYSPACE theirs WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}");
    bench.query("CREATE TABLE theirs.claims (key uuid PRIMARY KEY, request uuid, payload blob)");
    bench.run("run claim.yaml --set keyspace=theirs", 1).says("was not created by lwt-stress");
    assert_eq!(bench.query("SELECT key FROM theirs.claims").count(), 0);
    bench.run("run claim.yaml --set consistency.commit=TWO", 1).says("needs 2 replicas");
}
