//! Waits to within microseconds where the system can. Tokio's own timers are a millisecond late.

pub(super) use system::Timer;

#[cfg(target_os = "linux")]
mod system {
    use std::io;
    use std::time::{Duration, Instant};

    use rustix::time::{
        Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec, timerfd_create, timerfd_settime,
    };
    use tokio::net::unix::pipe::Receiver;

    /// A timerfd. Taking it for a pipe is the one safe way to have tokio watch it.
    pub struct Timer(Receiver);

    impl Timer {
        pub fn new() -> io::Result<Self> {
            let timer = timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::NONBLOCK | TimerfdFlags::CLOEXEC)?;
            Receiver::from_owned_fd_unchecked(timer).map(Self)
        }

        /// It may end early, after a wait that was given up.
        pub async fn wait_until(&self, due: Instant) {
            // A time of zero would disarm it.
            let wait = due.saturating_duration_since(Instant::now()).max(Duration::from_nanos(1));
            let it_value = Timespec { tv_sec: wait.as_secs().cast_signed(), tv_nsec: wait.subsec_nanos().into() };
            let once = Itimerspec { it_interval: Timespec::default(), it_value };
            if timerfd_settime(&self.0, TimerfdTimerFlags::empty(), &once).is_ok() && self.0.readable().await.is_ok() {
                // Setting it again resets it, so only tokio needs telling that it has been seen.
                let _ = self.0.try_io(|| Err::<(), _>(io::ErrorKind::WouldBlock.into()));
            } else {
                tokio::time::sleep(wait).await;
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub struct Timer;

    impl Timer {
        pub fn new() -> std::io::Result<Self> {
            Ok(Self)
        }

        pub async fn wait_until(&self, due: std::time::Instant) {
            tokio::time::sleep_until(due.into()).await;
        }
    }
}
