//! The headers of each user, renewed as their tokens expire.

use std::sync::Arc;
use std::time::Duration;

use mcpgrill_core::CannotTest;
use mcpgrill_core::fixtures::Token;
use mcpgrill_core::server::Server;
use mcpgrill_core::session::Credential;
use mcpgrill_core::wire::Endpoint;
use tokio::sync::watch;

use crate::link::identity;

const RENEWAL_POLL: Duration = Duration::from_millis(100);
/// Minted users, where the workload does not say. Each costs a signature before the run can start.
const MOST_MINTED: usize = 100;

pub(super) struct Identities {
    server: Arc<Server>,
    endpoint: Endpoint,
    tokens: Vec<Option<Token>>,
    pub lines: watch::Sender<Vec<Vec<u8>>>,
}

impl Identities {
    pub async fn fetch(server: &Arc<Server>, endpoint: &Endpoint, sessions: usize) -> Result<Self, CannotTest> {
        let target = server.target();
        let usual = match target.auth.pool.len() {
            0 if target.uses_issuer() => sessions.clamp(1, MOST_MINTED),
            pooled => pooled.max(1),
        };
        let users = target.load.users.map_or(usual, usize::from);
        let (tokens, lines) = (vec![None; users], watch::Sender::new(vec![Vec::new(); users]));
        let mut identities = Self { server: Arc::clone(server), endpoint: endpoint.clone(), tokens, lines };
        for user in 0..users {
            identities.renew(user).await?;
        }
        Ok(identities)
    }

    /// Ends only when a token cannot be had.
    pub async fn keep_fresh(mut self) -> CannotTest {
        loop {
            tokio::time::sleep(RENEWAL_POLL).await;
            while let Some(user) = self.tokens.iter().position(|token| token.as_ref().is_some_and(Token::is_due)) {
                if let Err(cause) = self.renew(user).await {
                    return cause;
                }
                tokio::task::yield_now().await;
            }
        }
    }

    async fn renew(&mut self, user: usize) -> Result<(), CannotTest> {
        let token = self.server.pooled_token(user).await?;
        let credential = token.as_ref().map_or(Credential::Usual, |token| Credential::Bearer(token.value.clone()));
        let lines = identity(&self.endpoint, self.server.headers(&credential).await?);
        self.lines.send_modify(|all| all[user] = lines);
        self.tokens[user] = token;
        Ok(())
    }
}
