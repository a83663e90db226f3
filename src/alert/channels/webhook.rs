//! Any HTTP endpoint: it gets the text, and each alert's fields.

use serde_json::{Value, json};

use super::robot::{self, Reply, Robot};
use super::{Channel, Failure, Limit, Message};
use crate::error::{Error, Result};
use crate::project::Secret;

pub struct Webhook {
    robot: Robot,
    headers: Vec<(String, String)>,
}

impl Webhook {
    pub fn new(webhook: &Secret, headers: &[(String, Secret)]) -> Result<Self> {
        let headers = headers.iter().map(|(name, value)| Ok((name.clone(), value.reveal()?))).collect::<Result<_>>()?;
        Ok(Webhook { robot: Robot::plain(webhook)?, headers })
    }
}

impl Channel for Webhook {
    fn key(&self) -> String {
        self.robot.key()
    }

    fn limit(&self) -> Limit {
        Limit { burst: 30, interval_millis: 1000 }
    }

    fn send(&self, message: &Message) -> Result<(), Failure> {
        let alerts: Vec<Value> =
            message.alerts.iter().map(|alert| message.values_of(alert, alert.message.clone())).collect();
        let body = json!({ "id": message.id(), "text": message.text(|_| true), "alerts": alerts });
        let (answer, failure) = robot::post(&self.robot.webhook, &self.headers, &body.to_string())?;
        // A relay may pass on a robot's refusal.
        let refusal = Reply::of(&answer, ["errcode", "errmsg"]).filter(|reply| reply.code != 0).map(Error::refused);
        let denial = (answer["ok"] == false || answer["success"] == false)
            .then(|| Error::refused("the webhook answered that it has failed"));
        failure.or(refusal).or(denial).map_or(Ok(()), |error| Err(error.into()))
    }
}
