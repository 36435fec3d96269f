//! The files of research sessions. Models and experiments write them, so none is served as something that can run.

use std::path::PathBuf;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::header;
use axum::response::IntoResponse;
use serde::Deserialize;
use serde_json::json;
use tokio::fs::File;
use tokio::io::AsyncReadExt;
use uuid::Uuid;

use super::{Json, Site, markdown};
use crate::api::{self, ApiError};

const CHUNK_BYTES: usize = 256 << 10;
const LARGEST_PAGE_BYTES: u64 = 4 << 20;

type Artifact = Path<(String, PathBuf)>;

pub async fn file(State(site): State<Arc<Site>>, artifact: Artifact) -> Result<impl IntoResponse, ApiError> {
    let headers = [(header::CONTENT_TYPE, "application/octet-stream"), (header::CONTENT_DISPOSITION, "attachment")];
    let chunks = futures::stream::try_unfold(open(&site, artifact).await?, |mut file| async {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        std::io::Result::Ok((file.read_buf(&mut chunk).await? > 0).then_some((chunk, file)))
    });
    Ok((headers, Body::from_stream(chunks)))
}

/// A Markdown file as a tree of elements.
pub async fn page(State(site): State<Arc<Site>>, artifact: Artifact) -> Result<Json, ApiError> {
    let (mut file, mut text) = (open(&site, artifact).await?, Vec::new());
    if file.metadata().await?.len() > LARGEST_PAGE_BYTES {
        return Err(ApiError { code: 413, message: "a file over 4 MiB is not shown; download it".into() });
    }
    file.read_to_end(&mut text).await?;
    let tree = tokio::task::spawn_blocking(move || api::json(&markdown::tree(&String::from_utf8_lossy(&text))));
    tree.await.map_err(ApiError::failed)?.map(Json)
}

/// Only a file that the session lists, and that lies in its folder.
async fn open(site: &Site, Path((id, name)): Artifact) -> Result<File, ApiError> {
    #[derive(Deserialize)]
    struct Listed {
        session_id: Uuid,
        artifacts: Vec<PathBuf>,
    }
    let laboratory = &site.daemon.laboratory;
    let listed: Listed = api::parse(&laboratory.call("show", api::json(&json!({ "session_id": id }))?).await?)?;
    let folder = laboratory.research.session_folder(listed.session_id).canonicalize()?;
    let is_listed = listed.artifacts.iter().any(|artifact| name.starts_with(artifact));
    match folder.join(&name).canonicalize() {
        Ok(path) if is_listed && path == folder.join(&name) && path.is_file() => Ok(File::open(path).await?),
        _ => Err(ApiError::missing("the session has no such file")),
    }
}
