//! What tells a client with no token where to get one.

use std::collections::HashMap;

use axum::extract::Query;
use axum::response::Redirect;
use axum::routing::{any, get};
use axum::{Json, Router};
use http::{StatusCode, Uri};
use serde_json::{Value, json};

pub const RESOURCE_METADATA: &str = "/.well-known/oauth-protected-resource";
pub const SCOPES: [&str; 2] = ["orders:read", "orders:write"];
/// The shop's sign-in service, to which the OAuth endpoints that 2025-03-26 expects here pass clients on.
const SIGN_IN: &str = "https://login.orders.invalid";
/// The one registered client, and its redirect URI.
const CLIENT: (&str, &str) = ("orders-desk", "https://desk.orders.invalid/callback");

pub fn routes(origin: &str, issuer: &str) -> Router {
    let publish = |document: Value| get(move || std::future::ready(Json(document.clone())));
    let resource = |path: &str| json!({"resource": format!("{origin}{path}"), "authorization_servers": [issuer], "scopes_supported": SCOPES});
    let authorization_server = json!({
        "issuer": origin,
        "authorization_endpoint": format!("{origin}/authorize"),
        "token_endpoint": format!("{SIGN_IN}/token"),
        "registration_endpoint": format!("{SIGN_IN}/register"),
        "response_types_supported": ["code"],
        "code_challenge_methods_supported": ["S256"],
    });
    Router::new()
        .route(&format!("{RESOURCE_METADATA}/mcp"), publish(resource("/mcp")))
        .route(&format!("{RESOURCE_METADATA}/sse"), publish(resource("/sse")))
        .route("/.well-known/oauth-authorization-server", publish(authorization_server))
        .route("/authorize", get(authorize))
        .route("/token", any(pass_on))
        .route("/register", any(pass_on))
}

async fn authorize(Query(query): Query<HashMap<String, String>>, uri: Uri) -> Result<Redirect, StatusCode> {
    let given = |name| query.get(name).map_or("", String::as_str);
    let is_registered = (given("client_id"), given("redirect_uri")) == CLIENT;
    if is_registered { Ok(pass_on(uri).await) } else { Err(StatusCode::BAD_REQUEST) }
}

async fn pass_on(uri: Uri) -> Redirect {
    Redirect::temporary(&format!("{SIGN_IN}{}", uri.path_and_query().map_or("", |path| path.as_str())))
}
