//! An OAuth2 provider that rotates refresh tokens, and revokes the grant if a spent one comes back.

use std::sync::Arc;

use base64::prelude::*;
use parking_lot::Mutex;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{Reply, Request, Server};

pub struct Provider {
    pub server: Server,
    pub state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    /// The current tokens are `access-token-N` and `refresh-token-N`.
    pub generation: usize,
    pub lifetime: i64,
    pub is_revoked: bool,
    pub is_approved: bool,
    challenge: Option<String>,
}

impl Provider {
    pub fn start() -> Self {
        let state = Arc::new(Mutex::new(State { lifetime: 3600, ..State::default() }));
        let shared = Arc::clone(&state);
        Self { server: Server::new(move |request| shared.lock().answer(request)), state }
    }

    /// How many requests there were for this grant type.
    pub fn count(&self, grant_type: &str) -> usize {
        self.server
            .requests()
            .iter()
            .filter(|request| request.field("grant_type").is_some_and(|it| it.ends_with(grant_type)))
            .count()
    }
}

impl State {
    fn answer(&mut self, request: &Request) -> Reply {
        let (origin, field) =
            (format!("http://{}", request.header("host").unwrap()), |name| request.field(name).unwrap_or_default());
        match request.target.split('?').next().unwrap() {
            "/.well-known/openid-configuration" => Reply::json(
                200,
                json!({
                    "issuer": origin,
                    "token_endpoint": format!("{origin}/token"),
                    "authorization_endpoint": format!("{origin}/authorize"),
                    "device_authorization_endpoint": format!("{origin}/device"),
                }),
            ),
            "/device" => Reply::json(
                200,
                json!({ "device_code": "device-code-1", "user_code": "ABCD", "verification_uri": origin, "interval": 1 }),
            ),
            "/authorize" => {
                self.challenge = request.field("code_challenge");
                Reply::redirect(302, format!("{}?code=the-code&state={}", field("redirect_uri"), field("state")))
            }
            "/token" => {
                self.grant(request).map_or_else(|error| Reply::json(400, json!({ "error": error })), |()| self.issue())
            }
            _ if request.header("authorization") == Some(&format!("Bearer access-token-{}", self.generation)) => {
                Reply::text("welcome")
            }
            _ => Reply::status(401),
        }
    }

    fn grant(&mut self, request: &Request) -> Result<(), &'static str> {
        let is_granted = match request.field("grant_type").unwrap().as_str() {
            "client_credentials" => true,
            "authorization_code" => {
                self.challenge.take()
                    == request.field("code_verifier").map(|it| BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(it)))
            }
            "refresh_token" => {
                self.is_revoked |= request.field("refresh_token") != Some(format!("refresh-token-{}", self.generation));
                !self.is_revoked
            }
            _ if self.is_approved => true,
            _ => return Err("authorization_pending"),
        };
        if is_granted { Ok(()) } else { Err("invalid_grant") }
    }

    fn issue(&mut self) -> Reply {
        self.generation += 1;
        let [access, refresh] = ["access", "refresh"].map(|kind| format!("{kind}-token-{}", self.generation));
        Reply::json(
            200,
            json!({ "access_token": access, "refresh_token": refresh, "token_type": "Bearer", "expires_in": self.lifetime }),
        )
    }
}
