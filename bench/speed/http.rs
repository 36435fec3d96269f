//! The webhook and the HTTP API, over connections that are kept alive.

use std::time::{Duration, Instant};

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use crate::load::{BODY, settled};
use crate::percentile;
use crate::support::{Daemon, Home};

pub async fn webhook() {
    let home = settled();
    let daemon = home.serve(&[]);
    for (connections, each) in [(1, 1000), (256, 200)] {
        let (began, all) =
            (Instant::now(), (0..connections).map(|_| repeat(&home, &daemon, "/stimulus/b0", BODY, each)));
        let mut times = futures::future::join_all(all).await.concat();
        let rate = times.len() as f64 / began.elapsed().as_secs_f64();
        println!("the webhook on {connections} connections: {rate:.0}/s, p50 {:.2?}", percentile(&mut times, 50));
    }
}

pub async fn repeat(home: &Home, daemon: &Daemon, path: &str, body: &str, count: usize) -> Vec<Duration> {
    let address = daemon.ready["console"].as_str().unwrap().split('/').nth(2).unwrap();
    let token = std::fs::read_to_string(home.path("data/console/token")).unwrap();
    let request = format!(
        "POST {path} HTTP/1.1\r\nHost: {address}\r\nAuthorization: Bearer {token}\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    let (mut socket, mut times) = (BufReader::new(TcpStream::connect(address).await.unwrap()), Vec::new());
    for _ in 0..count {
        let (began, mut head) = (Instant::now(), String::new());
        socket.write_all(request.as_bytes()).await.unwrap();
        while !head.ends_with("\r\n\r\n") {
            assert!(socket.read_line(&mut head).await.unwrap() > 0);
        }
        assert!(head.starts_with("HTTP/1.1 200"), "{head}");
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap().parse().unwrap();
        socket.read_exact(&mut vec![0; length]).await.unwrap();
        times.push(began.elapsed());
    }
    times
}
