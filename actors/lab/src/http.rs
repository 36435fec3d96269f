//! HTTP clients and bounded replies. No error from here holds a URL, since one may hold a secret.

use std::time::Duration;

use anyhow::{Result, ensure};
use reqwest::{ClientBuilder, RequestBuilder, Response};

pub fn client() -> ClientBuilder {
    // Fails only when a provider is installed already.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but it builds without CMake or C++")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder()
        .user_agent(concat!("neuler/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(10))
}

/// A large file, for as long as it keeps coming.
pub async fn download(url: &str, limit: usize) -> Result<Vec<u8>> {
    fetch(client().read_timeout(Duration::from_secs(120)).build()?.get(url), limit).await
}

/// The body of a reply that is no error.
pub async fn fetch(request: RequestBuilder, limit: usize) -> Result<Vec<u8>> {
    let response = request.send().await.and_then(Response::error_for_status);
    read_at_most(response.map_err(reqwest::Error::without_url)?, limit).await
}

pub async fn read_at_most(mut response: Response, limit: usize) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        ensure!(body.len() + chunk.len() <= limit, "the reply is larger than {} MiB", limit >> 20);
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}
