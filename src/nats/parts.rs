//! Requests and answers that are larger than the broker's `max_payload`.
//!
//! Every part but the last has the header `Neuler-More`, naming a subject at which to request the next.

use std::time::Duration;

use async_nats::service::{NATS_SERVICE_ERROR, NATS_SERVICE_ERROR_CODE};
use async_nats::{HeaderMap, Message, Request, RequestErrorKind};
use bytes::Bytes;
use futures::StreamExt;
use tokio::time::timeout;

use super::Bus;
use crate::api::{Answer, ApiError};
use crate::limits::REQUEST_BYTES;

const MORE: &str = "Neuler-More";
const HEADER_ROOM: usize = 512;
const PART_PATIENCE: Duration = Duration::from_secs(30);
/// A backup or a sleep of a large store takes long.
const CALL_PATIENCE: Duration = Duration::from_secs(3600);

impl Bus {
    pub async fn ask(&self, subject: String, body: Bytes) -> Answer {
        let is_slow = ["backup", "sleep", "import", "export", "forget", "edit", "reload"]
            .iter()
            .any(|call| subject.ends_with(call));
        self.ask_within(subject, body, if is_slow { CALL_PATIENCE } else { PART_PATIENCE }).await
    }

    pub async fn ask_within(&self, subject: String, body: Bytes, patience: Duration) -> Answer {
        let (headers, first) = self.offer(body).await?;
        let request = Request::new().payload(first).headers(headers).timeout(Some(patience));
        let answer = self.client.send_request(subject, request).await.map_err(|error| match error.kind() {
            RequestErrorKind::NoResponders => {
                ApiError::unavailable("no daemon is answering; is `neuler serve` running?")
            }
            RequestErrorKind::TimedOut => ApiError { code: 504, message: "the daemon did not answer in time".into() },
            _ => ApiError::unavailable(error),
        })?;
        match header(&answer, NATS_SERVICE_ERROR) {
            Some(message) => {
                let code = header(&answer, NATS_SERVICE_ERROR_CODE).and_then(|code| code.parse().ok()).unwrap_or(500);
                Err(ApiError { code, message: message.into() })
            }
            None => self.gather(&answer).await,
        }
    }

    /// Returns the first part, and serves the others as they are asked for.
    pub async fn offer(&self, mut body: Bytes) -> Result<(HeaderMap, Bytes), ApiError> {
        let size = self.client.max_payload().saturating_sub(HEADER_ROOM).max(HEADER_ROOM);
        if body.len() <= size {
            return Ok((HeaderMap::new(), body));
        }
        let (client, inbox) = (self.client.clone(), self.client.new_inbox());
        let mut requests = client.subscribe(inbox.clone()).await.map_err(ApiError::unavailable)?;
        let mut next_part = move || {
            let (part, mut headers) = (body.split_to(size.min(body.len())), HeaderMap::new());
            if !body.is_empty() {
                headers.insert(MORE, inbox.as_str());
            }
            (headers, part)
        };
        let first = next_part();
        tokio::spawn(async move {
            while let Ok(Some(Message { reply: Some(reply), .. })) = timeout(PART_PATIENCE, requests.next()).await {
                let (headers, part) = next_part();
                let is_last = headers.is_empty();
                if client.publish_with_headers(reply, headers, part).await.is_err() || is_last {
                    break;
                }
            }
        });
        Ok(first)
    }

    /// The whole body of which this is the first part.
    pub async fn gather(&self, first: &Message) -> Answer {
        let Some(mut more) = header(first, MORE).map(str::to_owned) else { return Ok(first.payload.clone()) };
        let mut body = first.payload.to_vec();
        loop {
            if body.len() > REQUEST_BYTES || !self.subjects.is_safe_for_replies(&more) {
                return Err(ApiError::bad(format!(
                    "a body must come from an inbox, and hold at most {REQUEST_BYTES} bytes"
                )));
            }
            let part = self.client.request(more, Bytes::new()).await.map_err(ApiError::unavailable)?;
            body.extend_from_slice(&part.payload);
            match header(&part, MORE) {
                Some(next) => more = next.into(),
                None => return Ok(body.into()),
            }
        }
    }
}

fn header<'m>(message: &'m Message, name: &str) -> Option<&'m str> {
    Some(message.headers.as_ref()?.get(name)?.as_str())
}

impl ApiError {
    /// A header cannot hold a line break.
    pub fn one_line(&self) -> String {
        self.message.replace(char::is_control, " ")
    }

    pub fn headers(&self) -> HeaderMap {
        let mut headers = HeaderMap::new();
        headers.insert(NATS_SERVICE_ERROR, self.one_line());
        headers.insert(NATS_SERVICE_ERROR_CODE, self.code.to_string());
        headers
    }
}
