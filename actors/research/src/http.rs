//! What every HTTP client here has in common.

use std::{net::IpAddr, time::Duration};

pub use neuler_lab::http::{client, download, fetch, read_at_most};
use reqwest::{ClientBuilder, Response, header::RETRY_AFTER, redirect};
use url::{Host, Url};

/// For a server that is sent a key. A redirect would carry the key to another host, and so would a proxy that stood
/// before a server on this machine.
pub fn client_for(url: &Url) -> ClientBuilder {
    let client = client().redirect(redirect::Policy::none());
    if names_address(url, |address| address.is_loopback()) { client.no_proxy() } else { client }
}

pub fn header<T: std::str::FromStr>(response: &Response, name: &str) -> Option<T> {
    response.headers().get(name)?.to_str().ok()?.trim().parse().ok()
}

/// The wait that a server asks for, or else one that doubles with each attempt.
pub fn wait_before_retry(response: Option<&Response>, attempt: u32) -> Duration {
    let asked = response.and_then(|response| header(response, RETRY_AFTER.as_str()));
    let asked = asked.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    asked.unwrap_or(Duration::from_millis(500) * 2u32.pow(attempt))
}

/// Whether a URL plainly names this machine or a private network. Other names need resolving first.
pub fn is_private_url(url: &Url) -> bool {
    names_address(url, is_private)
}

fn names_address(url: &Url, is_wanted: impl Fn(IpAddr) -> bool) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => is_wanted(address.into()),
        Some(Host::Ipv6(address)) => is_wanted(address.into()),
        Some(Host::Domain(name)) => name == "localhost",
        None => true,
    }
}

/// Whether an address lies outside the public internet.
pub fn is_private(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => {
            let special =
                matches!(v4.octets(), [0 | 224.., ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]);
            special || v4.is_private() || v4.is_loopback() || v4.is_link_local() || v4.is_documentation()
        }
        // Global unicast is 2000::/3, less the tunnels that carry an IPv4 address.
        IpAddr::V6(v6) => {
            !matches!(v6.segments()[0], 0x2000..=0x3fff) || matches!(v6.segments(), [0x2002, ..] | [0x2001, 0, ..])
        }
    }
}
