//! What makes data personal: rules on columns' names, and masking.

mod mask;
mod rules;
mod words;

pub use mask::{hide, looks_personal, mask_credentials, mask_personal};
pub use rules::{ColumnFacts, Judgement, NameRules};
