//! Traces of steps and model calls, sent as OTLP JSON to Langfuse or any other collector.

use std::{sync::Mutex, time::Duration};

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{http, settings::variable};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TraceSettings {
    /// The full URL of an OTLP/HTTP traces endpoint. Without it, the usual OTEL and LANGFUSE variables are read.
    pub url: Option<String>,
}

enum Collector {
    Otlp { url: String },
    Langfuse { url: String, public_key: String, secret_key: String },
}

impl Collector {
    fn find(settings: &TraceSettings) -> Option<Self> {
        let under = |base: String, path| format!("{}{path}", base.trim_end_matches('/'));
        let otlp = (settings.url.clone().or_else(|| variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")))
            .or_else(|| Some(under(variable("OTEL_EXPORTER_OTLP_ENDPOINT")?, "/v1/traces")));
        if let Some(url) = otlp {
            return Some(Self::Otlp { url });
        }
        let host = variable("LANGFUSE_BASE_URL").or_else(|| variable("LANGFUSE_HOST"));
        Some(Self::Langfuse {
            url: under(host.unwrap_or("https://cloud.langfuse.com".into()), "/api/public/otel/v1/traces"),
            public_key: variable("LANGFUSE_PUBLIC_KEY")?,
            secret_key: variable("LANGFUSE_SECRET_KEY")?,
        })
    }

    async fn send(&self, body: &Value) -> Result<()> {
        let (Self::Otlp { url } | Self::Langfuse { url, .. }) = self;
        let client = http::client_for(&url.parse()?).timeout(Duration::from_secs(5)).build()?;
        let request = match self {
            Self::Otlp { url } => {
                let headers = variable("OTEL_EXPORTER_OTLP_HEADERS").unwrap_or_default();
                // The variable is percent-encoded, but a plus in it is a plus.
                let headers = headers.replace('+', "%2B").replace(',', "&");
                url::form_urlencoded::parse(headers.as_bytes())
                    .fold(client.post(url), |request, (name, value)| request.header(name.trim(), value.trim()))
            }
            Self::Langfuse { url, public_key, secret_key } => {
                client.post(url).basic_auth(public_key, Some(secret_key)).header("x-langfuse-ingestion-version", "4")
            }
        };
        let status = request.json(body).send().await.map_err(reqwest::Error::without_url)?.status();
        ensure!(status.is_success(), "the collector answered {status}");
        Ok(())
    }
}

/// One stretch of work on a session.
pub struct Trace {
    collector: Option<Collector>,
    session_id: Uuid,
    trace_id: String,
    root_id: String,
    started: Timestamp,
    spans: Mutex<Vec<Value>>,
}

impl Trace {
    pub fn new(settings: &TraceSettings, session_id: Uuid) -> Self {
        Self {
            collector: Collector::find(settings),
            session_id,
            trace_id: Uuid::new_v4().simple().to_string(),
            root_id: span_id(),
            started: Timestamp::now(),
            spans: Mutex::default(),
        }
    }

    /// Records a span that ends now. An object of attributes is made only when somebody collects them.
    pub fn record(&self, name: &str, started: Timestamp, error: Option<String>, attributes: impl FnOnce() -> Value) {
        if self.collector.is_some() {
            let mut span = self.span(name, &span_id(), started, error, attributes());
            span["parentSpanId"] = json!(self.root_id);
            self.spans.lock().expect("nothing panics while holding it").push(span);
        }
    }

    /// Sends the trace. A collector that is down costs a warning, never the result.
    pub async fn finish(&self, task: &str, error: Option<String>) {
        let Some(collector) = &self.collector else { return };
        let mut spans = std::mem::take(&mut *self.spans.lock().expect("nothing panics while holding it"));
        let attributes = json!({"langfuse.observation.input": json!(task).to_string()});
        spans.push(self.span("research session", &self.root_id, self.started, error, attributes));
        let resource = json!({"attributes": [attribute("service.name", &json!("neuler"))]});
        let body = json!({"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": spans}]}]});
        if let Err(error) = collector.send(&body).await {
            tracing::warn!("the trace of session {} was not delivered: {error:#}", self.session_id);
        }
    }

    fn span(&self, name: &str, id: &str, started: Timestamp, error: Option<String>, mut attributes: Value) -> Value {
        attributes["langfuse.trace.name"] = json!("research session");
        attributes["langfuse.session.id"] = json!(self.session_id);
        let attributes = attributes.as_object().into_iter().flatten();
        json!({
            "traceId": self.trace_id,
            "spanId": id,
            "name": name,
            "startTimeUnixNano": started.as_nanosecond().to_string(),
            "endTimeUnixNano": Timestamp::now().as_nanosecond().to_string(),
            "attributes": attributes.map(|(key, value)| attribute(key, value)).collect::<Vec<_>>(),
            "status": error.map_or(json!({"code": 1}), |message| json!({"code": 2, "message": message})),
        })
    }
}

fn span_id() -> String {
    format!("{:016x}", Uuid::new_v4().as_u64_pair().1)
}

fn attribute(key: &str, value: &Value) -> Value {
    let value = match value {
        Value::String(text) => json!({"stringValue": text}),
        Value::Number(number) if number.is_f64() => json!({"doubleValue": number}),
        Value::Number(number) => json!({"intValue": number.to_string()}),
        other => json!({"stringValue": other.to_string()}),
    };
    json!({"key": key, "value": value})
}
