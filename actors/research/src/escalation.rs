//! How well the escalation threshold agrees with people.

use std::fmt;

use serde::Serialize;

use crate::{contracts::ESCALATION_THRESHOLD, session::Summary};

/// Counts of the sessions that a person has reviewed. The threshold was right when it escalated a result that was then
/// rejected, or passed one that was then accepted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Calibration {
    pub right: usize,
    pub escalated_but_accepted: usize,
    pub passed_but_rejected: usize,
}

impl Calibration {
    pub fn of(sessions: &[Summary]) -> Self {
        let mut counts = Self::default();
        for (confidence, review) in
            sessions.iter().filter_map(|session| session.confidence.zip(session.review.as_ref()))
        {
            match (confidence >= ESCALATION_THRESHOLD, review.accepted) {
                (false, true) => counts.escalated_but_accepted += 1,
                (true, false) => counts.passed_but_rejected += 1,
                _ => counts.right += 1,
            }
        }
        counts
    }

    pub fn reviewed(&self) -> usize {
        self.right + self.escalated_but_accepted + self.passed_but_rejected
    }
}

impl fmt::Display for Calibration {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "The {ESCALATION_THRESHOLD} threshold was right in {} of {} reviewed sessions \
             ({} escalated but accepted, {} passed but rejected).",
            self.right,
            self.reviewed(),
            self.escalated_but_accepted,
            self.passed_but_rejected
        )
    }
}
