//! What is remembered of one client's session, within bounds.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use mcpgrill_core::check::Monitors;
use mcpgrill_core::transcript::{Budget, Exchange, Request, Tap, Transcript};
use mcpgrill_protocol::surface::Surface;

/// The traffic is shown to the monitors and forgotten once it weighs this much.
const HEAVIEST: usize = 1 << 20;
/// What any message weighs beside its bytes.
const MESSAGE_WEIGHT: usize = 2048;
const MOST_REMEMBERED: usize = 256;
const LISTEN: &str = "subscriptions/listen";
/// What a client sends once, and monitors need for as long as the session lasts.
const LASTING: [&str; 3] = ["notifications/initialized", "logging/setLevel", "resources/subscribe"];

#[derive(Debug)]
pub(crate) struct Conversation {
    pub tap: Tap,
    /// The monitors know all that they need to judge it. With less they would blame the server falsely.
    pub is_watched: bool,
    /// The session id or POST address by which later HTTP requests name it.
    pub alias: Option<String>,
    pub last_used: Instant,
    unanswered: VecDeque<Request>,
    lasting: Vec<Request>,
    weight: usize,
}

impl Conversation {
    pub fn new(blank: Transcript, budget: Arc<Budget>, is_watched: bool) -> Self {
        let (unanswered, lasting, weight) = Default::default();
        Self {
            tap: Tap::new(blank, budget),
            is_watched,
            alias: None,
            last_used: Instant::now(),
            unanswered,
            lasting,
            weight,
        }
    }

    pub fn remember(&mut self, request: &Request) {
        if request.method().is_some_and(|method| LASTING.contains(&method)) {
            // The first of each kind tells the monitors what they need, and the latest what is in force.
            let mut alike = self.lasting.iter().enumerate().filter(|(_, kept)| kept.method() == request.method());
            if let Some((second, _)) = alike.nth(1) {
                self.lasting.remove(second);
            }
            self.lasting.push(request.clone());
        }
        self.unanswered.extend(request.get("id").map(|_| request.clone()));
        if self.unanswered.len() > MOST_REMEMBERED {
            self.unanswered.pop_front();
            self.is_watched = false;
        }
    }

    /// Whether `request` was still unanswered.
    pub fn settle(&mut self, request: &Request) -> bool {
        let is_it = |open: &Request| open.exchange.seq == request.exchange.seq && open["id"] == request["id"];
        self.unanswered.iter().position(is_it).and_then(|index| self.unanswered.remove(index)).is_some()
    }

    /// Notes a message of this size, and tells whether it is time to [`Self::flush`].
    pub fn grows_heavy(&mut self, bytes: usize) -> bool {
        self.last_used = Instant::now();
        self.weight += bytes + MESSAGE_WEIGHT;
        self.weight >= HEAVIEST
    }

    pub fn flush(&mut self, monitors: &mut Monitors, surface: &Arc<Surface>) {
        let is_open = |sent: &Exchange| self.unanswered.iter().any(|open| open.exchange.seq == sent.seq);
        let lasts = |sent: &Exchange| self.lasting.iter().any(|kept| kept.exchange.seq == sent.seq);
        let transcript = self.tap.drain(|sent| is_open(sent) || lasts(sent));
        if self.is_watched {
            monitors.observe(&Transcript { surface: Arc::clone(surface), ..transcript });
        }
        // A subscription is judged from its first message on.
        self.is_watched &= self.unanswered.iter().all(|open| open.method() != Some(LISTEN));
        self.weight = 0;
    }
}
