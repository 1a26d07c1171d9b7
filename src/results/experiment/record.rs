use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::model::{Threshold, choice};
use crate::results::columns::{Row, Sheet};
use crate::results::folder::pretty;
use crate::results::saved::read_versioned;
use crate::results::{FORMAT, Saved, Summary, check_free};

const RECORD: &str = "experiment.json";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ExperimentRecord {
    pub format: u32,
    pub name: String,
    pub design: Design,
    /// Those that ran to their end, in order.
    pub trials: Vec<TrialRecord>,
    pub complete: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Design {
    /// `figure` is the one that the answer is about, named before any trial.
    Ab {
        setting: String,
        values: Vec<String>,
        rounds: u32,
        figure: String,
    },
    /// `plans` is a hash of every trial's profile, so that only the same sweep can resume it.
    Sweep {
        settings: Vec<(String, Vec<String>)>,
        plans: u64,
    },
    Capacity {
        slo: Vec<Threshold>,
        max_rate: f64,
        target: Option<f64>,
        cap_given: bool,
    },
}

choice! {
    Role, "a trial's role" {
        Main = "main",
        /// At a rate that all sides sustain, to compare latency.
        Paced = "paced",
        OneWriter = "one_writer",
        Confirm = "confirm",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TrialRecord {
    pub folder: String,
    pub role: Role,
    /// The value of each varied setting. Empty for one that does not apply.
    pub values: Vec<String>,
    pub round: u32,
}

pub struct Trial {
    pub record: TrialRecord,
    pub saved: Saved,
    pub summary: Summary,
}

pub struct Experiment {
    pub folder: PathBuf,
    pub record: ExperimentRecord,
    pub trials: Vec<Trial>,
}

impl Experiment {
    /// Nothing is written before the first trial has run.
    pub fn new(folder: &Path, name: &str, design: Design) -> Result<Self> {
        check_free(folder)?;
        let record =
            ExperimentRecord { format: FORMAT, name: name.into(), design, trials: Vec::new(), complete: false };
        Ok(Self { folder: folder.to_owned(), record, trials: Vec::new() })
    }

    pub fn is_in(folder: &Path) -> bool {
        folder.join(RECORD).exists()
    }

    pub fn open(folder: &Path) -> Result<Self> {
        let record: ExperimentRecord = read_versioned(folder, RECORD)?;
        let open = |trial: &TrialRecord| {
            Saved::open(&folder.join(&trial.folder)).map(|saved| Trial {
                record: trial.clone(),
                summary: saved.summary(),
                saved,
            })
        };
        Ok(Self { folder: folder.to_owned(), trials: record.trials.iter().map(open).collect::<Result<_>>()?, record })
    }

    /// A name that no trial has, not even one that was interrupted.
    pub fn free_folder(&self) -> String {
        (self.trials.len() + 1..)
            .map(|number| format!("trial-{number:03}"))
            .find(|name| !self.folder.join(name).exists())
            .unwrap_or_default()
    }

    pub fn add(&mut self, record: TrialRecord, saved: Saved) -> Result<()> {
        self.record.trials.push(record.clone());
        self.trials.push(Trial { record, summary: saved.summary(), saved });
        self.save()
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &Trial> {
        self.trials.iter().filter(move |trial| trial.record.role == role)
    }

    /// The record is replaced in one step, so that a kill leaves the old one or the new.
    pub fn save(&self) -> Result<()> {
        let save = || -> Result<()> {
            fs::create_dir_all(&self.folder)?;
            let new = self.folder.join(format!("{RECORD}.new"));
            fs::write(&new, pretty(&self.record)?)?;
            fs::rename(new, self.folder.join(RECORD))?;
            Ok(Sheet::new(fs::File::create(self.folder.join("trials.csv"))?)
                .add(self.trials.iter().map(|trial| self.row(trial)))?)
        };
        save().with_context(|| format!("cannot write results to {}", self.folder.display()))
    }

    fn row(&self, Trial { record, summary, .. }: &Trial) -> Row {
        let mut row = Row::default();
        row.text("trial", &record.folder);
        row.text("role", record.role.word());
        row.number("round", record.round + 1);
        let settings = match &self.record.design {
            Design::Ab { setting, .. } => vec![setting.as_str()],
            Design::Sweep { settings, .. } => settings.iter().map(|(setting, _)| setting.as_str()).collect(),
            Design::Capacity { .. } => vec!["rate_per_s"],
        };
        settings.into_iter().zip(&record.values).for_each(|(setting, value)| row.text(setting, value));
        row.number("duration_s", summary.duration_s);
        row.text("verdict", summary.check.verdict.word());
        row.operations(&summary.total, true);
        row.number("cas_unresolved", summary.cas.unresolved);
        let server = summary.server.as_ref().filter(|server| server.complete).map(|server| &server.all.cas_write);
        row.optional("server_cas_count", server.and_then(|writes| writes.count));
        row.optional("server_cas_contended", server.and_then(|writes| writes.contended));
        row
    }
}
