//! Conditions on the results that a tool was seen to give.

use std::time::Duration;

use super::Condition::{self, *};
use crate::observed::Call;
use crate::offered::Offered;

/// No figure is quoted, since results and times differ from run to run.
pub fn find(condition: &Condition, calls: &[Call], tool: &Offered) -> Option<String> {
    let mut own = calls.iter();
    if let CallSlowerThan(most) = condition {
        let quickest: Duration = own.map(|call| call.took).min()?;
        return (quickest.as_secs_f64() > *most).then(|| format!("each call took over {most} s"));
    }
    own.find_map(|call| match condition {
        ResultLongerThan(most) => {
            let length = call.texts.iter().copied().reduce(|a, b| a + b).or(call.structured)?;
            (length > *most).then(|| format!("a result of over {most} characters"))
        }
        BlockLongerThan(most) => {
            call.texts.iter().any(|length| length > most).then(|| format!("a text block of over {most} characters"))
        }
        BlockOutside(known) => {
            call.block_types.iter().find(|it| !known.contains(it)).map(|it| format!("a block of type {it}"))
        }
        OnlyStructured => (call.structured.is_some() && call.texts.iter().all(|length| *length == 0))
            .then(|| "structuredContent, and no text".to_owned()),
        TextBesideStructured => call.text_says_more.then(|| "text that structuredContent does not hold".to_owned()),
        StructuredMissing => (call.structured.is_none() && tool.listed["outputSchema"].is_object())
            .then(|| "an outputSchema, but no structuredContent".to_owned()),
        _ => None,
    })
}
