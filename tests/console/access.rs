//! Who gets in, and where the console listens.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use crate::http::{Http, token};
use crate::support::{Home, free_port};

#[test]
fn each_token_opens_only_its_own_doors() {
    let home = Home::new();
    let daemon = home.serve(&[]);
    let (operator, webhook) = (token(&daemon, "console_token_file"), token(&daemon, "webhook_token_file"));
    let stranger = Http::stranger(&daemon);
    assert!(stranger.address.starts_with("127.0.0.1:"));

    for outsider in
        [stranger.clone(), stranger.bearing(""), stranger.bearing(&operator[1..]), stranger.bearing(&webhook)]
    {
        for path in ["/api/status", "/research/list", &format!("/api/status?token={operator}")] {
            outsider.post(path, "").is_error(401, "console/token");
        }
        for path in ["/events", "/sessions/1/files/report.md", "/sessions/1/pages/report.md"] {
            outsider.get(path).is_error(401, "console/token");
        }
    }
    stranger.post("/stimulus/rex", "call").is_error(401, "webhook-token");
    stranger.post(&format!("/stimulus/rex?token={operator}"), "call").is_error(401, "webhook-token");
    stranger.bearing(&webhook).post("/stimulus/rex", "call").json();
    stranger.post(&format!("/stimulus/rex?token={webhook}"), "call").json();
    assert_eq!(stranger.bearing(&operator).post("/api/status", "").json()["stimuli"], 2);
}

#[test]
fn other_sites_are_refused_even_with_the_token() {
    let home = Home::new().set("NEULER_CONFIG", "neuler.toml");
    home.write("neuler.toml", "[console]\nhosts = ['neuler.example']");
    let daemon = home.serve(&[]);
    let operator = Http::operator(&daemon);
    let status = |name, value: &str| operator.with(name, value).post("/api/status", "");

    for host in ["other.example", "localhost.other.example", "127.0.0.1.other.example:80"] {
        status("Host", host).is_error(403, "console.hosts");
    }
    for origin in ["https://other.example", "http://127.0.0.1:1", "null"] {
        status("Origin", origin).is_error(403, "other sites");
    }
    for host in ["localhost:1", "[::1]:1", "Neuler.example"] {
        status("Host", host).json();
    }
    for origin in [&format!("http://{}", operator.address), "https://neuler.example"] {
        status("Origin", origin).json();
    }
    let page = Http::stranger(&daemon).get("/");
    assert!(page.head.contains("script-src 'self';") && page.head.contains("frame-ancestors 'none'"), "{}", page.head);
}

#[test]
fn the_token_is_private_and_stays_out_of_logs() {
    let home = Home::new().set("NEULER_LOG__LEVEL", "trace");
    let mut daemon = home.start(&["serve"]);
    let mut lines = BufReader::new(daemon.child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let invitation = lines.find(|line| line.contains("console")).unwrap();

    let link = home.text(&["console"]);
    let (url, token) = link.trim().split_once("/#token=").unwrap();
    Http::at(url).bearing(token).post("/api/status", "").json();
    let webhook = std::fs::read_to_string(home.path("data/console/webhook-token")).unwrap();
    Http::at(url).post(&format!("/stimulus/rex?token={webhook}"), "[").is_error(400, "expected an object");
    daemon.stop();
    let said = [invitation, lines.collect(), daemon.log()].concat();
    assert!(said.contains(url) && !said.contains(token) && !said.contains(&webhook), "{said}");
    for file in ["data/console/token", "data/console/webhook-token"] {
        assert_eq!(home.path(file).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
    assert!(home.error(&["console"]).contains("no daemon is running"));
}

#[test]
fn a_busy_port_does_not_stop_a_daemon() {
    let port = free_port();
    let homes = [(), ()].map(|()| Home::new().set("NEULER_CONSOLE__PORT", port));
    let [first, second] = homes.each_ref().map(|home| home.serve(&[]));
    assert_eq!(first.ready["console"], format!("http://127.0.0.1:{port}"));
    assert_ne!(second.ready["console"], first.ready["console"]);
    Http::operator(&second).post("/api/status", "").json();
    Http::stranger(&first).bearing(&token(&second, "console_token_file")).post("/api/status", "").is_error(401, "");
}

#[test]
fn a_daemon_serves_without_a_console() {
    let port = free_port();
    let off = Home::new().set("NEULER_CONSOLE__ENABLED", false).set("NEULER_CONSOLE__PORT", port);
    let broken = Home::new().set("NEULER_CONSOLE__PORT", port);
    broken.write("data/console", "a file where its folder should be");
    for home in [off, broken] {
        let daemon = home.serve(&[]);
        assert!(daemon.ready["console"].is_null());
        TcpListener::bind(("127.0.0.1", port)).unwrap();
        assert_eq!(home.json(&["send", "rex", "call", "--no-wait"])["action"], "bark");
        assert!(home.error(&["console"]).contains("console"));
    }
}
