//! Who may ask, and what a browser may do with the answer.

use std::net::IpAddr;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, header};
use axum::middleware::Next;
use axum::response::Response;
use bytes::Bytes;

use super::Site;
use crate::api::ApiError;

/// For all but the page itself: nothing in it can run or load, even if it is opened as a document.
const INERT: &str = "default-src 'none'; sandbox; frame-ancestors 'none'";

pub async fn own_site_only(State(site): State<Arc<Site>>, request: Request, next: Next) -> Result<Response, ApiError> {
    check_site(request.headers(), &site.daemon.fleet.settings.console.hosts)?;
    let mut response = next.run(request).await;
    let headers = response.headers_mut();
    headers.entry(header::CONTENT_SECURITY_POLICY).or_insert(HeaderValue::from_static(INERT));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    Ok(response)
}

fn check_site(headers: &HeaderMap, allowed: &[String]) -> Result<(), ApiError> {
    let forbidden = |message: &str| Err(ApiError { code: 403, message: message.into() });
    let is_listed = |name: &str| allowed.iter().any(|allowed| allowed.eq_ignore_ascii_case(name));
    // Another site can point its own name at this machine, but it cannot own an address or `localhost`.
    let is_ours = |name: &str| {
        name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || name.eq_ignore_ascii_case("localhost")
            || is_listed(name)
    };
    let host = text(headers, "host").and_then(|host| host.parse::<Authority>().ok());
    let Some(host) = host.filter(|host| is_ours(host.host())) else {
        return forbidden("the console does not answer to this host name; add it to the setting console.hosts");
    };
    let Some(origin) = headers.get(header::ORIGIN) else { return Ok(()) };
    match origin.to_str().ok().and_then(|origin| origin.split_once("://")?.1.parse::<Authority>().ok()) {
        // A proxy may have rewritten the host.
        Some(origin) if origin == host || (is_listed(origin.host()) && origin.host() != host.host()) => Ok(()),
        _ => forbidden("requests from other sites are refused"),
    }
}

pub async fn operator_only(State(site): State<Arc<Site>>, request: Request, next: Next) -> Result<Response, ApiError> {
    if !site.keys.operator.is(bearer(request.headers())) {
        return Err(unauthorized("token"));
    }
    Ok(next.run(request).await)
}

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = text(headers, "authorization")?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

pub fn unauthorized(file: &str) -> ApiError {
    let message = format!("send `Authorization: Bearer TOKEN`, with the token in console/{file} in the data folder");
    ApiError { code: 401, message }
}

/// Stops reading at the limit, and does not start on a body that says it is larger.
pub async fn read_body(body: Body, limit: usize) -> Result<Bytes, ApiError> {
    let too_large = || ApiError { code: 413, message: format!("the message is over the limit of {limit} bytes") };
    if axum::body::HttpBody::size_hint(&body).lower() > limit as u64 {
        return Err(too_large());
    }
    axum::body::to_bytes(body, limit).await.map_err(|error| {
        match error.into_inner().is::<http_body_util::LengthLimitError>() {
            true => too_large(),
            false => ApiError::bad("the body was cut short"),
        }
    })
}

fn text<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    headers.get(name)?.to_str().ok()
}
