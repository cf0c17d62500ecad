//! Reaching GitHub through a proxy.

use std::sync::Arc;

use axum::extract::Request;
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use parking_lot::Mutex;
use tokio::sync::RwLock;
use tokio::task::JoinSet;

use super::{QUICK, card_in};
use crate::shop::line;
use crate::shop::live::Live;

/// An HTTP proxy on loopback that leads only to the sandbox.
pub struct Proxy {
    pub url: String,
    /// Each request's address and `Proxy-Authorization`.
    pub seen: Arc<Mutex<Vec<(String, String)>>>,
    /// New comments wait while this is locked.
    pub comments: Arc<RwLock<()>>,
    _server: JoinSet<()>,
}

impl Proxy {
    pub async fn to(shop: &Live) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let mut proxy =
            Self { url, seen: Arc::default(), comments: Arc::default(), _server: JoinSet::new() };
        let (seen, comments) = (proxy.seen.clone(), proxy.comments.clone());
        let sandbox = format!("{}/", shop.sandbox.url());
        let forward = move |mut request: Request| async move {
            let address = request.uri().to_string();
            // The sandbox's downloads are under its other name.
            assert!(
                address.replace("//localhost:", "//127.0.0.1:").starts_with(&sandbox),
                "{address}"
            );
            let login = request.headers_mut().remove("proxy-authorization");
            let login = login.map(|login| login.to_str().unwrap().to_owned()).unwrap_or_default();
            seen.lock().push((address.clone(), login));
            if request.method() == "POST" && address.ends_with("/comments") {
                drop(comments.read().await);
            }
            Client::builder(TokioExecutor::new()).build_http().request(request).await.unwrap()
        };
        let router = axum::Router::new().fallback(forward);
        proxy._server.spawn(async { axum::serve(listener, router).await.unwrap() });
        proxy
    }

    pub fn has_seen(&self, ending: &str) -> bool {
        self.seen.lock().iter().any(|(address, _)| address.ends_with(ending))
    }
}

#[tokio::test]
async fn every_request_and_download_goes_through_the_proxy_with_its_password() {
    let mut shop = Live::new(&line(QUICK)).await;
    let proxy = Proxy::to(&shop).await;
    let url = proxy.url.replace("://", "://app:hunter2@");
    shop.serve_webhooks(&[("BELTLINE_PROXY", &url), ("BELTLINE_LOG", "trace")]).await;
    shop.reaches(card_in(&shop, "Build"), "Done").await;
    let made = shop.requests().len();
    let seen = proxy.seen.lock();
    let downloads = seen.iter().filter(|(address, _)| address.contains("/downloads/")).count();
    assert!(downloads > 0 && seen.len() - downloads >= made, "{made} requests, but {seen:?}");
    assert!(seen.iter().all(|(_, login)| login == "Basic YXBwOmh1bnRlcjI="));
    assert!(!shop.log().contains("hunter2"));
}

#[tokio::test]
async fn the_usual_variables_name_a_proxy_the_flag_overrules_them_and_no_proxy_exempts_a_host() {
    let shop = Live::new(&line(QUICK)).await;
    let (usual, flagged) = (Proxy::to(&shop).await, Proxy::to(&shop).await);
    let users = async |flags: &[&str], exempt: &str| {
        let mut tick = shop.beltline(&[&["tick"], flags].concat());
        let output =
            tick.env("HTTP_PROXY", &usual.url).env("NO_PROXY", exempt).output().await.unwrap();
        assert!(output.status.success(), "{output:?}");
        [&usual, &flagged].map(|proxy| !std::mem::take(&mut *proxy.seen.lock()).is_empty())
    };
    assert_eq!(users(&[], "").await, [true, false]);
    assert_eq!(users(&["--proxy", &flagged.url], "").await, [false, true]);
    assert_eq!(users(&[], "127.0.0.1").await, [false, false]);
    assert_eq!(users(&["--proxy", &flagged.url], "127.0.0.1").await, [false, false]);
}
