//! `latency.hlog`, in nanoseconds and compressed, as Java's HistogramLogProcessor expects.

use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use hdrhistogram::serialization::V2DeflateSerializer;
use hdrhistogram::serialization::interval_log::{IntervalLogWriterBuilder, Tag};

use super::RunRecord;
use crate::stats::{Class, EntryTally, Interval};

pub fn write_header(log: &mut impl Write, record: &RunRecord) -> Result<()> {
    writeln!(log, "#[Histogram log format version 1.3]")?;
    writeln!(log, "#Untagged: response time of all operations. Tags: cas, NAME, NAME.cas. The warm-up is left out.")?;
    writeln!(log, "#[StartTime: {:.3} (seconds since epoch)]", record.started_unix_s)?;
    writeln!(log, "#[BaseTime: {:.3} (seconds since epoch)]", record.started_unix_s)?;
    writeln!(log, "\"StartTimestamp\",\"Interval_Length\",\"Interval_Max\",\"Interval_Compressed_Histogram\"")?;
    Ok(())
}

pub fn write_interval(log: &mut impl Write, record: &RunRecord, interval: &Interval) -> Result<()> {
    let (mut lines, mut serializer) = (Vec::new(), V2DeflateSerializer::new());
    let mut writer =
        IntervalLogWriterBuilder::new().with_max_value_divisor(1e6).begin_log_with(&mut lines, &mut serializer)?;
    let [start, length] =
        [interval.start_ns, interval.end_ns.saturating_sub(interval.start_ns)].map(Duration::from_nanos);
    let mut write = |tally: &EntryTally, response_tag: Option<&str>, cas_tag: &str| -> Result<()> {
        for (latencies, tag) in [(&tally.response, response_tag), (&tally.latencies(Class::CAS), Some(cas_tag))] {
            if let Some(histogram) = latencies.histogram() {
                writer.write_histogram(histogram, start, length, tag.and_then(Tag::new))?;
            }
        }
        Ok(())
    };
    write(&interval.tally.total(), None, "cas")?;
    for (entry, tally) in record.entries.iter().zip(&interval.tally.entries) {
        write(tally, Some(&entry.name), &format!("{}.cas", entry.name))?;
    }
    // The builder repeats its comment on the divisor each time.
    for line in lines.split_inclusive(|byte| *byte == b'\n').filter(|line| !line.starts_with(b"#")) {
        log.write_all(line)?;
    }
    Ok(())
}
