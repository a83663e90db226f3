//! A rate limit that every process shares: a few messages at once, and then one in each interval.

use std::time::Duration;

use crate::connect::{Database, params};
use crate::error::Result;
use crate::state::State;

#[derive(Clone, Copy)]
pub struct Limit {
    pub burst: i64,
    pub interval_millis: i64,
}

impl Limit {
    /// At most 16 in any minute, of the 20 that WeCom and DingTalk take.
    pub const TWENTY_A_MINUTE: Limit = Limit { burst: 6, interval_millis: 6000 };
    /// The other four. Some processes may reach the state database while others are turned away.
    const OF_A_SPOOL: Limit = Limit { burst: 2, interval_millis: 30_000 };
}

/// Only the holder of the robot's lease may store it.
pub struct Pace {
    key: String,
    limit: Limit,
    /// When a whole burst could be sent again.
    rested_at: i64,
    pub failures: i64,
    pub tried_at: i64,
}

impl Pace {
    pub fn load(state: &State, key: &str, limit: Limit) -> Result<Pace> {
        let sql = "SELECT rested_at, failures, tried_at FROM dwtasks_paces WHERE pace_key = ?";
        let row = state.fetch(sql, params![key])?.pop().unwrap_or_default();
        Ok(Pace {
            key: key.to_owned(),
            limit: if state.is_spool { Limit::OF_A_SPOOL } else { limit },
            rested_at: row.integer(0)?,
            failures: row.integer(1)?,
            tried_at: row.integer(2)?,
        })
    }

    pub fn store(&self, database: &mut dyn Database) -> Result<()> {
        let sql = "REPLACE INTO dwtasks_paces (pace_key, rested_at, failures, tried_at) VALUES (?, ?, ?, ?)";
        database.run(sql, params![&self.key, self.rested_at, self.failures, self.tried_at]).map(drop)
    }

    /// Until the next message may go.
    pub fn wait(&self, now: i64) -> Duration {
        Duration::from_millis((self.rested_at - (self.limit.burst - 1) * self.limit.interval_millis - now).max(0) as u64)
    }

    /// How many could go at once.
    pub fn spare(&self, now: i64) -> usize {
        (self.limit.burst - ((self.rested_at - now).max(0) as u64).div_ceil(self.limit.interval_millis as u64) as i64)
            .max(0) as usize
    }

    pub fn spend(&mut self, now: i64) {
        (self.rested_at, self.tried_at) = (self.rested_at.max(now) + self.limit.interval_millis, now);
    }

    pub fn rest(&mut self, now: i64, length: Duration) {
        self.rested_at = now + length.as_millis() as i64 + (self.limit.burst - 1) * self.limit.interval_millis;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn no_minute_holds_more_than_sixteen_however_alerts_arrive(gaps in prop::collection::vec(prop_oneof![0..50i64, 0..70_000i64], 20..120)) {
            let mut pace = Pace { key: String::new(), limit: Limit::TWENTY_A_MINUTE, rested_at: 0, failures: 0, tried_at: 0 };
            let (mut now, mut sent) = (1_000_000, Vec::new());
            for gap in gaps {
                now += gap;
                prop_assert_eq!(pace.spare(now) > 0, pace.wait(now).is_zero());
                now += pace.wait(now).as_millis() as i64;
                pace.spend(now);
                sent.push(now);
            }
            prop_assert!(sent.windows(17).all(|run| run[16] - run[0] > 60_000));
        }
    }
}
