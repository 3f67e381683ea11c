//! Registering as a client (RFC 7591).

use http::{HeaderMap, HeaderValue, Method, header};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Metadata;
use crate::config::AuthMethod;
use crate::error::Result;
use crate::fetch::Sender;
use crate::redact::Secrets;

/// A stored format.
#[derive(Clone, Serialize, Deserialize)]
pub struct Registration {
    pub client_id: String,
    pub client_secret: Option<String>,
    pub auth_method: AuthMethod,
    pub redirect_uri: String,
}

pub async fn register(
    sender: &Sender,
    metadata: &Metadata,
    redirect_uri: &str,
    scope: Option<&str>,
) -> Result<Registration> {
    let endpoint = metadata.endpoint("registration_endpoint").map_err(|error| {
        error.add_sentence("Register a client with it yourself, and give the profile `oauth2 = { client_id = \"…\" }`")
    })?;
    let offered = metadata.words("token_endpoint_auth_methods_supported");
    let preferred = ["none", "client_secret_basic", "client_secret_post"];
    let asked = preferred.into_iter().find(|method| offered.iter().any(|it| it == method)).unwrap_or("none");
    let mut body = json!({
        "client_name": "http-mcp",
        "application_type": "native",
        "redirect_uris": [redirect_uri],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": asked,
    });
    // A client that names its scopes may be held to them, and could then never ask for more.
    if let Some(scope) = scope
        && metadata.words("scopes_supported").is_empty()
    {
        body["scope"] = scope.into();
    }
    let headers = HeaderMap::from_iter([(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
    let reply = endpoint.call(sender, Method::POST, headers, body.to_string().into(), Secrets::default()).await?;
    let client_id =
        reply.require("client_id").map_err(|error| error.add_sentence("This was while registering a client"))?;
    let stated = reply.text("token_endpoint_auth_method");
    let is_public = stated.as_deref().map_or(asked == "none" && !offered.is_empty(), |method| method == "none");
    Ok(Registration {
        client_id,
        client_secret: reply.text("client_secret").filter(|_| !is_public),
        auth_method: match stated.as_deref() {
            Some("client_secret_post") => AuthMethod::Form,
            Some(_) => AuthMethod::Basic,
            None => metadata.auth_method(),
        },
        redirect_uri: redirect_uri.to_owned(),
    })
}
