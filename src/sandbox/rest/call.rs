//! One REST request as a handler sees it, and the forms of an answer: JSON, a page with its `Link`, an `ETag`.

use std::collections::BTreeMap;
use std::future::{Ready, ready};
use std::str::FromStr;

use axum::Json;
use axum::extract::{OriginalUri, RawPathParams, State};
use axum::response::{AppendHeaders, IntoResponse, Response};
use bytes::Bytes;
use git2::Oid;
use http::header::{ACCEPT, CONTENT_TYPE, ETAG, IF_NONE_MATCH, LINK};
use http::{HeaderMap, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::sandbox::Sandbox;
use crate::sandbox::world::{Caller, Error, Issue, Level, Repo, Result, Scope, World};

pub type Answer = Result<Response>;

pub struct Call {
    pub caller: Caller,
    path: String,
    parameters: BTreeMap<String, String>,
    query: BTreeMap<String, String>,
    headers: HeaderMap,
    body: Bytes,
}

/// Makes an axum handler of a function of the world.
pub fn on(
    handler: fn(&mut World, &Call) -> Answer,
) -> impl Fn(State<Sandbox>, Caller, OriginalUri, RawPathParams, HeaderMap, Bytes) -> Ready<Answer> + Clone
{
    move |State(sandbox), caller, OriginalUri(uri), parameters, headers, body| {
        let parameters =
            parameters.iter().map(|(name, value)| (name.into(), value.into())).collect();
        let query = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes())
            .into_owned()
            .collect();
        let call = Call { caller, path: uri.path().into(), parameters, query, headers, body };
        ready(handler(&mut sandbox.world(), &call))
    }
}

pub fn created(value: Value) -> Answer {
    Ok((StatusCode::CREATED, Json(value)).into_response())
}

pub fn updated(value: Value) -> Answer {
    Ok(Json(value).into_response())
}

pub fn no_content() -> Answer {
    Ok(StatusCode::NO_CONTENT.into_response())
}

/// A whole SHA: git would pad a short one with zeros.
pub fn sha(text: &str) -> Result<Oid> {
    let id = Oid::from_str(text).ok().filter(|_| text.len() == 40);
    id.ok_or_else(|| {
        Error::invalid("The sha parameter must be exactly 40 characters and contain only [0-9a-f].")
    })
}

impl Call {
    /// A part of the path; empty if the route has none of that name.
    pub fn text(&self, name: &str) -> &str {
        self.parameters.get(name).map_or("", String::as_str)
    }

    pub fn number<N: FromStr>(&self, name: &str) -> Result<N> {
        self.text(name).parse().map_err(|_| Error::NotFound)
    }

    pub fn query(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }

    /// Whether a filter is absent or names `value`.
    pub fn admits(&self, name: &str, value: &str) -> bool {
        self.query(name).is_none_or(|wanted| wanted.eq_ignore_ascii_case(value))
    }

    /// A parameter with a closed list of values, of which the first is the default.
    pub fn choice(&self, name: &'static str, values: &[&'static str]) -> Result<&'static str> {
        let found =
            values.iter().find(|value| self.query(name).is_none_or(|given| given == **value));
        found.copied().ok_or_else(|| {
            Error::validation("Search", name, format!("{name} must be one of {values:?}"))
        })
    }

    pub fn since(&self) -> Result<jiff::Timestamp> {
        let invalid = |_| {
            Error::invalid(
                "The since parameter needs to be in ISO 8601 format: YYYY-MM-DDTHH:MM:SSZ",
            )
        };
        self.query("since").map_or(Ok(jiff::Timestamp::MIN), |since| since.parse().map_err(invalid))
    }

    /// Whether `Accept` asks for a media type such as `raw` or `diff`.
    pub fn accepts(&self, format: &str) -> bool {
        let accept = self.headers.get(ACCEPT).and_then(|accept| accept.to_str().ok());
        accept.is_some_and(|accept| accept.split(['.', '+', ',']).any(|part| part == format))
    }

    /// An issue or a comment, with `body_html` if `Accept` asks for it.
    pub fn rendered(&self, world: &World, shape: Value) -> Value {
        if self.accepts("full") { crate::sandbox::images::with_html(world, shape) } else { shape }
    }

    /// The body, whatever its `Content-Type`. None at all reads as `{}`.
    pub fn body<T: DeserializeOwned>(&self) -> Result<T> {
        let value =
            if self.body.is_empty() { Ok(json!({})) } else { serde_json::from_slice(&self.body) };
        let value = value.map_err(|_| Error::BadRequest("Problems parsing JSON".into()))?;
        serde_json::from_value(value)
            .map_err(|error| Error::invalid(format!("Invalid request.\n\n{error}")))
    }

    /// The path's repository, if the caller can see it.
    pub fn repo<'w>(&self, world: &'w World) -> Result<&'w Repo> {
        world.repo_named(self.caller, self.text("owner"), self.text("repo"))
    }

    /// The path's repository, if the caller may read `scope` in it.
    pub fn reading<'w>(&self, world: &'w World, scope: Scope) -> Result<&'w Repo> {
        world.allow(self.caller, self.repo(world)?.id, scope, Level::Read)
    }

    /// The path's issue or pull request.
    pub fn issue<'w>(&self, world: &'w World) -> Result<&'w Issue> {
        world.issue_numbered(self.caller, self.repo(world)?.id, self.number("number")?)
    }

    /// The answer to a read: 304 if the caller has it already.
    pub fn found(&self, value: Value) -> Answer {
        let body = value.to_string();
        let tag = format!("\"{}\"", hex::encode(Sha256::digest(&body)));
        let held = self.headers.get(IF_NONE_MATCH).and_then(|held| held.to_str().ok());
        let header = [(ETAG, format!("W/{tag}"))];
        if held.is_some_and(|held| held.contains(&tag)) {
            return Ok((StatusCode::NOT_MODIFIED, header).into_response());
        }
        Ok((header, [(CONTENT_TYPE, "application/json")], body).into_response())
    }

    /// The page of `all` that the query asks for, as an array.
    pub fn page<T>(
        &self,
        world: &World,
        all: impl IntoIterator<Item = T>,
        show: impl Fn(T) -> Value,
    ) -> Answer {
        self.page_within(world, all, show, |page, _| page)
    }

    /// As [`Self::page`], in an object that has the page under `key` and a `total_count`.
    pub fn counted_page<T>(
        &self,
        world: &World,
        key: &str,
        all: impl IntoIterator<Item = T>,
        show: impl Fn(T) -> Value,
    ) -> Answer {
        self.page_within(world, all, show, |page, total| json!({ "total_count": total, key: page }))
    }

    /// As [`Self::page`], in whatever `wrap` makes of the page and the total.
    pub fn page_within<T>(
        &self,
        world: &World,
        all: impl IntoIterator<Item = T>,
        show: impl Fn(T) -> Value,
        wrap: impl Fn(Value, usize) -> Value,
    ) -> Answer {
        let positive = |name| self.query(name)?.parse::<usize>().ok().filter(|number| *number > 0);
        let (size, page) =
            (positive("per_page").unwrap_or(30).min(100), positive("page").unwrap_or(1));
        let all: Vec<T> = all.into_iter().collect();
        let (total, last) = (all.len(), all.len().div_ceil(size));
        let shown =
            all.into_iter().skip((page - 1).saturating_mul(size)).take(size).map(show).collect();

        let link = |relation: &str, page: usize| {
            let mut query = url::form_urlencoded::Serializer::new(String::new());
            query.extend_pairs(self.query.iter().filter(|(name, _)| *name != "page"));
            format!(
                "<{}{}?{}>; rel=\"{relation}\"",
                world.url,
                self.path,
                query.append_pair("page", &page.to_string()).finish()
            )
        };
        let mut links = Vec::new();
        if page < last {
            links.extend([link("next", page + 1), link("last", last)]);
        }
        if page > 1 {
            links.extend([link("prev", page - 1), link("first", 1)]);
        }
        let header = AppendHeaders((!links.is_empty()).then(|| (LINK, links.join(", "))));
        Ok((header, self.found(wrap(shown, total))?).into_response())
    }
}
