use std::io::{self, IsTerminal};

use tracing::Level;

/// Logs to standard error: as text on a terminal, and as a JSON object to a line anywhere else.
pub(crate) fn start(level: Level) {
    // A log that cannot be written, as on a full disk, must not stop the server.
    let logs =
        tracing_subscriber::fmt().with_max_level(level).with_writer(io::stderr).log_internal_errors(false);
    if io::stderr().is_terminal() {
        logs.with_target(false).init();
    } else {
        logs.with_target(false).json().flatten_event(true).with_span_list(false).init();
    }
    std::panic::set_hook(Box::new(|panic| tracing::error!(%panic, "panicked")));
}
