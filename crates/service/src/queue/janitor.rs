//! Deletes expired jobs, and gives the room of deleted ones back to the disk.

use std::sync::Arc;
use std::time::Duration;

use super::Queue;
use crate::store;

const LONGEST_REST: Duration = Duration::from_secs(60);
const SHORTEST_REST: Duration = Duration::from_millis(100);

impl Queue {
    pub(super) async fn keep_tidy(self: Arc<Self>) {
        let rest = self.config.retention.unwrap_or(LONGEST_REST).clamp(SHORTEST_REST, LONGEST_REST);
        let rounds = async {
            loop {
                if let Err(error) = self.tidy().await {
                    tracing::error!(%error, "cannot remove deleted jobs, and will try again");
                }
                tokio::time::timeout(rest, self.has_trash.notified()).await.ok();
            }
        };
        self.stopping.run_until_cancelled(rounds).await;
    }

    async fn tidy(&self) -> store::Result<()> {
        if let Some(retention) = self.config.retention {
            while self.store.prune(retention).await? {}
        }
        while self.store.empty_trash().await? {}
        while self.store.shrink().await? {}
        Ok(())
    }
}
