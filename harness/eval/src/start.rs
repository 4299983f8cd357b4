//! Starting the server, and learning what the model will be offered.

use std::sync::Arc;

use mcpgrill_core::supervisor::{Supervisor, reset};
use mcpgrill_core::target::Target;

use crate::offer::Offer;
use crate::plan::{NotRun, Setup};

pub(crate) async fn start(target: &Arc<Target>, setup: &Setup<'_>) -> Result<(Supervisor, Offer), NotRun> {
    let start = async {
        reset(target).await?;
        let supervisor = Supervisor::start(target, &target.revisions).await?;
        let view = match &setup.client {
            Some((_, view)) => Some(view(&supervisor).await),
            None => None,
        };
        let offer = Offer::new(&supervisor.surface, view);
        if offer.is_err() {
            supervisor.stop().await;
        }
        Ok((supervisor, offer?))
    };
    setup.interrupt.run_until_cancelled(start).await.ok_or(NotRun::Interrupted)?.map_err(NotRun::Unreachable)
}
