use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

/// Counts the user's requests to stop. The first ends work in good order, the second hurries it.
#[derive(Debug, Clone, Default)]
pub struct Interrupt(Arc<AtomicU32>);

#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

impl Interrupt {
    pub fn raise(&self) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }

    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::Relaxed) > 0
    }

    pub fn is_urgent(&self) -> bool {
        self.0.load(Ordering::Relaxed) > 1
    }

    pub fn check(&self) -> Result<(), Interrupted> {
        if self.is_raised() { Err(Interrupted) } else { Ok(()) }
    }
}
