//! Tracing a session's calls.

use serde_json::json;

use super::{Call, Reply};
use crate::tracing::{Span, TRACEPARENT, Traced};

impl Call {
    /// Starts a span if this call is sampled, and gives the call its trace context.
    pub(super) fn traced(self) -> (Self, Option<Span>) {
        let Some(span) = self.begin_span() else { return (self, None) };
        let call = self.header(TRACEPARENT, span.traceparent());
        // A request without params must stay one, since a check may be about just that.
        let has_params = call.json["params"].is_object();
        (if has_params { call.meta(TRACEPARENT, json!(span.traceparent())) } else { call }, Some(span))
    }

    fn begin_span(&self) -> Option<Span> {
        let (session, params) = (&self.session, &self.json["params"]);
        let tracing = session.target().tracing.as_ref()?;
        let (method, id) = (self.json["method"].as_str()?, self.json.get("id")?);
        let is_wanted = self.is_sound() && params["_meta"].get(TRACEPARENT).is_none() && tracing.wants_call();
        let (revision, transport, check) = (session.revision(), session.transport(), session.author.check);
        let call = Traced { method, params, id, revision, transport, check: Some(check) };
        is_wanted.then(|| tracing.begin(call, &session.target().scrubber))
    }
}

impl Reply {
    /// What OpenTelemetry calls `error.type`.
    pub(super) fn error_type(&self) -> Option<String> {
        match (self.error_code(), self.status().filter(|status| *status >= 300)) {
            (Some(code), _) => Some(code.to_string()),
            (None, Some(status)) => Some(status.to_string()),
            _ if self.is_tool_error() => Some("tool_error".to_owned()),
            _ => (!self.is_result()).then(|| "no_answer".to_owned()),
        }
    }
}
