//! Bodies that are made as the client takes them.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use futures_util::stream;
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, mpsc};

/// Each download has a thread. More than these wait their turn.
const DOWNLOADS_AT_ONCE: usize = 32;

/// A client that takes nothing for this long is cut off.
const CLIENT_PATIENCE: Duration = Duration::from_secs(60);

const PIECE_BYTES: usize = 256 << 10;

#[derive(Clone)]
pub(super) struct Downloads(Arc<Semaphore>);

impl Downloads {
    pub(super) fn new() -> Self {
        Self(Arc::new(Semaphore::new(DOWNLOADS_AT_ONCE)))
    }

    /// Runs `write` on a thread where it may block. If it fails the connection is broken off, so that
    /// the client cannot take a part for the whole.
    pub(super) async fn body(
        &self,
        write: impl FnOnce(&mut Sink) -> io::Result<()> + Send + 'static,
    ) -> Body {
        let turn = self.0.clone().acquire_owned().await;
        let (sender, pieces) = mpsc::channel(2);
        let writing = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            let mut sink = BufWriter::with_capacity(PIECE_BYTES, Channel(sender));
            let written = write(&mut sink).and_then(|()| sink.flush());
            // Dropping it whole would wait on a stalled client once more.
            drop(sink.into_parts());
            written
        });
        Body::from_stream(stream::try_unfold((pieces, writing), async |(mut pieces, writing)| {
            match pieces.recv().await {
                Some(piece) => Ok(Some((piece, (pieces, writing)))),
                None => writing
                    .await?
                    .map(|()| None)
                    .inspect_err(|error| tracing::warn!(%error, "a download failed")),
            }
        }))
    }
}

pub(super) type Sink = BufWriter<Channel>;

pub(super) struct Channel(mpsc::Sender<Vec<u8>>);

impl Write for Channel {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let sent = Handle::current().block_on(self.0.send_timeout(bytes.to_vec(), CLIENT_PATIENCE));
        sent.map(|()| bytes.len()).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
