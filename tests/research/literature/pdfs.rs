use super::*;

pub const PDF: &str = "%PDF-1.7 a paper";

pub fn trusting(user: User, server: &Server) -> User {
    user.set("librarian.private_pdf_hosts", server.url.trim_start_matches("http://"))
}

fn linking(id: &str, link: &str) -> Value {
    json!({"id": id, "title": format!("Operator splitting ../{id}"), "pdf_urls": [link]})
}

fn saved(outcome: &Value) -> Vec<&str> {
    let mut saved: Vec<&str> =
        listed(outcome).iter().filter(|paper| paper.get("pdf").is_some()).map(|paper| text(&paper["id"])).collect();
    saved.sort();
    saved
}

#[test]
fn open_copies_come_from_arxiv_a_link_or_unpaywall_and_must_be_pdfs() {
    let host = Server::start(|request| match request.path.as_str() {
        "/paywall" => Reply::new(200, "<html>Sign in</html>"),
        "/huge" => Reply::new(200, format!("{PDF}{}", " ".repeat(50 << 20))),
        "/moved" => Reply::new(302, "").header("location", "/pdf/2301.00001"),
        _ => Reply::new(200, PDF),
    });
    let open = json!({"oa_locations": [{"url_for_pdf": null}, {"url_for_pdf": format!("{}/open", host.url)}]});
    let unpaywall = Server::start(move |_| Reply::json(200, open.clone()));
    let mut papers = ["moved", "paywall", "huge"].map(|name| linking(name, &format!("{}/{name}", host.url))).to_vec();
    papers.push(json!({"id": "preprint", "title": "Operator splitting", "doi": "10.48550/arXiv.2301.00001"}));
    papers.push(json!({"id": "by-doi", "title": "Operator splitting", "doi": "10.1000/open"}));
    let user = with_service(with_service(trusting(user_with(&papers), &host), "arxiv", &host), "unpaywall", &unpaywall);
    let user = user.set("librarian.email", "reader@example.org");
    let outcome = user.json(&with(&SCOUT, &["--pdfs"]));

    assert_eq!(saved(&outcome), ["by-doi", "moved", "preprint"]);
    assert_eq!(artifact(&outcome, text(&paper(&outcome, "moved")["pdf"])), PDF);
    let [asked] = &unpaywall.requests()[..] else { panic!("only one paper needs Unpaywall") };
    assert_eq!([&asked.path, &asked.query["email"]], ["/10.1000/open", "reader@example.org"]);
}

#[test]
fn no_link_leads_to_a_private_address_directly_or_by_redirect() {
    let private = Server::start(|_| Reply::new(200, PDF));
    let (target, port) = (private.url.clone(), private.url.rsplit(':').next().unwrap());
    let trusted = Server::start(move |_| Reply::new(302, "").header("location", &target));
    let spellings = ["127.0.0.1", "localhost", "LOCALHOST", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"];
    let mut papers = spellings.map(|host| linking(host, &format!("http://{host}:{port}/"))).to_vec();
    papers.push(linking("redirect", &trusted.url));
    let user = trusting(user_with(&papers), &trusted);
    user.write("local.pdf", PDF);
    papers.push(linking("file", &format!("file://{}", user.path("local.pdf").display())));
    user.write("papers.jsonl", json!(papers).to_string());

    let outcome = user.json(&with(&SCOUT, &["--pdfs"]));
    assert_eq!((ids(&outcome).len(), saved(&outcome).len()), (8, 0));
    assert_eq!((trusted.requests().len(), private.requests().len()), (1, 0));
}
