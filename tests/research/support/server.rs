//! A loopback HTTP server that answers from a closure and remembers what it was asked.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use axum::{
    Router,
    body::{Body, Bytes},
    extract::Query,
    http::{HeaderMap, Uri},
    response::Response,
};
use futures::{StreamExt, stream::once};
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};

#[derive(Clone, Debug)]
#[allow(dead_code)]
pub struct Request {
    pub path: String,
    pub query: HashMap<String, String>,
    pub headers: HeaderMap,
    /// Null when the body is not JSON.
    pub json: Value,
    pub at: Instant,
}

#[derive(Clone)]
pub struct Reply {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: Vec<u8>,
    hangs: bool,
    stalls: bool,
}

impl Reply {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into(), hangs: false, stalls: false }
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::new(status, body.to_string()).header("content-type", "application/json")
    }

    /// Keeps the client waiting for as long as the server lives.
    pub fn hang() -> Self {
        Self { hangs: true, ..Self::new(200, "") }
    }

    /// Sends its headers and the start of a body, and no more.
    pub fn stall() -> Self {
        Self { stalls: true, ..Self::new(200, "{") }
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.into()));
        self
    }
}

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    _runtime: Runtime,
}

impl Server {
    pub fn start(answer: impl FnMut(&Request) -> Reply + Send + 'static) -> Self {
        let requests = Arc::new(Mutex::new(Vec::new()));
        let (seen, answer) = (requests.clone(), Arc::new(Mutex::new(answer)));
        let handler = move |uri: Uri, Query(query): Query<HashMap<String, String>>, headers: HeaderMap, body: Bytes| async move {
            let json = serde_json::from_slice(&body).unwrap_or_default();
            let request = Request { path: uri.path().into(), query, headers, json, at: Instant::now() };
            let reply = answer.lock().unwrap()(&request);
            seen.lock().unwrap().push(request);
            if reply.hangs {
                std::future::pending::<()>().await;
            }
            let response = Response::builder().status(reply.status);
            let response =
                reply.headers.into_iter().fold(response, |response, (name, value)| response.header(name, value));
            let rest = futures::stream::pending::<std::io::Result<Vec<u8>>>();
            let body = if reply.stalls {
                Body::from_stream(once(async { Ok(reply.body) }).chain(rest))
            } else {
                reply.body.into()
            };
            response.body(body).unwrap()
        };
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        runtime.spawn(axum::serve(listener, Router::new().fallback(handler)).into_future());
        Self { url, requests, _runtime: runtime }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// Waits until such a request has come, so that a test can kill the client at a known point.
    pub fn wait_for(&self, wanted: impl Fn(&Request) -> bool) {
        let deadline = Instant::now() + Duration::from_secs(120);
        while !self.requests.lock().unwrap().iter().any(&wanted) {
            assert!(Instant::now() < deadline, "the request never came");
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}
