//! Alerts. An incident folds a failure's repeats; each thing to say about it goes into the outbox of every channel that it is
//! routed to; and one process at a time sends a channel's outbox, at the channel's pace.

mod channels;
mod dispatch;
mod incidents;
mod message;
mod outbox;
mod pace;
mod render;
mod routing;
mod sender;
mod silences;

pub use dispatch::Dispatcher;
pub use incidents::{Incident, open_incidents};
pub use message::{Alert, Event, cut};
pub use render::check_templates;
pub use sender::Delivery;
pub use silences::Silence;
