//! Keeps systemd informed, when it has started the daemon with `Type=notify`.

use std::sync::Arc;
use std::time::Duration;

use sd_notify::NotifyState;

use super::health::{self, Census};
use crate::fleet::Fleet;

/// With no watchdog, the status line is this fresh.
const STATUS_EVERY: Duration = Duration::from_secs(30);

/// Says that the daemon is ready, then feeds the watchdog for as long as the pulse beats.
pub async fn attend(fleet: Arc<Fleet>) {
    if std::env::var_os("NOTIFY_SOCKET").is_none() {
        return;
    }
    let watchdog = std::env::var("WATCHDOG_USEC").ok().and_then(|micros| micros.parse().ok());
    let every = watchdog.map_or(STATUS_EVERY, |micros| Duration::from_micros(micros) / 3);
    notify(NotifyState::Ready);
    loop {
        if health::pulse_beats(&fleet) {
            notify(NotifyState::Watchdog);
            if let Some(Census { beasts, waiting, .. }) = Census::take(&fleet).await {
                let pulse = health::pulse(&fleet);
                notify(NotifyState::Status(&format!("Pulse {pulse}: {beasts} beasts, {waiting} frames waiting")));
            }
        } else {
            tracing::error!("the pulse has stopped");
            notify(NotifyState::Status("The pulse has stopped"));
        }
        tokio::time::sleep(every).await;
    }
}

pub fn stopping() {
    notify(NotifyState::Stopping);
}

fn notify(state: NotifyState) {
    if let Err(error) = sd_notify::notify(false, &[state]) {
        tracing::warn!(%error, "cannot notify systemd");
    }
}
