//! A sleep finer than tokio's, whose millisecond ticks would send operations in bursts and so add contention.

pub use platform::Alarm;

#[cfg(target_os = "linux")]
mod platform {
    use std::io;
    use std::os::fd::OwnedFd;
    use std::time::Duration;

    use rustix::time::{
        Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec, timerfd_create, timerfd_settime,
    };
    use tokio::io::Interest;
    use tokio::io::unix::AsyncFd;

    pub struct Alarm(AsyncFd<OwnedFd>);

    impl Alarm {
        pub fn new() -> io::Result<Self> {
            let timer = timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::NONBLOCK | TimerfdFlags::CLOEXEC)?;
            // SAFETY: an `OwnedFd` stays open, and the same, for as long as the `AsyncFd` owns it.
            #[allow(unsafe_code)]
            Ok(Self(unsafe { AsyncFd::register_with_interest(timer, Interest::READABLE) }?))
        }

        /// `time` must be above zero, which would disarm the timer.
        pub async fn sleep(&self, time: Duration) -> io::Result<()> {
            let it_value = Timespec::try_from(time).map_err(io::Error::other)?;
            timerfd_settime(
                &self.0,
                TimerfdTimerFlags::empty(),
                &Itimerspec { it_interval: Timespec::default(), it_value },
            )?;
            // Setting the timer again clears its count, so there is nothing to read.
            self.0.readable().await?.clear_ready();
            Ok(())
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use std::io;
    use std::time::Duration;

    pub struct Alarm;

    impl Alarm {
        pub fn new() -> io::Result<Self> {
            Ok(Self)
        }

        pub async fn sleep(&self, time: Duration) -> io::Result<()> {
            Ok(tokio::task::spawn_blocking(move || std::thread::sleep(time)).await?)
        }
    }
}
