//! Findings about batches.

use super::{FindingKind, Inquiry};
use crate::model::{Cause, Figure, NodeFacts, Warning};

impl Inquiry<'_> {
    pub(super) fn about_batches(&mut self) {
        self.batch_limits();
        let total = &self.summary.total;
        if let partial @ 1.. = total.figure(Figure::PartialBatches) {
            self.note(
                FindingKind::PartialBatches,
                format!("{partial} audited batches stayed partial after an error. Without a batch log, nothing completes them."),
                "Use `kind: logged` where the rows must stay in step, or resend until all are acknowledged.",
            );
        }
        let (split, cut) = (total.figure(Figure::SplitBatches), total.figure(Figure::TruncatedBatches));
        if split + cut > 0 {
            let conditional = if cut > 0 {
                format!(" {cut} conditional ones cannot be split, so only their first part was sent.")
            } else {
                String::new()
            };
            self.note(FindingKind::SplitBatches, format!("{split} inserts were too large for one request, and were split into batches of 4 MiB, which are not atomic together.{conditional}"), "Lower `select` or `cluster` if each insert is meant to be one batch.");
        }
        if let lost @ 1.. = total.figure(Figure::LostResets) {
            let resets = total.figure(Figure::Resets);
            self.note(
                FindingKind::LostResets,
                format!("{lost} of {resets} audited resets left the row deleted: a batch has one timestamp, and a delete wins the tie."),
                "Overwrite the row without deleting it, or give the insert a later timestamp.",
            );
        }
        if let over @ 1.. = total.figure(Figure::Overcounted) {
            self.note(
                FindingKind::Overcounted,
                format!("The audited counters are {over} too high, because increments that timed out were sent again."),
                "Never retry a counter write. Where the count must be exact, use conditional updates.",
            );
        }
        if let seen @ 1.. = total.figure(Figure::SeenInPart) {
            let watched = total.figure(Figure::BatchesWatched);
            self.note(
                FindingKind::SeenInPart,
                format!("Readers saw {seen} of {watched} watched batches in part. Only a batch within one partition is isolated."),
                "Let readers cope with a missing twin row, or keep rows that belong together in one partition.",
            );
        }
    }

    fn batch_limits(&mut self) {
        let (summary, nodes) = (self.summary, &self.record.cluster.nodes);
        let setting = |read: fn(&NodeFacts) -> &Option<String>| {
            nodes.iter().find_map(|node| read(node).clone()).unwrap_or_else(|| "unknown".into())
        };
        let (warn, fail) =
            (setting(|node| &node.batch_size_warn_threshold), setting(|node| &node.batch_size_fail_threshold));
        if let Some(refused) = summary.total.errors.get(&Cause::BatchTooLarge) {
            self.note(
                FindingKind::BatchTooLarge,
                format!("{refused} batches were refused as too large: they span partitions and pass `batch_size_fail_threshold`, {fail}."),
                format!("Keep such batches under {warn}, or send one partition in each, which no size threshold applies to."),
            );
        }
        if let Some(warned) = summary.warnings.get(&Warning::BatchSize) {
            self.note(
                FindingKind::BatchWarnings,
                format!("{warned} batches passed `batch_size_warn_threshold`, {warn}. At {fail} they are refused."),
                "Make them smaller, or send one partition in each.",
            );
        }
        if let Some(warned) = summary.warnings.get(&Warning::UnloggedAcrossPartitions) {
            let most = setting(|node| &node.unlogged_batch_across_partitions_warn_threshold);
            self.note(
                FindingKind::BatchWarnings,
                format!("{warned} unlogged batches spanned more than {most} partitions, and each drew a warning."),
                "Compare with `kind: singles`, which sends each row straight to a replica.",
            );
        }
    }
}
