//! The sessions of one build. A rebuild is replayed and shown with only its laps judged, which is quick. A second
//! session then judges the same input by all contracts, and takes over when it has caught up.
//!
//! Invariant: until then, no contract is shown as held.

use serde::Serialize;

use super::replay;
use super::session::{Playthrough, Session};
use crate::target::Target;
use crate::timing::{Live, Lives};

pub struct Build<'p> {
    pub session: Session<'p>,
    /// The one that is catching up.
    judge: Option<Session<'p>>,
    pub replayed: Option<Replayed>,
    /// Where the replay fell short: the play of the build before, and what was made of it.
    shortfall: Option<(Playthrough, Playthrough)>,
}

/// How the input was fitted to a rebuild.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Replayed {
    ByLap,
    ByFrame,
}

impl<'p> Build<'p> {
    pub fn first(live: Live<'p>, target: &Target, played: Playthrough) -> Self {
        let mut session = Session::new(live, target, played);
        session.seek(session.played.position);
        Self { session, judge: None, replayed: None, shortfall: None }
    }

    /// `old` was played in another build.
    pub fn next(Lives { whole, quick }: Lives<'p>, target: &Target, old: Playthrough) -> Self {
        let at_start = |live| Session::new(live, target, Playthrough::default());
        let (live, judge) = match quick {
            Some(quick) => (quick, Some(at_start(whole))),
            None => (whole, None),
        };
        let mut session = at_start(live.checkpoint());
        let replayed = replay::by_lap(&mut session, &old).map_or(Replayed::ByFrame, |()| Replayed::ByLap);
        let is_short = matches!(replayed, Replayed::ByFrame) || session.live.ending().is_some();
        if matches!(replayed, Replayed::ByFrame) {
            session = Session::new(live, target, old.clone());
        }
        if judge.is_some() {
            session.glance_at(session.played.position);
        } else {
            session.seek(session.played.position);
        }
        let shortfall = is_short.then(|| (old, session.played.clone()));
        Self { session, judge, replayed: Some(replayed), shortfall }
    }

    /// The session that judges all contracts, while it is behind the one that is shown.
    pub fn judge(&self) -> Option<&Session<'p>> {
        self.judge.as_ref()
    }

    /// Judges one more frame of the replay.
    pub fn judge_frame(&mut self) {
        if let Some(judge) = self.judge.take_if(|judge| judge.follow(&self.session.played)) {
            self.session.hand_over(judge);
        }
    }

    pub fn finish_judging(&mut self) {
        while self.judge.is_some() {
            self.judge_frame();
        }
    }

    /// What the next build is to replay. A broken build does not spoil the play, unless it was played on.
    pub fn into_played(self) -> Playthrough {
        let played = self.session.played;
        match self.shortfall {
            Some((old, made)) if (&made.course, made.end) == (&played.course, played.end) => old,
            _ => played,
        }
    }
}
