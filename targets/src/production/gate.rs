//! The check of each HTTP request's bearer token and its scopes.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use http::{StatusCode, header};

use super::discovery::{RESOURCE_METADATA, SCOPES};
use super::{Caller, discovery};
use crate::server::Server;

/// It implies every other scope.
const ADMIN_SCOPE: &str = "orders:admin";

struct Gate {
    server: Arc<Server>,
    origin: String,
}

/// Puts authorization in front of the MCP endpoints.
pub fn protect(endpoints: Router, server: &Arc<Server>, address: SocketAddr) -> Router {
    let Some(issuer) = &server.production.issuer else { return endpoints };
    let origin = format!("http://{address}");
    let public = discovery::routes(&origin, &issuer.url);
    let gate = Arc::new(Gate { server: Arc::clone(server), origin });
    endpoints.route_layer(from_fn_with_state(gate, admit)).merge(public)
}

async fn admit(State(gate): State<Arc<Gate>>, mut request: Request, next: Next) -> Response {
    // HTTP+SSE takes its POSTs at a second path.
    let path = if request.uri().path() == "/messages" { "/sse" } else { request.uri().path() };
    let refuse = |status: StatusCode, error: &str| {
        let (origin, scopes) = (&gate.origin, SCOPES.join(" "));
        let challenge =
            format!(r#"Bearer {error}scope="{scopes}", resource_metadata="{origin}{RESOURCE_METADATA}{path}""#);
        (status, [(header::WWW_AUTHENTICATE, challenge)]).into_response()
    };
    let credentials = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    let token = credentials.map(|text| text.split_once(' ').unwrap_or((text, "")));
    let token = token.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
    let (Some(token), Some(issuer)) = (token, &gate.server.production.issuer) else {
        return refuse(StatusCode::UNAUTHORIZED, "");
    };
    if token.is_empty() {
        return refuse(StatusCode::BAD_REQUEST, r#"error="invalid_request", "#);
    }
    let claims = match issuer.verify(token, &format!("{}{path}", gate.origin)).await {
        Ok(claims) => claims,
        Err(why) => {
            return refuse(StatusCode::UNAUTHORIZED, &format!(r#"error="invalid_token", error_description="{why}", "#));
        }
    };
    let grants = |needed: &&str| claims.scope.split(' ').any(|held| held == *needed || held == ADMIN_SCOPE);
    if !SCOPES.iter().all(grants) {
        return refuse(StatusCode::FORBIDDEN, r#"error="insufficient_scope", "#);
    }
    request.extensions_mut().insert(Arc::new(Caller { subject: claims.sub, tenant: claims.tenant_id }));
    next.run(request).await
}
