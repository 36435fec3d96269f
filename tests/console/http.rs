//! An HTTP client that sends exactly what it is told to.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use crate::support::{Daemon, PATIENCE};

#[derive(Clone)]
pub struct Http {
    pub address: String,
    headers: Vec<(String, String)>,
}

pub struct Reply {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub body: String,
}

pub fn token(daemon: &Daemon, key: &str) -> String {
    std::fs::read_to_string(daemon.ready[key].as_str().unwrap()).unwrap()
}

impl Http {
    pub fn at(url: &str) -> Self {
        let address = url.strip_prefix("http://").unwrap();
        Self { address: address.into(), headers: Vec::new() }.with("Host", address)
    }

    pub fn stranger(daemon: &Daemon) -> Self {
        Self::at(daemon.ready["console"].as_str().unwrap())
    }

    pub fn operator(daemon: &Daemon) -> Self {
        Self::stranger(daemon).bearing(&token(daemon, "console_token_file"))
    }

    pub fn bearing(&self, token: &str) -> Self {
        self.with("Authorization", &format!("Bearer {token}"))
    }

    pub fn with(&self, name: &str, value: &str) -> Self {
        let others = self.headers.iter().filter(|(other, _)| other != name).cloned();
        Self { address: self.address.clone(), headers: others.chain([(name.into(), value.into())]).collect() }
    }

    pub fn get(&self, path: &str) -> Reply {
        Reply::read(self.open("GET", path, ""))
    }

    pub fn post(&self, path: &str, body: impl ToString) -> Reply {
        let body = body.to_string();
        Reply::read(self.with("Content-Length", &body.len().to_string()).open("POST", path, &body))
    }

    /// The server-sent events at this path, once they have begun.
    pub fn events(&self, path: &str) -> impl Iterator<Item = Value> + use<> {
        let lines = BufReader::new(self.open("GET", path, "")).lines().map(Result::unwrap);
        let mut events = lines.filter_map(|line| serde_json::from_str::<Value>(line.strip_prefix("data: ")?).ok());
        assert_eq!(events.next().unwrap()["event"], "watching");
        events
    }

    /// HTTP/1.0, so that the answer is not chunked and ends with the connection.
    pub fn open(&self, method: &str, path: &str, body: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let headers: String = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        stream.write_all(format!("{method} {path} HTTP/1.0\r\n{headers}\r\n{body}").as_bytes()).unwrap();
        stream
    }
}

impl Reply {
    pub fn read(mut stream: TcpStream) -> Self {
        let mut text = String::new();
        stream.read_to_string(&mut text).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Self { status: head[9..12].parse().unwrap(), head: head.to_lowercase(), body: body.into() }
    }

    pub fn json(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        serde_json::from_str(&self.body).unwrap()
    }

    #[track_caller]
    pub fn is_error(&self, status: u16, words: &str) {
        assert!(self.status == status && self.body.contains(words), "{}: {}", self.status, self.body);
    }
}
