//! Every exit code.

use crate::model::Interrupted;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    CouldNotRun = 1,
    BadUsage = 2,
    ThresholdFailed = 3,
    Violation = 4,
    Interrupted = 130,
}

/// A command line that cannot be followed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

impl Exit {
    pub fn for_error(error: &anyhow::Error) -> Self {
        if error.is::<Interrupted>() {
            Self::Interrupted
        } else if error.is::<Usage>() {
            Self::BadUsage
        } else {
            Self::CouldNotRun
        }
    }
}
