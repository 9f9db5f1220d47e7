//! The dashboard's files. They hold no data, and so need no token: the page gets all that from the API.

use axum::Router;
use axum::http::header;
use axum::routing::get;

use super::App;

const SCRIPT: &str = "text/javascript; charset=utf-8";

/// The page may load nothing from another host, run no text as a script, and stand in no other page's frame.
const POLICY: &str = "default-src 'self'; img-src 'self' blob: data:; base-uri 'none'; form-action 'none'; \
                      frame-ancestors 'none'; require-trusted-types-for 'script'";

macro_rules! asset {
    ($file:literal, $media_type:expr) => {
        (concat!("/dashboard/", $file), $media_type, include_str!(concat!("../../dashboard/", $file)))
    };
}

const FILES: &[(&str, &str, &str)] = &[
    ("/", "text/html; charset=utf-8", include_str!("../../dashboard/index.html")),
    asset!("style.css", "text/css; charset=utf-8"),
    asset!("icon.svg", "image/svg+xml"),
    asset!("main.js", SCRIPT),
    asset!("api.js", SCRIPT),
    asset!("dom.js", SCRIPT),
    asset!("form.js", SCRIPT),
    asset!("job.js", SCRIPT),
    asset!("json-text.js", SCRIPT),
    asset!("list.js", SCRIPT),
    asset!("plots.js", SCRIPT),
    asset!("result.js", SCRIPT),
    asset!("status.js", SCRIPT),
    asset!("words.js", SCRIPT),
];

pub(super) fn routes() -> Router<App> {
    FILES.iter().fold(Router::new(), |router, &(path, media_type, text)| {
        let headers = [
            (header::CONTENT_TYPE, media_type),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            // After an upgrade, a browser must not mix old files with new.
            (header::CACHE_CONTROL, "no-cache"),
        ];
        router.route(path, get(async move || (headers, text)))
    })
}
