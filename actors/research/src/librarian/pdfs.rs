//! Saving open copies. Their links come from outside, so none may lead to this machine or its network.

use std::{collections::BTreeMap, net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Result, ensure};
use reqwest::{
    Client,
    dns::{Addrs, Name, Resolve, Resolving},
    redirect,
};
use serde_json::Value;
use url::Url;

use super::{
    Paper,
    sources::{
        arxiv,
        service::{Call, Service, Terms},
    },
};
use crate::{files, http, run::Run};

static UNPAYWALL: Terms =
    Terms { name: "Unpaywall", url: "https://api.unpaywall.org/v2", requests_per_second: 1.0, key: None };

const MAX_PDF_BYTES: usize = 50 << 20;
const LINKS_A_PAPER: usize = 3;
const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 8;

/// Saves what can be had into `pdfs/`, and returns each file's name by its paper's id.
pub async fn save(run: &Run, papers: &[&Paper]) -> Result<BTreeMap<String, String>> {
    let settings = &run.services.settings.librarian;
    let guard = Guard(settings.private_pdf_hosts.split(',').map(|host| host.trim().to_lowercase()).collect());
    let mut fetcher = Fetcher {
        client: guard.client()?,
        guard,
        arxiv: Service::new(&arxiv::TERMS, &settings.arxiv, settings)?,
        unpaywall: Service::new(&UNPAYWALL, &settings.unpaywall, settings)?.zip(settings.email.clone()),
    };
    // The report matters more than its copies, so they stop short of the time budget.
    let deadline = tokio::time::Instant::now() + run.time_left().mul_f64(0.8);
    let mut saved = BTreeMap::new();
    for paper in papers {
        let name = format!("pdfs/{}-{}.pdf", files::plain_name(&paper.title), &files::digest(&paper.id)[..8]);
        if !run.folder.join(&name).exists() {
            let Ok(pdf) = tokio::time::timeout_at(deadline, fetcher.pdf_of(run, paper)).await else {
                run.progress("librarian: there is no time left for more PDFs");
                break;
            };
            let Some(pdf) = pdf else { continue };
            run.write_artifact(&name, pdf).await?;
            run.progress(format!("librarian: saved {name}"));
        }
        run.list_artifact(name.as_ref())?;
        saved.insert(paper.id.clone(), name);
    }
    if let Some(problem) = fetcher.unpaywall.and_then(|(service, _)| service.report.problem) {
        run.progress(format!("librarian: Unpaywall was not fully searched: {problem}"));
    }
    Ok(saved)
}

struct Fetcher {
    client: Client,
    guard: Guard,
    arxiv: Option<Service>,
    unpaywall: Option<(Service, String)>,
}

impl Fetcher {
    async fn pdf_of(&mut self, run: &Run, paper: &Paper) -> Option<Vec<u8>> {
        if let (Some(arxiv), Some(id)) = (&self.arxiv, &paper.arxiv_id)
            && arxiv.wait_for_turn(false).await.is_ok()
            && let Some(pdf) = self.first_of(run, &[arxiv.url.join(&format!("pdf/{id}")).ok()?.into()]).await
        {
            return Some(pdf);
        }
        if let Some(pdf) = self.first_of(run, &paper.pdf_urls).await {
            return Some(pdf);
        }
        let (unpaywall, email) = self.unpaywall.as_mut()?;
        let call = Call::get(&paper.doi.as_ref()?.split('/').collect::<Vec<_>>(), [("email", email.clone())]);
        let links: Vec<String> = unpaywall.call(call, open_links).await?;
        self.first_of(run, &links).await
    }

    async fn first_of(&self, run: &Run, links: &[String]) -> Option<Vec<u8>> {
        for link in links.iter().take(LINKS_A_PAPER) {
            match self.download(link).await {
                Ok(pdf) => return Some(pdf),
                Err(error) => run.progress(format!("librarian: no PDF from {link}: {error:#}")),
            }
        }
        None
    }

    async fn download(&self, link: &str) -> Result<Vec<u8>> {
        let url = Url::parse(link)?;
        self.guard.check(&url)?;
        let content = http::fetch(self.client.get(url), MAX_PDF_BYTES).await?;
        ensure!(content.starts_with(b"%PDF-"), "it is not a PDF");
        Ok(content)
    }
}

fn open_links(body: &[u8]) -> Result<Vec<String>> {
    let reply: Value = serde_json::from_slice(body)?;
    let locations = reply["oa_locations"].as_array().into_iter().flatten();
    Ok(locations.filter_map(|location| Some(location["url_for_pdf"].as_str()?.to_owned())).collect())
}

/// Lets through public addresses, and the private hosts (`name` or `name:port`) that the settings trust.
#[derive(Clone)]
struct Guard(Arc<[String]>);

impl Guard {
    fn client(&self) -> Result<Client> {
        let guard = self.clone();
        let each_hop = redirect::Policy::custom(move |hop| match guard.check(hop.url()) {
            Ok(()) if hop.previous().len() <= MAX_REDIRECTS => hop.follow(),
            Ok(()) => hop.error("too many redirects"),
            Err(refusal) => hop.error(refusal),
        });
        // A proxy would resolve names itself, out of the guard's sight.
        Ok(http::client().no_proxy().dns_resolver(self.clone()).redirect(each_hop).timeout(TIMEOUT).build()?)
    }

    fn check(&self, url: &Url) -> Result<()> {
        ensure!(matches!(url.scheme(), "http" | "https"), "it is not a web address");
        let host = url.host_str().unwrap_or_default();
        let with_port = format!("{host}:{}", url.port_or_known_default().unwrap_or(0));
        let trusted = self.0.iter().any(|trusted| trusted == host || *trusted == with_port);
        ensure!(trusted || !(http::is_private_url(url) || self.trusts_name(host)), "it leads to a private address");
        Ok(())
    }

    fn trusts_name(&self, name: &str) -> bool {
        self.0.iter().any(|trusted| trusted.split(':').next() == Some(name))
    }
}

/// The addresses that are checked are the ones connected to, so a name cannot change its answer in between.
impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let trusted = self.trusts_name(name.as_str());
        Box::pin(async move {
            let addresses: Vec<SocketAddr> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if !trusted && addresses.iter().any(|address| http::is_private(address.ip())) {
                return Err("it leads to a private address".into());
            }
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}
