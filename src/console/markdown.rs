//! Markdown as a tree of `{tag, children}` and strings, so that the page never parses HTML.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde::Serialize;

/// Deeper elements are flattened, so that nesting cannot exhaust a stack.
const DEEPEST: usize = 32;

#[derive(Serialize)]
#[serde(untagged)]
pub enum Node {
    Text(String),
    Element {
        tag: String,
        /// Of a link or an image. The page decides whether to follow it.
        #[serde(skip_serializing_if = "Option::is_none")]
        url: Option<String>,
        children: Vec<Node>,
    },
}

pub fn tree(text: &str) -> Vec<Node> {
    children(&mut Parser::new_ext(text, Options::ENABLE_TABLES), 0)
}

fn children(events: &mut Parser, depth: usize) -> Vec<Node> {
    let element = |tag: &str, children| Node::Element { tag: tag.into(), url: None, children };
    let (mut nodes, mut flattened) = (Vec::new(), 0);
    while let Some(event) = events.next() {
        match event {
            Event::Start(_) if depth == DEEPEST => flattened += 1,
            Event::End(_) if flattened > 0 => flattened -= 1,
            Event::Start(tag) => {
                let url = match &tag {
                    Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => Some(dest_url.to_string()),
                    _ => None,
                };
                nodes.push(Node::Element { tag: name(&tag), url, children: children(events, depth + 1) });
            }
            Event::End(_) => break,
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => nodes.push(Node::Text(text.to_string())),
            Event::Code(text) => nodes.push(element("code", vec![Node::Text(text.to_string())])),
            Event::HardBreak => nodes.push(element("br", Vec::new())),
            Event::Rule => nodes.push(element("hr", Vec::new())),
            _ => nodes.push(Node::Text(" ".into())),
        }
    }
    nodes
}

fn name(tag: &Tag) -> String {
    match tag {
        Tag::Heading { level, .. } => return level.to_string(),
        Tag::Paragraph | Tag::HtmlBlock => "p",
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(_) => "pre",
        Tag::List(None) => "ul",
        Tag::List(Some(_)) => "ol",
        Tag::Item => "li",
        Tag::Table(_) => "table",
        Tag::TableHead => "thead",
        Tag::TableRow => "tr",
        Tag::TableCell => "td",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::Link { .. } => "a",
        Tag::Image { .. } => "img",
        _ => "span",
    }
    .into()
}
