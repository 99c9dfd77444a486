//! The Model Context Protocol face: the same use cases as the command line, in small replies.

mod replies;
mod requests;
mod tools;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use rmcp::{Json, ServiceExt};

use crate::model::CommitId;
use crate::service::{agents, setup};
use crate::text::Hinted;
use crate::workspace::Workspace;

/// How often HEAD is looked at, for commits whose hook could not start a worker.
const WATCH_INTERVAL: Duration = Duration::from_secs(2);

/// An error is text for the model, with the next step.
type Answer<T> = Result<Json<T>, String>;

#[derive(Clone)]
struct Server {
    folder: PathBuf,
    caught_up_to: Arc<Mutex<Option<CommitId>>>,
}

/// Serves on stdin and stdout until the client closes them.
pub fn serve(folder: PathBuf) -> Result<()> {
    let server = Server { folder, caught_up_to: Arc::default() };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let served = runtime.block_on(async {
        tokio::spawn(server.clone().watch());
        server.serve(rmcp::transport::stdio()).await?.waiting().await?;
        anyhow::Ok(())
    });
    // A `wait` may still be blocking, for a client that has gone.
    runtime.shutdown_timeout(Duration::from_secs(1));
    served
}

impl Server {
    /// Each call opens the repository afresh, and so sees whatever has arrived since the last.
    async fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Workspace) -> Result<T> + Send + 'static,
    ) -> Answer<T> {
        let server = self.clone();
        let done = tokio::task::spawn_blocking(move || {
            let ws = Workspace::at(&server.folder)?;
            if setup::are_hooks_on(&ws) {
                // Like a hook, this never fails its caller: the commit shows as unreviewed.
                let _ = server.catch_up(&ws);
            }
            work(&ws)
        });
        done.await.map_err(|error| error.to_string())?.map(Json).map_err(|error| {
            let hint = error.downcast_ref::<Hinted>().map(|it| format!("\nhint: {}", it.hint));
            format!("{error:#}{}", hint.unwrap_or_default())
        })
    }

    fn catch_up(&self, ws: &Workspace) -> Result<()> {
        agents::catch_up(ws, &mut self.caught_up_to.lock())
    }

    /// Every call catches up first, so a call that does nothing else is enough.
    async fn watch(self) {
        loop {
            tokio::time::sleep(WATCH_INTERVAL).await;
            let _ = self.call(|_| Ok(())).await;
        }
    }
}
