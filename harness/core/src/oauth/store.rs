//! The tokens of `mcpgrill login`: one file for each server's URL, which only its owner can read.

use std::fs::{self, DirBuilder, File};
use std::path::PathBuf;
use std::time::Duration;

use aws_lc_rs::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use url::Url;

use super::grants::{Client, Grant};
use super::{Problem, untested};
use crate::CannotTest;
use crate::config::Config;
use crate::config::auth::TokenKind;
use crate::target::Target;

const LOCK_POLL: Duration = Duration::from_millis(20);

#[derive(Serialize, Deserialize)]
pub(super) struct Login {
    pub client: Client,
    pub grant: Grant,
}

/// Where one server's login is kept.
pub(super) struct Slot {
    pub path: PathBuf,
}

/// Whether the target has a stored login, and no other token that takes its place.
pub fn is_signed_in(config: &Config) -> bool {
    let has_own = config.headers.keys().any(|name| name.eq_ignore_ascii_case("authorization"))
        || config.auth.tokens.contains_key(&TokenKind::Valid)
        || config.uses_issuer();
    !has_own && config.any_url().and_then(|url| Slot::of(&url).ok()).is_some_and(|slot| slot.path.is_file())
}

/// Deletes the login for `url`, and tells whether there was one.
pub fn forget(url: &Url) -> Result<bool, Problem> {
    let Slot { path } = Slot::of(url)?;
    let exists = path.exists();
    if exists {
        fs::remove_file(&path).map_err(|error| untested(format!("cannot delete {}: {error}", path.display())))?;
    }
    Ok(exists)
}

/// The stored tokens for exactly this URL, refreshed once half of their life is over.
pub(crate) async fn stored_grant(target: &Target, url: &Url) -> Result<Grant, CannotTest> {
    let (slot, target) = (Slot::of(url), target.clone());
    // A task of its own, since a refresh that is dropped halfway loses a rotated refresh token.
    let outcome =
        tokio::spawn(async move { slot?.current(&target).await }).await.unwrap_or_else(|error| Err(untested(error)));
    let unusable =
        |problem| CannotTest(format!("the login for {url} is of no use: {problem}; run `mcpgrill login` again"));
    outcome.map_err(unusable)
}

impl Slot {
    pub fn of(url: &Url) -> Result<Self, Problem> {
        let named = ["XDG_STATE_HOME", "LOCALAPPDATA"].into_iter().filter_map(std::env::var_os).map(PathBuf::from);
        let state = named.chain(std::env::home_dir().map(|home| home.join(".local/state"))).find(|it| it.is_absolute());
        let state = state.ok_or_else(|| untested("there is no home folder; set XDG_STATE_HOME"))?;
        let name: String =
            digest(&SHA256, url.as_str().as_bytes()).as_ref()[..16].iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(Self { path: state.join("mcpgrill/logins").join(name + ".json") })
    }

    pub fn save(&self, login: &Login) -> Result<(), Problem> {
        let write = || {
            let (mut builder, folder) = (DirBuilder::new(), self.path.parent().unwrap_or(&self.path));
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
            builder.recursive(true).create(folder)?;
            // A temporary file is its owner's alone from the start.
            let draft = tempfile::NamedTempFile::new_in(folder)?;
            serde_json::to_writer(&draft, login)?;
            draft.persist(&self.path).map(drop).map_err(|error| error.error)
        };
        write().map_err(|error| untested(format!("cannot write {}: {error}", self.path.display())))
    }

    async fn current(&self, target: &Target) -> Result<Grant, Problem> {
        let _lock = self.lock(2 * target.limits.timeout).await?;
        let read = fs::read(&self.path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let mut login: Login = read.ok_or_else(|| untested(format!("cannot read {}", self.path.display())))?;
        login.grant.hide(target);
        login.client.secret.iter().for_each(|secret| target.scrubber.secret(secret));
        let is_over = |share| login.grant.until(share).map(|left| left.is_zero());
        match &login.grant.refresh_token {
            Some(token) if is_over(0.5).unwrap_or(true) => {
                login.grant = login.client.refresh(target, token).await?;
                self.save(&login)?;
            }
            None if is_over(1.0) == Some(true) => return Err(untested("its token has expired")),
            _ => {}
        }
        Ok(login.grant)
    }

    /// An issuer revokes a login whose refresh token two runs both use.
    async fn lock(&self, timeout: Duration) -> Result<File, Problem> {
        let file = File::create(self.path.with_extension("lock")).map_err(untested)?;
        let wait = async {
            while matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock)) {
                tokio::time::sleep(LOCK_POLL).await;
            }
        };
        tokio::time::timeout(timeout, wait).await.map_err(|_| untested("another run keeps it locked"))?;
        Ok(file)
    }
}
