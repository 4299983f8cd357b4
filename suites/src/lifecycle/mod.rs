//! The handshake, and keeping to what it agreed.

mod negotiation;
mod operation;

use crate::prelude::*;

pub(crate) const CHECKS: &[Check] = &[
    negotiation::INITIALIZE_RESULT,
    negotiation::SURVIVES_FAILED_NEGOTIATION,
    negotiation::COUNTER_OFFERS_VERSION,
    negotiation::ECHOES_SUPPORTED_VERSION,
    negotiation::COUNTER_OFFER_IS_LATEST,
    operation::NO_EARLY_REQUESTS,
    operation::KEEPS_TO_VERSION,
    operation::CLIENT_CAPABILITIES_RESPECTED,
    operation::OWN_CAPABILITIES_RESPECTED,
    operation::CANCELS_ON_TIMEOUT,
];
