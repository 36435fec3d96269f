//! The console's own files, from the binary.

use axum::extract::Path;
use axum::http::header;
use axum::response::{Html, IntoResponse};

use crate::api::ApiError;

/// Trusted types with no policy: the browser itself refuses to turn any string into markup or script.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! assets {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("page/", $name)))),*] };
}

const ASSETS: &[(&str, &str)] = assets![
    "api.js",
    "app.js",
    "artifacts.js",
    "base.css",
    "beast.css",
    "beast.js",
    "coach.js",
    "dom.js",
    "episodes.js",
    "herd.js",
    "icon.svg",
    "layout.css",
    "live.js",
    "now.js",
    "parts.js",
    "pulse.js",
    "research.css",
    "research.js",
    "rules.js",
    "session.js",
    "state.js",
    "stimuli.js",
    "why.js"
];

pub async fn index() -> impl IntoResponse {
    let headers = [(header::CONTENT_SECURITY_POLICY, POLICY), (header::REFERRER_POLICY, "same-origin")];
    (headers, Html(include_str!("page/index.html")))
}

pub async fn asset(Path(name): Path<String>) -> Result<impl IntoResponse, ApiError> {
    let found = ASSETS.iter().find(|(known, _)| *known == name);
    let (_, text) = found.ok_or_else(|| ApiError::missing("the console has no such file"))?;
    let kind = match name.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        _ => "image/svg+xml",
    };
    Ok(([(header::CONTENT_TYPE, kind)], *text))
}
