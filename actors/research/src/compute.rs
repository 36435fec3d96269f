//! CPU-heavy work, kept off the async threads.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::OnceLock,
};

use anyhow::{Result, anyhow};
use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::sync::oneshot;

/// A thread for each core, started on first use.
pub struct Compute {
    low_priority: bool,
    pool: OnceLock<ThreadPool>,
}

impl Compute {
    pub fn new(low_priority: bool) -> Self {
        Self { low_priority, pool: OnceLock::new() }
    }

    /// Runs `work`, whose argument says when nobody waits for it any more. Rayon calls inside it use the same threads.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&(dyn Fn() -> bool + Sync)) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        self.pool.get_or_init(|| start_pool(self.low_priority)).spawn(move || {
            // A panic that reached rayon would abort the whole daemon.
            if let Ok(output) = catch_unwind(AssertUnwindSafe(|| work(&|| reply.is_closed()))) {
                drop(reply.send(output));
            }
        });
        answer.await.map_err(|_| anyhow!("a computation crashed"))?
    }
}

fn start_pool(low_priority: bool) -> ThreadPool {
    let on_start = move |_| {
        // On Linux this lowers the calling thread alone; elsewhere it would slow the pulse too.
        if low_priority && cfg!(target_os = "linux") {
            let _ = rustix::process::setpriority_process(None, 19);
        }
    };
    let builder = ThreadPoolBuilder::new().thread_name(|index| format!("research-{index}")).start_handler(on_start);
    builder.build().expect("the system has threads to give")
}
