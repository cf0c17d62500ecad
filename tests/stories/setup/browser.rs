//! As much of a browser as the set-up pages need: it follows links and submits a page's one form.

use reqwest::{Client, RequestBuilder, StatusCode};
use url::Url;

pub struct Shown {
    pub status: StatusCode,
    pub url: Url,
    pub html: String,
}

pub fn client() -> Client {
    #[expect(deprecated, reason = "the provider that the product uses")]
    rustls::crypto::ring::default_provider().install_default().ok();
    Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

pub async fn open(url: &str) -> Shown {
    show(client().get(url)).await
}

pub fn post(
    url: &str,
    fields: &[(impl serde::Serialize, impl serde::Serialize)],
) -> RequestBuilder {
    let form = client().post(url).header("content-type", "application/x-www-form-urlencoded");
    form.body(serde_urlencoded::to_string(fields).unwrap())
}

pub async fn show(request: RequestBuilder) -> Shown {
    let response = request.send().await.unwrap();
    let (status, url) = (response.status(), response.url().clone());
    Shown { status, url, html: response.text().await.unwrap() }
}

impl Shown {
    pub fn form(&self) -> RequestBuilder {
        assert!(self.status.is_success(), "{}", self.html);
        let tags = |name| self.html.split(name).skip(1).map(|tag| tag.split("\">").next().unwrap());
        let attribute = |tag: &str, name: &str| {
            let value = tag.split_once(&format!(" {name}=\""))?.1.split('"').next()?;
            Some(value.replace("&quot;", "\"").replace("&lt;", "<").replace("&amp;", "&"))
        };
        let action = attribute(tags("<form").next().unwrap(), "action").unwrap_or_default();
        let fields: Vec<_> = tags("<input")
            .map(|tag| (attribute(tag, "name").unwrap(), attribute(tag, "value").unwrap()))
            .collect();
        post(self.url.join(&action).unwrap().as_str(), &fields)
    }

    pub async fn submit(&self) -> Self {
        show(self.form()).await
    }
}
